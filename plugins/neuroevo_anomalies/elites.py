"""The strategy of MAP-Elites: Mouret and Clune, "Illuminating search spaces by mapping elites"."""

import itertools
import random

import neuroevo
from neuroevo import Member, Toolbox


class Elites(neuroevo.Strategy):
    """Whatever the stage's archive has kept breeds, so every niche is searched and none is lost."""

    def found(self, toolbox: Toolbox) -> list[Member]:
        return toolbox.train(toolbox.create(self.population))

    def generate(self, state: None, toolbox: Toolbox) -> list[Member]:
        if not toolbox.archive:
            return self.found(toolbox)
        elites = random.sample(toolbox.archive, len(toolbox.archive))
        # A child has the mean of its parents' settings, so distant mates would empty the edges.
        pairs = ((elite, elite) for elite in itertools.cycle(elites))
        return toolbox.train(toolbox.breed(pairs, self.population))

    def rounds(self, generations: int) -> int:
        return self.population * (generations + 1)
