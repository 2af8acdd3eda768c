"""CMA-ES, from DEAP."""

from typing import Any, ClassVar

import numpy as np
from deap import cma, tools
from deap.base import Toolbox

import neuroevo
from neuroevo import Genes, Member, option, ravel, unravel

MAX_VALUES = 3000
"""The covariance has the square of this, and is decomposed in each generation."""


class CmaEs(neuroevo.Strategy):
    """Covariance matrix adaptation over all of a small genome's values. It needs no trainer."""

    population: int = option(16, "Members in a generation.", ge=4, le=100_000)
    sigma: float = option(0.5, "The deviation that the search starts with.", gt=0)

    breeds: ClassVar[bool] = False

    def check(self, genes: Genes) -> None:
        if (count := len(ravel(genes))) > MAX_VALUES:
            raise neuroevo.RecipeError(
                f"{self.name} takes up to {MAX_VALUES:,} values, and this genome has {count:,}. "
                "Reduce its width, or use another strategy."
            )

    def found(self, toolbox: Toolbox) -> list[Member]:
        [ancestor] = toolbox.create(1, same_width=True)
        search = cma.Strategy(
            ravel(ancestor.genes).astype(float), self.sigma, lambda_=self.population
        )
        return _sample(search, [ancestor], toolbox)

    def select(self, population: list[Member]) -> list[Member]:
        return list(tools.selBest(population, self.population // 2))

    def renew(self, selected: list[Member], toolbox: Toolbox) -> list[Member]:
        search = object.__new__(cma.Strategy)  # its own constructor decomposes a matrix
        vars(search).update({name: np.array(value)[()] for name, value in toolbox.memory.items()})
        search.update([_Point.of(member) for member in selected])
        return list(toolbox.train(_sample(search, selected, toolbox)))


class _Point(np.ndarray):
    """An individual as DEAP's CMA-ES takes one."""

    fitness: Any

    @classmethod
    def of(cls, member: Member) -> "_Point":
        point = ravel(member.genes).astype(float).view(cls)
        point.fitness = member.fitness
        return point


def _sample(search: cma.Strategy, parents: list[Member], toolbox: Toolbox) -> list[Member]:
    toolbox.memory.update({k: np.asarray(v) for k, v in vars(search).items() if k != "params"})
    like = parents[0].genes
    return [toolbox.adopt(unravel(point, like), parents[:1]) for point in search.generate(np.array)]


@neuroevo.hookimpl
def register_strategies(register: neuroevo.Register) -> None:
    register("cma-es", CmaEs)
