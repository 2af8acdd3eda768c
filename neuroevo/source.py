"""The data seam: where rows come from."""

import os
from abc import abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, TypeAlias

from numpy.random import Generator
from platformdirs import user_cache_path
from pydantic import BeforeValidator

from neuroevo.data import Rows
from neuroevo.options import Component, Options, option
from neuroevo.preparation import Preparation

TEST_SHARE = 0.2


def data_home() -> Path:
    """The folder that named data sets are kept in."""
    return Path(os.environ.get("NEUROEVO_DATA") or user_cache_path("neuroevo")).expanduser()


def _number_as_text(value: Any) -> Any:
    return str(value) if type(value) in (int, float) else value


def _as_list(value: Any) -> Any:
    """Accept `a,b` and `[a,b]`, which is what a shell leaves of `["a","b"]`."""
    text = _number_as_text(value)
    return [item.strip() for item in text.strip("[]").split(",")] if isinstance(text, str) else text


Text: TypeAlias = Annotated[str, BeforeValidator(_number_as_text)]
Texts: TypeAlias = Annotated[list[Text], BeforeValidator(_as_list)]


class DataOptions(Options):
    source: str = option("", "A data set's name, or a path.")
    validation: float = option(0.1, "Share of the training rows that judge members.", ge=0, lt=1)
    label: Text | None = option(None, "The column that is never a feature: its name or number.")
    ignore: Texts = option([], "Columns to leave out.")
    categories: Texts = option([], "Columns to read as categories.")
    numbers: Texts = option([], "Columns to read as numbers.")
    missing: Texts = option([], "More spellings of a missing value.")
    separator: Literal[",", ";", "|", ":", "tab", "space"] | None = option(None, "Between cells.")
    decimal: Literal[".", ","] | None = option(None, "The decimal mark.")
    encoding: str | None = option(None, "Of a text file, if not UTF-8, UTF-16 or Windows-1252.")
    header: bool | None = option(None, "Whether the table's first row names its columns.")
    scaling: Literal["standard", "range"] | None = option(
        None, "Of a table's numbers: to mean 0 and deviation 1, or to 0..1 as a sigmoid needs."
    )


@dataclass(frozen=True)
class Data:
    """What a source gives."""

    train: Rows
    test: Rows
    preparation: Preparation | None = None
    """How raw rows became these. Without one, new rows must come as a prepared matrix."""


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
