"""CMA-ES, from DEAP: Hansen and Ostermeier, "Completely derandomized self-adaptation" (2001)."""

import math
from typing import Any, ClassVar, NamedTuple

import numpy as np
from deap import cma

import neuroevo
from neuroevo import Array, Genes, Member, Toolbox, best_first, option, ravel, unravel

MAX_VALUES = 3000
"""The covariance has the square of this, and is decomposed in each generation."""
RESOLUTION = float(np.finfo(np.float32).eps)
"""Genes are float32, so a step smaller than this share of a value does not change it."""


class State(NamedTuple):
    """The search distribution, under the names that DEAP gives its parts."""

    ancestor: Member
    centroid: Array
    sigma: float
    C: Array
    B: Array
    diagD: Array
    BD: Array
    pc: Array
    ps: Array
    update_count: int

    @classmethod
    def of(cls, search: cma.Strategy, ancestor: Member) -> "State":
        return cls(ancestor, *(getattr(search, name) for name in cls._fields[1:]))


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

    def initial_state(self, toolbox: Toolbox) -> State:
        [ancestor] = toolbox.create(1, same_width=True)
        return State.of(cma.Strategy(ravel(ancestor.genes).astype(float), self.sigma), ancestor)

    def generate(self, state: State, toolbox: Toolbox) -> list[Member]:
        points = np.array(self._search(state).generate(np.asarray))
        parents = best_first(toolbox.population)[:1] or [state.ancestor]
        members = toolbox.adopt_stacked(unravel(points, state.ancestor.genes), parents)
        return toolbox.train(members) if toolbox.generation else members

    def update(self, state: State, population: list[Member]) -> State:
        selected = best_first(population)[: self.population // 2]
        if self.converged(state) or selected[0].diverged:
            return state
        if selected[0].steps:
            # What training did to every member moves the distribution, but does not shape it.
            trained = [ravel(member.genes) for member in population if not member.diverged]
            state = state._replace(centroid=np.mean(trained, axis=0, dtype=float))
        search = self._search(state)
        # A diverged member's genes may be NaN, so the best member stands in for it.
        search.update([_point(selected[0] if m.diverged else m, state) for m in selected])
        return (
            State.of(search, state.ancestor)
            if np.isfinite(search.BD).all()
            else state._replace(sigma=0.0)
        )

    def converged(self, state: State) -> bool:
        """Whether steps no longer change the genes, or the covariance is too flat to decompose."""
        longest, shortest = state.diagD.max(), state.diagD.min()
        too_short = state.sigma * longest < RESOLUTION * np.abs(state.centroid).max()
        return bool(too_short or shortest < RESOLUTION * longest)

    def _search(self, state: State) -> cma.Strategy:
        # With a matrix of one value, the constructor has nothing to decompose.
        search = cma.Strategy(
            state.centroid, state.sigma, lambda_=self.population, cmatrix=np.eye(1)
        )
        for name in State._fields[1:]:
            setattr(search, name, getattr(state, name))
        return search


class _Point(np.ndarray):
    """An individual as DEAP's CMA-ES takes one."""

    fitness: Any


def _point(member: Member, state: State) -> _Point:
    """Training takes a member far outside the distribution, which would blow its step size up.

    So its step is cut to the length of a long sample, as in Hansen, "Injecting external solutions
    into CMA-ES" (2011).
    """
    values = ravel(member.genes).astype(float)
    if member.steps:
        step, size = values - state.centroid, len(values)
        length = np.linalg.norm(step @ state.B / state.diagD) / state.sigma
        values = state.centroid + step / max(1, length / (math.sqrt(size) + 2 * size / (size + 2)))
    point = values.view(_Point)
    point.fitness = member.fitness
    return point


@neuroevo.hookimpl
def register_strategies(register: neuroevo.Register) -> None:
    register("cma-es", CmaEs)
