"""What a cell says: a number in some spelling, a category, or nothing."""

import re
import unicodedata
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from neuroevo.backend import Array
from neuroevo.data.options import DataOptions
from neuroevo.errors import DataError

Unit: TypeAlias = tuple[str, str]
"""What stands before and after each number of a column."""

MISSING = {"", "na", "n/a", "n.a.", "nan", "null", "<na>", "#n/a", "?"}
MISSING_NUMBERS = MISSING | {
    "none",
    "missing",
    "-",
    "--",
    "---",
    ".",
    "..",
    "*",
    "**",
    "***",
    "****",
}
MISSING_NUMBERS |= {"#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"}

_SPELLING = (
    r"[+-]?(?:(?:[1-9]\d{{0,2}}(?:[{0}' ]\d{{3}})+|\d+)(?:[{1}]\d*)?|[{1}]\d+)(?:e[+-]?\d+)?"
)
SPELLINGS = {".": _SPELLING.format(",", "."), ",": _SPELLING.format(".", ",")}
"""A number under each decimal mark, with or without thousands grouped."""
NUMBER = f"(?:{SPELLINGS['.']}|{SPELLINGS[',']})"
CURRENCY = "[$€£¥₹]"
SUFFIX = r" ?[^\d.,:/\s-]\S{0,9}"
QUANTITY = NUMBER + SUFFIX
FEW_VALUES = 12
"""Up to this many, values such as 1st or 3A are categories and not quantities."""


def fold(text: str) -> str:
    """One spelling for text that differs only in case, spacing or Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def name_key(name: str) -> str:
    """What is left of a column's name when case, spaces and underscores do not count."""
    return re.sub(r"[\s_-]+", "", fold(name))


def is_number(cell: str) -> bool:
    """Whether a cell, seen alone, is surely a number and not a name."""
    return re.fullmatch(rf"{CURRENCY}? ?{NUMBER} ?%?|-?\d+[.,]\d+{SUFFIX}", fold(cell)) is not None


def is_word(cell: str) -> bool:
    return not is_number(cell) and fold(cell) not in MISSING_NUMBERS


@dataclass(frozen=True)
class Numbers:
    values: Array
    """NaN where a cell is missing or is no number."""
    other: Array
    """True where a cell holds something else."""


@dataclass
class CellReader:
    """Reads the columns of one file, block by block."""

    options: DataOptions
    units: dict[str, Unit | None] = field(default_factory=dict)
    """Those of a training file, to which reading adds any that are not settled."""
    expect_commas: bool = False
    """Whether the training file had decimal commas."""
    marks: set[str] = field(default_factory=set)
    """The decimal marks that this file has been seen to use."""

    def words(self, cells: pd.Series) -> pd.Series:
        """Each cell as a category, or NA."""
        codes, distinct = pd.factorize(cells)
        absent = MISSING | set(map(fold, self.options.missing))
        folded = [re.sub(r"^(-?\d+)\.0$", r"\1", fold(str(value))) for value in distinct]
        names = [None if name in absent else name for name in folded]
        return pd.Series(np.array([*names, None], object)[codes], cells.index, dtype="str")

    def numbers(self, frame: pd.DataFrame) -> dict[str, Numbers]:
        """Read the columns together, since one may settle the decimal mark of another."""
        read = {name: _plain(cells) for name, cells in frame.items()}
        rough = {name: self._tidy(frame[name]) for name in read if read[name] is None}
        commas = any(text.str.contains(r"\d,\d").any() for text in rough.values())
        if commas or self.expect_commas or "," in {*self.marks, self.options.decimal}:
            # Here 1.234 may be more than a thousand, so no text takes the quick way.
            texts = frame.select_dtypes(exclude="number").columns
            rough |= {name: self._tidy(frame[name]) for name in texts if name not in rough}
        fits = {name: _fitting_marks(text) for name, text in rough.items()}
        self.marks |= {marks[0] for marks in fits.values() if len(marks) == 1}
        for name, text in rough.items():
            read[name] = _parse(text, self._choose(fits[name], text, name))
        return {name: self._finite(numbers) for name, numbers in read.items() if numbers}

    def _finite(self, numbers: Numbers) -> Numbers:
        marked = np.isin(numbers.values, pd.to_numeric(self.options.missing, errors="coerce"))
        infinite = np.isinf(numbers.values)
        values = np.where(marked | infinite, np.nan, numbers.values)
        return Numbers(values, numbers.other | (infinite & ~marked))

    def _tidy(self, cells: pd.Series) -> pd.Series:
        """Text without what surrounds a number, and empty where it is missing."""
        text = pd.Series(pc.utf8_normalize(pa.array(cells.astype("str")), "NFKC"), dtype="str")
        text = text.fillna("").str.strip().str.lower().str.replace("\N{MINUS SIGN}", "-")
        text = text.mask(text.isin(MISSING_NUMBERS | set(map(fold, self.options.missing))), "")
        text = text.str.replace(rf"^(\(?-?){CURRENCY} ?([\d.-])", r"\1\2", regex=True)
        text = text.str.replace(r"^\(([\d.,]+)\)$|^([\d.,]+)-$", r"-\1\2", regex=True)
        if cells.name not in self.units:
            self.units[cells.name] = _shared_unit(text[text != ""])
        before, after = self.units[cells.name] or ("", "")
        return (
            text.str.removeprefix(before).str.removesuffix(after).str.strip()
            if before or after
            else text
        )

    def _choose(self, fitting: list[str], text: pd.Series, name: str) -> str:
        if self.options.decimal or len(fitting) < 2:
            return self.options.decimal or (*fitting, ".")[0]
        if len(self.marks) == 1:
            return next(iter(self.marks))
        usual, doubtful = (",", ".") if self.expect_commas else (".", ",")
        unclear = text[text.str.fullmatch(rf"[+-]?\d+[{'.,' if self.marks else doubtful}]\d{{3}}")]
        if len(unclear):
            raise DataError(
                f"In column '{name}', '{unclear.iloc[0]}' could have a decimal mark or a thousands "
                "separator. Name the decimal mark with --set data.decimal=, or =. instead."
            )
        return usual


