"""The space that mixtures live in, where no wild value has set a column's scale."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from neuroevo import Array, Rows, Tensor, ops

KNEE = 8.0
"""Past about this many typical deviations, a value counts by its logarithm."""
CATEGORY_NOISE = 0.05
"""Variance that each of two categories' indicators is always allowed; those of more get more.

It bounds the strangeness of a rare category, and keeps components from being spent on each one.
"""
MAX_CELLS = 5_000_000


@dataclass(frozen=True, eq=False)
class Space:
    """Numbers are centred, scaled and softened. Features come in order of their width."""

    order: Array
    """For each of its columns, the column of the prepared matrix."""
    widths: Array
    """How many columns each feature fills: one, or one for each category."""
    low: Array
    high: Array
    """Each column's range in the prepared matrix, outside which no value is expected."""
    centre: Array
    scale: Array
    variance: Array
    """Of each column here, and at least 1. Heavy tails make it larger."""
    noise: Array
    """What a column with only two values is always allowed, and 0 for any other."""

    @classmethod
    def of(cls, rows: Rows) -> Self:
        widths = np.array(rows.widths or [1] * rows.x.shape[1])
        order = np.argsort(np.repeat(widths, widths), kind="stable")
        sample = rows[: max(1000, MAX_CELLS // len(order))].with_blanks()[:, order]
        noises = CATEGORY_NOISE * np.sqrt(np.repeat(widths, widths)[order] / 2)
        facts = np.array([(0.0, 1.0, 1.0, noise) for noise in noises], np.float32)
        for place in range((widths == 1).sum()):
            facts[place] = _describe(sample[:, place])
        low, high = (np.nan_to_num(end.reduce(sample)) for end in (np.fmin, np.fmax))
        return cls(order, np.sort(widths), low, high, *facts.T.copy())

    def enter(self, x: Tensor, xp: Any = ops) -> Tensor:
        standard = (xp.take(x, self.order, axis=1) - self.centre) / (KNEE * self.scale)
        return xp.arcsinh(standard) * KNEE

    def leave(self, x: Tensor) -> Tensor:
        unsoftened = ops.sinh(x / KNEE) * (KNEE * self.scale) + self.centre
        return self.reorder(ops.minimum(ops.maximum(unsoftened, self.low), self.high))

    def reorder(self, x: Tensor) -> Tensor:
        """Put its columns back in the prepared matrix's order."""
        return ops.take(x, np.argsort(self.order), axis=1)

    def floor(self, noise: float, tails: float) -> Array:
        """The variance to add to each column, given that of a typical number."""
        return np.where(self.noise > 0, self.noise, noise * self.variance**tails)

    @cached_property
    def features(self) -> Array:
        """The feature that each column belongs to."""
        return np.repeat(np.arange(len(self.widths)), self.widths)

    @cached_property
    def runs(self) -> list[tuple[slice, int, int]]:
        """For each width of feature: their columns, how many they are, and that width."""
        widths, counts = np.unique(self.widths, return_counts=True)
        ends = np.cumsum(widths * counts)
        return [
            (slice(end - count * width, end), count, width)
            for end, count, width in np.column_stack([ends, counts, widths]).tolist()
        ]


def _describe(column: Array) -> tuple[float, float, float, float]:
    """A column's median, its typical deviation from that, its variance and its noise."""
    if not len(values := column[~np.isnan(column)].astype(float)):
        return 0.0, 1.0, 1.0, 0.0
    deviations = values - (centre := float(np.median(values)))
    # Where most values are equal, the plain median deviation would be zero.
    if not len(moved := np.abs(deviations[np.abs(deviations) > 1e-20])):
        return centre, 1.0, 1.0, 0.0
    if np.ptp(moved) <= 1e-6 * moved[0] and len(np.unique(values)) == 2:
        # A flag counts as much as a category of two, which has two indicators.
        return centre, np.ptp(values) / np.sqrt(2), 1.0, CATEGORY_NOISE
    scale = 1.4826 * np.median(moved) * np.sqrt(len(moved) / len(values))
    variance = np.var(KNEE * np.arcsinh(deviations / (KNEE * scale)))
    return centre, scale, max(1.0, variance), 0.0
