"""Prepared rows, and the training and validation rows of a stage."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.random import Generator

from neuroevo.backend import Array
from neuroevo.data.splitting import holdout_order


@dataclass(frozen=True)
class Rows:
    """Prepared rows, with what is known about each. Indexing picks rows from every field.

    >>> Rows(np.eye(3, dtype=np.float32), labels=np.array([0, 1, 1]))[1:].labels.tolist()
    [1, 1]
    """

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
    target_offset: float = 0.0
    """What a network's float32 output leaves out of the targets, so as to keep their precision."""
    numbers: Array | None = None
    """Each row's place in its source, from 0."""
    copies: Array | None = None
    """A key that equal rows share, which keeps them on one side of a split."""
    ticks: Array | None = None
    """A table's tick boxes, as 1 and 0. They are features only for a detector."""
    widths: tuple[int, ...] | None = None
    """For a detector, how many columns each feature fills: one, or one for each category."""

    def __len__(self) -> int:
        return len(self.x)

    def __getitem__(self, which: slice | Array) -> "Rows":
        return replace(self, **{name: array[which] for name, array in self.arrays().items()})

    def arrays(self) -> dict[str, Any]:
        """The fields that have a value for each row."""
        names = ("x", "labels", "present", "targets", "numbers", "copies", "ticks")
        return {name: array for name in names if (array := getattr(self, name)) is not None}

    def with_blanks(self) -> Array:
        """The matrix with NaN for each missing value."""
        return self.x if self.present is None else np.where(self.present, self.x, np.nan)

    def residuals(self, reconstruction: Array) -> Array:
        """Each value's squared error, which is 0 where it was missing."""
        squares = np.square(reconstruction - self.x)
        return np.asarray(squares if self.present is None else squares * self.present)

    def split(self, fraction: float, rng: Generator) -> tuple["Rows", "Rows"]:
        """Shuffle, and hold out `fraction` of the rows in the second part, label by label."""
        order, kept = holdout_order(self, fraction, rng)
        return self[order[:kept]], self[order[kept:]]


def offset_of(targets: Array | None) -> float:
    """The targets' mean, if they are so far from zero that float32 would blur them; or else 0."""
    if targets is None or not len(known := targets[np.abs(targets) < 1e150]):
        return 0.0
    return float(known.mean()) if abs(known.mean()) > 1e4 * known.std() > 0 else 0.0


@dataclass(frozen=True)
class Splits:
    """All that a stage may see, which leaves out the test rows."""

    rows: Rows
    """Shuffled, with the validation rows last."""
    training_rows: int

    @classmethod
    def of(cls, rows: Rows, validation: float, rng: Generator) -> Self:
        order, kept = holdout_order(rows, validation, rng)
        return cls(rows[order], kept)

    @property
    def train(self) -> Rows:
        return self.rows[: self.training_rows]

    @property
    def validation(self) -> Rows:
        """The rows that members are judged on: the training rows, if none were held out."""
        return self.rows[self.training_rows :] or self.rows

    def fold(self, number: int, folds: int) -> Self:
        """The training rows, with that fold of them held out. All folds have one size.

        >>> splits = Splits(Rows(np.arange(6), labels=np.array([0, 0, 0, 1, 1, 1])), 6)
        >>> [splits.fold(number, 3).validation.x.tolist() for number in range(3)]
        [[0, 3], [1, 4], [2, 5]]
        """
        rows, folds = self.train, min(folds, self.training_rows)
        keys = np.arange(len(rows)) if rows.copies is None else rows.copies
        _, firsts, groups = np.unique(keys, return_index=True, return_inverse=True)
        strata = next((by for by in (rows.labels, rows.targets) if by is not None), keys)
        # Dealing the rows out in the label's order gives each fold every label in proportion.
        dealt = np.argsort(np.lexsort((firsts, strata[firsts]))) % folds
        order, held = np.lexsort((firsts[groups], dealt[groups])), len(rows) // folds
        end = (number % folds + 1) * len(rows) // folds
        return type(self)(rows[np.roll(order, -end)], max(1, len(rows) - held))

    def through(self, transform: Callable[[Array], Array]) -> Self:
        """The same rows as codes, of which none is missing."""
        codes = replace(self.rows, x=transform(self.rows.x), present=None, image_shape=None)
        return replace(self, rows=codes)

    def where(self, usable: Array | None) -> Self:
        """Only these rows, each on the side of the split that it was on."""
        if usable is None or usable.all():
            return self
        kept = int(usable[: self.training_rows].sum())
        return replace(self, rows=self.rows[usable], training_rows=kept)
