"""A strategy in which a generation is a member's whole training."""

import random
import time

import neuroevo
from neuroevo import Member, Toolbox, best_first, option
from neuroevo_tabular.network import ROUNDS


class EarlyStopping(neuroevo.Strategy):
    """Children replace their parents. Each trains from start to end, and keeps its best round.

    >>> EarlyStopping(population=6, checkpoints=8).rounds(generations=10)
    480
    """

    population: int = option(6, "Members in a generation.", ge=1, le=100_000)
    parents: int = option(2, "The best members, who breed; with 0, all are random.", ge=0)
    checkpoints: int = option(ROUNDS, "Rounds of `trainer.epochs` that a member gets.", ge=1)

    def rounds(self, generations: int) -> int:
        return self.population * self.checkpoints * generations

    def select(self, population: list[Member]) -> list[Member]:
        return best_first(member for member in population if not member.diverged)[: self.parents]

    def renew(self, selected: list[Member], toolbox: Toolbox) -> list[Member]:
        if selected:
            mates = selected if len(selected) > 1 else selected * 2
            pairs = [random.sample(mates, 2) for _ in range(self.population)]
            members = toolbox.breed(pairs, self.population)
        else:
            members = toolbox.create(self.population)
        best: list[Member] = []
        for turn in range(self.checkpoints):
            members = toolbox.train(members, at=(turn, self.checkpoints))
            best = [best_first(pair)[0] for pair in zip(best or members, members, strict=True)]
            # The loop leaves out later generations that would not fit, but there must be a first.
            if toolbox.generation == 1 and time.monotonic() > toolbox.deadline:
                break
        return best
