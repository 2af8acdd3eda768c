"""From a table to training and test rows."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.random import Generator

from neuroevo.backend import Array
from neuroevo.data.options import DataOptions
from neuroevo.data.preparation import MIN_ROWS, TEST_SHARE, Data, RawData
from neuroevo.data.rows import Rows, offset_of
from neuroevo.data.splitting import find_copies
from neuroevo.data.tables.matching import match_columns
from neuroevo.data.tables.numbers import NumberReader
from neuroevo.data.tables.preparation import TablePreparation, read_values
from neuroevo.data.tables.reading import open_table
from neuroevo.data.tables.roles import MAX_CATEGORIES, Column, Values, assign_roles
from neuroevo.data.tables.table import check_size
from neuroevo.data.tables.watching import read_ticks
from neuroevo.data.tables.wild import tamed
from neuroevo.data.tables.words import Words
from neuroevo.errors import DataError, naming

MAX_CLASSES = 1000


@dataclass(frozen=True)
class Reading:
    """A table whose columns have their roles."""

    preparation: TablePreparation
    values: Values
    labels: Array | None
    count: int
    ticks: Array | None

    def copies(self, options: DataOptions) -> Array | None:
        """Equal rows are to be expected in a table of categories, so there they are no copies."""
        has_numbers = any(column.role == "number" for column in self.preparation.columns)
        if not (options.keep_copies_together and has_numbers):
            return None
        columns = [
            cells.codes if isinstance(cells, Words) else cells for cells in self.values.values()
        ]
        return find_copies(columns if self.labels is None else [*columns, self.labels])

    def rows(self, copies: Array | None) -> Rows:
        """Every row, by a preparation that has been fitted."""
        preparation, label = self.preparation, self.preparation.label
        check_size(self.count, sum(preparation.features().values()))
        tame = {
            column.name: tamed(self.values[column.name], column.tame) for column in preparation.used
        }
        return replace(
            preparation.matrix(tame, self.count),
            ticks=self.ticks,
            labels=self.labels,
            targets=self.values[label.name] if label and label.mean is not None else None,
            target_offset=preparation.label_offset,
            numbers=np.arange(self.count),
            copies=copies,
        )


def read_table(data: RawData, options: DataOptions) -> Reading:
    """Give each column its role. The preparation is yet to be fitted."""
    with open_table(data, options) as table:
        cells, reader = table.whole(), NumberReader(options)
        columns, values = assign_roles(table, cells, reader)
    preparation = TablePreparation(
        columns=columns,
        reading=options.model_dump(include={"missing", "decimal"}, exclude_defaults=True),
        decimal_commas="," in reader.marks,
        title_lines=table.title_lines,
        passed_over=table.notes,
    )
    labels = None
    if label := preparation.label:
        raw = cells.columns[table.names.index(label.name)]
        label.spellings = _classes(raw, values[label.name], options)
        preparation.classes, preparation.class_type = list(label.spellings.values()), label.type
        preparation.label_offset = offset_of(None if label.mean is None else values[label.name])
        labels = _labels(label, raw, options)
    named = dict(zip(table.names, cells.columns, strict=True))
    ticks = read_ticks(columns, named, options.missing, len(cells))
    return Reading(preparation, values, labels, len(cells), ticks)


def load_table(data: RawData, options: DataOptions, rng: Generator) -> Data:
    """Read a path, a data frame or an array; hold out test rows; prepare both by the other rows.

    >>> frame = pd.DataFrame({"load": np.arange(20) / 4, "site": ["Oslo", "Lima"] * 10})
    >>> load_table(frame, DataOptions(), np.random.default_rng(0)).train.x.shape
    (16, 3)
    """
    reading = read_table(data, options)
    with naming(data if isinstance(data, Path) else None):
        if reading.count < MIN_ROWS:
            raise DataError(f"{reading.count} rows are too few; a run needs {MIN_ROWS}.")
        copies = reading.copies(options)
        places = Rows(np.arange(reading.count), reading.labels, copies=copies)
        train, test = places.split(TEST_SHARE, rng)
        reading.preparation.fit(reading.values, options, train.x)
        rows = reading.rows(copies)
    return Data(rows[train.x], rows[test.x], reading.preparation, (data, options))


def fit_table(data: RawData, options: DataOptions) -> Data:
    """As `load_table`, but every row is a training row, in the table's order."""
    reading = read_table(data, options)
    reading.preparation.fit(reading.values, options)
    rows = reading.rows(reading.copies(options))
    return Data(rows, rows[:0], reading.preparation)


def reread_table(data: RawData, options: DataOptions, preparation: TablePreparation) -> Data:
    """A training table by its stored preparation, in its order, for a stored `Split` to divide."""
    reader, label = preparation.reader(options), preparation.label
    reader.marks = {"," if preparation.decimal_commas else "."}
    columns = [column for column in preparation.columns if not column.reason]
    with open_table(data, options, preparation.features()) as table:
        if table.names == [column.name for column in preparation.columns]:
            places = {name: place for place, name in enumerate(table.names)}
        else:
            places = match_columns(table, preparation.columns)
        if label and label.name not in places:
            raise DataError(f"The label '{label.name}' is missing.")
        cells = table.whole()
        values = read_values(columns, places, table, cells, reader)
    labels = _labels(label, cells.columns[places[label.name]], options) if label else None
    named = {name: cells.columns[place] for name, place in places.items()}
    ticks = read_ticks(preparation.columns, named, options.missing, len(cells))
    reading = Reading(preparation, values, labels, len(cells), ticks)
    rows = reading.rows(reading.copies(options))
    return Data(rows, rows[:0], preparation, (data, options))


def _classes(raw: pa.Array, values: Any, options: DataOptions) -> dict[str, str]:
    """The key and spelling of each class, in order; none, if the label is a measurement."""
    limit = min(MAX_CLASSES, len(raw) / 3)
    if isinstance(values, Words):
        return dict(sorted(values.spellings.items())) if len(values.spellings) <= limit else {}
    known = ~np.isnan(values)
    distinct = pd.unique(values[known])
    if not options.classes or (distinct % 1).any():
        limit = min(limit, MAX_CATEGORIES)
    if len(distinct) > limit:
        return {}
    # Spellings tell classes apart, as 1.1 and 1.10 are two releases; values put them in order.
    words = Words.read(raw.filter(known), options.missing)
    codes, firsts = np.unique(words.codes, return_index=True)
    ranked = sorted(zip(values[known][firsts[codes >= 0]], words.spellings.items(), strict=True))
    return dict(pair for _, pair in ranked) if len(ranked) <= limit else {}


def _labels(label: Column, raw: pa.Array, options: DataOptions) -> Array | None:
    """Each row's class number, or -1 where it has none."""
    if not label.spellings:
        return None
    words = Words.read(raw, options.missing, label.cased, label.na_is_code)
    return np.maximum(words.places_among(label.spellings), -1)
