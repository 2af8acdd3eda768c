"""What each column of a table is for."""

import re
from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import BaseModel

from neuroevo.backend import Array
from neuroevo.data.preparation import ValueType
from neuroevo.data.tables.numbers import (
    FEW_VALUES,
    QUANTITY,
    NumberReader,
    Numbers,
    Unit,
    not_a_number,
)
from neuroevo.data.tables.table import Cells, Role, Table, is_numeric
from neuroevo.data.tables.words import Words, name_key
from neuroevo.errors import DataError, suggest

Values: TypeAlias = dict[str, Any]
"""Columns by name: each an array of floats, or `Words`."""

MAX_CATEGORIES = 50
IDENTIFIER_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uid|uuid|key|serial)$|^id[\W_]|^(index|row|no\.?|nr\.?|#)$"
    r"|^(serial|row|record|sample|case|order|account)[\W_]?(no\.?|nr|num|number)$)|[a-z]I[Dd]$"
)
UNNAMED = re.compile(r"column1|Unnamed: 0|__index_level_0__")
CLOCKS = {"time": 1e9, "epoch": 1e9, "date": 2e4}
"""The least that a count since 1970, or a spreadsheet's day number, is in a column so named."""
DATE_NAME = re.compile(r"(?<![Tt]o[\W_])(?<!To)((?<![A-Za-z])(?i:date)|(?<=[a-z])Date)")
DURATION_NAME = re.compile(r"(?i)(life|over|run|up|down)time")
DAY_NAME = re.compile(r"(?i)day|week|month|period|when|dob|created|updated|.+_(at|on)")
MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
DATE = (
    rf"(?:\d{{1,4}}[-/.]\d\d?[-/.]\d{{1,4}}|\d\d?[ -]{MONTH}[ -]\d+|{MONTH} \d\d?,? \d+"
    r"|\d\d?:\d\d).*"
)
PERIOD = rf"\d{{4}} ?(?:{MONTH}|[qwm]\d\d?)"
BAND = r"\d+ ?\+|[<>]=? ?\d+|\d+ ?(?:-|to) ?\d+|\d+ or \w+"
LETTERED_CODE = re.compile(r"[A-Z].*\d{3}.*|\d{5,}-?[A-Za-z]{1,2}|\d+(-\d+){2,}")
SHORT_CODE = r"[a-z]+[-_/]?\d+[a-z]?|\d{4,}[a-f]"
"""One or two of these may be mistyped numbers, such as l2 for 12."""
STORED_INDEX = "the stored index"


class Column(BaseModel):
    name: str
    role: Role
    reason: str | None = None
    """Why it is ignored."""
    unit: Unit | None = None
    missing: int = 0
    mean: float | None = None
    """Over the whole file. What prepares rows is below, and comes from the training rows."""
    is_flag: bool = False
    """Whether its numbers are all 0 or 1, so that new rows may say yes and no."""
    is_code: bool = False
    """Whether its cells are all digits that spell a code, as 02134 does."""
    cased: bool = False
    """Whether case tells its values apart."""
    na_is_code: bool = False
    type: ValueType | None = "text"

    fill: float = 0.0
    subtract: float = 0.0
    divide_by: float = 1.0
    categories: dict[str, float] = {}
    """Each one's key, with its frequency."""
    spellings: dict[str, str] = {}
    """The key of each category, class or constant value, with how the file first has it."""
    rarer: list[str] = []
    """The keys of the categories that training had, but too seldom for a feature of their own."""
    novelty: float = 0.0
    """The chance that a new row's category is one that training never had."""
    tame: tuple[float, float] | None = None
    """If there were wild numbers, the bounds past which training took them as missing."""

    @property
    def is_feature(self) -> bool:
        return self.role in ("number", "category")

    @property
    def identifies(self) -> bool:
        """Whether it is copied to the output of `encode` and `score`."""
        return self.role == "ignored" and not self.is_idle

    @property
    def is_idle(self) -> bool:
        """Whether it is ignored for never varying, in which case a detector still watches it."""
        return str(self.reason).startswith(("constant", "empty"))

    @property
    def is_tick_box(self) -> bool:
        """Whether a blank is one of its two values, as beside "x" or 1."""
        return self.reason == "constant where present" and self.mean in (None, 1)


