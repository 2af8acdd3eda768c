"""The rows below a header, without blank rows, comments, footers and totals."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import dropwhile, takewhile
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from neuroevo.backend import Array
from neuroevo.data.options import DataOptions
from neuroevo.data.tables.layout import Layout, is_comment, passed_over
from neuroevo.data.tables.numbers import is_number, is_word
from neuroevo.data.tables.table import Cells, Table
from neuroevo.data.tables.totals import RECENT_ROWS, without_first_total, without_last_totals
from neuroevo.errors import DataError

Batch: TypeAlias = tuple[Array, pa.Array]
"""The line that each row starts on, and its cells as a list of at least one."""

TEXT_ROWS = pa.list_(pa.large_string())
SUBTOTAL = re.compile(r"(?i)sub[- ]?total")
SENTENCE = re.compile(r":\s|(\S+\s+){3}\S|^\(.*\)$")


def read_body(
    batches: Callable[[], Iterable[Batch]], layout: Layout, options: DataOptions
) -> Table:
    """`batches` is called a second time only if there are totals to check."""
    notes = list(layout.notes)

    def rows(notes: list[str]) -> Iterator[Cells]:
        yield from _checked(_without_footer(batches(), layout, notes), layout, options, notes)

    def blocks() -> Iterator[Cells]:
        last = None
        for block in rows(notes):
            # The last block is held back, with enough rows to tell totals from.
            if last is None:
                block = without_first_total(block, rows([]), options, notes)
            elif len(block) < RECENT_ROWS:
                block = Cells.joined([last, block])
            else:
                yield last
            last = block
        if last is not None:
            yield without_last_totals(last, rows([]), options, notes)

    facts = {"typed": False, "counted_in": "line", "title_lines": layout.title_lines}
    return Table.of(layout.header, layout.width, blocks(), notes=notes, **facts)


def _without_footer(batches: Iterable[Batch], layout: Layout, notes: list[str]) -> Iterator[Batch]:
    """Drop last lines of prose, from the first that is a sentence or follows a blank line."""
    last = None
    for batch in batches:
        yield from [last] if last else []
        last = batch
    if last is None:
        return
    lines, rows = last
    tail = zip(lines[-RECENT_ROWS:], rows[-RECENT_ROWS:].to_pylist(), strict=True)
    prose = [*takewhile(lambda row: _is_prose(row[1], layout), reversed([*tail]))][::-1]
    footer = [*dropwhile(lambda row: row[1][0] and not SENTENCE.search(row[1][0]), prose)]
    notes += [
        passed_over(line, "a note", cells)
        for line, cells in footer
        if any(cells) and not is_comment(cells, layout.width)
    ]
    yield lines[: len(rows) - len(footer)], rows[: len(rows) - len(footer)]


def _is_prose(cells: list[str], layout: Layout) -> bool:
    """Whether a line is blank, or is text that does not fill the columns."""
    if not any(cells):
        return True
    if not is_word(cells[0]) or any(map(is_number, cells)):
        return False
    if len(cells) < layout.width:
        return len(cells) == 1 or not layout.may_end_after(len(cells))
    return layout.width > 2 and not any(cells[1:])


def _checked(
    batches: Iterable[Batch], layout: Layout, options: DataOptions, notes: list[str]
) -> Iterator[Cells]:
    width, may_end_after = layout.width, cache(layout.may_end_after)
    blanks: list[int] = []
    subtotals: list[int] = []
    last_line = headers = 0
    for lines, rows in batches:
        keep = np.ones(len(rows), bool)
        openings = pc.utf8_trim_whitespace(pc.list_element(rows, 0))
        unusual, summing = _unusual(rows, openings, layout), _subtotals(openings)
        keep[summing] = False
        subtotals += [*lines[summing]]
        for row, cells in zip(unusual, rows.take(unusual).to_pylist(), strict=True):
            if not "".join(cells).strip():
                blanks += [] if lines[row] in options.skip else [lines[row]]
            elif [cell.strip() for cell in cells[:width]] == layout.header and width > 1:
                headers += 1
            elif not is_comment(cells, width):
                short = len(cells) < width and not may_end_after(len(cells))
                if short or "".join(cells[width:]).strip():
                    raise DataError(
                        f"Line {lines[row]} has {len(cells)} cells, but the table has {width} "
                        f"columns. Correct it, or pass over it with --set data.skip={lines[row]}."
                    )
                continue
            keep[row] = False
        if keep.any():
            last_line = lines[keep][-1]
            yield Cells(_columns(rows if keep.all() else rows.filter(keep), width), lines[keep])
    if between := [line for line in blanks if line < last_line]:
        count = f"{len(between):,} blank row{'s' * (len(between) > 1)}"
        notes.append(f"Passed over {count} between the others, from line {between[0]}")
    if subtotals:
        count = f"{len(subtotals):,} row{'s' * (len(subtotals) > 1)}"
        notes.append(f"Passed over {count} of subtotals, from line {subtotals[0]}")
    if headers:
        notes.append(f"Passed over {headers:,} repeat{'s' * (headers > 1)} of the header")


def _subtotals(openings: pa.Array) -> Array:
    """The rows headed `Subtotal`, or `Oslo Total` once and just below those of `Oslo`."""
    rows = np.flatnonzero(pc.ends_with(openings, "otal").to_numpy(zero_copy_only=False))
    names, above = (openings.take(np.maximum(n, 0)).to_pylist() for n in (rows, rows - 1))
    counts = Counter(names)
    found = [
        bool(SUBTOTAL.fullmatch(name)) or (counts[name] == 1 and name == f"{group} Total")
        for name, group in zip(names, above, strict=True)
    ]
    return np.asarray(rows[np.array(found, bool)])


def _unusual(rows: pa.Array, first: pa.Array, layout: Layout) -> Array:
    """The rows that need a closer look, by their length or their first cell."""
    openings = pa.array(["", *(layout.header or [])[:1]], pa.large_string())
    opens_oddly = pc.or_(pc.is_in(first, openings), pc.starts_with(first, "#"))
    is_uneven = pc.list_value_length(rows).to_numpy() != layout.width
    return np.flatnonzero(opens_oddly.to_numpy(zero_copy_only=False) | is_uneven)


def _columns(rows: pa.Array, width: int) -> list[pa.Array]:
    """Rows as columns, with empty cells where a row ends early."""
    offsets = rows.offsets.to_numpy()
    places = offsets[:-1] + np.arange(width, dtype=offsets.dtype)[:, None]
    past_end = (places >= offsets[1:]).ravel()
    cells = rows.values.take(pa.array(places.ravel(), mask=past_end if past_end.any() else None))
    cells = cells.fill_null("") if cells.null_count else cells
    return [cells.slice(column * len(rows), len(rows)) for column in range(width)]
