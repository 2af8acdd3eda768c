"""Putting values into a table's blank cells, and leaving the other cells as they are."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from neuroevo.backend import Array
from neuroevo.data.tables.watching import TableBlock, for_output

Fills: TypeAlias = Mapping[str, Array]
"""By a feature's training name: a value for each row that is blank there, and NaN for the rest."""


def filled_block(block: TableBlock, fills: Fills) -> pd.DataFrame:
    """Every column of the block. Features that are numbers come as plain numbers."""
    table: dict[str, Any] = {name: for_output(raw) for name, raw in block.cells.items()}
    for feature, values in fills.items():
        name, blank = block.names[feature], pd.notna(values)
        if isinstance(numbers := block.values[feature], np.ndarray):
            table[name] = np.where(blank, values, numbers)
        elif blank.any():
            kept = pd.Series(table[name], dtype=object)
            table[name] = kept.mask(blank, values).infer_objects().array
    return pd.DataFrame(table)


def filled_frame(frame: pd.DataFrame, parts: Sequence[tuple[TableBlock, Fills]]) -> pd.DataFrame:
    """A copy of the frame that these blocks came from, with its names and types."""
    result, (first, features) = frame.copy(), parts[0]
    places = {name: place for place, name in enumerate(first.cells)}
    for feature in features:
        values = pd.Series(np.concatenate([fills[feature] for _, fills in parts])).dropna()
        if len(values):
            place = places[first.names[feature]]
            result.isetitem(place, _with(frame.iloc[:, place].reset_index(drop=True), values).array)
    return result


def _with(column: pd.Series, values: pd.Series) -> pd.Series:
    """The column with these values at their indices, in its own type if that can hold them."""
    if column.dtype.kind == "m":
        values = pd.to_timedelta(values, unit="s")
    elif column.dtype.kind in "iu" and values.dtype.kind == "f":
        values = values.round()
    if isinstance(column.dtype, pd.CategoricalDtype):
        column = column.cat.add_categories(
            pd.Index(values.unique()).difference(column.cat.categories)
        )
    mixed = column.astype(object)
    mixed[values.index] = values.astype(object)
    try:
        return mixed.astype(column.dtype)
    except (TypeError, ValueError):  # a column of only NaN is of floats, whatever it stands for
        return mixed.infer_objects()
