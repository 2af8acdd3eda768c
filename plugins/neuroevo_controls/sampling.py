"""Random search over genes, which is what restarts come to when nothing is trained."""

from neuroevo import Member, Toolbox
from neuroevo_strategies import Independent


class Sampling(Independent):
    evaluations: int
    """The founders to try, spread evenly over the generations."""

    def generate(self, state: None, toolbox: Toolbox) -> list[Member]:
        before, after = (
            self.evaluations * done // (toolbox.generations + 1)
            for done in (toolbox.generation, toolbox.generation + 1)
        )
        if after == before and toolbox.population:
            return toolbox.population
        return toolbox.create(max(1, after - before), same_width=True)
