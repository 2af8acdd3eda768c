"""Prepared rows, and how they are split."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.random import Generator

from neuroevo.backend import Array
from neuroevo.errors import DataError

MAX_HELD_OUT = 20_000  # more would cost time and tell no more


@dataclass(frozen=True)
class Rows:
    x: Array
    """The prepared float32 matrix."""
    labels: Array | None = None
    """Class numbers; -1 where a row has none."""
    present: Array | None = None
    """False where `x` holds a filler for a missing value. `None` if nothing is missing."""
    image_shape: tuple[int, ...] | None = None
    """Height, width and channels, if each row is a flattened image."""
    targets: Array | None = None
    """The label as a number, if it is one; NaN where a row has none."""

    def __len__(self) -> int:
        return len(self.x)

    def __getitem__(self, which: slice | Array) -> "Rows":
        labels, present, targets = (
            None if one is None else one[which] for one in (self.labels, self.present, self.targets)
        )
        return Rows(self.x[which], labels, present, self.image_shape, targets)

    def residuals(self, reconstruction: Array) -> Array:
        """Each value's squared error, which is 0 where it was missing."""
        squares = np.square(reconstruction - self.x)
        return np.asarray(squares if self.present is None else squares * self.present)

    def split(self, fraction: float, rng: Generator) -> tuple["Rows", "Rows"]:
        """Shuffle, and hold out `fraction` of the rows in the second part, label by label."""
        order, kept = self.holdout_order(fraction, rng)
        return self[order[:kept]], self[order[kept:]]

    def holdout_order(self, fraction: float, rng: Generator) -> tuple[Array, int]:
        """A shuffle that puts the held-out rows last, and the number of rows before them."""
        held = min(max(1, round(fraction * len(self))), MAX_HELD_OUT) if fraction else 0
        if held >= len(self):
            raise DataError(f"{len(self)} rows are too few to hold out {fraction:.0%} of them.")
        order = rng.permutation(len(self))
        if self.labels is not None:
            order = order[np.argsort(self.labels[order], kind="stable")]
        # Even strides through rows sorted by label take every label in proportion.
        picks = ((np.arange(held) + 0.5) * len(self) / max(held, 1)).astype(int)
        parts = rng.permutation(np.delete(order, picks)), rng.permutation(order[picks])
        return np.concatenate(parts), len(self) - held


@dataclass(frozen=True)
class Splits:
    """All that a stage may see, which leaves out the test rows."""

    rows: Rows
    """Shuffled, with the validation rows last."""
    training_rows: int

    @classmethod
    def of(cls, rows: Rows, validation: float, rng: Generator) -> Self:
        order, kept = rows.holdout_order(validation, rng)
        return cls(rows[order], kept)

    @property
    def train(self) -> Rows:
        return self.rows[: self.training_rows]

    @property
    def validation(self) -> Rows:
        """The rows that members are judged on: the training rows, if none were held out."""
        return self.rows[self.training_rows :] or self.rows

    def through(self, transform: Callable[[Array], Array]) -> Self:
        """The same rows as codes, of which none is missing."""
        codes = Rows(transform(self.rows.x), self.rows.labels, targets=self.rows.targets)
        return replace(self, rows=codes)

    def where(self, usable: Array | None) -> Self:
        """Only these rows, each on the side of the split that it was on."""
        if usable is None or usable.all():
            return self
        kept = int(usable[: self.training_rows].sum())
        return replace(self, rows=self.rows[usable], training_rows=kept)
