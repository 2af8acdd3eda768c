"""Where the table in a text file starts, and what separates its cells."""

import csv
import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TypeAlias

from neuroevo.errors import DataError
from neuroevo.source import DataOptions
from neuroevo.tables.cells import is_number, is_word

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
        raise DataError(f"Line {line} has a stray or unclosed quote ({error}).") from error


def is_comment(cells: list[str], width: int) -> bool:
    """A full row is data even if it starts with `#`, as an identifier may."""
    return cells[0].startswith("#") and (len(cells) != width or _filled(cells) == 1)


def find_layout(lines: list[str], options: DataOptions) -> Layout:
    """Work from the file's first lines."""
    separator = options.separator or _find_separator(lines)
    found = list(records(lines, separator, strict=False))
    if not found:
        raise DataError("The file has no rows.")
    width = _usual_width([cells for _, cells in found])
    found = [record for record in found if not is_comment(record[1], width)] or found
    rows = [cells for _, cells in found]
    start = _find_start(rows, width)
    body = [cells for cells in rows[start + 1 :] if len(cells) >= width]

    if _is_header(found[start], body) if options.header is None else options.header:
        header = [name.strip().removeprefix("# ") for name in rows[start]]
        if len(header) == width - 1 and any(cells[width - 1].strip() for cells in body):
            header = ["", *header]  # R leaves the column of row names out of the header
        while not header[-1] and not any(_filled(cells[len(header) - 1 :]) for cells in body):
            header.pop()
        below = found[start][0] + 1 + "".join(rows[start]).count("\n")
        return Layout(separator, header, len(header), below, start)

    while start and len(rows[start - 1]) == width and not any(map(is_word, rows[start - 1])):
        start -= 1  # a row with many empty cells is no title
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
    """The first row that spans the table, unless a fuller row of names follows it."""
    usual = sorted(map(_filled, rows))[len(rows) // 2]
    spanning = (
        n for n, cells in enumerate(rows) if len(cells) >= width - 1 and 2 * _filled(cells) > usual
    )
    start = next(spanning, 0)
    for number, cells in enumerate(rows[start + 1 :], start + 1):
        if _filled(rows[start]) >= usual or any(map(is_number, cells)):
            break
        if _filled(cells) > _filled(rows[start]):
            start = number
    return start


def _is_header(record: Record, body: list[list[str]]) -> bool:
    line, cells = record
    columns = list(zip(cells, *body[:100], strict=False))
    numbers = [cell for cell in cells if is_number(cell)]
    if not numbers:
        recurring = sum(bool(first) and first in rest for first, *rest in columns)
        return 2 * recurring < len(cells)
    over_numbers = [
        first for first, *rest in columns if sum(map(is_number, rest)) > sum(map(is_word, rest))
    ]
    words = sum(map(is_word, over_numbers))
    if words >= len(numbers) or (_counts_up(cells) and not any(map(_counts_up, body[:3]))):
        return True
    if words:
        raise DataError(
            f"Line {line} could be a header or a row of data. "
            "Pass --set data.header=true or --set data.header=false."
        )
    return False


def _counts_up(cells: list[str]) -> bool:
    """Whether the numbers step evenly, as years, wavelengths and pandas's default names do."""
    whole = [int(cell) for cell in cells if re.fullmatch(r"\d{1,9}", cell)]
    steps = {later - earlier for earlier, later in itertools.pairwise(whole)}
    return len(whole) == sum(map(is_number, cells)) > 2 and len(steps) == 1 and min(steps) > 0
