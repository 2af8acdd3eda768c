"""A member of a population is plain, immutable data."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self, TypeAlias

import numpy as np
from deap import base
from numpy.typing import NDArray

from neuroevo.ranges import Settings

Array: TypeAlias = NDArray[Any]

Genes: TypeAlias = Mapping[str, Any]
"""Named arrays: NumPy's in variation and export, the backend's inside a compiled call."""

Carried: TypeAlias = Mapping[str, Genes]
"""Groups of arrays that a trainer keeps between rounds, such as optimiser moments."""

WORST = 1e300  # finite, because NSGA-II subtracts objectives


def freeze(genes: Genes) -> Genes:
    """Make genes read-only float32, so that relatives can share arrays safely."""
    frozen = {name: np.asarray(array, np.float32).view() for name, array in genes.items()}
    for array in frozen.values():
        array.flags.writeable = False
    return frozen


def is_kernel(array: Any) -> bool:
    """Tell weights, which may be zeroed and decayed, from biases."""
    return len(array.shape) > 1


def is_mask(array: Array) -> bool:
    """Tell an array of only zeros and ones, which must not be averaged or pruned, from weights."""
    return all(np.isin(part, (0, 1)).all() for part in (array.flat[:99], array)) and bool(
        array.any()
    )


def zero_fraction(arrays: Iterable[Array]) -> float:
    """The share of exact zeros in the kernels among `arrays`."""
    kernels = [array for array in arrays if is_kernel(array)]
    zeros = sum(int(np.count_nonzero(kernel == 0)) for kernel in kernels)
    return zeros / max(1, sum(kernel.size for kernel in kernels))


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
    """The `generation` and the settings of each round that it and its ancestors trained."""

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
