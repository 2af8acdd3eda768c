"""Training members and giving them a fitness."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from numpy.random import Generator

from neuroevo.components.member import Fitness, Member
from neuroevo.randomness import private_random
from neuroevo.recipe.schema import Stage
from neuroevo.training.batches import Round
from neuroevo.training.engine import Engine


@dataclass
class Coach:
    """The training and scoring of one generation, which is round `turn` of `turns`."""

    stage: Stage
    engine: Engine
    round: Round
    turn: int
    turns: int
    rng: Generator
    generation: int
    rounds_done: int
    """By all members in earlier generations, so that a shrinking brood still meets every shard."""
    trained: list[Member] = field(default_factory=list)
    scored: list[Member] = field(default_factory=list)

    @private_random()
    def train(self, members: Sequence[Member], at: tuple[int, int] | None = None) -> list[Member]:
        members = [self._logged(member) for member in members]
        if self.round.steps:
            turn, turns = at or (self.turn, self.turns)
            places = enumerate(self.rng.spawn(len(members)), self.rounds_done + len(self.trained))
            batches = [self.round.batches(turn, place, rng) for place, rng in places]
            clock = self.round.clock(turn, turns)
            members = self.engine.train(members, batches, clock, int(self.rng.integers(2**30)))
            members = [self._rate(member, member.error) for member in members]
        members = self.score(members)
        self.trained += members
        return members

    @private_random()
    def score(self, members: Sequence[Member]) -> list[Member]:
        """The members in the same order, with a fitness for those that had none."""
        waiting = [member for member in members if member.fitness is None]
        errors = self.engine.score(waiting)
        scored = dict(zip(waiting, map(self._rate, waiting, errors), strict=True))
        return [scored.get(member, member) for member in members]

    def _logged(self, member: Member) -> Member:
        entry = {"generation": self.generation, **member.settings}
        if not member.settings or member.schedule[-1:] == (entry,):
            return member
        return replace(member, schedule=(*member.schedule, entry))

    def _rate(self, member: Member, error: float) -> Member:
        stage, measures = self.stage, dict.fromkeys(self.stage.fitness, error)
        if math.isfinite(error) and measures.keys() != {"error"}:
            network, data = replace(self.engine.network(member), error=error), self.engine.data
            rows = data.train, data.validation
            measures = {name: float(one.of(network, *rows)) for name, one in stage.fitness.items()}
        error = sum(one.weight * measures[name] for name, one in stage.fitness.items())
        values = {"width": member.width, **measures, "error": error}

        shortfall = stage.strategy.shortfall(member)
        if stage.variation and stage.strategy.breeds:  # or nothing could make up the genome's
            shortfall += self.engine.learner.at(member.settings).genome.shortfall(member.genes)
        fitness = Fitness(shortfall, [values[name] for name in stage.strategy.objectives])
        self.scored.append(replace(member, error=error, measures=measures, fitness=fitness))
        return self.scored[-1]