def find_columns(names: list[str], wanted: Iterable[str]) -> set[str]:
    """Columns by name, or by number from 1."""
    known = {str(number): name for number, name in enumerate(names, start=1)}
    known |= {name_key(name): name for name in names}
    for name in wanted:
        if name_key(name) not in known:
            raise DataError(f"There is no column '{name}'. {suggest(name, names)}")
    return {known[name_key(name)] for name in wanted}


def assign_roles(table: Table, cells: Cells, reader: NumberReader) -> tuple[list[Column], Values]:
    """Each column's role, and the values of the features and the label."""
    options = reader.options
    chosen: dict[Role, list[str]] = {
        "number": options.numbers,
        "category": options.categories,
        "ignored": options.ignore,
        "label": [options.label] if options.label else [],
    }
    asked = {
        name: role
        for role, names in chosen.items()
        for name in (find_columns(table.names, names) if names else [])
    }
    roles = {**table.roles, **asked}
    raw = dict(zip(table.names, cells.columns, strict=True))
    numbers = reader.read({n: raw[n] for n in raw if roles.get(n) not in ("category", "ignored")})

    na_is_missing = any(_has_na_among_numbers(raw[name], read) for name, read in numbers.items())

    columns: list[Column] = []
    values: Values = {}
    facts: dict[str, Any]
    for name in table.names:
        role, read = roles.get(name), numbers.pop(name, None)
        if read and role == "number" and read.other.any():
            raise DataError(not_a_number(table, cells, name, read))
        is_code = bool(read and role is None and _spells_codes(raw[name], read))
        if read and not read.other.any() and not is_code:
            values[name] = read.values
            facts = _number_facts(read.values) | {"unit": reader.units.get(name)}
            reason = None if role else _reason_to_ignore_numbers(name, table, read.values)
            role = role or "number"
        else:
            na_is_code = False if na_is_missing and role != "label" else None
            words = Words.read(raw[name], options.missing, na_is_code=na_is_code)
            values[name], facts = words, _word_facts(words) | {"is_code": is_code}
            reason = None if name in asked or role == "label" else _reason_to_ignore_words(words)
            if read and not (role or reason or is_code) and _is_spoilt(name, words, read):
                raise DataError(
                    f"{not_a_number(table, cells, name, read)}\nIf the column is not numeric, "
                    "name it in --set data.categories=NAME or --set data.ignore=NAME."
                )
            reason = reason or (
                None if role else _textual_identifier(words, options.max_categories)
            )
            role = role or "category"
        if options.tick_boxes and reason == "constant where present":
            values[name] = words = Words.read(raw[name], options.missing)
            role, reason, facts = "category", None, _word_facts(words)
        if role == "ignored":
            reason = "as asked" if name in asked else STORED_INDEX
        if reason:
            role = "ignored"
            del values[name]
        value_type = _value_type(raw[name]) if table.typed else None
        column = Column(name=name, role=role, reason=reason, type=value_type, **facts)
        if column.is_idle:
            words = Words.read(raw[name], options.missing, column.cased, column.na_is_code)
            column.spellings = words.spellings
        columns.append(column)
    return columns, values


def _has_na_among_numbers(column: pa.Array, read: Numbers) -> bool:
    if not pa.types.is_large_string(column.type) or read.other.any():
        return False
    return bool(np.isnan(read.values).any() and pc.index(column, "NA").as_py() >= 0)


def _value_type(column: pa.Array) -> ValueType:
    if is_numeric(column):
        return "integer" if pa.types.is_integer(column.type) else "float"
    return "boolean" if pa.types.is_boolean(column.type) else "text"


def _number_facts(values: Array) -> dict[str, Any]:
    known = values[~np.isnan(values)]
    with np.errstate(over="ignore", invalid="ignore"):
        mean = float(known.mean()) if len(known) else np.nan
    return {
        "missing": len(values) - len(known),
        "mean": mean if np.isfinite(mean) else None,
        "is_flag": 0 < mean < 1 and bool(((known == 0) | (known == 1)).all()),
    }


def _word_facts(words: Words) -> dict[str, Any]:
    missing = len(words) - int(words.counts.sum())
    return {"missing": missing, "cased": words.cased, "na_is_code": words.na_is_code}


def _whole(values: Array) -> bool:
    return not any((np.floor(part) < part).any() for part in (values[:100], values))


