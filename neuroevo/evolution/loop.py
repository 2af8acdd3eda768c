"""The generation loop of one stage."""

import math
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import numpy as np
from deap import base, tools

from neuroevo.backend import Array
from neuroevo.components.member import Member
from neuroevo.components.observer import Generation
from neuroevo.errors import DivergedError, NeuroevoError
from neuroevo.evolution.evaluator import Coach
from neuroevo.evolution.variation import Breeder, Species
from neuroevo.randomness import generator, seeded_random
from neuroevo.recipe.schema import PostTraining, Stage
from neuroevo.training.batches import Round
from neuroevo.training.engine import Engine

SELECTION, BREEDING, TRAINING = range(3)


def _twins(first: Member, second: Member) -> bool:
    return True  # DEAP asks only about members of equal fitness, and the earlier one should stay


@dataclass
class State:
    """All that one generation hands to the next."""

    horizon: int
    """The generation that the stage is planned to end with."""
    generation: int = 0
    post_rounds: int = 0
    seconds: float = 0.0
    population: list[Member] = field(default_factory=list)
    front: tools.ParetoFront = field(default_factory=lambda: tools.ParetoFront(_twins))
    """The best members ever scored, lowest error first: just one, for one objective."""
    best_population: list[Member] = field(default_factory=list)
    best_mean: tuple[float, float] = (math.inf, math.inf)
    best_generation: int = 0
    newborn: set[str] = field(default_factory=set)
    children_judged: int = 0
    children_survived: int = 0
    rows_trained: int = 0
    memory: dict[str, Array] = field(default_factory=dict)
    """The strategy's own."""


