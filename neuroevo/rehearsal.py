"""Building a recipe's network untrained, so that a fault in any stage shows before training."""

import math
from pathlib import Path

import psutil

from neuroevo.batches import Round
from neuroevo.data import Splits
from neuroevo.errors import RecipeError
from neuroevo.observer import Outline
from neuroevo.recipe import Recipe, Stage
from neuroevo.stack import Stack
from neuroevo.stacking import Site

REHEARSAL_ROWS = 64
CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def rehearse(recipe: Recipe, data: Splits) -> list[Outline]:
    stack, outlines = Stack(data.rows.x.shape[1]), []
    few = Splits(data.rows[:REHEARSAL_ROWS], REHEARSAL_ROWS)
    for number, stage in enumerate(recipe.stages, start=1):
        rounds = [(Round.of(stage, stage.data_schedule, data.training_rows), stage.generations)]
        if stage.post_training != "none":
            after = Round.after(stage, stage.post_training, data.training_rows)
            rounds.append((after, after.shards))
        shapes, inputs = [shape for shape, _ in rounds], stack.width

        # The layer's own kernel gives a floor before anything of its size is made.
        _check_memory(stage, number, shapes, len(data.rows), inputs, inputs * (stage.width or 0))
        site = Site(stage, number, stack, few)
        genes = site.sample()
        carried = stage.trainer.begin(genes, None)
        floats = sum(array.size for group in (genes, *carried.values()) for array in group.values())
        _check_memory(stage, number, shapes, len(data.rows), site.species.inputs, floats)

        stack = site.stack(genes)
        rows = stage.strategy.trainees * sum(shape.rows_trained * count for shape, count in rounds)
        cost = rows * (stack.parameters - site.base.parameters)
        outlines.append(Outline(stage.genome.name, sum(count for _, count in rounds), cost))
    return outlines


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
