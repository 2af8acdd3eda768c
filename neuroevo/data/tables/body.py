"""The rows below a header, without blank rows, comments and totals."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cache
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from neuroevo.backend import Array
from neuroevo.data.options import DataOptions
from neuroevo.data.tables.layout import Layout, is_comment, passed_over
from neuroevo.data.tables.numbers import NumberReader
from neuroevo.data.tables.table import Cells, Table
from neuroevo.data.tables.words import fold
from neuroevo.errors import DataError

Batch: TypeAlias = tuple[Array, pa.Array]
"""The line that each row starts on, and its cells as a list of at least one."""

TEXT_ROWS = pa.list_(pa.large_string())
SUMMARY = re.compile(r"(grand )?(totals?|sum|mean|average):?")
RECENT_ROWS, TOTALS_ROWS, TOTALS_COLUMNS = 100, 3, 50


def read_body(
    batches: Callable[[], Iterable[Batch]], layout: Layout, options: DataOptions
) -> Table:
    """`batches` is called a second time only if there are totals to check."""
    notes = list(layout.notes)

    def blocks() -> Iterator[Cells]:
        last = None
        for block in _checked(batches(), layout, options, notes):
            # The last block is held back, with enough rows to tell totals from.
            if last is not None and len(block) < RECENT_ROWS:
                block = Cells.joined([last, block])
            elif last is not None:
                yield last
            last = block
        if last is not None:
            yield _without_totals(last, _checked(batches(), layout, options, []), options, notes)

    facts = {"typed": False, "counted_in": "line", "title_lines": layout.title_lines}
    return Table.of(layout.header, layout.width, blocks(), notes=notes, **facts)


def _checked(
    batches: Iterable[Batch], layout: Layout, options: DataOptions, notes: list[str]
) -> Iterator[Cells]:
    width, may_end_after = layout.width, cache(layout.may_end_after)
    blanks: list[int] = []
    first_line = last_line = headers = 0
    for lines, rows in batches:
        keep = np.ones(len(rows), bool)
        unusual = _unusual(rows, layout)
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
            first_line, last_line = first_line or lines[keep][0], lines[keep][-1]
            yield Cells(_columns(rows if keep.all() else rows.filter(keep), width), lines[keep])
    if between := [line for line in blanks if first_line < line < last_line]:
        count = f"{len(between):,} blank row{'s' * (len(between) > 1)}"
        notes.append(f"Passed over {count} between the others, from line {between[0]}")
    if headers:
        notes.append(f"Passed over {headers:,} repeat{'s' * (headers > 1)} of the header")


def _unusual(rows: pa.Array, layout: Layout) -> Array:
    """The rows that need a closer look, by their length or their first cell."""
    first = pc.utf8_trim_whitespace(pc.list_element(rows, 0))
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


def _without_totals(
    block: Cells, everything: Iterable[Cells], options: DataOptions, notes: list[str]
) -> Cells:
    """Drop last rows that hold the sums or the means of the rows above them."""
    recent = Cells(block.columns[:TOTALS_COLUMNS], block.places)[-RECENT_ROWS:]
    rows = list(zip(*(column.to_pylist() for column in recent.columns), strict=True))
    openings = [fold(next(filter(str.strip, cells), "")) for cells in rows]
    values = _numbers(recent, NumberReader(options))

    def is_named(row: int) -> bool:
        return bool(SUMMARY.fullmatch(openings[row])) and openings[row] not in openings[:row]

    def towers(row: int) -> bool:
        larger = np.abs(values[row]) > 2 * np.nan_to_num(np.abs(values[:row])).max(axis=0)
        return bool(row >= 5 and 2 * larger.sum() >= np.isfinite(values[row]).sum() > 1)

    ends = range(max(TOTALS_ROWS, len(rows) - TOTALS_ROWS), len(rows))
    start = next((row for row in ends if is_named(row) or towers(row)), None)
    if start is None:
        return block
    reader, sums, counts = NumberReader(options), 0.0, 0
    for cells in everything:
        above = _numbers(cells, reader)[cells.places < recent.places[start]]
        sums, counts = sums + np.nansum(above, axis=0), counts + np.isfinite(above).sum(axis=0)
    summaries = np.stack([sums, sums / np.maximum(counts, 1)])
    for row in range(start, len(rows)):
        # Only a row that calls itself a summary may hold means, or figures that are much rounded.
        allowed, rounding = (summaries, 0.051) if is_named(row) else (summaries[:1], 0)
        agrees = np.isclose(values[row], allowed, rtol=1e-3, atol=rounding)
        if 2 * agrees.any(axis=0).sum() <= np.isfinite(values[row]).sum():
            if not (named := [recent.places[end] for end in ends if is_named(end)]):
                return block
            raise DataError(
                f"Line {named[0]} looks like a row of totals or means, but not of the rows above "
                f"it. Delete it, or pass over it with --set data.skip={','.join(map(str, named))}."
            )
    notes += [passed_over(recent.places[row], "totals", rows[row]) for row in ends if row >= start]
    return block[: start - len(rows)]


def _numbers(cells: Cells, reader: NumberReader) -> Array:
    """The first columns as a matrix, with NaN for whatever is not clearly a number."""
    columns = {str(n): column for n, column in enumerate(cells.columns[:TOTALS_COLUMNS])}
    with suppress(DataError):
        return np.column_stack([numbers.values for numbers in reader.read(columns).values()])
    return np.full((len(cells), len(columns)), np.nan)
