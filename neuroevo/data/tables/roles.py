"""What each column of a table is for."""

import re
from collections.abc import Iterable
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd
from pydantic import BaseModel, Field

from neuroevo.backend import Array
from neuroevo.data.tables.cells import (
    FEW_VALUES,
    QUANTITY,
    CellReader,
    Numbers,
    Unit,
    name_key,
    not_a_number,
)
from neuroevo.data.tables.reading import Table
from neuroevo.errors import DataError, suggest

Role: TypeAlias = Literal["number", "category", "label", "ignored"]

MAX_CATEGORIES = 50
IDENTIFIER_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uid|uuid|key|serial)$|^id[\W_]|^(index|row|no\.?|nr\.?|#)$"
    r"|^(serial|row|record|sample|case|order|account)[\W_]?(no\.?|nr|num|number)$)|[a-z]I[Dd]$"
)
CLOCKS = {"time": 1e9, "epoch": 1e9, "date": 2e4}
"""The least that a count since 1970, or a spreadsheet's day number, is in a column so named."""
UNNAMED = re.compile(r"column1|Unnamed: 0|__index_level_0__")
MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
DATE = (
    rf"(?:\d{{1,4}}[-/.]\d\d?[-/.]\d{{1,4}}|\d\d?[ -]{MONTH}[ -]\d+|{MONTH} \d\d?,? \d+"
    r"|\d\d?:\d\d).*"
)


class Column(BaseModel):
    name: str
    role: Role
    reason: str | None = None
    """Why it is ignored."""
    unit: Unit | None = None
    missing: int = 0
    mean: float | None = None
    """Over the whole file. What prepares rows is below, and comes from the training rows."""

    fill: float = 0.0
    subtract: float = 0.0
    divide_by: float = 1.0
    categories: dict[str, float] = {}
    """Each with its frequency."""
    spellings: dict[str, str] = Field(default={}, exclude=True)
    """Of a label's folded words: how the file first has each."""

    @property
    def is_feature(self) -> bool:
        return self.role in ("number", "category")

    @property
    def identifies(self) -> bool:
        """Whether it is copied to the output of `encode` and `score`."""
        return self.role == "ignored" and not str(self.reason).startswith(("constant", "empty"))


def find_columns(names: list[str], wanted: Iterable[str]) -> set[str]:
    """Columns by name, or by number from 1."""
    known = {str(number): name for number, name in enumerate(names, start=1)}
    known |= {name_key(name): name for name in names}
    for name in wanted:
        if name_key(name) not in known:
            raise DataError(f"There is no column '{name}'. {suggest(name, names)}")
    return {known[name_key(name)] for name in wanted}


def assign_roles(
    table: Table, frame: pd.DataFrame, reader: CellReader
) -> tuple[list[Column], pd.DataFrame]:
    """Each column's role, and the values of the features and the label."""
    options = reader.options
    label = options.label or table.label
    chosen: dict[Role, list[str]] = {
        "number": options.numbers,
        "category": options.categories,
        "ignored": options.ignore,
        "label": [label] if label else [],
    }
    asked = {name: role for role in chosen for name in find_columns(table.names, chosen[role])}
    numbers = reader.numbers(
        frame[[n for n in frame if asked.get(n) not in ("category", "ignored")]]
    )

    columns, values = [], {}
    for name, cells in frame.items():
        role, read, unit = asked.get(name), numbers.pop(name, None), None
        if read and not read.other.any():
            values[name], unit = pd.Series(read.values, frame.index), reader.units.get(name)
        else:
            values[name] = reader.words(cells)
            if read and role == "number":
                raise DataError(not_a_number(cells, read))
        reason = "as asked" if role == "ignored" else None
        if role is None:
            assert read is not None, "only a column with a role goes unread"
            reason = _reason_to_ignore(table, cells, values[name], read)
            role = "ignored" if reason else "category" if read.other.any() else "number"
        mean = values[name].mean() if values[name].dtype == float else np.nan
        facts = {"missing": values[name].isna().sum(), "mean": mean if np.isfinite(mean) else None}
        if role == "label" and values[name].dtype != float:
            firsts = values[name].dropna().drop_duplicates()
            written = cells[(values[name].notna() & ~values[name].duplicated()).to_numpy()]
            facts["spellings"] = dict(zip(firsts, written.astype(str).str.strip(), strict=True))
        columns.append(Column(name=name, role=role, reason=reason, unit=unit, **facts))
    return columns, pd.DataFrame(values, copy=False)


def _reason_to_ignore(
    table: Table, cells: pd.Series, values: pd.Series, read: Numbers
) -> str | None:
    if not read.other.any():
        return _idle(values) or _numeric_identifier(cells.name, table, read.values)
    if reason := _idle(values) or _dates(values):
        return reason
    if not (IDENTIFIER_NAME.search(cells.name) and _whole(read.values)):
        _refuse_spoilt_numbers(cells, values, read)
    return _textual_identifier(values)


def _idle(values: pd.Series) -> str | None:
    filled = values.dropna()
    if filled.empty or (filled != filled.iloc[0]).any():
        return "empty" if filled.empty else None
    return "constant" if len(filled) == len(values) else "constant where present"


def _whole(values: Array) -> bool:
    return not (values[np.isfinite(values)] % 1).any()


def _numeric_identifier(name: str, table: Table, values: Array) -> str | None:
    if not _whole(values):
        return None
    distinct, low, high = len(pd.unique(values)), np.nanmin(values), np.nanmax(values)
    counts_rows = low in (0, 1) and distinct == len(values) == high - low + 1
    if counts_rows or (table.named and UNNAMED.fullmatch(name)):
        return "row numbers"
    if IDENTIFIER_NAME.search(name) and distinct > min(len(values) / 2, MAX_CATEGORIES):
        return "identifiers"
    if high < 2 * low and any(
        low > least and word in name.lower() for word, least in CLOCKS.items()
    ):
        return "dates or times"
    return None


def _dates(words: pd.Series) -> str | None:
    return "dates or times" if words.dropna().str.fullmatch(DATE).mean() > 0.9 else None


def _textual_identifier(words: pd.Series) -> str | None:
    counts = words.value_counts()
    scattered = 2 * counts.iloc[:MAX_CATEGORIES].sum() < counts.sum()
    if 2 * len(counts) > counts.sum():
        return "identifiers or free text"
    return "too many categories" if scattered else None


def _refuse_spoilt_numbers(cells: pd.Series, words: pd.Series, read: Numbers) -> None:
    """Stop at a column of text that is mostly numbers, rather than take it for categories."""
    numeric, others = read.values[np.isfinite(read.values)], words[read.other].dropna()
    mostly = len(numeric) >= len(others) or len(np.unique(numeric)) > others.nunique()
    quantities = others[others.str.fullmatch(QUANTITY)].nunique()
    if mostly or quantities > max(FEW_VALUES, others.nunique() / 2):
        raise DataError(
            f"{not_a_number(cells, read)}\nIf the column is not numeric, name it in "
            "--set data.categories=NAME or --set data.ignore=NAME."
        )
