"""Greedy stacking: each stage evolves on the codes of the frozen winners below it."""

import time
from collections.abc import Iterator
from dataclasses import dataclass

from neuroevo.batches import Round
from neuroevo.breeding import Species
from neuroevo.data import Splits
from neuroevo.engine import Engine, members_per_call
from neuroevo.errors import RecipeError
from neuroevo.evolution import Evolution
from neuroevo.member import Genes, Member, freeze
from neuroevo.observer import Listener, Outline, StageSummary
from neuroevo.randomness import generator
from neuroevo.recipe import Recipe, Stage
from neuroevo.stack import Stack
from neuroevo.trainer import Objective

REHEARSAL_ROWS = 64
MAX_WEIGHTS = 10**9


class Site:
    """Where a stage builds: on top of the stack so far, or in place of it."""

    def __init__(self, stage: Stage, number: int, below: Stack, data: Splits) -> None:
        self.stage, self.number = stage, number
        genome = stage.genome.given(below)
        self.base = Stack(below.inputs) if genome.replaces_stack else below
        self.data = data.through(self.base.encode)
        self.species = Species(genome, self.base.width, stage.width or below.width)
        try:
            self._check()
        except RecipeError as error:
            raise RecipeError(f"stages.{number}: {error}") from error

    def _check(self) -> None:
        inputs, width = self.species.inputs, self.species.width
        if inputs * width > MAX_WEIGHTS:
            raise RecipeError(f"a {inputs} by {width} layer is past the limit of 10^9 weights.")
        self.stage.task.check(self.species.genome, self.data.train)

    def sample(self) -> Genes:
        """The genes of a typical untrained member."""
        species = self.species
        return freeze(species.genome.create(species.inputs, species.width, generator(0)))

    def stack(self, genes: Genes) -> Stack:
        """The whole network, if these genes win."""
        genome = self.species.genome
        return self.base.add(*genome.export(genes), genome.output_activation)

    def evolution(self, seed: int, notify: Listener) -> Evolution:
        stage, rows = self.stage, self.data.training_rows
        parameters = sum(array.size for array in self.sample().values())
        batch_size = Round.of(stage, stage.data_schedule, rows).batch_size
        per_call = members_per_call(parameters, self.species.inputs, batch_size)
        per_call = min(per_call, stage.strategy.population)
        objective = Objective(self.species.genome, stage.task)
        engine = Engine(objective, stage.trainer, self.data, per_call, pad=stage.strategy.breeds)
        return Evolution(stage, self.number, seed, self.species, engine, rows, notify)


@dataclass(frozen=True)
class Outcome:
    """What a stage leaves."""

    stack: Stack
    summary: StageSummary
    front: list[tuple[Member, Stack]]
    """The network that each member of the Pareto front makes; empty for one objective."""


def build(recipe: Recipe, data: Splits, notify: Listener) -> Iterator[Outcome]:
    stack = Stack(data.rows.x.shape[1])
    for number, stage in enumerate(recipe.stages, start=1):
        outcome = _run_stage(recipe.seed, stage, number, stack, data, notify)
        notify(outcome.summary)
        stack = outcome.stack
        yield outcome


def _run_stage(
    seed: int, stage: Stage, number: int, below: Stack, data: Splits, notify: Listener
) -> Outcome:
    started = time.perf_counter()
    site = Site(stage, number, below, data)
    evolution = site.evolution(seed, notify)
    evolved = evolution.evolve()
    state = evolution.post_train(evolved, stage.post_training)
    winner = evolution.winner(state)
    stack = site.stack(winner.genes)
    front = list(state.front) if len(stage.strategy.objectives) > 1 else []
    summary = StageSummary(
        stage=number,
        genome=stage.genome.name,
        width=winner.width,
        generations=evolved.generation,
        winner=winner.id,
        error=winner.error,
        stack_error=stage.task.error(stack, data.validation),
        zero_fraction=stack.zero_fraction,
        offspring_survival=state.children_survived / max(1, state.children_judged),
        children_judged=state.children_judged,
        batch_size=evolution.round.batch_size,
        rows_trained=state.rows_trained,
        members_per_call=evolution.engine.per_call,
        compilations=evolution.engine.compilations,
        seconds=time.perf_counter() - started,
    )
    return Outcome(stack, summary, [(member, site.stack(member.genes)) for member in front])


def rehearse(recipe: Recipe, data: Splits) -> list[Outline]:
    """Build the network untrained, so that a fault in a late stage shows before any training."""
    stack, outlines = Stack(data.rows.x.shape[1]), []
    for number, stage in enumerate(recipe.stages, start=1):
        few = Splits(data.rows[:REHEARSAL_ROWS], REHEARSAL_ROWS)
        site = Site(stage, number, stack, few)
        stack = site.stack(site.sample())

        rounds = [Round.of(stage, stage.data_schedule, data.training_rows)] * stage.generations
        if stage.post_training != "none":
            after = Round.after(stage, stage.post_training, data.training_rows)
            rounds += [after] * after.shards
        rows = stage.strategy.trainees * sum(one.rows_trained for one in rounds)
        cost = rows * (stack.parameters - site.base.parameters)
        outlines.append(Outline(stage.genome.name, len(rounds), cost))
    return outlines
