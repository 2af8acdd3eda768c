"""Where the table in a text file starts, and what separates its cells."""

import csv
import math
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from typing import TypeAlias

import pandas as pd

from neuroevo.data.options import DataOptions
from neuroevo.data.tables.cells import is_number, is_word, name_key
from neuroevo.errors import DataError

Record: TypeAlias = tuple[int, list[str]]
"""The line that a row starts on, and its cells."""

SEPARATORS = {"tab": "\t", ";": ";", "|": "|", ",": ",", "space": " "}


@dataclass(frozen=True)
class Layout:
    separator: str
    header: list[str] | None
    width: int
    first_line: int
    """Of the data, below any header."""
    title_lines: int


def records(
    lines: Iterable[str], separator: str, first_line: int = 1, strict: bool = True
) -> Iterator[Record]:
    """The rows that are not blank."""
    if separator == "space":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    delimiter = SEPARATORS.get(separator, separator)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)
    line = first_line
    try:
        for cells in reader:
            if cells and (cells[0].strip() or "".join(cells).strip()):
                yield line, cells
            line = first_line + reader.line_num
    except csv.Error as error:
        raise DataError(
            f"Line {line} cannot be read ({error}). Look for a stray or unclosed quote."
        ) from error


def is_comment(cells: list[str], width: int) -> bool:
    """A row is not a comment just for its `#`, with which identifiers and colours start too."""
    first = cells[0]
    if not first.startswith("#") or not is_word(first):
        return False
    return _filled(cells) == 1 or (first.startswith("# ") and len(cells) != width)


def find_layout(lines: list[str], options: DataOptions, expected: Collection[str] = ()) -> Layout:
    """Work from the file's first lines, and from any names that a run expects."""
    separator = options.separator or _find_separator(lines)
    found = list(records(lines, separator, strict=False))
    if not found:
        raise DataError("The file has no rows.")
    width = _usual_width([cells for _, cells in found])
    found = [record for record in found if not is_comment(record[1], width)] or found
    rows = [cells for _, cells in found]

    keys = set(map(name_key, expected))
    matching = (
        n for n, cells in enumerate(rows) if 2 * len(keys & set(map(name_key, cells))) > len(keys)
    )
    known = next(matching, None)
    start = _find_start(rows, width) if known is None else known
    body = [cells for cells in rows[start + 1 :] if len(cells) >= width]
    if options.header is None:
        named = known is not None or _is_header(found[start], body)
    else:
        named = options.header

    if named:
        header = [name.strip().removeprefix("# ") for name in rows[start]]
        if len(header) == width - 1 > 1 and any(cells[width - 1].strip() for cells in body):
            header = ["", *header]  # R leaves the column of row names out of the header
        while not header[-1] and not any(_filled(cells[len(header) - 1 :]) for cells in body):
            header.pop()
        below = found[start][0] + 1 + "".join(rows[start]).count("\n")
        return Layout(separator, header, len(header), below, start)

    # Without a header, no line that has a number in it is passed over as a title.
    start = next((n for n in range(start) if any(map(is_number, rows[n]))), start)
    while not any(_filled(cells[width - 1 :]) for cells in rows[start:]):
        width -= 1
    return Layout(separator, None, width, found[start][0], start)


def _find_separator(lines: list[str]) -> str:
    """The one that cuts the most digits into numbers, in rows of equal length."""
    scores, widths = {}, {}
    for separator in SEPARATORS:
        rows = [cells for _, cells in records(lines, separator, strict=False)]
        widths[separator] = width = _usual_width(rows)
        even = [cells for cells in rows if len(cells) == width > 1]
        digits = sum(len(cell) for cells in even for cell in cells[:50] if is_number(cell))
        scores[separator] = (digits, len(even))
    # Spaces also occur inside cells, so they win only as a looser reading of tabs, or clearly.
    best = max(list(SEPARATORS)[:-1], key=scores.__getitem__)
    if best == "tab" and scores[best][1]:
        spaced = widths["space"] == widths["tab"] and scores["space"] > scores["tab"]
    else:
        spaced = scores["space"] > scores[best] and scores["space"][1] >= scores[best][1]
    return "space" if spaced else best


def _usual_width(rows: list[list[str]]) -> int:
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
    columns = [(first, rest) for first, *rest in zip(cells, *body[:100], strict=False)]
    numbers = [cell.strip() for cell in cells if is_number(cell)]
    if not numbers:
        return 2 * sum(bool(first) and first in rest for first, rest in columns) < len(cells)

    numeric = [one for one in columns if sum(map(is_number, one[1])) > sum(map(is_word, one[1]))]
    words = sum(is_word(first) for first, _ in numeric)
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
        [one.replace(",", ".") for one in [cell, *others]], errors="coerce"
    )
    values = sorted(value for value in rest if math.isfinite(value))
    if len(values) < 2:
        return False
    # Few values say little about their range, so they get a wider margin.
    margin = (values[-1] - values[0] or abs(values[0]) or 1) * (1 + 100 / len(values) ** 2)
    return bool(first < values[0] - margin or first > values[-1] + margin)
