"""Cells as numbers, in the spellings that people and spreadsheets use."""

import re
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from neuroevo.backend import Array
from neuroevo.data.options import DataOptions
from neuroevo.data.tables.table import Cells, Table, is_numeric
from neuroevo.data.tables.words import MISSING, distinct_cells, fold
from neuroevo.errors import DataError, DataWarning

Unit: TypeAlias = tuple[str, str]
"""What stands before and after each number of a column."""

MISSING_NUMBERS = MISSING | {"none", "missing", "-", "--", "---", ".", ".."}
MISSING_NUMBERS |= {"*", "**", "***", "****"}
MISSING_NUMBERS |= {"#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"}
USUAL_GAPS = pa.array(["", "NA", "N/A", "?", "null", "NULL"], pa.large_string())
NO_TEXT = pa.scalar(None, pa.large_string())

_SPELLING = (
    r"[+-]?(?:(?:[1-9]\d{{0,2}}(?:[{0}' ]\d{{3}})+|\d+)(?:[{1}]\d*)?|[{1}]\d+)(?:e[+-]?\d+)?"
)
SPELLINGS = {".": _SPELLING.format(",", "."), ",": _SPELLING.format(".", ",")}
"""A number under each decimal mark, with or without thousands grouped."""
NUMBER = f"(?:{SPELLINGS['.']}|{SPELLINGS[',']})"
CURRENCY = "[$€£¥₹]"
SUFFIX = r" ?[^\d.,:/\s-]\S{0,9}"
QUANTITY = NUMBER + SUFFIX
SURE_NUMBER = re.compile(rf"{CURRENCY}? ?{NUMBER} ?%?|-?\d+[.,]\d+{SUFFIX}")
FEW_VALUES = 12
"""Up to this many, values such as 1st or 3A are categories and not quantities."""


def is_number(cell: str) -> bool:
    """Whether a cell, seen alone, is surely a number and not a name."""
    return SURE_NUMBER.fullmatch(fold(cell)) is not None


def whole_as_int(value: Any) -> Any:
    """Workbooks and ARFF store whole numbers as floats."""
    is_whole = isinstance(value, float) and value.is_integer() and abs(value) <= 2**53
    return int(value) if is_whole else value


def is_word(cell: str) -> bool:
    return not is_number(cell) and fold(cell) not in MISSING_NUMBERS


@dataclass(frozen=True)
class Numbers:
    values: Array
    """NaN where a cell is missing or is no number."""
    other: Array
    """True where a cell holds something else."""


@dataclass(frozen=True)
class _Texts:
    """A column's distinct cells, without what surrounds a number, and empty where missing."""

    codes: Array
    distinct: pa.Array
    has_digits: bool

    @cached_property
    def filled(self) -> Array:
        return np.asarray(pc.binary_length(self.distinct).to_numpy() > 0)

    def matching(self, pattern: str) -> Array:
        """Whether each distinct cell matches a pattern that needs a digit."""
        if not self.has_digits:
            return np.zeros(len(self.distinct), bool)
        found = pc.match_substring_regex(self.distinct, f"^(?:{pattern})$")
        return np.asarray(found.to_numpy(zero_copy_only=False))

    def count(self, chosen: Array) -> int:
        return int(np.count_nonzero(chosen[self.codes]))


