"""Greedy stacking: each stage evolves on the codes of the frozen winners below it."""

import itertools
import math
import time
from collections.abc import Callable
from dataclasses import dataclass

from neuroevo.components.genes import Genes, freeze
from neuroevo.components.member import Member
from neuroevo.components.observer import Generation, Listener, StageSummary
from neuroevo.components.ranges import Settings
from neuroevo.components.stack import Stack
from neuroevo.components.task import Simulation
from neuroevo.data.rows import Splits
from neuroevo.errors import NeuroevoError, RecipeError
from neuroevo.evolution.loop import Evolution, State
from neuroevo.evolution.variation import Species
from neuroevo.randomness import generator
from neuroevo.recipe.schema import Recipe, Stage
from neuroevo.training.batches import Round
from neuroevo.training.cluster import Cluster
from neuroevo.training.engine import Engine
from neuroevo.training.plan import Plan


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
        self.number, self.raw = number, stage.rows_of(data)
        self.base = below if stage.task.output == "input" else below.headless()
        if stage.genome.replaces_stack:
            self.base = Stack(below.inputs)
        self.data = self.raw.through(self.base.encode) if self.base.encoder else self.raw
        rows, inputs = self.data.train, self.base.width
        self.species = Species(inputs, stage.width or below.width)
        try:
            genome = stage.genome.placed(below, rows, stage.width, stage.task.output_size(inputs))
            stage.task.check(genome, self.data.train)
            stage.trainer.check(genome, stage.task)
            corruptions = {name: one.given(rows) for name, one in stage.corruptions.items()}
        except RecipeError as error:
            raise RecipeError(f"stages.{number}: {error}") from error
        self.stage = stage.replace(genome=genome, corruptions=corruptions)

    def sample(self) -> Genes:
        """The genes of a typical untrained member."""
        species = self.species
        return freeze(self.stage.genome.create(species.inputs, species.width, generator(0)))

    def stack(self, genes: Genes, settings: Settings | None = None) -> Stack:
        """The whole network, if a member with these genes and settings wins."""
        genome, task = self.stage.learner.at(settings or {}).genome, self.stage.task
        stack = self.base.add(*genome.export(genes), genome.output_activation)
        return stack.ending_in(task.output, task.ending())

    def restore(self, summary: StageSummary, genes: Genes) -> Stack:
        """The network that this stage left in an earlier sitting."""
        stack = self.stack(genes, summary.settings)
        error = self.stage.task.error(stack, self.raw.validation)
        self._require_unchanged(summary.stack_error, error)
        return stack

    def _require_unchanged(self, saved: float, error: float) -> None:
        repeatable = not isinstance(self.stage.task, Simulation)
        if repeatable and not math.isclose(saved, error, rel_tol=0.01, abs_tol=1e-6):
            raise NeuroevoError(
                f"Stage {self.number}'s saved genes now have the error {error:.4g}, not "
                f"{saved:.4g}, so a plugin has changed what it computes. Undo that, or run anew."
            )

    def evolution(self, seed: int, cluster: Cluster | None = None) -> Evolution:
        stage = self.stage
        parameters = sum(array.size for array in self.sample().values())
        batch_size = Round.of(stage, stage.data_schedule, self.data.training_rows).batch_size
        plan = Plan.of(stage, parameters, self.species.inputs, batch_size)
        engine = (
            cluster.engine(stage, self.data, plan)
            if cluster
            else Engine(stage.learner, self.data, plan)
        )
        return Evolution(stage, self.number, seed, self.species, engine)

    def run(
        self,
        seed: int,
        state: State,
        on_generation: Callable[[Generation], None],
        deadline: float = math.inf,
        cluster: Cluster | None = None,
    ) -> Outcome:
        """Take `state` to the end of the stage."""
        stage, started = self.stage, time.monotonic() - state.seconds
        evolution = self.evolution(seed, cluster)
        if state.population and "error" in (best := state.front[0]).measures:
            self._require_unchanged(best.measures["error"], evolution.engine.score([best])[0])
        for record in itertools.chain(
            evolution.evolve(state, deadline),
            evolution.post_train(state, stage.post_training, deadline),
        ):
            state.seconds = time.monotonic() - started
            on_generation(record)

        winner = evolution.winner(state)
        stack = self.stack(winner.genes, winner.settings)
        front = list(state.front) if len(stage.strategy.objectives) > 1 else []
        summary = StageSummary(
            stage=self.number,
            genome=stage.genome.name,
            width=stack.width,
            generations=state.generation,
            winner=winner.id,
            error=winner.error,
            stack_error=stage.task.error(stack, self.raw.validation),
            zero_fraction=stack.zero_fraction,
            offspring_survival=state.children_survived / max(1, state.children_judged),
            children_judged=state.children_judged,
            batch_size=evolution.round.batch_size,
            rows_trained=state.rows_trained,
            members_per_call=evolution.engine.plan.per_call,
            compilations=evolution.engine.compilations,
            seconds=time.monotonic() - started,
            precision=evolution.engine.plan.precision,
            measures=dict(winner.measures),
            settings=winner.settings,
            schedule=list(winner.schedule),
        )
        stacks = [(member, self.stack(member.genes, member.settings)) for member in front]
        return Outcome(stack, summary, winner, stacks)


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
