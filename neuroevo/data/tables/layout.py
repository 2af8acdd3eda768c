"""Where the table starts in a text file or a sheet, and what its header is."""

import math
import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from itertools import takewhile, zip_longest
from typing import TypeAlias

import pandas as pd

from neuroevo.data.options import DataOptions
from neuroevo.data.tables.numbers import is_number, is_word
from neuroevo.data.tables.table import check_width
from neuroevo.data.tables.words import fold, name_key
from neuroevo.errors import DataError

Record: TypeAlias = tuple[int, list[str]]
"""The line that a row starts on, and its cells."""

HEAD_ROWS, SAMPLE_COLUMNS = 300, 200
UNIT = re.compile(
    r"-+|[\[(].*[\])]|(?=.*[/°%²³µ^]).{1,9}|[a-z]{1,3}[A-Z][a-z]?|(?i:[kmc]?[gmsl]|percent"
    r"|m?bar|psi|ppm|rpm|usd|eur|gbp|celsius|fahrenheit|kelvin|pascal"
    r"|\w*(met(er|re)|second|minute|gram|lit(er|re)|degree|dollar)s)"
)
NAME = re.compile(r"[^\W\d]{2}\w*")


@dataclass(frozen=True)
class Layout:
    header: list[str] | None
    width: int
    first_line: int
    """Of the data, below any header."""
    title_lines: int
    sample: list[list[str]]
    """The first rows of the data."""
    notes: list[str] = field(default_factory=list)

    def may_end_after(self, length: int) -> bool:
        """Whether a row this short has left cells off, as opposed to being cut short."""
        habit = sum(len(cells) == length for cells in self.sample) >= max(3, len(self.sample) / 10)
        rest = zip_longest(*(cells[length:] for cells in self.sample), fillvalue="")
        return habit or (length > 1 and not any(map(_is_numeric, rest)))


def is_comment(cells: list[str], width: int) -> bool:
    """A row is not a comment just for its `#`, with which identifiers and colours start too."""
    first = cells[0]
    if not first.startswith("#") or not is_word(first):
        return False
    return _filled(cells) == 1 or (first.startswith("# ") and len(cells) != width)


def find_layout(found: list[Record], options: DataOptions, expected: Collection[str]) -> Layout:
    """Work from the first rows that are not blank, and from any names that a run expects."""
    if not found:
        raise DataError("The file has no rows.")
    check_width(width := usual_width([cells for _, cells in found]))
    found = [record for record in found if not is_comment(record[1], width)] or found
    rows = [cells for _, cells in found]

    keys = set(map(name_key, expected))
    matching = (
        n for n, cells in enumerate(rows) if 2 * len(keys & set(map(name_key, cells))) > len(keys)
    )
    known = next(matching, None) if keys else None
    start = _find_start(rows, width) if known is None else known
    headings = [] if options.header is False else _subheadings(rows[start:], options)
    notes = []
    if known is None and headings:
        _refuse_unclear_headings(found[start:], headings, options)
    elif not all(headings):  # a new row of unseen categories may be just what a user looks for
        headings = list(takewhile(bool, headings))
        line = found[start + 1 + len(headings)][0]
        notes.append(f"Line {line} was read as data. If it is a heading, set data.skip={line}")
    end = start + 1 + len(headings)
    body = [cells for cells in rows[end:] if len(cells) >= width]
    if options.header is None:
        named = known is not None or end > start + 1 or _is_header(found[start], body)
    else:
        named = options.header

    if named:
        header = [name.strip().removeprefix("# ") for name in rows[start]]
        if len(header) == width - 1 > 1 and any(cells[width - 1].strip() for cells in body):
            header = ["", *header]  # R leaves the column of row names out of the header
        while not header[-1] and not any(_filled(cells[len(header) - 1 :]) for cells in body):
            header.pop()
        notes += [
            passed_over(line, "units or descriptions", cells)
            for line, cells in found[start + 1 : end]
        ]
        return Layout(header, len(header), _lines(found[end - 1]).stop, start, rows[end:], notes)

    # Without a header, no line that has a number in it is passed over as a title.
    start = next((n for n in range(start) if any(map(is_number, rows[n]))), start)
    while not any(_filled(cells[width - 1 :]) for cells in rows[start:]):
        width -= 1
    return Layout(None, width, found[start][0], start, rows[start:])


def passed_over(line: int, kind: str, cells: Sequence[str]) -> str:
    return f"Passed over line {line} ({kind}): {', '.join(filter(None, cells[:20]))[:60]}"


def _lines(record: Record) -> range:
    line, cells = record
    return range(line, line + 1 + "".join(cells).count("\n"))


def _is_numeric(cells: Sequence[str]) -> bool:
    return sum(map(is_number, cells)) > sum(map(is_word, cells))


def _subheadings(rows: list[list[str]], options: DataOptions) -> list[list[str]]:
    """For each row below the first that is a heading too, its words that stand above numbers."""
    rows = [cells[:SAMPLE_COLUMNS] for cells in rows[:104]]
    headings: list[list[str]] = []
    while len(headings) < min(3, len(rows) - 2):
        cells, *below = rows[len(headings) + 1 :]
        words = _heading_words(cells, below, options)
        if words is None or (words and not headings and len(set(words)) == 1 > _units(words)):
            break
        headings.append(words)
    return headings


