"""Workbooks, JSON, ARFF, Parquet and Arrow files, each read by its library."""

import json
import re
import zipfile
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cache, partial, reduce
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from neuroevo.data.archives import check_archive, is_hidden
from neuroevo.data.options import DataOptions
from neuroevo.data.tables.body import TEXT_ROWS, read_body
from neuroevo.data.tables.frames import from_arrow, from_frame
from neuroevo.data.tables.layout import HEAD_ROWS, find_layout
from neuroevo.data.tables.numbers import MISSING_NUMBERS
from neuroevo.data.tables.table import Cells, Table, block_rows, column_of, in_blocks
from neuroevo.data.tables.text import find_encoding, read_lines, read_text
from neuroevo.data.tables.words import fold
from neuroevo.errors import DataError, suggest

MAX_SHEET_CELLS = 100_000_000


def read_workbook(path: Path, options: DataOptions, expected: Collection[str]) -> Table:
    """A sheet is laid out as text is, but its numbers are not spelt."""
    with path.open("rb") as file:
        if path.suffix.lower() == ".xls" and not file.read(2).startswith((b"\xd0\xcf", b"PK")):
            return read_text(path, options, expected)  # many programs give text this suffix
    values = _sheet(path, options.sheet)
    for line in options.skip:
        values[line - 1 : line] = [[""] * len(row) for row in values[line - 1 : line]]
    left = next((n for n, column in enumerate(zip(*values, strict=True)) if any(column)), 0)
    values = [[_whole(value) for value in row[left:]] for row in values]
    # A line break inside a cell does not start a new row of the sheet.
    texts = [[str(value).replace("\n", " ") for value in row] for row in values]
    head = [(n, row) for n, row in enumerate(texts[:HEAD_ROWS], 1) if "".join(row).strip()]
    layout = find_layout(head, options, expected)
    lines = np.arange(layout.first_line, len(texts) + 1)
    batch = lines, pa.array(texts[layout.first_line - 1 :], TEXT_ROWS)
    table = read_body(lambda: [batch], layout, options)

    places = table.whole().places
    columns = list(zip(*(values[line - 1] for line in places), strict=True))[: layout.width]
    table.blocks, table.typed = in_blocks(Cells(list(map(_sheet_column, columns)), places)), True
    return table


def _sheet(path: Path, wanted: str | None) -> list[list[Any]]:
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    check_archive(path)
    _check_extents(path)
    with CalamineWorkbook.from_path(path) as book:
        sheet = cache(partial(book.get_sheet_by_name, load_merged_cells=False))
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
        return sheet(names[fold(wanted)]).to_python(skip_empty_area=False)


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


def _whole(value: Any) -> Any:
    """Workbooks and ARFF store whole numbers as floats."""
    is_whole = isinstance(value, float) and value.is_integer() and abs(value) <= 2**53
    return int(value) if is_whole else value


def _sheet_column(values: Collection[Any]) -> pa.Array:
    words = {value for value in values if isinstance(value, str)}
    has_numbers = any(type(value) in (int, float) for value in values)
    gaps = words if has_numbers and set(map(fold, words)) <= MISSING_NUMBERS else {""}
    return column_of([None if value in gaps else value for value in values])


def read_json(path: Path, options: DataOptions, expected: Collection[str]) -> Table:
    """A list of records, or any other layout that pandas writes."""
    text = path.read_text(options.encoding or find_encoding(path)).lstrip("\ufeff")
    if re.match(r"\s*\{.*\}[ \t]*\n\s*\{", text):
        return read_json_lines(path, options, expected)
    document = json.loads(text)
    if not isinstance(document, dict):
        return _from_records(document)
    if not any(isinstance(value, list | dict) for value in document.values()):
        return _from_records([document])
    if {"columns", "data"} <= document.keys():
        return from_frame(pd.DataFrame(document["data"], columns=document["columns"], dtype=object))
    lists = [value for value in document.values() if isinstance(value, list) and value]
    if len(records := [rows for rows in lists if isinstance(rows[0], dict)]) == 1:
        return _from_records(records[0])
    frame = pd.DataFrame(document, dtype=object)
    # In an object of objects, the rows are the keys that are numbers, or else the more numerous.
    is_numbered = all(str(key).isdigit() for key in frame.index)
    is_turned = not is_numbered and (
        frame.columns.str.isdigit().all() or frame.shape[1] > len(frame)
    )
    return from_frame(frame.T if is_turned else frame)


