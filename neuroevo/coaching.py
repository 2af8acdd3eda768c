"""Training members and giving them a fitness."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from numpy.random import Generator

from neuroevo.batches import Round
from neuroevo.engine import Engine
from neuroevo.member import Fitness, Member
from neuroevo.randomness import private_random
from neuroevo.recipe import Stage


@dataclass
class Coach:
    """The training and scoring of one generation, which is round `turn` of `turns`."""

    stage: Stage
    engine: Engine
    round: Round
    turn: int
    turns: int
    rng: Generator
    trained: list[Member] = field(default_factory=list)
    scored: list[Member] = field(default_factory=list)

    @private_random()
    def train(self, members: Sequence[Member]) -> list[Member]:
        if self.round.steps:
            places = enumerate(self.rng.spawn(len(members)), start=len(self.trained))
            batches = [self.round.batches(self.turn, place, rng) for place, rng in places]
            clock, seed = self.round.clock(self.turn, self.turns), int(self.rng.integers(2**30))
            members = self.engine.train(members, batches, clock, seed)
        members = self.score(members)
        self.trained += members
        return members

    def score(self, members: Sequence[Member]) -> list[Member]:
        """The members in the same order, with a fitness for those that had none."""
        waiting = [member for member in members if member.fitness is None]
        errors = zip(waiting, self.engine.score(waiting), strict=True)
        scored = {member: self._rate(replace(member, error=error)) for member, error in errors}
        self.scored += scored.values()
        return [scored.get(member, member) for member in members]

    def _rate(self, member: Member) -> Member:
        # Without variation, nothing could make up a shortfall.
        varies = self.stage.variation and self.stage.strategy.breeds
        shortfall = self.engine.objective.genome.shortfall(member.genes) if varies else 0.0
        objectives = [getattr(member, name) for name in self.stage.strategy.objectives]
        return replace(member, fitness=Fitness(shortfall, objectives))