def _plain(cells: pd.Series) -> Numbers | None:
    """The quick way, for numbers that are typed as such or spelt as a program would."""
    if pd.api.types.is_any_real_numeric_dtype(cells):
        values = cells.to_numpy(float, na_value=np.nan)
    else:
        text = pa.array(cells.astype("str"))
        try:
            values = _floats(pc.if_else(pc.equal(text, ""), None, text))
        except pa.ArrowInvalid:
            return None
    return Numbers(values, np.zeros(len(values), bool))


def _shared_unit(filled: pd.Series) -> Unit | None:
    if filled.empty or not (
        first := re.fullmatch(rf"(\D{{0,4}}?){NUMBER}({SUFFIX})?", filled.iloc[0])
    ):
        return None
    before, after = first[1], first[2] or ""
    pattern = re.escape(before) + NUMBER + re.escape(after)
    if not (before or after) or filled.str.fullmatch(pattern).mean() < 0.9:
        return None
    fractions = filled.str.contains(r"\d[.,]\d").any()
    counted = not before and (after[0] in " %°" or filled.nunique() > FEW_VALUES)
    return (before, after.strip()) if fractions or counted else None


def _fitting_marks(text: pd.Series) -> list[str]:
    """The marks under which most cells are numbers; none, for a column of words."""
    counts = {mark: text.str.fullmatch(pattern).sum() for mark, pattern in SPELLINGS.items()}
    best = max(counts.values())
    return [mark for mark in counts if counts[mark] == best and 2 * best > (text != "").sum()]


def _parse(text: pd.Series, mark: str) -> Numbers:
    valid = text.str.fullmatch(SPELLINGS[mark])
    digits = (
        text.where(valid).str.replace(rf"[^\de{mark}+-]", "", regex=True).str.replace(mark, ".")
    )
    return Numbers(_floats(pa.array(digits)), (~valid & (text != "")).to_numpy())


def _floats(text: pa.Array) -> Array:
    return np.asarray(text.cast(pa.float64()).to_numpy(zero_copy_only=False))


def not_a_number(cells: pd.Series, numbers: Numbers) -> str:
    """Name the first cell of a column that spoils it."""
    place = int(np.argmax(numbers.other))
    return (
        f"Column '{cells.name}' holds numbers, but {cells.index.name} {cells.index[place]} has "
        f"{str(cells.iloc[place])[:40]!r}. Correct it, or pass --set data.missing=VALUE if it "
        "stands for a missing value."
    )