@dataclass
class NumberReader:
    """Reads the columns of one file, block by block."""

    options: DataOptions
    units: dict[str, Unit | None] = field(default_factory=dict)
    """Those of a training file, to which reading adds any that are not settled."""
    expect_commas: bool = False
    """Whether the training file had decimal commas."""
    marks: set[str] = field(default_factory=set)
    """The decimal marks that this file has been seen to use."""

    def read(self, columns: Mapping[str, pa.Array]) -> dict[str, Numbers]:
        """Read the columns together, since one may settle the decimal mark of another."""
        read = {name: _plain(column) for name, column in columns.items()}
        rough = {name: self._tidy(name, columns[name]) for name in read if read[name] is None}
        commas = any(texts.matching(r"(?s).*\d,\d.*").any() for texts in rough.values())
        if commas or self.expect_commas or "," in {*self.marks, self.options.decimal}:
            # Here 1.234 may be more than a thousand, so no text takes the quick way.
            plain = [name for name in read if name not in rough and not is_numeric(columns[name])]
            rough |= {name: self._tidy(name, columns[name]) for name in plain}
        fits = {name: _fitting_marks(texts) for name, texts in rough.items()}
        self.marks |= {marks[0] for marks in fits.values() if len(marks) == 1}
        for name, texts in rough.items():
            read[name] = _parse(texts, self._choose(fits[name], texts, name))
        found = {name: self._finite(numbers) for name, numbers in read.items() if numbers}
        for name in found.keys() - rough.keys():
            self._check_percentages(name, found[name].values)
        return found

    def _check_percentages(self, name: str, values: Array) -> None:
        """A spreadsheet writes 5% to a CSV file, but holds 0.05."""
        if self.units.get(name) == ("", "%") and 0 < np.fmax.reduce(abs(values), initial=0) <= 1:
            warnings.warn(
                f"Column '{name}' was in percent in the training file, but here it has no % sign "
                "and no value above 1. If 0.05 stands for 5%, multiply the column by 100",
                DataWarning,
                stacklevel=2,
            )

    @cached_property
    def _gaps(self) -> tuple[pa.Array, Array]:
        """The spellings of a missing number, and the numbers that stand for one."""
        spellings = MISSING_NUMBERS | set(map(fold, self.options.missing))
        marked = pd.to_numeric(self.options.missing, errors="coerce")
        return pa.array(list(spellings), pa.large_string()), marked

    def _finite(self, numbers: Numbers) -> Numbers:
        infinite = np.isinf(numbers.values)
        if not self.options.missing and not infinite.any():
            return numbers
        marked = np.isin(numbers.values, self._gaps[1])
        values = np.where(marked | infinite, np.nan, numbers.values)
        return Numbers(values, numbers.other | (infinite & ~marked))

    def _tidy(self, name: str, column: pa.Array) -> _Texts:
        codes, text = distinct_cells(column)
        text = pc.utf8_normalize(text.cast(pa.large_string()).fill_null(""), "NFKC")
        text = pc.utf8_lower(pc.utf8_trim_whitespace(text))
        text = pc.replace_substring(text, "\N{MINUS SIGN}", "-")
        text = pc.if_else(pc.is_in(text, self._gaps[0]), "", text)
        if not re.search(rb"\d", text.buffers()[2] or b""):
            return _Texts(codes, text, has_digits=False)
        text = pc.replace_substring_regex(text, rf"^(\(?-?){CURRENCY} ?([\d.-])", r"\1\2")
        text = pc.replace_substring_regex(text, r"^\(([\d.,]+)\)$|^([\d.,]+)-$", r"-\1\2")
        if name not in self.units:
            self.units[name] = _shared_unit(_Texts(codes, text, has_digits=True))
        if unit := self.units[name]:
            bare = pd.Series(text, dtype="str").str.removeprefix(unit[0]).str.removesuffix(unit[1])
            text = pa.array(bare.str.strip())
        return _Texts(codes, text, has_digits=True)

    def _choose(self, fitting: list[str], texts: _Texts, name: str) -> str:
        if self.options.decimal or len(fitting) < 2:
            return self.options.decimal or (*fitting, ".")[0]
        if len(self.marks) == 1:
            return next(iter(self.marks))
        usual, doubtful = (",", ".") if self.expect_commas else (".", ",")
        unclear = texts.matching(rf"[+-]?\d+[{'.,' if self.marks else doubtful}]\d{{3}}")
        if unclear.any():
            raise DataError(
                f"In column '{name}', '{texts.distinct[unclear.argmax()]}' could have a decimal "
                "mark or a thousands separator. Name the decimal mark with --set data.decimal=, "
                "or =. instead."
            )
        return usual


def _plain(column: pa.Array) -> Numbers | None:
    """The quick way, for numbers that are typed as such or spelt as a program would."""
    if not is_numeric(column):
        column = column.cast(pa.large_string())
        if pc.any(gaps := pc.is_in(column, USUAL_GAPS)).as_py():
            column = pc.if_else(gaps, NO_TEXT, column)
    try:
        _floats(column[:100])  # Arrow is slow to fail on a long column of words
        return Numbers(_floats(column), np.zeros(len(column), bool))
    except pa.ArrowInvalid:
        return None


def _shared_unit(texts: _Texts) -> Unit | None:
    start = texts.distinct[texts.filled.argmax()].as_py()
    if not (first := re.fullmatch(rf"(\D{{0,4}}?){NUMBER}({SUFFIX})?", start)):
        return None
    before, after = first[1], first[2] or ""
    pattern = re.escape(before) + NUMBER + re.escape(after)
    if not (before or after) or texts.count(texts.matching(pattern)) < 0.9 * texts.count(
        texts.filled
    ):
        return None
    fractions = texts.matching(r".*\d[.,]\d.*").any()
    values = len(pc.unique(texts.distinct.filter(texts.filled)))
    counted = not before and (after[0] in " %°" or values > FEW_VALUES)
    return (before, after.strip()) if fractions or counted else None


def _fitting_marks(texts: _Texts) -> list[str]:
    """The marks under which most cells are numbers; none, for a column of words."""
    counts = {mark: texts.count(texts.matching(pattern)) for mark, pattern in SPELLINGS.items()}
    best = max(counts.values())
    return [mark for mark in counts if counts[mark] == best > texts.count(texts.filled) / 2]


def _parse(texts: _Texts, mark: str) -> Numbers:
    valid = texts.matching(SPELLINGS[mark])
    values = np.full(len(valid), np.nan)
    if valid.any():
        digits = pc.replace_substring_regex(texts.distinct.filter(valid), rf"[^\de{mark}+-]", "")
        values[valid] = _floats(pc.replace_substring(digits, mark, "."))
    return Numbers(values[texts.codes], (texts.filled & ~valid)[texts.codes])


def _floats(column: pa.Array) -> Array:
    return np.asarray(column.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False))


def not_a_number(table: Table, cells: Cells, name: str, numbers: Numbers) -> str:
    """Name the first cell of a column that spoils it."""
    row = int(np.argmax(numbers.other))
    cell, place = cells.columns[table.names.index(name)][row].as_py(), cells.places[row]
    skip = f", or --set data.skip={place} if the line is no data" * (table.counted_in == "line")
    return (
        f"Column '{name}' holds numbers, but {table.counted_in} {place} has {str(cell)[:40]!r}. "
        f"Correct it, or pass --set data.missing=VALUE if it stands for a missing value{skip}."
    )
