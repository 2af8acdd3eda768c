"""Building a recipe's network untrained, so that a fault in any stage shows before training."""

import math
from pathlib import Path

import numpy as np
import psutil

from neuroevo.backend import trace
from neuroevo.components.genes import Genes
from neuroevo.components.member import Member
from neuroevo.components.network import Network
from neuroevo.components.observer import Outline
from neuroevo.components.stack import Stack, forward, require_loadable
from neuroevo.components.task import Simulation
from neuroevo.components.trainer import Clock
from neuroevo.data.rows import Splits
from neuroevo.errors import RecipeError
from neuroevo.evolution.stages import Site
from neuroevo.recipe.schema import Recipe, Stage
from neuroevo.training.batches import Round

SAMPLE_ROWS = 64
CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def dry_run(recipe: Recipe, data: Splits) -> list[Outline]:
    stack, outlines = Stack(data.rows.x.shape[1]), []
    for number, stage in enumerate(recipe.stages, start=1):
        usable = stage.rows_of(data)
        few, rows = Splits(usable.rows[:SAMPLE_ROWS], SAMPLE_ROWS), usable.training_rows
        rounds = [(Round.of(stage, stage.data_schedule, rows), stage.generations)]
        if stage.post_training != "none":
            after = Round.after(stage, stage.post_training, rows)
            rounds.append((after, after.shards))
        shapes, inputs = [shape for shape, _ in rounds], stack.width

        # The layer's own kernel gives a floor before anything of its size is made.
        _check_memory(stage, number, shapes, len(data.rows), inputs, inputs * (stage.width or 0))
        if stack.encoder and not stage.genome.replaces_stack:
            # Exaggerated rows show how far the codes below can range once they are trained.
            Site(stage, number, stack, few.through(lambda x: 1000 * x))
        site = Site(stage, number, stack, few)
        genes = site.sample()
        carried = stage.trainer.begin(genes, None)
        floats = sum(array.size for group in (genes, *carried.values()) for array in group.values())
        _check_memory(stage, number, shapes, len(data.rows), site.species.inputs, floats)

        try:
            stage.strategy.check(genes)
            stack = site.stack(genes)
            _check_output(site, genes, stack)
            for measure in stage.fitness.values():
                measure.check(usable.train, usable.validation)
            _try_scoring(site, genes, stack)
            _try_ranges(site, genes)
        except RecipeError as error:
            raise RecipeError(f"stages.{number}: {error}") from error
        trained = stage.mean_trainees * sum(shape.rows_trained * count for shape, count in rounds)
        cost = trained * (stack.parameters - site.base.parameters)
        outlines.append(Outline(stage.genome.name, sum(count for _, count in rounds), cost))
    require_loadable(stack.layers)
    for measure in stage.fitness.values():
        if measure.tested:
            measure.of(Network.of_stack(stack), few.rows, few.rows)
    return outlines


def _check_output(site: Site, genes: Genes, stack: Stack) -> None:
    """Make sure that a member suits the task, and that the saved model will be that member."""
    genome, task, x = site.stage.genome, site.stage.task, site.data.rows.x
    computed = Network.of_member(genome, Member("", genes, site.species.width)).predict(x)
    if computed.shape != (len(x), needed := task.output_size(site.species.inputs)):
        raise RecipeError(
            f"the task '{task.name}' needs {needed} outputs for a row, and the genome "
            f"'{genome.name}' gives {'x'.join(map(str, computed.shape[1:]))}."
        )
    computed = forward(site.base.layers[len(site.base.encoder) :] + stack.ending, computed)
    exported = stack.predict(site.raw.rows.x)
    if computed.shape != exported.shape or not np.allclose(
        computed, exported, rtol=0.01, atol=0.01
    ):
        raise RecipeError(
            f"the layers that the '{genome.name}' genome exports do not compute what the genome "
            "does. This is a fault in its plugin."
        )


def _try_scoring(site: Site, genes: Genes, stack: Stack) -> None:
    """Call what only Python runs, as it may be the user's own."""
    member, rows = Member("", genes, site.species.width), site.data.rows
    network = Network.of_member(site.stage.genome, member, stack.ending)
    for measure in site.stage.fitness.values():
        measure.of(network, rows, rows)
    if isinstance(site.stage.task, Simulation):
        site.stage.task.error(stack, rows[:1])


def _try_ranges(site: Site, genes: Genes) -> None:
    """Trace a step, where an evolved option is a tensor that a plugin might branch on."""
    learner, batch = site.stage.learner, site.stage.task.arrays(site.data.rows)
    numbers = learner.trainer.settings(Clock(np.zeros(1), np.zeros(1)))
    if not (learner.trainer.epochs and learner.ranges.keys() - {f"trainer.{n}" for n in numbers}):
        return
    trace(
        lambda settings, *rest: learner.at(settings).step(*rest),
        {name: np.array(span.at(0.5), np.float32) for name, span in learner.ranges.items()},
        genes,
        learner.trainer.begin(genes, None),
        {**batch, "seed": np.zeros(2, np.int32)},
        {name: np.array(np.ravel(one)[0], np.float32) for name, one in numbers.items()},
    )


def _check_memory(
    stage: Stage, number: int, rounds: list[Round], rows: int, inputs: int, member_floats: int
) -> None:
    members = stage.strategy.population + stage.strategy.trainees
    parts = {
        # One generation is bred while the last, and the best so far, are still held.
        "population": (members + stage.strategy.population) * member_floats,
        "data": 2 * rows * inputs,
        "batch_size": 4 * max(one.batch_size for one in rounds) * (inputs + (stage.width or 0)),
        "epochs": stage.strategy.trainees * max(_indices(one) for one in rounds),
    }
    needed, memory = 4 * sum(parts.values()), _memory()
    if needed > memory:
        raise RecipeError(
            f"stages.{number} needs about {needed / 1e9:,.1f} GB of memory, and this machine has "
            f"{memory / 1e9:,.1f} GB. Reduce its width or its {max(parts, key=parts.__getitem__)}."
        )


def _indices(shape: Round) -> int:
    return 4 * shape.steps + (shape.rows_trained if shape.batch_size < shape.shard_rows else 0)


def _memory() -> float:
    limit = CONTAINER_LIMIT.read_text().strip() if CONTAINER_LIMIT.exists() else "max"
    return float(min(psutil.virtual_memory().total, int(limit) if limit.isdigit() else math.inf))
