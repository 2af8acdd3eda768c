"""From a table to training and test rows, or to an account of how it reads."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.random import Generator

from neuroevo.backend import Array
from neuroevo.data.options import DataOptions
from neuroevo.data.preparation import MIN_ROWS, TEST_SHARE, Data, RawData
from neuroevo.data.rows import Rows
from neuroevo.data.tables.cells import CellReader
from neuroevo.data.tables.preparation import TablePreparation
from neuroevo.data.tables.reading import open_table
from neuroevo.data.tables.roles import MAX_CATEGORIES, Column, assign_roles
from neuroevo.errors import DataError, naming


def read_columns(data: RawData, options: DataOptions) -> tuple[TablePreparation, pd.DataFrame]:
    """A preparation that is yet to be fitted, and the columns' values."""
    table, reader = open_table(data, options), CellReader(options)
    columns, values = assign_roles(table, table.whole(), reader)
    preparation = TablePreparation(
        columns=columns,
        reading=options.model_dump(include={"missing", "decimal"}, exclude_defaults=True),
        decimal_commas="," in reader.marks,
        title_lines=table.title_lines,
    )
    return preparation, values


def load_table(data: RawData, options: DataOptions, rng: Generator) -> Data:
    """Read a path or a data frame, hold out test rows, and prepare both by the other rows."""
    with naming(data if isinstance(data, Path) else None):
        preparation, values = read_columns(data, options)
        if len(values) < MIN_ROWS:
            raise DataError(f"{len(values)} rows are too few; a run needs {MIN_ROWS}.")
        labels, preparation.classes = _classes(preparation.columns, values)
        train, test = Rows(np.arange(len(values)), labels).split(TEST_SHARE, rng)
        preparation.fit(values.iloc[train.x], options)
    numeric = [one for one in preparation.columns if one.role == "label" and one.mean is not None]
    targets = values[numeric[0].name].to_numpy() if numeric else None
    rows = replace(preparation.matrix(values, len(values)), labels=labels, targets=targets)
    return Data(rows[train.x], rows[test.x], preparation)


def _classes(columns: list[Column], values: pd.DataFrame) -> tuple[Array | None, list[str]]:
    """The label as class numbers and names, unless it is a measurement and not a class."""
    for column in columns:
        if column.role == "label":
            numbers, names = pd.factorize(values[column.name], sort=True)
            limit = 20 * MAX_CATEGORIES if column.mean is None else MAX_CATEGORIES
            if len(names) <= min(limit, len(values) / 3):
                return numbers, [column.spellings.get(name) or f"{name:.15g}" for name in names]
    return None, []
