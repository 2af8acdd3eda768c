"""Greedy stacking: each stage evolves on the codes of the frozen winners below it."""

import itertools
import math
import time
from collections.abc import Callable
from dataclasses import dataclass

from neuroevo.batches import Round
from neuroevo.breeding import Species
from neuroevo.data import Splits
from neuroevo.engine import Engine, members_per_call
from neuroevo.errors import RecipeError
from neuroevo.evolution import Evolution, State
from neuroevo.member import Genes, Member, freeze
from neuroevo.observer import Generation, Listener, StageSummary
from neuroevo.randomness import generator
from neuroevo.recipe import Recipe, Stage
from neuroevo.stack import Stack
from neuroevo.trainer import Objective


@dataclass(frozen=True)
class Outcome:
    """What a stage leaves."""

    stack: Stack
    summary: StageSummary
    winner: Member
    front: list[tuple[Member, Stack]]
    """The network that each member of the Pareto front makes; empty for one objective."""


class Site:
    """Where a stage builds: on top of the stack so far, or in place of it."""

    def __init__(self, stage: Stage, number: int, below: Stack, data: Splits) -> None:
        self.stage, self.number, self.raw = stage, number, data
        self.base = Stack(below.inputs) if stage.genome.replaces_stack else below
        self.data = data.through(self.base.encode) if self.base.encoder else data
        genome = stage.genome.given(below, self.data.rows)
        self.species = Species(genome, self.base.width, stage.width or below.width)
        try:
            stage.task.check(genome, self.data.train)
        except RecipeError as error:
            raise RecipeError(f"stages.{number}: {error}") from error

    def sample(self) -> Genes:
        """The genes of a typical untrained member."""
        species = self.species
        return freeze(species.genome.create(species.inputs, species.width, generator(0)))

    def stack(self, genes: Genes) -> Stack:
        """The whole network, if these genes win."""
        genome = self.species.genome
        return self.base.add(*genome.export(genes), genome.output_activation)

    def evolution(self, seed: int) -> Evolution:
        stage, rows = self.stage, self.data.training_rows
        parameters = sum(array.size for array in self.sample().values())
        batch_size = Round.of(stage, stage.data_schedule, rows).batch_size
        per_call = members_per_call(parameters, self.species.inputs, batch_size)
        per_call = min(per_call, stage.strategy.population)
        objective = Objective(self.species.genome, stage.task)
        engine = Engine(objective, stage.trainer, self.data, per_call, pad=stage.strategy.breeds)
        return Evolution(stage, self.number, seed, self.species, engine, rows)

    def run(
        self,
        seed: int,
        state: State,
        on_generation: Callable[[Generation], None],
        deadline: float = math.inf,
    ) -> Outcome:
        """Take `state` to the end of the stage."""
        stage, started = self.stage, time.monotonic() - state.seconds
        evolution = self.evolution(seed)
        for record in itertools.chain(
            evolution.evolve(state, deadline),
            evolution.post_train(state, stage.post_training, deadline),
        ):
            state.seconds = time.monotonic() - started
            on_generation(record)

        winner = evolution.winner(state)
        stack = self.stack(winner.genes)
        front = list(state.front) if len(stage.strategy.objectives) > 1 else []
        summary = StageSummary(
            stage=self.number,
            genome=stage.genome.name,
            width=winner.width,
            generations=state.generation,
            winner=winner.id,
            error=winner.error,
            stack_error=stage.task.error(stack, self.raw.validation),
            zero_fraction=stack.zero_fraction,
            offspring_survival=state.children_survived / max(1, state.children_judged),
            children_judged=state.children_judged,
            batch_size=evolution.round.batch_size,
            rows_trained=state.rows_trained,
            members_per_call=evolution.engine.per_call,
            compilations=evolution.engine.compilations,
            seconds=time.monotonic() - started,
        )
        return Outcome(stack, summary, winner, [(one, self.stack(one.genes)) for one in front])


def build(recipe: Recipe, data: Splits, notify: Listener) -> list[Outcome]:
    """Run every stage, in memory."""
    stack, outcomes = Stack(data.rows.x.shape[1]), []
    for number, stage in enumerate(recipe.stages, start=1):
        outcomes.append(
            Site(stage, number, stack, data).run(recipe.seed, State(stage.generations), notify)
        )
        notify(outcomes[-1].summary)
        stack = outcomes[-1].stack
    return outcomes
