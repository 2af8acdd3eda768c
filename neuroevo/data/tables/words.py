"""Cells as words: which spellings are one category, and which are no value at all."""

import re
import unicodedata
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from neuroevo.backend import Array

MISSING = {"", "na", "n/a", "n.a.", "nan", "null", "<na>", "#n/a", "?"}
FLAGS = dict.fromkeys(["true", "t", "yes", "y", "on", "1"], True)
FLAGS |= dict.fromkeys(["false", "f", "no", "n", "off", "0"], False)
FLAG_PAIRS = [{"true", "false"}, {"yes", "no"}, {"y", "n"}, {"on", "off"}]
"""These are flags even beside other values, such as `unknown`."""
REGIONS = {"eu", "emea", "apac", "latam"}
"""Codes that stand beside NA, for North America."""
WHOLE_FLOAT = re.compile(r"-?\d+\.0")


def tidy(text: str) -> str:
    """One spelling for text that differs only in spacing or Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", text).split())


def fold(text: str) -> str:
    """One spelling for text that differs only in case, spacing or Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def name_key(name: str) -> str:
    """What is left of a column's name when case, spaces and underscores do not count."""
    return re.sub(r"[\s_-]+", "", fold(name))


def distinct_cells(column: pa.Array) -> tuple[Array, pa.Array]:
    """Each cell's place among the column's distinct values, which may include null."""
    whole = column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
    encoded = pc.dictionary_encode(whole, null_encoding="encode")
    return encoded.indices.to_numpy(), encoded.dictionary


@dataclass(frozen=True)
class Words:
    codes: Array
    """Each cell's place among `spellings`, or -1 where it is missing."""
    spellings: dict[str, str]
    """The key that stands for each distinct value, and how the column first spells that value."""
    cased: bool = False
    na_is_code: bool = False

    @classmethod
    def read(
        cls,
        column: pa.Array,
        missing: Iterable[str],
        cased: bool | None = None,
        na_is_code: bool | None = None,
    ) -> "Words":
        """Training rows settle `cased` and `na_is_code`; new rows are read with their answers."""
        codes, distinct = distinct_cells(column)
        texts = ["" if value is None else str(value).strip() for value in distinct.to_pylist()]
        keys = [key[:-2] if WHOLE_FLOAT.fullmatch(key) else key for key in map(fold, texts)]
        absent = MISSING | set(map(fold, missing))
        if na_is_code is None:
            na_is_code = "na" not in map(fold, missing) and _has_code_na(texts, keys, absent)
        if na_is_code:
            absent -= {"na"}
        filled = [place for place, key in enumerate(keys) if key not in absent]
        if cased is None:
            alike = len({keys[place] for place in filled}) == 1 and keys[filled[0]].islower()
            cased = alike and len({tidy(texts[place]) for place in filled}) > 1

        numbers: dict[str, int] = {}
        spellings, renumbered = {}, [-1] * len(keys)
        for place in filled:
            key = tidy(texts[place]) if cased else keys[place]
            if key not in numbers:
                numbers[key], spellings[key] = len(numbers), texts[place]
            renumbered[place] = numbers[key]
        return cls(np.array(renumbered, np.int32)[codes], spellings, cased, na_is_code)

    @cached_property
    def counts(self) -> Array:
        return np.bincount(self.codes + 1, minlength=len(self.spellings) + 1)[1:]

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: slice | Array) -> "Words":
        return Words(self.codes[rows], self.spellings, self.cased, self.na_is_code)

    def matching(self, pattern: str) -> Array:
        """Whether each distinct value matches."""
        keys = pa.array(list(self.spellings), pa.large_string())
        found = pc.match_substring_regex(keys, f"^(?:{pattern})$")
        return np.asarray(found.to_numpy(zero_copy_only=False))

    def places_among(self, known: Collection[str]) -> Array:
        """Each cell's place among known keys: -1 where it is missing, and -2 where it is unseen.

        A flag or a number that is spelt another way finds the one key that means the same.
        """
        places = {key: place for place, key in enumerate(known)}
        if unseen := [key for key in self.spellings if key not in places]:
            are_flags = all(key in FLAGS for key in known) or any(
                pair <= set(known) for pair in FLAG_PAIRS
            )
            meanings: dict[object, int] = {}
            for place, key in enumerate(known):
                meaning = _meaning(key, are_flags)
                meanings[meaning] = -2 if meaning in meanings else place
            places |= {key: meanings.get(_meaning(key, are_flags), -2) for key in unseen}
        return np.array([*map(places.__getitem__, self.spellings), -1])[self.codes]


def _meaning(key: str, is_flag: bool) -> object:
    if is_flag and key in FLAGS:
        return FLAGS[key]
    return Decimal(key.replace(",", ".")) if re.fullmatch(r"[+-]?\d+([.,]\d+)?", key) else key


def _has_code_na(texts: list[str], keys: list[str], absent: set[str]) -> bool:
    """Whether NA stands mostly among short codes that are written like it, as AF and AS are."""
    if "na" not in keys:
        return False
    na = texts[keys.index("na")]
    case = str.isupper if na.isupper() else str.islower if na.islower() else str.istitle
    others = {key: text for key, text in zip(keys, texts, strict=True) if key not in absent}
    codes = [key for key, text in others.items() if len(key) <= 5 and key.isalpha() and case(text)]
    if REGIONS & {*codes}:
        return 2 * len(codes) >= len(others)
    return 3 * len(codes) >= 2 * len(others) and any(
        len(key) == 2 and key not in FLAGS for key in codes
    )