def _refuse_unclear_headings(
    found: list[Record], headings: list[list[str]], options: DataOptions
) -> None:
    """Only names over one row of units or descriptions are clear."""
    rows = [cells[:SAMPLE_COLUMNS] for _, cells in found[: len(headings) + 1]]
    names = [len(set(filter(NAME.fullmatch, cells))) for cells in rows]
    [words, *others] = headings
    if words and not others:
        described = not any(map(is_number, rows[0])) and (names[0] > names[1] or not names[1])
        if described or (2 * _units(words) >= len(words) and any(map(is_word, rows[0]))):
            return
    best = names.index(max(names)) if words else 0
    spare = [line for n in range(len(names)) if n != best for line in _lines(found[n])]
    keep = "" if words else ", or --set data.header=true if they are data"
    raise DataError(
        f"Lines {found[0][0]} to {found[len(headings)][0]} all look like headings. If line "
        f"{found[best][0]} names the columns, pass over the others with "
        f"--set data.skip={','.join(map(str, sorted({*options.skip, *spare})))}{keep}."
    )


def _heading_words(
    cells: list[str], below: list[list[str]], options: DataOptions
) -> list[str] | None:
    """A heading's words that stand above numbers, or `None` if the row is like those below it."""
    if any(map(is_number, cells)):
        return None
    words, strange, missing = [], 0, set(map(fold, options.missing))
    is_rule = not "".join(cells).strip("- ")  # dashes throughout say that there is no unit
    for cell, *rest in zip_longest(cells, *below, fillvalue=""):
        if not (is_word(cell) or (is_rule and cell)) or fold(cell) in missing:
            continue
        if cell in rest[2:] or (cell in rest and not _is_numeric(rest)):
            return None
        if _is_numeric(rest):
            words.append(cell.strip())
        elif len(rest) >= 12 and 4 * len(set(rest)) <= len(rest) and any(rest):
            strange += 1 + (len(cell) > max(map(len, rest)) + 5)
    return words if words or (strange > 1 and not options.header) else None


def _units(words: list[str]) -> int:
    return sum(UNIT.fullmatch(word) is not None for word in words)


def usual_width(rows: list[list[str]]) -> int:
    widths = Counter(len(cells) for cells in reversed(rows) if not cells[0].startswith("# "))
    return max(widths, key=lambda width: (width > 1, widths[width]), default=1)


def _filled(cells: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def _find_start(rows: list[list[str]], width: int) -> int:
    """The first row that is about as full as the table's, or a fuller row of names below it."""
    usual = sorted(map(_filled, rows))[len(rows) // 2]
    spanning = [
        n for n, cells in enumerate(rows) if len(cells) >= width - 1 and 2 * _filled(cells) > usual
    ]
    start, *later = spanning or [0]
    for number in later:
        cells, is_note = rows[number], rows[start][0].startswith("#")
        if any(map(is_number, cells)):
            if _filled(cells) >= usual:
                break
        elif (
            _filled(cells) + is_note > _filled(rows[start])
            and _filled(rows[start]) < usual + is_note
        ):
            start = number
    return start


def _is_header(record: Record, body: list[list[str]]) -> bool:
    line, cells = record
    cells = cells[:SAMPLE_COLUMNS]
    columns = [(first, rest) for first, *rest in zip(cells, *body[:100], strict=False)]
    numbers = [cell.strip() for cell in cells if is_number(cell)]
    numeric = [(first, rest) for first, rest in columns if _is_numeric(rest)]
    words = sum(is_word(first) for first, _ in numeric)
    if not numbers:
        repeated = sum(bool(first) and first in rest for first, rest in columns)
        return words > 1 or 2 * repeated < len(cells)

    # Years, wavelengths and pandas's 0, 1, 2 are names that look like numbers.
    strangers = sum(_is_far_from(first, rest) for first, rest in numeric)
    counting = numbers == [str(n) for n in range(len(numbers))] and len(numbers) >= len(cells) - 1
    if body and counting and len(numbers) > 2 - any("." in cell for cell in body[0]):
        return True
    if words >= len(numbers) or strangers == len(numbers) > 1:
        return True
    if words or 2 * strangers > len(numbers) > 1:
        raise DataError(
            f"Line {line} could be a header or a row of data. "
            "Pass --set data.header=true or --set data.header=false."
        )
    return False


def _is_far_from(cell: str, others: list[str]) -> bool:
    first, *rest = pd.to_numeric(
        [text.replace(",", ".") for text in [cell, *others]], errors="coerce"
    )
    values = sorted(value for value in rest if math.isfinite(value))
    if len(values) < 2:
        return False
    # Few values say little about their range, so they get a wider margin.
    margin = (values[-1] - values[0] or abs(values[0]) or 1) * (1 + 100 / len(values) ** 2)
    return bool(first < values[0] - margin or first > values[-1] + margin)
