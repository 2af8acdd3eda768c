"""The user's own files."""

from pathlib import Path
from typing import ClassVar

from numpy.random import Generator

import neuroevo
from neuroevo import Data, DataOptions, DataSource


class TableFile(DataSource):
    """A table: delimited text, a workbook, JSON, ARFF, Parquet, or a matrix in .npy or .npz."""

    named: ClassVar[bool] = False
    fallback: ClassVar[bool] = True

    def reads(self, path: Path) -> bool:
        return neuroevo.holds_table(path)

    def load(self, options: DataOptions, rng: Generator) -> Data:
        return neuroevo.load_table(Path(options.source), options, rng)


class Images(DataSource):
    """A folder of images whose subfolders are their labels, or images in .npy or .npz."""

    named: ClassVar[bool] = False
    fallback: ClassVar[bool] = True

    def reads(self, path: Path) -> bool:
        return neuroevo.holds_images(path)

    def load(self, options: DataOptions, rng: Generator) -> Data:
        return neuroevo.load_images(options, rng)
