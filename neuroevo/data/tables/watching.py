"""A table as a detector sees it, which includes the columns that never varied in training."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from neuroevo.backend import Array
from neuroevo.data.preparation import Block, as_type
from neuroevo.data.rows import Rows
from neuroevo.data.tables.roles import Column, Values
from neuroevo.data.tables.wild import tamed
from neuroevo.data.tables.words import Words


@dataclass(frozen=True)
class TableBlock(Block):
    """Prepared rows, with the cells that they were read from."""

    cells: Mapping[str, pa.Array]
    """Every column, by the table's own name for it."""
    names: Mapping[str, str]
    """That name, for each training column that the table has."""
    values: Values
    missing: Iterable[str]

    def words(self, column: Column) -> Words | None:
        if column.name not in self.names:
            return None
        return read_words(column, self.cells[self.names[column.name]], self.missing)


def read_words(column: Column, raw: pa.Array, missing: Iterable[str]) -> Words:
    return Words.read(raw, missing, column.cased, column.na_is_code)


def read_ticks(
    columns: list[Column], raw: Mapping[str, pa.Array], missing: Iterable[str], count: int
) -> Array | None:
    """1 where a tick box is filled and 0 where it is not, or NaN if the table lacks it."""
    ticks = [
        read_words(column, raw[column.name], missing).codes >= 0
        if column.name in raw
        else np.full(count, np.nan)
        for column in columns
        if column.is_tick_box
    ]
    return np.column_stack(ticks).astype(np.float32) if ticks else None


@dataclass(frozen=True)
class Watch:
    """A detector's matrix has the prepared features, and then a column for each tick box."""

    table: list[Column]

    @cached_property
    def columns(self) -> list[Column]:
        """Those of the matrix, and then the other constant ones."""
        watched = [column for column in self.table if column.is_feature or column.is_idle]
        return sorted(watched, key=lambda column: (column.is_idle, not column.is_tick_box))

    @cached_property
    def spans(self) -> list[slice]:
        """Where each of the first columns is in the matrix."""
        modelled = [column for column in self.columns if column.is_feature or column.is_tick_box]
        ends = np.cumsum([0, *(len(column.categories) or 1 for column in modelled)]).tolist()
        return list(map(slice, ends, ends[1:]))

    def rows(self, rows: Rows) -> Rows:
        """An unseen category becomes a blank, so that its row is also judged on the other cells."""
        x = (
            rows.with_blanks()
            if rows.ticks is None
            else np.hstack([rows.with_blanks(), rows.ticks])
        )
        present = ~np.isnan(x)
        for column, span in zip(self.columns, self.spans, strict=False):
            if column.categories:
                present[~x[:, span].any(axis=1), span] = False
        return replace(
            rows,
            x=x if present.all() else np.where(present, x, 0),
            present=None if present.all() else present,
            ticks=None,
            widths=tuple(span.stop - span.start for span in self.spans),
        )

    def novelties(self, block: TableBlock) -> dict[int, Array]:
        """By a column's place: the rows with a value that training never had, if there are any."""
        found = {}
        for place, column in enumerate(self.columns):
            if column.categories:
                known = [*column.categories, *column.rarer]
                found[place] = block.values[column.name].places_among(known) == -2
            elif column.is_idle and (words := block.words(column)):
                found[place] = _changed(column, words)
        return {place: novel for place, novel in found.items() if novel.any()}

    def observed(self, block: TableBlock, place: int, rows: Array) -> Array:
        """A column's values in these rows: as training spelt them, or else as they were written."""
        column = self.columns[place]
        if column.role == "number":
            return np.asarray(block.values[column.name][rows])
        words = block.values.get(column.name) or block.words(column)
        if words is None:
            return np.full(len(rows), np.nan)
        written = _spelt(column, words.spellings.values())[words.codes[rows]]
        if not column.categories:
            return written
        known = words[rows].places_among(column.categories)
        return np.where(known >= 0, _categories(column)[known.clip(0)], written)

    def expected(self, place: int, matrix: Array) -> Array:
        """A column's values in the user's units, from rows of the detector's matrix."""
        column = self.columns[place]
        if column.is_idle:
            ticked = matrix[:, self.spans[place].start] > 0.5 if column.is_tick_box else True
            usual = _spelt(column, column.spellings.values())
            return np.where(np.broadcast_to(ticked, len(matrix)), usual[:1], usual[-1:])
        cells = matrix[:, self.spans[place]]
        if column.categories:
            return np.asarray(_categories(column)[cells.argmax(axis=1)])
        numbers = cells[:, 0].astype(float) * column.divide_by + column.subtract
        # Further digits would be float32's noise.
        digits = 0 if column.is_flag else 4 - int(np.floor(np.log10(column.divide_by)))
        return np.asarray(numbers.round(min(digits, 300)) + 0.0)

    def tame_rows(self, block: TableBlock) -> Rows:
        """As `rows`, with a blank for each number that training would have taken as wild."""
        rows = self.rows(block.rows)
        present = ~np.isnan(rows.with_blanks())
        for column, span in zip(self.columns, self.spans, strict=False):
            if column.tame:
                present[:, span.start] = ~np.isnan(tamed(block.values[column.name], column.tame))
        return replace(rows, present=present)

    def fills(self, block: TableBlock, matrix: Array) -> dict[str, Array]:
        """For each feature, the matrix's values where the block has blanks, and NaN elsewhere."""
        fills = {}
        for place, column in enumerate(self.columns):
            if column.is_feature:
                values = block.values[column.name]
                blank = values.codes < 0 if column.categories else np.isnan(values)
                fills[column.name] = np.where(blank, self.expected(place, matrix), np.nan)
        return fills


def for_output(column: pa.Array) -> Any:
    """A column for pandas, which would round integers through floats if one is missing."""
    nullable = {pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype()}
    if column.null_count and pa.types.is_integer(column.type):
        exact = column if column.type in nullable else column.cast(pa.int64())
        return exact.to_pandas(types_mapper=nullable.get).array
    return column.to_pandas().array


def _categories(column: Column) -> Array:
    spellings = [column.spellings.get(key, key) for key in column.categories]
    return as_type(spellings, column.type).astype(object)


def _changed(column: Column, words: Words) -> Array:
    changed = words.places_among(column.spellings) == -2
    if column.mean is not None:
        numbers = pd.to_numeric(list(words.spellings), errors="coerce")
        changed &= ~np.append(np.isclose(numbers, column.mean, rtol=1e-7, atol=0), True)[
            words.codes
        ]
    return np.asarray(changed)


def _spelt(column: Column, spellings: Iterable[str]) -> Array:
    """These values, as numbers if the column had numbers, and then a blank for the code -1."""
    values = pd.Series([*spellings, np.nan], dtype=object)
    if column.mean is not None:
        values = values.mask((numbers := pd.to_numeric(values, errors="coerce")).notna(), numbers)
    return np.asarray(values)