@dataclass(frozen=True)
class Evolution:
    stage: Stage
    number: int
    seed: int
    species: Species
    engine: Engine

    @property
    def training_rows(self) -> int:
        return self.engine.data.training_rows

    @property
    def round(self) -> Round:
        return Round.of(self.stage, self.stage.data_schedule, self.training_rows)

    def evolve(self, state: State, deadline: float = math.inf) -> Iterator[Generation]:
        """Advance `state` from wherever it is, pausing after each generation."""
        if not state.population:
            self._advance(state, self.stage.strategy.found, self._coach(state))
        while state.generation < state.horizon and not self._stalled(state):
            started, compilations = time.monotonic(), self.engine.compilations
            state.generation += 1
            self._advance(state, lambda toolbox: self._renew(state, toolbox), self._coach(state))
            self._track_best_population(state)
            # A generation that compiled says nothing about the pace of the rest.
            telling = self.engine.compilations == compilations or time.monotonic() >= deadline
            if telling and state.generation < state.horizon:
                self._plan(state, time.monotonic() - started, deadline)
            yield self._record(state)

    def post_train(
        self, state: State, mode: PostTraining, deadline: float = math.inf
    ) -> Iterator[Generation]:
        """Train the best population seen without variation, pausing after each round."""
        rounds = Round.after(self.stage, mode, self.training_rows)
        while mode != "none" and state.post_rounds < rounds.shards and time.monotonic() < deadline:
            if not (turn := state.post_rounds):
                state.population = state.best_population
            state.post_rounds += 1
            coach = self._coach_of(state, rounds, turn, rounds.shards)
            self._advance(state, lambda toolbox: toolbox.train(state.population), coach)
            yield self._record(state)

    def winner(self, state: State) -> Member:
        """Of the front's members within the tolerance, the best on the other objectives."""
        best: Member = state.front[0]
        if best.fitness and best.fitness.shortfall:
            raise NeuroevoError(
                f"Stage {self.number}: no member met the constraints of the "
                f"'{self.stage.genome.name}' genome. Relax them, or run more generations."
            )
        limit = best.error + abs(best.error) * self.stage.tolerance
        near: list[Member] = [member for member in state.front if member.error <= limit]
        return min(near, key=lambda member: member.fitness.values[2:] if member.fitness else ())

    def _renew(self, state: State, toolbox: base.Toolbox) -> list[Member]:
        selected = self.stage.strategy.select(state.population)
        state.children_judged += len(state.newborn)
        state.children_survived += len(state.newborn & {member.id for member in selected})
        return self.stage.strategy.renew(selected, toolbox)

    def _advance(
        self, state: State, make: Callable[[base.Toolbox], list[Member]], coach: Coach
    ) -> None:
        """Replace the population with the one that `make` builds, and take stock."""
        rng, progress = self._rng(state, BREEDING), state.generation / state.horizon
        breeder = Breeder(
            self.stage, self.species, state.generation, progress, state.population, rng
        )
        toolbox = base.Toolbox()
        toolbox.generation, toolbox.generations = state.generation, state.horizon
        toolbox.memory = state.memory
        for operator in (breeder.create, breeder.breed, breeder.adopt, coach.train):
            toolbox.register(operator.__name__, operator)
        with seeded_random(self._rng(state, SELECTION)):
            state.population = coach.score(make(toolbox))

        # A founder that was kept untrained is no sign that training works.
        counted = [one for one in state.population if one.steps] or state.population
        if all(member.diverged for member in counted):
            if not state.generation:
                raise DivergedError(
                    f"Stage {self.number}: no founder has a finite error, even before training. "
                    "Check the genome, and that the stage's fitness gives a number."
                )
            raise DivergedError(
                f"Stage {self.number}: every member diverged in generation {state.generation}, "
                "so none can go on. Lower trainer.learning_rate: in a run folder's "
                "recipe.toml, 'neuroevo resume' then keeps the stages before this one."
            )
        state.front.update(coach.scored)
        contested = len(state.population) > 1  # a lone child's survival says nothing
        state.newborn = {child.id for child in breeder.children if contested}
        state.rows_trained += len(coach.trained) * coach.round.rows_trained

    def _coach(self, state: State) -> Coach:
        return self._coach_of(state, self.round, max(0, state.generation - 1), state.horizon)

    def _coach_of(self, state: State, shape: Round, turn: int, turns: int) -> Coach:
        rng, generation = self._rng(state, TRAINING), state.generation + state.post_rounds
        done = state.rows_trained // max(1, shape.rows_trained)
        return Coach(self.stage, self.engine, shape, turn, turns, rng, generation, done)

    def _rng(self, state: State, purpose: int) -> np.random.Generator:
        return generator(self.seed, self.number, state.generation + state.post_rounds, purpose)

    def _plan(self, state: State, pace: float, deadline: float) -> None:
        """Fit the horizon to the time left, keeping one generation for schedules to end in."""
        affordable = max(1, (deadline - time.monotonic()) / max(pace, 1e-12))
        state.horizon = int(min(self.stage.generations, state.generation + affordable))

    def _stalled(self, state: State) -> bool:
        waited = state.generation - state.best_generation
        return 0 < self.stage.patience <= waited and not state.front[0].fitness.shortfall

    def _track_best_population(self, state: State) -> None:
        values = [
            one.fitness.values[:2] for one in state.population if one.fitness and not one.diverged
        ]
        shortfall, error = np.mean(values, axis=0).tolist()
        if (shortfall, error) < state.best_mean:
            state.best_mean, state.best_generation = (shortfall, error), state.generation
            state.best_population = state.population

    def _record(self, state: State) -> Generation:
        errors = [member.error for member in state.population if not member.diverged]
        best: Member = tools.selBest(state.population, 1)[0]
        return Generation(
            stage=self.number,
            generation=state.generation + state.post_rounds,
            post_training=state.post_rounds > 0,
            best_id=best.id,
            best_error=best.error,
            median_error=float(np.median(errors)),
            mean_error=float(np.mean(errors)),
            error_spread=float(np.std(errors)),
            width=best.width,
            mean_width=float(np.mean([member.width for member in state.population])),
            zeros=best.zeros,
            diverged=len(state.population) - len(errors),
            rows_trained=state.rows_trained,
            measures=dict(best.measures),
            settings=best.settings,
        )