def _spells_codes(column: pa.Array, read: Numbers) -> bool:
    """Whether whole numbers have leading zeros, or more digits than a float can hold."""
    if pa.types.is_floating(column.type) or read.other.any() or not _whole(read.values):
        return False
    is_long = 2 * (np.abs(read.values) >= 1e15).sum() > np.isfinite(read.values).sum()
    if is_numeric(column):
        return bool(is_long)
    pattern = r"^\s*-?\d{16,}\s*$" if is_long else r"^\s*0\d+\s*$"
    distinct = pc.unique(column).cast(pa.large_string())
    return bool(pc.any(pc.match_substring_regex(distinct, pattern)).as_py())


def _idle(distinct: int, missing: int) -> str | None:
    if distinct != 1:
        return None if distinct else "empty"
    return "constant where present" if missing else "constant"


def _reason_to_ignore_numbers(name: str, table: Table, values: Array) -> str | None:
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    if not low < high:
        return _idle(int(low == high), int(np.isnan(values).sum()))
    if not _whole(values):
        return None
    counts_rows = low in (0, 1) and high - low + 1 == len(values) == len(pd.unique(values))
    if counts_rows or (table.named and UNNAMED.fullmatch(name)):
        return "row numbers"
    many = min(len(values) / 2, MAX_CATEGORIES)
    if IDENTIFIER_NAME.search(name) and len(pd.unique(values)) > many:
        return "identifiers"
    # "Date" inside a word, as in birthdate and candidate, needs values that are plainly dates.
    days = 1900_01_01 <= low <= high <= 2100_12_31 and _are_days(values)
    plainly_dates = days or (low > 1e9 and not DURATION_NAME.search(name))
    if high < 2 * low and names_a_clock(name, low) and (plainly_dates or DATE_NAME.search(name)):
        return "dates or times"
    return "dates or times" if DAY_NAME.fullmatch(name) and 2e4 < low < high < 6e4 else None


def _are_days(values: Array) -> bool:
    """Whether numbers end in a month and a day, as 20240131 does."""
    return not ((values % 100 > 31) | (values // 100 % 100 > 12)).any()


def names_a_clock(name: str, value: float) -> bool:
    return any(value > least and word in name.lower() for word, least in CLOCKS.items())


def _reason_to_ignore_words(words: Words) -> str | None:
    if idle := _idle(len(words.spellings), len(words) - words.counts.sum()):
        return idle
    has_digits = any(re.search(r"\d", key) for key in words.spellings)
    # A few periods, such as 2024 Q1, make good categories.
    pattern = f"{DATE}|{PERIOD}" if len(words.spellings) > FEW_VALUES else DATE
    dates = words.counts[words.matching(pattern)].sum() if has_digits else 0
    return "dates or times" if dates > 0.9 * words.counts.sum() else None


def _textual_identifier(words: Words, kept: int) -> str | None:
    counts = np.sort(words.counts)[::-1]
    if 2 * len(counts) > counts.sum():
        return "identifiers or free text"
    return "too many categories" if 2 * counts[:kept].sum() < counts.sum() else None


def _is_spoilt(name: str, words: Words, read: Numbers) -> bool:
    """Whether a column of text is mostly numbers, which must not be taken for categories."""
    numeric = read.values[np.isfinite(read.values)]
    if not len(numeric) and len(words.spellings) <= FEW_VALUES:
        return False
    others = words[read.other].counts
    kinds = int(np.count_nonzero(others))
    mostly = len(numeric) >= int(others.sum()) or len(np.unique(numeric)) > kinds
    quantities = int(np.count_nonzero(others[words.matching(QUANTITY)]))
    spoilt = mostly or quantities > max(FEW_VALUES, kinds / 2)
    if not spoilt or not _whole(numeric):
        return spoilt
    spellings = zip(words.spellings.values(), others, strict=True)
    codes = sum(bool(count and LETTERED_CODE.fullmatch(text)) for text, count in spellings)
    if (short := int(np.count_nonzero(others[words.matching(SHORT_CODE)]))) > 2:
        codes = max(codes, short)
    if len(words.spellings) <= FEW_VALUES:  # a count with an open end, as in 0, 1, 2, 3+
        codes += int(np.count_nonzero(others[words.matching(BAND)]))
    return not (IDENTIFIER_NAME.search(name) or 2 * codes > kinds)
