"""Which rows a run trains, validates and tests on, in a form that can be stored."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Any, Self

import numpy as np

from neuroevo.backend import Array
from neuroevo.data.preparation import Data
from neuroevo.data.rows import Rows, Splits
from neuroevo.errors import DataError


@dataclass(frozen=True)
class StoredSplit:
    """Places in the source, from 0, in the order that the run uses them."""

    train: Array
    validation: Array
    test: Array

    @classmethod
    def of(cls, splits: Splits, test: Rows) -> Self:
        assert splits.rows.numbers is not None and test.numbers is not None, "Data numbers rows"
        train, validation = np.split(splits.rows.numbers, [splits.training_rows])
        return cls(train, validation, test.numbers)

    @classmethod
    def load(cls, file: Path | IO[bytes]) -> Self:
        with np.load(file, allow_pickle=False) as arrays:
            return cls(arrays["train"], arrays["validation"], arrays["test"])

    def save(self, file: Path | IO[bytes]) -> None:
        np.savez_compressed(file, train=self.train, validation=self.validation, test=self.test)

    def divide(self, data: Data) -> tuple[Splits, Rows]:
        """Split the rows this way, however their source has split them."""
        rows = _joined(data.train, data.test)
        if len(rows) != (count := len(self.train) + len(self.validation) + len(self.test)):
            raise DataError(f"The data has changed: it has {len(rows):,} rows, and had {count:,}.")
        places = np.argsort(rows.arrays()["numbers"])
        seen = rows[places[np.concatenate([self.train, self.validation])]]
        return Splits(seen, len(self.train)), rows[places[self.test]]


def _joined(first: Rows, second: Rows) -> Rows:
    if not len(second):
        return first
    if (first.present is None) != (second.present is None):
        first, second = (
            replace(rows, present=np.ones(rows.x.shape, bool)) if rows.present is None else rows
            for rows in (first, second)
        )
    others = second.arrays()
    arrays: dict[str, Any] = {
        name: np.concatenate([own, others[name]]) for name, own in first.arrays().items()
    }
    return replace(first, **arrays)
