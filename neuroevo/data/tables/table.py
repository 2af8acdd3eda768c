"""A table of any origin, as blocks of Arrow columns."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

from neuroevo.backend import Array
from neuroevo.data.preparation import BLOCK_CELLS, MAX_CELLS, MAX_FEATURES
from neuroevo.data.tables.words import name_key
from neuroevo.errors import DataError

Role: TypeAlias = Literal["number", "category", "label", "ignored"]

MAX_COLUMNS = MAX_FEATURES + 1000  # leaves room for a label and identifiers


@dataclass(frozen=True)
class Cells:
    """Some consecutive rows of a table."""

    columns: Sequence[pa.Array]
    places: Array
    """Each row's number as its owner would count it, from 1."""

    def __len__(self) -> int:
        return len(self.places)

    def __getitem__(self, rows: slice) -> "Cells":
        return Cells([column[rows] for column in self.columns], self.places[rows])

    @staticmethod
    def joined(blocks: Sequence["Cells"]) -> "Cells":
        """One block, whose columns are chunked so that nothing is copied."""
        if len(blocks) == 1:
            return blocks[0]
        chunks = zip(*(block.columns for block in blocks), strict=True)
        columns = [pa.chunked_array([*_flat(parts)]) for parts in chunks]
        return Cells(columns, np.concatenate([block.places for block in blocks]))


@dataclass
class Table:
    names: list[str]
    """Distinct, and `column1` and so on where the source has none."""
    blocks: Iterable[Cells]
    named: bool
    numbered: list[int] | None = None
    """A data frame's column labels, if they are integers, which may be names or places."""
    typed: bool = True
    """False for text, where a cell's type is only its spelling."""
    counted_in: Literal["line", "row"] = "row"
    roles: Mapping[str, Role] = field(default_factory=dict)
    """Those that the file itself declares."""
    rows: int = 0
    """How many there are at least, as far as is known before they are read."""
    title_lines: int = 0
    notes: list[str] = field(default_factory=list)
    """What was passed over below the header. It grows as the blocks are read."""

    @classmethod
    def of(
        cls, names: Iterable[object] | None, width: int, blocks: Iterable[Cells], **facts: Any
    ) -> "Table":
        check_width(width)
        distinct: dict[str, str] = {}
        for number, given in enumerate([""] * width if names is None else names, start=1):
            name = str(given).strip() or f"column{number}"
            while (key := name_key(name)) in distinct:
                name = f"{name} ({number})"
            distinct[key] = name
        return cls(list(distinct.values()), blocks, names is not None, **facts)

    def whole(self) -> Cells:
        check_size(self.rows, len(self.names))
        blocks, rows = [], 0
        for block in filter(len, self.blocks):
            blocks.append(block)
            check_size(rows := rows + len(block), len(self.names))
        if not blocks:
            raise DataError("The table has no rows.")
        return Cells.joined(blocks)


def check_width(width: int) -> None:
    if width > MAX_COLUMNS:
        raise DataError(f"{width:,} columns are past the limit of {MAX_FEATURES:,} features.")


def check_size(rows: int, width: int) -> None:
    if rows * width > MAX_CELLS:
        raise DataError(
            f"{rows:,} or more rows of {width:,} columns are past the limit of {MAX_CELLS:,} "
            "cells. Train on a sample of the rows."
        )


def block_rows(width: int) -> int:
    return max(256, BLOCK_CELLS // max(1, width))


def in_blocks(cells: Cells) -> Iterator[Cells]:
    size = block_rows(len(cells.columns))
    return (cells[start : start + size] for start in range(0, len(cells), size))


def column_of(values: Any) -> pa.Array:
    """Any values as a column of numbers, flags, times or text. Lists and mixtures become text."""
    try:
        column = values if hasattr(values, "null_count") else pa.array(values, from_pandas=True)
    except (pa.ArrowException, OverflowError, TypeError):
        return _as_text(values)
    kind = column.type
    if pa.types.is_dictionary(kind):
        whole = column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
        return column_of(whole.dictionary).take(whole.indices)
    if pa.types.is_duration(kind):
        return pa.array(column.to_pandas().dt.total_seconds())
    if is_numeric(column) or pa.types.is_boolean(kind) or pa.types.is_temporal(kind):
        return column
    if pa.types.is_null(kind) or kind in (pa.string(), pa.large_string(), pa.string_view()):
        return column.cast(pa.large_string())
    return _as_text(column.to_pandas())


def is_numeric(column: pa.Array) -> bool:
    return bool(pa.types.is_integer(column.type) or pa.types.is_floating(column.type))


def _as_text(values: Any) -> pa.Array:
    texts = pd.Series(values, dtype=object).map(str, na_action="ignore")
    return pa.array(texts.astype("str"), pa.large_string())


def _flat(columns: Iterable[pa.Array]) -> Iterator[pa.Array]:
    for column in columns:
        yield from getattr(column, "chunks", [column])
