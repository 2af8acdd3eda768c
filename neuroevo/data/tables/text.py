"""Delimited text: from bytes to rows of cells."""

import csv
import itertools
import math
from collections.abc import Collection, Iterable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from charset_normalizer import from_bytes

from neuroevo.data.options import DataOptions
from neuroevo.data.tables.body import TEXT_ROWS, Batch, read_body
from neuroevo.data.tables.layout import HEAD_ROWS, Record, find_layout, usual_width
from neuroevo.data.tables.numbers import is_number
from neuroevo.data.tables.table import Table, block_rows
from neuroevo.errors import DataError

SEPARATORS = {"tab": "\t", ";": ";", "|": "|", ",": ",", "space": " "}
ENCODINGS = ["utf_8", "utf_16", "cp1252"]
"""Given more code pages, the detector mistakes the few accents and symbols of a Western table."""
SAMPLE_BYTES = 2**20
MAX_LINE = 2**24
HEAD_CHARACTERS = 2**22

# Under a wrong separator, a whole line is one field.
csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))


def read_text(path: Path, options: DataOptions, expected: Collection[str]) -> Table:
    lines = partial(read_lines, path, options.encoding or find_encoding(path), set(options.skip))
    head = _head(lines())
    separator = options.separator or _find_separator(head)
    layout = find_layout(_records(head, separator), options, expected)

    def batches() -> Iterator[Batch]:
        rest = itertools.islice(lines(), layout.first_line - 1, None)
        return _batches(rest, separator, layout.first_line, block_rows(layout.width))

    table = read_body(batches, layout, options)
    # Later lines may be longer than the first ones, so this errs on the low side.
    table.rows = path.stat().st_size * len(head) // sum(map(len, head)) // 3
    return table


def find_encoding(path: Path) -> str:
    with path.open("rb") as file:
        # A large file is not held whole, and only bytes past ASCII tell encodings apart.
        parts = iter(lambda: file.read(SAMPLE_BYTES), b"")
        sample = next((part for part in parts if not part.isascii()), b"")
        while sample[-1:] > b"\x7f" and len(sample) < 2 * SAMPLE_BYTES and (rest := file.read(2)):
            sample += rest  # to end on a whole character
    # To the detector a table is not much like text, so it may not reject one as messy.
    found = from_bytes(sample, cp_isolation=ENCODINGS, threshold=math.inf)
    fitting = {name for match in found for name in match.could_be_from_charset}
    return next((name for name in ENCODINGS if name in fitting), "utf_8")


def read_lines(path: Path, encoding: str, skip: Collection[int] = ()) -> Iterator[str]:
    """The file's lines, of which those in `skip` are blank."""
    try:
        with path.open(encoding=encoding) as file:
            for number, line in enumerate(iter(partial(file.readline, MAX_LINE), ""), start=1):
                if len(line) == MAX_LINE:
                    raise DataError(f"Line {number} is past the limit of {MAX_LINE:,} characters.")
                yield "\n" if number in skip else line if number > 1 else line.lstrip("\ufeff")
    except (UnicodeError, LookupError) as error:
        raise DataError(
            f"It is not {encoding} text. Give it the suffix of its format, save it as UTF-8 CSV, "
            "or name its encoding, as in --set data.encoding=cp932."
        ) from error


def _head(lines: Iterator[str]) -> list[str]:
    head, size = [], 0
    for line in itertools.islice(lines, HEAD_ROWS):
        head.append(line)
        if (size := size + len(line)) > HEAD_CHARACTERS and len(head) >= 10:
            break
    return head


def _rows(
    lines: Iterable[str], separator: str, first_line: int, strict: bool
) -> Iterator[tuple[int, list[str], int]]:
    """Each row's first line, its cells, and the line that follows it."""
    if separator == "space":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    delimiter = SEPARATORS.get(separator, separator)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)
    line = first_line
    try:
        for cells in reader:
            yield line, cells or [""], (line := first_line + reader.line_num)
    except csv.Error as error:
        raise DataError(
            f"Line {line} cannot be read ({error}). Look for a stray or unclosed quote."
        ) from error


def _records(lines: list[str], separator: str) -> list[Record]:
    rows = _rows(lines, separator, 1, strict=False)
    return [(line, cells) for line, cells, _ in rows if "".join(cells).strip()]


def _batches(lines: Iterator[str], separator: str, line: int, size: int) -> Iterator[Batch]:
    while some := list(itertools.islice(lines, size)):
        text, end = "".join(some), line + len(some)
        delimiter = SEPARATORS.get(separator, separator)
        if separator != "space" and '"' not in text and not _has_padding(text, delimiter):
            # Plain lines need no parser, and Arrow splits them several times as fast.
            bare = pc.utf8_rtrim(pa.array(some, pa.large_string()), "\n")
            yield np.arange(line, end), pc.split_pattern(bare, delimiter)
            line = end
            continue
        numbers, rows = [], []
        # A quoted cell may run on into the lines that follow the batch.
        for start, cells, line in _rows(itertools.chain(some, lines), separator, line, True):  # noqa: B020
            numbers.append(start)
            rows.append(cells)
            if line >= end:
                break
        yield np.array(numbers), pa.array(rows, TEXT_ROWS)


def _has_padding(text: str, delimiter: str) -> bool:
    return " " in text and (text[0] == " " or f"{delimiter} " in text or "\n " in text)


def _find_separator(lines: list[str]) -> str:
    """The one that cuts the most digits into numbers, in rows of equal length."""
    scores, widths = {}, {}
    for separator in SEPARATORS:
        rows = [cells for _, cells in _records(lines, separator)]
        widths[separator] = width = usual_width(rows)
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
