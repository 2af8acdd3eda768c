"""Excel and OpenDocument workbooks."""

import re
import zipfile
from collections.abc import Collection
from functools import cache, partial, reduce
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa

from neuroevo.data.compressed import check_archive
from neuroevo.data.options import DataOptions
from neuroevo.data.tables.body import TEXT_ROWS, read_body
from neuroevo.data.tables.layout import HEAD_ROWS, find_layout
from neuroevo.data.tables.numbers import MISSING_NUMBERS, whole_as_int
from neuroevo.data.tables.table import Cells, Table, column_of, in_blocks
from neuroevo.data.tables.text import read_text
from neuroevo.data.tables.words import fold
from neuroevo.errors import DataError, suggest

Corners: TypeAlias = tuple[tuple[int, int], tuple[int, int]]

MAX_SHEET_CELLS = 100_000_000


def read_workbook(path: Path, options: DataOptions, expected: Collection[str]) -> Table:
    """A sheet is laid out as text is, but its numbers are not spelt."""
    with path.open("rb") as file:
        if path.suffix.lower() == ".xls" and not file.read(2).startswith((b"\xd0\xcf", b"PK")):
            return read_text(path, options, expected)  # many programs give text this suffix
    values, merged = _sheet(path, options.sheet)
    for line in options.skip:
        values[line - 1 : line] = [[""] * len(row) for row in values[line - 1 : line]]
    left = next((n for n, cells in enumerate(zip(*values, strict=True)) if {*cells} != {""}), 0)
    values = [[whole_as_int(value) for value in row[left:]] for row in values]
    # A line break inside a cell does not start a new row of the sheet.
    texts = [[str(value).replace("\n", " ") for value in row] for row in values]
    head = [(n, row) for n, row in enumerate(texts[:HEAD_ROWS], 1) if "".join(row).strip()]
    layout = find_layout(head, options, expected)
    lines = np.arange(layout.first_line, len(texts) + 1)
    batch = lines, pa.array(texts[layout.first_line - 1 :], TEXT_ROWS)
    table = read_body(lambda: [batch], layout, options)

    # A cell that is merged down a column holds its value only in the first of its rows.
    for (top, column), (bottom, _) in merged:
        if top + 1 >= layout.first_line and 0 <= column - left < len(values[0]):
            for row in values[top + 1 : bottom + 1]:
                row[column - left] = values[top][column - left]
    places = table.whole().places
    columns = list(zip(*(values[line - 1] for line in places), strict=True))[: layout.width]
    table.blocks, table.typed = in_blocks(Cells(list(map(_sheet_column, columns)), places)), True
    return table


def _sheet(path: Path, wanted: str | None) -> tuple[list[list[Any]], list[Corners]]:
    """Its rows, and the ranges of its merged cells."""
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    check_archive(path)
    _check_extents(path)
    with CalamineWorkbook.from_path(path) as book:
        has_merges = path.suffix.lower() != ".ods"  # calamine does not read those of OpenDocument
        sheet = cache(partial(book.get_sheet_by_name, load_merged_cells=has_merges))
        if wanted is None:
            shown = (tab for tab in book.sheets_metadata if tab.visible == SheetVisibleEnum.Visible)
            filled = [tab.name for tab in shown if sheet(tab.name).height]
            # A sheet of notes has one column, or one row.
            filled = [
                tab for tab in filled if min(sheet(tab).height, sheet(tab).width) > 1
            ] or filled
            if len(filled) > 1:
                raise DataError(
                    f"It has the sheets {', '.join(filled)}. Pick one with --set data.sheet=NAME."
                )
            wanted = (filled or book.sheet_names)[0]
        names = {str(number): name for number, name in enumerate(book.sheet_names, start=1)}
        names |= {fold(name): name for name in book.sheet_names}
        if fold(wanted) not in names:
            raise DataError(f"There is no sheet '{wanted}'. {suggest(wanted, book.sheet_names)}")
        chosen = sheet(names[fold(wanted)])
        merged = chosen.merged_cell_ranges if has_merges else []
        return chosen.to_python(skip_empty_area=False), merged


def _check_extents(path: Path) -> None:
    """Calamine holds a sheet as one dense block, so a stray far cell would exhaust memory."""
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        for name in archive.namelist():
            with archive.open(name) as file:
                end = re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', file.read(4096))
            width = reduce(lambda n, letter: 26 * n + letter - 64, end[1], 0) if end else 0
            if end and width * int(end[2]) > MAX_SHEET_CELLS:
                raise DataError(
                    f"A sheet reaches to cell {end[1].decode()}{int(end[2])}, past the limit of "
                    f"{MAX_SHEET_CELLS:,} cells. Delete the unused rows and columns, or save CSV."
                )


def _sheet_column(values: Collection[Any]) -> pa.Array:
    words = {value for value in values if isinstance(value, str)}
    has_numbers = any(type(value) in (int, float) for value in values)
    gaps = words if has_numbers and set(map(fold, words)) <= MISSING_NUMBERS else {""}
    return column_of([None if value in gaps else value for value in values])
