"""The fixed features that all of a stage's networks see, fitted to its training rows.

Numbers are cut into ramps between their quantiles, as in Gorishniy, Rubachev and Babenko, "On
Embeddings for Numerical Features in Tabular Deep Learning" (2022).
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from neuroevo import Array, Rows, Tensor, ops

SAMPLE = 10_000
"""Rows that quantiles are taken from."""
MAX_NUMBERS = 128
"""Columns that get ramps. Any others enter only as they are, so that wide tables stay cheap."""
RAMPS_IN_ALL, FEWEST_RAMPS, MOST_RAMPS = 900, 6, 20
SOFT_LIMIT = 3.0
"""In standard deviations."""


class Encoded(NamedTuple):
    linear: Tensor
    """Each column, and a flag for the blanks of each number that had any."""
    fixed: Tensor
    """Those with softened tails, then each number's rank, and then its ramps."""
    phase: Tensor
    """Each number on an even scale, for waves to be taken of."""


@dataclass(frozen=True, eq=False)
class Features:
    low: Array
    high: Array
    centre: Array
    scale: Array
    is_number: Array
    """False for a column of two values, such as one category."""
    numbers: Array
    """The places of the columns that get ramps."""
    ramp_starts: Array
    ramp_slopes: Array
    ramp_means: Array
    rank_scale: Array
    blanks: Array
    """The places of the numbers that had blanks."""
    fillers: Array

    @classmethod
    def of(cls, rows: Rows) -> Self:
        low, high, x = rows.x.min(axis=0), rows.x.max(axis=0), rows.x[:SAMPLE]
        present = np.ones(x.shape, bool) if rows.present is None else rows.present[:SAMPLE]
        is_number = ((x > low) & (x < high) & present).any(axis=0)
        spread = np.where(is_number, x.std(axis=0), high - low)
        distinct = (np.diff(np.sort(x, axis=0), axis=0) > 0).sum(axis=0) * is_number
        numbers = np.argsort(-distinct, kind="stable")[: np.clip(is_number.sum(), 1, MAX_NUMBERS)]

        count = int(np.clip(RAMPS_IN_ALL // len(numbers), FEWEST_RAMPS, MOST_RAMPS))
        knots = np.array([_knots(x[present[:, at], at], count) for at in numbers])
        starts, slopes = knots[:, :-1], _reciprocal(np.diff(knots))
        ramps = np.clip((x[:, numbers, None] - starts) * slopes, 0, 1)
        blanks = np.flatnonzero(is_number & ~present.all(axis=0))
        return cls(
            low=low,
            high=high,
            centre=x.mean(axis=0),
            scale=_reciprocal(spread),
            is_number=is_number,
            numbers=numbers.astype(np.int32),
            ramp_starts=starts,
            ramp_slopes=slopes,
            ramp_means=ramps.mean(axis=0),
            rank_scale=_reciprocal(ramps.sum(axis=2).std(axis=0)),
            blanks=blanks.astype(np.int32),
            fillers=x[present[:, blanks].argmin(axis=0), blanks],
        )

    @property
    def columns(self) -> int:
        """The size of `Encoded.linear`."""
        return len(self.low) + len(self.blanks)

    @property
    def ramps(self) -> int:
        """For each number."""
        return int(self.ramp_starts.shape[1])

    def encode(self, x: Tensor, kept: Tensor = None) -> Encoded:
        """In `ops`, on tensors or on a Keras input. Values are held to the range of training.

        `kept` is a dropout mask of the shape of `linear`, for all the features of each column.
        """
        linear = (ops.minimum(ops.maximum(x, self.low), self.high) - self.centre) * self.scale
        if len(self.blanks):
            # A prepared row shows a blank only by holding exactly the column's filler.
            blank = ops.equal(ops.take(x, self.blanks, axis=1), self.fillers)
            linear = ops.concatenate([linear, ops.cast(blank, "float32")], axis=1)
        numbers = ops.expand_dims(ops.take(x, self.numbers, axis=1), 2)
        ramps = ops.clip((numbers - self.ramp_starts) * self.ramp_slopes, 0, 1) - self.ramp_means
        if kept is not None:
            linear = linear * kept
            ramps = ramps * ops.expand_dims(ops.take(kept, self.numbers, axis=1), 2)
        soft = linear * ops.rsqrt(1 + ops.square(linear / SOFT_LIMIT))
        ranks = ops.sum(ramps, axis=2) * self.rank_scale
        fixed = ops.concatenate([soft, ranks, ops.reshape(ramps, (-1, self.ramp_means.size))], 1)
        return Encoded(linear, fixed, (ops.take(soft, self.numbers, axis=1) + ranks) / 2)


def _knots(values: Array, ramps: int) -> Array:
    """Quantiles, in which no one value, such as a very common zero, takes up more than a ramp."""
    distinct, counts = np.unique(values if len(values) else np.float32(0), return_counts=True)
    weights, shares = np.minimum(counts, counts.sum() / ramps), np.linspace(0, 1, ramps + 1)
    return np.asarray(np.quantile(distinct, shares, weights=weights, method="inverted_cdf"))


def _reciprocal(values: Array) -> Array:
    """Zero where there is no spread to divide by."""
    return np.asarray(np.divide(1, values, out=np.zeros_like(values), where=values > 1e-20))