def read_json_lines(path: Path, options: DataOptions, expected: Collection[str]) -> Table:
    records = []
    for number, line in enumerate(read_lines(path, options.encoding or find_encoding(path)), 1):
        try:
            records += [json.loads(line)] if line.strip() else []
        except json.JSONDecodeError as error:
            raise DataError(f"Line {number} is not JSON ({error.msg}).") from error
    return _from_records(records)


def _from_records(records: list[Any]) -> Table:
    rows = [dict(_flattened(row)) if isinstance(row, dict) else row for row in records]
    return from_frame(pd.DataFrame(rows, dtype=object))  # as objects, long integers stay exact


def _flattened(record: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def read_arff(path: Path, options: DataOptions, expected: Collection[str]) -> Table:
    import arff

    # The library has no dates, and would round long integers, so those are read as text.
    as_text = re.compile(r"""(?i)^(\s*@attribute\s+(?:'.*?'|".*?"|\S+)\s+)(date|integer)\b.*""")
    lines = read_lines(path, options.encoding or find_encoding(path))
    document = arff.load(as_text.sub(r"\1string", line).replace("\t", " ") for line in lines)
    names, kinds = zip(*document["attributes"], strict=True)
    rows = [list(map(_whole, row)) for row in document["data"]]
    table = from_frame(pd.DataFrame(rows, columns=names, dtype=object))
    nominal = [
        name for name, kind in zip(table.names, kinds, strict=True) if isinstance(kind, list)
    ]
    table.typed, table.roles = False, dict.fromkeys(nominal, "category")
    return table


def read_feather(path: Path, options: DataOptions, expected: Collection[str]) -> Table:
    from pyarrow import feather

    whole = feather.read_table(path)
    return from_arrow(whole.schema, whole.to_batches(block_rows(whole.num_columns)))


def read_parquet(path: Path, options: DataOptions, expected: Collection[str]) -> Table:
    """A file, or a folder of parts. Subfolders named `key=value` give a column."""
    parts = parquet_parts(path) if path.is_dir() else [path]
    schemas = [pq.read_schema(part) for part in parts]
    folders = [_partition(part.relative_to(path)) for part in parts]
    for part, schema, folder in zip(parts, schemas, folders, strict=True):
        if {*schema.names, *folder} != {*schemas[0].names, *folders[0]}:
            raise DataError(f"{part} has other columns than {parts[0]}.")
    common = pa.unify_schemas(schemas, promote_options="permissive") if parts[1:] else schemas[0]
    keys = [key for key in folders[0] if key not in common.names]

    def batches() -> Iterator[pa.RecordBatch]:
        for part, folder in zip(parts, folders, strict=True):
            with pq.ParquetFile(part, pre_buffer=False) as file:
                for batch in file.iter_batches(block_rows(len(common))):
                    batch = batch.select(common.names).cast(common) if parts[1:] else batch
                    for key in keys:
                        batch = batch.append_column(key, pa.repeat(folder[key], len(batch)))
                    yield batch

    fields = [*common, *(pa.field(key, pa.string()) for key in keys)]
    table = from_arrow(pa.schema(fields, common.metadata), batches())
    table.rows = sum(pq.read_metadata(part).num_rows for part in parts)
    return table


def parquet_parts(folder: Path) -> list[Path]:
    """In natural order, in which part 2 comes before part 10."""
    found: Iterable[Path] = (*folder.rglob("*.parquet"), *folder.rglob("*.pq"))
    parts = [part for part in found if part.is_file() and not is_hidden(part.relative_to(folder))]
    return sorted(parts, key=lambda part: re.sub(r"\d+", lambda n: n[0].zfill(20), str(part)))


def _partition(part: Path) -> dict[str, str]:
    pairs = (unquote(folder).split("=", 1) for folder in part.parent.parts if "=" in folder)
    return {key: value.replace("__HIVE_DEFAULT_PARTITION__", "") for key, value in pairs}
