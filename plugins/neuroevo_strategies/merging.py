"""A strategy that keeps the training of all good children, and not only of the best."""

import math
from collections.abc import MutableMapping
from typing import Self

import numpy as np
from deap import tools
from pydantic import model_validator

import neuroevo
from neuroevo import Array, Member, Toolbox, option, same_shapes


class Merging(neuroevo.Strategy):
    """Good siblings are averaged into the next parent, which takes the best one's settings."""

    population: int = option(4, "Children in the first generation.", ge=2, le=100_000)
    finalists: int = option(2, "Children in the last generations.", ge=1)
    narrowing: float = option(0.25, "Share of the stage that it takes to get there.", gt=0, le=1)
    margin: float = option(0.1, "Extra error, as a share, that a merged sibling may have.", ge=0)
    momentum: float = option(0.6, "How much of a lineage's course it keeps.", ge=0, lt=1)
    contest_every: int = option(
        1, "Generations from one contest of siblings to the next. In between they relay.", ge=1
    )
    relapse: float = option(
        0.0,
        "Extra error over the best so far, as a share, that goes back to it; 0 never does.",
        ge=0,
    )

    @model_validator(mode="after")
    def _narrow(self) -> Self:
        if self.finalists > self.population:
            raise ValueError(f"{self.finalists} finalists are more than the population")
        return self

    def children(self, generation: int, generations: int) -> int:
        done = min(1, (generation - 1) / (self.narrowing * generations))
        return round(self.population * math.pow(self.finalists / self.population, done))

    def rounds(self, generations: int) -> int:
        """The sum of `children`, from how many generations have each further child."""
        counts = np.arange(self.finalists, self.population) + 0.5
        if not len(counts):
            return self.finalists * generations
        done = np.log(counts / self.population) / math.log(self.finalists / self.population)
        lasting = np.minimum(np.floor(done * self.narrowing * generations) + 1, generations)
        return self.finalists * generations + int(lasting.sum())

    def select(self, population: list[Member]) -> list[Member]:
        best, *rest = tools.selBest(population, len(population))
        if not best.parents:  # founders are not siblings, so their nodes need not line up
            return [best]
        limit = best.error + self.margin * abs(best.error)
        return [
            best,
            *(
                sibling
                for sibling in rest
                if sibling.error <= limit and same_shapes(sibling.genes, best.genes)
            ),
        ]

    def renew(self, selected: list[Member], toolbox: Toolbox) -> list[Member]:
        best = tools.selBest(selected + toolbox.archive, 1)[0] if self.relapse else selected[0]
        if selected[0].error > best.error + self.relapse * abs(best.error):
            # Too large a step can kill a network's nodes, and no later training revives them.
            selected = [best]
            toolbox.memory.clear()
        genes = dict(neuroevo.average([member.genes for member in selected]))
        for name, own in selected[0].genes.items():
            if neuroevo.is_mask(own):
                genes[name] = own
            elif neuroevo.is_kernel(own):  # a batch statistic could overshoot to below zero
                genes[name] = self._run_on(name, genes[name], toolbox.memory) * (own != 0)
        parent = toolbox.adopt(genes, selected[:1])
        done, count = toolbox.generation - 1, self.children(toolbox.generation, toolbox.generations)
        if done % self.contest_every == 0 or not parent.steps:  # or there is no training to relay
            return toolbox.train(toolbox.breed([(parent, parent)] * count, count))
        # In a relay, one child has all its siblings' rounds, each from where the last one ended.
        runner = toolbox.breed([(parent, parent)], 1)
        for leg in range(count):
            after = toolbox.train(runner, at=(done * count + leg, toolbox.generations * count))
            runner = runner if after[0].diverged else after  # it has no sibling to fall back on
        return runner

    def _run_on(self, name: str, mean: Array, memory: MutableMapping[str, Array]) -> Array:
        """Nesterov's momentum over generations, as siblings step side by side and not in turn."""
        if not self.momentum:
            return mean
        origin, course = memory.get(f"origin {name}"), np.zeros_like(mean)
        if origin is not None and origin.shape == mean.shape:
            course = self.momentum * memory[f"course {name}"] + (mean - origin)
        memory[f"course {name}"], memory[f"origin {name}"] = course, mean + self.momentum * course
        return memory[f"origin {name}"]
