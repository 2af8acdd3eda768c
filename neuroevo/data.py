"""The data seam: where rows come from, and how they are split."""

import os
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from numpy.random import Generator
from platformdirs import user_cache_path

from neuroevo.errors import DataError
from neuroevo.member import Array
from neuroevo.options import Component


def data_home() -> Path:
    """The folder that named data sets are kept in."""
    return Path(os.environ.get("NEUROEVO_DATA") or user_cache_path("neuroevo")).expanduser()


@dataclass(frozen=True)
class Rows:
    x: Array
    """The prepared float32 matrix."""
    labels: Array | None = None

    def __len__(self) -> int:
        return len(self.x)

    def __getitem__(self, which: slice | Array) -> "Rows":
        return Rows(self.x[which], None if self.labels is None else self.labels[which])

    def split(self, fraction: float, rng: Generator) -> tuple["Rows", "Rows"]:
        """Shuffle, and hold out `fraction` of the rows in the second part, label by label."""
        order, kept = self.holdout_order(fraction, rng)
        return self[order[:kept]], self[order[kept:]]

    def holdout_order(self, fraction: float, rng: Generator) -> tuple[Array, int]:
        """A shuffle that puts the held-out rows last, and the number of rows before them."""
        held = max(1, round(fraction * len(self))) if fraction else 0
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
class Data:
    """What a source gives."""

    train: Rows
    test: Rows
    preparation: dict[str, Any] = field(default_factory=dict)
    """How raw values became the matrix, as JSON. It is saved with the run."""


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
        return replace(self, rows=Rows(transform(self.rows.x), self.rows.labels))


class DataSource(Component):
    """A named data set, or the reader of a kind of file or folder."""

    named: ClassVar[bool] = True
    """False for a reader, which users reach by a path and not by its name."""

    def reads(self, path: Path) -> bool:
        """Whether this is the reader for `path`."""
        return False

    @abstractmethod
    def load(self, source: str, rng: Generator) -> Data:
        """Load the name or path that the user gave, or raise `DataError`."""
