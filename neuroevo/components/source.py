"""The data seam: where rows come from."""

import os
from abc import abstractmethod
from pathlib import Path
from typing import ClassVar

from numpy.random import Generator
from platformdirs import user_cache_path

from neuroevo.components.component import Component
from neuroevo.data.options import DataOptions
from neuroevo.data.preparation import Data


def data_home() -> Path:
    """The folder that named data sets are kept in."""
    return Path(os.environ.get("NEUROEVO_DATA") or user_cache_path("neuroevo")).expanduser()


class DataSource(Component):
    """A named data set, or the reader of a kind of file or folder."""

    named: ClassVar[bool] = True
    """False for a reader, which users reach by a path and not by its name."""
    fallback: ClassVar[bool] = False
    """True for a reader that takes almost anything, and so is asked last."""

    def reads(self, path: Path) -> bool:
        """Whether this is the reader for `path`."""
        return False

    @abstractmethod
    def load(self, options: DataOptions, rng: Generator) -> Data:
        """Load `options.source`, or raise `DataError`."""
