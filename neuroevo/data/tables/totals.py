"""Rows that hold the sums or the means of the others."""

import re
from collections.abc import Iterable
from contextlib import suppress

import numpy as np

from neuroevo.backend import Array
from neuroevo.data.options import DataOptions
from neuroevo.data.tables.layout import passed_over
from neuroevo.data.tables.numbers import NumberReader
from neuroevo.data.tables.table import Cells
from neuroevo.data.tables.words import fold
from neuroevo.errors import DataError

SUMMARY = re.compile(r"(grand )?(totals?|sum|mean|average|avg)[.:]?")
RECENT_ROWS, TOTALS_ROWS, TOTALS_COLUMNS = 100, 3, 50


def without_first_total(
    block: Cells, everything: Iterable[Cells], options: DataOptions, notes: list[str]
) -> Cells:
    """Drop a first row that holds the sums of the rows below it."""
    values, line = _numbers(block[:RECENT_ROWS], NumberReader(options)), block.places[0]
    if not _towers(values[0], values[1:]):
        return block
    others = (cells[int(cells.places[0] == line) :] for cells in everything)
    if not _agrees(values[0], _summaries(others, options)[:1], 0):
        return block
    notes.append(passed_over(line, "totals", _texts(block[:1])[0]))
    return block[1:]


def without_last_totals(
    block: Cells, everything: Iterable[Cells], options: DataOptions, notes: list[str]
) -> Cells:
    """Drop last rows that hold the sums or the means of the rows above them."""
    recent = block[-RECENT_ROWS:]
    rows, values = _texts(recent), _numbers(recent, NumberReader(options))
    openings = [fold(next(filter(str.strip, cells), "")) for cells in rows]

    def is_named(row: int) -> bool:
        return bool(SUMMARY.fullmatch(openings[row])) and openings[row] not in openings[:row]

    ends = range(max(TOTALS_ROWS, len(rows) - TOTALS_ROWS), len(rows))
    start = next((row for row in ends if is_named(row) or _towers(values[row], values[:row])), None)
    if start is None:
        return block
    above = (cells[: cells.places.searchsorted(recent.places[start])] for cells in everything)
    summaries = _summaries(above, options)
    for row in range(start, len(rows)):
        # Only a row that calls itself a summary may hold means, or figures that are much rounded.
        allowed, rounding = (summaries, 0.051) if is_named(row) else (summaries[:1], 0)
        if not _agrees(values[row], allowed, rounding):
            if (named := next(filter(is_named, ends), None)) is None:
                return block
            lines = sorted({*options.skip, *recent.places[named:]})
            raise DataError(
                f"Line {recent.places[named]} looks like a row of totals or means, but the figures "
                "from there on are not those of the rows above. Delete them, or pass over them "
                f"with --set data.skip={','.join(map(str, lines))}."
            )
    notes += [passed_over(recent.places[row], "totals", rows[row]) for row in ends if row >= start]
    return block[: start - len(rows)]


def _towers(row: Array, others: Array) -> bool:
    """Whether most of a row's numbers are so large that they may be sums."""
    if len(others) < 5:
        return False
    larger = np.abs(row) > 2 * np.nan_to_num(np.abs(others)).max(axis=0)
    count = np.isfinite(row).sum()
    # One number may be the sum by chance, so it counts only if the row's other numbers are blank.
    return bool(2 * larger.sum() >= count > (np.isfinite(others).sum(axis=1).min() < 2))


def _agrees(row: Array, summaries: Array, rounding: float) -> bool:
    close = np.isclose(row, summaries, rtol=1e-3, atol=rounding)
    return bool(2 * close.any(axis=0).sum() > np.isfinite(row).sum())


def _summaries(blocks: Iterable[Cells], options: DataOptions) -> Array:
    """The first columns' sums, and their means."""
    reader, sums, counts = NumberReader(options), 0.0, 0
    for cells in filter(len, blocks):
        values = _numbers(cells, reader)
        sums, counts = sums + np.nansum(values, axis=0), counts + np.isfinite(values).sum(axis=0)
    return np.stack([sums, sums / np.maximum(counts, 1)])


def _texts(cells: Cells) -> list[tuple[str, ...]]:
    columns = (column.to_pylist() for column in cells.columns[:TOTALS_COLUMNS])
    return list(zip(*columns, strict=True))


def _numbers(cells: Cells, reader: NumberReader) -> Array:
    """The first columns as a matrix, with NaN for whatever is not clearly a number."""
    columns = {str(n): column for n, column in enumerate(cells.columns[:TOTALS_COLUMNS])}
    with suppress(DataError):
        return np.column_stack([numbers.values for numbers in reader.read(columns).values()])
    return np.full((len(cells), len(columns)), np.nan)
