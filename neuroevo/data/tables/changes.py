"""Naming the columns that version 0.2 misread, for a stopped run that cannot go on."""

from neuroevo.data.options import DataOptions
from neuroevo.data.preparation import Preparation
from neuroevo.data.tables.roles import (
    DAY_NAME,
    STORED_INDEX,
    UNNAMED,
    Column,
    find_columns,
    names_a_clock,
)


def read_differently(preparation: Preparation, options: DataOptions) -> list[str]:
    """The columns whose reading rests on a rule that version 0.2 did not have."""
    if getattr(preparation, "pixel_range", None):
        return ["pixels"]
    if any("blank row" not in note for note in getattr(preparation, "passed_over", [])):
        return list(preparation.features())  # a row of totals or units was among their values
    columns: list[Column] = getattr(preparation, "columns", [])
    numbers = find_columns([column.name for column in columns], options.numbers) if columns else ()
    return [column.name for column in columns if column.name not in numbers and _changed(column)]


def _changed(column: Column) -> bool:
    if column.reason == "as asked":
        return False
    if column.role == "label" and column.mean is not None:
        return len(set(map(_value, column.spellings))) < len(column.spellings)
    if column.role == "number":
        return names_a_clock(column.name, column.mean or 0)
    if column.reason == "dates or times":
        return column.mean is not None and DAY_NAME.fullmatch(column.name) is not None
    is_index = column.reason == STORED_INDEX and not UNNAMED.fullmatch(column.name)
    return is_index or column.is_code or column.cased or column.na_is_code


def _value(key: str) -> float | str:
    try:
        return float(key.replace(",", "."))
    except ValueError:
        return key
