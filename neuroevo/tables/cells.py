"""What a cell says: a number in some spelling, a category, or nothing."""

import re
import unicodedata
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from neuroevo.errors import DataError
from neuroevo.member import Array
from neuroevo.source import DataOptions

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
QUANTITY = rf"{NUMBER} ?[^\d.,\s-][^\d]{{0,7}}"


def fold(text: str) -> str:
    """One spelling for text that differs only in case, spacing or Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def is_number(cell: str) -> bool:
    return re.fullmatch(NUMBER, fold(cell)) is not None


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
    marks: set[str] = field(default_factory=set)
    """The decimal marks that the file has been seen to use."""

    def words(self, cells: pd.Series) -> pd.Series:
        """Each cell as a category, or NA."""
        codes, distinct = pd.factorize(cells)
        absent = MISSING | set(map(fold, self.options.missing))
        folded = [re.sub(r"^(-?\d+)\.0$", r"\1", fold(str(value))) for value in distinct]
        names = [None if name in absent else name for name in folded]
        return pd.Series(np.array([*names, None], object)[codes], cells.index, dtype="str")

    def numbers(self, frame: pd.DataFrame) -> dict[str, Numbers]:
        """Read the columns together, since one may settle the decimal mark of another."""
        read = {name: self._plain(cells) for name, cells in frame.items()}
        rough = {name: self._tidy(frame[name]) for name in read if read[name] is None}
        commas = any(text.str.contains(r"\d,\d").any() for text in rough.values())
        if commas or "," in self.marks:  # then 1.234 may be a thousand and more
            texts = frame.select_dtypes(exclude="number").columns
            rough |= {name: self._tidy(frame[name]) for name in texts if name not in rough}
        fits = {name: self._fitting_marks(text) for name, text in rough.items()}
        self.marks |= {marks[0] for marks in fits.values() if len(marks) == 1}
        for name, text in rough.items():
            read[name] = _parse(text, self._choose(fits[name], text, name))
        return {name: numbers for name, numbers in read.items() if numbers is not None}

    def _plain(self, cells: pd.Series) -> Numbers | None:
        """The quick way, for numbers that are typed as such or spelt as a program would."""
        if pd.api.types.is_any_real_numeric_dtype(cells):
            values = cells.to_numpy(float, na_value=np.nan)
        elif self.options.decimal == ",":
            return None
        else:
            text = pa.array(cells.astype("str"))
            try:
                filled = pc.if_else(pc.equal(text, ""), None, text)
                values = filled.cast(pa.float64()).to_numpy(zero_copy_only=False)
            except pa.ArrowInvalid:
                return None
        infinite = np.isinf(values)
        markers = [
            float(one) for one in self.options.missing if re.fullmatch(r"-?(\d+\.?\d*|inf)", one)
        ]
        marked = np.isin(values, markers)
        return Numbers(np.where(infinite | marked, np.nan, values), infinite & ~marked)

    def _tidy(self, cells: pd.Series) -> pd.Series:
        """Text without what surrounds a number, and empty where it is missing."""
        text = pd.Series(pc.utf8_normalize(pa.array(cells.astype("str")), "NFKC"), dtype="str")
        text = text.fillna("").str.strip().str.lower().str.replace("\N{MINUS SIGN}", "-")
        text = text.mask(text.isin(MISSING_NUMBERS | set(map(fold, self.options.missing))), "")
        text = text.str.replace(rf"^(\(?-?){CURRENCY} ?", r"\1", regex=True)
        text = text.str.replace(r"^\(([\d.,]+)\)$|^([\d.,]+)-$", r"-\1\2", regex=True)
        filled = text[text != ""]
        if len(filled) and re.fullmatch(QUANTITY, filled.iloc[0]):
            unit = re.sub(r"^.*\d", "", filled.iloc[0])
            if filled.str.endswith(unit).all():
                text = text.str.removesuffix(unit)
        return text

    def _fitting_marks(self, text: pd.Series) -> list[str]:
        """The marks under which most cells are numbers; none, for a column of words."""
        counts = {mark: text.str.fullmatch(pattern).sum() for mark, pattern in SPELLINGS.items()}
        best = max(counts.values())
        return [mark for mark in counts if counts[mark] == best and 2 * best > (text != "").sum()]

    def _choose(self, fitting: list[str], text: pd.Series, name: str) -> str:
        if self.options.decimal or len(fitting) < 2:
            return self.options.decimal or (*fitting, ".")[0]
        if len(self.marks) == 1:
            return next(iter(self.marks))
        unclear = text[
            text.str.fullmatch(r"[+-]?\d+[.,]\d{3}" if self.marks else r"[+-]?\d+,\d{3}")
        ]
        if len(unclear):
            raise DataError(
                f"In column '{name}', '{unclear.iloc[0]}' could have a decimal mark or a thousands "
                "separator. Name the decimal mark with --set data.decimal=, or =. instead."
            )
        return "."


def _parse(text: pd.Series, mark: str) -> Numbers:
    valid = text.str.fullmatch(SPELLINGS[mark])
    digits = (
        text.where(valid).str.replace(rf"[^\de{mark}+-]", "", regex=True).str.replace(mark, ".")
    )
    values = pa.array(digits).cast(pa.float64()).to_numpy(zero_copy_only=False)
    values = np.where(np.isinf(values), np.nan, values)
    return Numbers(values, np.isnan(values) & (text != "").to_numpy())


def not_a_number(cells: pd.Series, numbers: Numbers) -> str:
    """Name the first cell of a column that spoils it."""
    place = int(np.argmax(numbers.other))
    return (
        f"Column '{cells.name}' holds numbers, but {cells.index.name} {cells.index[place]} has "
        f"{str(cells.iloc[place])[:40]!r}. Correct it, or pass --set data.missing=VALUE if it "
        "stands for a missing value."
    )
