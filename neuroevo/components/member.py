"""A member of a population is plain, immutable data."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Self

from deap import base

from neuroevo.components.genes import Carried, Genes, freeze, zero_fraction
from neuroevo.components.ranges import Settings

WORST = 1e300  # finite, because NSGA-II subtracts objectives


class Fitness(base.Fitness):  # type: ignore[misc]
    """DEAP's fitness, minimising the shortfall from the constraints first and objectives second."""

    def __init__(self, shortfall: float = WORST, objectives: Iterable[float] = ()) -> None:
        values = (shortfall, *objectives)
        if not all(map(math.isfinite, values)):
            values = (WORST,) * len(values)  # one NaN corrupts every DEAP selector
        self.weights = (-1.0,) * len(values)
        super().__init__(values)

    @property
    def shortfall(self) -> float:
        return float(-self.wvalues[0])

    def dominates(self, other: Self, obj: slice = slice(None)) -> bool:
        if self.shortfall != other.shortfall:
            return self.shortfall < other.shortfall
        return bool(super().dominates(other, obj))


@dataclass(frozen=True, eq=False)
class Member:
    id: str
    """`GENERATION.NUMBER` of its birth. Training keeps it."""
    genes: Genes
    width: int
    parents: tuple[str, ...] = ()
    carried: Carried | None = None
    steps: int = 0
    """Training steps taken by it and its ancestors."""
    error: float = math.nan
    """The weighted sum of its `measures`, which by default are just the task's error."""
    fitness: Fitness | None = None
    """`None` until it is scored."""
    measures: Mapping[str, float] = field(default_factory=dict)
    settings: Settings = field(default_factory=dict)
    """Its value for each of the stage's ranges."""
    schedule: tuple[Settings, ...] = ()
    """The `generation` and the settings of each generation in which its lineage trained."""

    @property
    def diverged(self) -> bool:
        return not math.isfinite(self.error)

    @property
    def zeros(self) -> float:
        return zero_fraction(self.genes.values())

    def frozen(self) -> Self:
        """With read-only genes, which a trip to another process does not preserve."""
        return replace(self, genes=freeze(self.genes))

    def __deepcopy__(self, memo: object) -> Self:
        return self  # DEAP's archives copy what they keep, which immutable data does not need
