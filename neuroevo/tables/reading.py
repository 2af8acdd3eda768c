"""Any table as data frames of bounded size, whose index says where each row came from."""

import itertools
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from charset_normalizer import from_bytes

from neuroevo import arrays
from neuroevo.errors import DataError
from neuroevo.member import Array
from neuroevo.preparation import BLOCK_CELLS, MAX_FEATURES, RawData
from neuroevo.source import DataOptions
from neuroevo.tables.cells import fold
from neuroevo.tables.layout import Layout, Record, find_layout, is_comment, records

SAMPLE_BYTES, HEAD_LINES = 2**20, 300
ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "cp1252", "cp1251", "cp932"]
"""What spreadsheets write. Given every code page, the detector mistakes Western text."""


@dataclass(frozen=True)
class Table:
    names: list[str]
    """Distinct, and `column1` and so on where the source has none."""
    named: bool
    blocks: Iterable[pd.DataFrame]
    label: str | None = None
    title_lines: int = 0

    def frames(self) -> Iterator[pd.DataFrame]:
        return (block.set_axis(self.names, axis=1) for block in self.blocks if len(block))

    def whole(self) -> pd.DataFrame:
        if not (frames := list(self.frames())):
            raise DataError("The table has no rows.")
        return pd.concat(frames)


def name_key(name: str) -> str:
    """What is left of a column's name when case, spaces and underscores do not count."""
    return re.sub(r"[\s_-]+", "", fold(name))


def open_table(data: RawData, options: DataOptions) -> Table:
    if isinstance(data, pd.DataFrame):
        return _from_frame(data)
    if not isinstance(data, Path):
        return _from_array(np.asarray(data))
    if not data.is_file():
        raise DataError("It is not a file.")
    if data.suffix.lower() in (".parquet", ".pq"):
        return _from_parquet(data)
    if data.suffix.lower() in arrays.SUFFIXES:
        return _from_numpy_file(data, options)
    return _from_text(data, options)


def _table(names: Iterable[object] | None, width: int, blocks: Iterable[pd.DataFrame]) -> Table:
    if width > MAX_FEATURES:
        raise DataError(f"{width:,} columns are past the limit of {MAX_FEATURES:,}.")
    distinct: dict[str, str] = {}
    for number, given in enumerate([""] * width if names is None else names, start=1):
        name = str(given).strip() or f"column{number}"
        while name_key(name) in distinct:
            name = f"{name} ({number})"
        distinct[name_key(name)] = name
    return Table(list(distinct.values()), names is not None, blocks)


def _numbered(blocks: Iterable[pd.DataFrame]) -> Iterator[pd.DataFrame]:
    first = 1
    for block in blocks:
        yield block.set_axis(pd.RangeIndex(first, first + len(block), name="row"))
        first += len(block)


def _slices(rows: int, width: int) -> Iterator[slice]:
    size = _block_rows(width)
    return (slice(start, start + size) for start in range(0, rows, size))


def _block_rows(width: int) -> int:
    return max(256, BLOCK_CELLS // max(1, width))


def _from_frame(frame: pd.DataFrame) -> Table:
    names = None if isinstance(frame.columns, pd.RangeIndex) else frame.columns
    return _table(
        names, frame.shape[1], _numbered(frame.iloc[part] for part in _slices(*frame.shape))
    )


def _from_array(array: Array) -> Table:
    if array.dtype.names:
        return _from_frame(pd.DataFrame(array))
    if array.ndim != 2:
        raise DataError(f"Expected a matrix of rows by columns; got the shape {array.shape}.")
    blocks = (pd.DataFrame(np.array(array[part])) for part in _slices(*array.shape))
    return _table(None, array.shape[1], _numbered(blocks))


def _from_numpy_file(path: Path, options: DataOptions) -> Table:
    rows, labels = arrays.read_arrays(path, options.label)
    table = _from_array(rows)
    if labels is None:
        return table
    label = options.label or "label"
    blocks = (block.assign(label=labels[block.index - 1]) for block in table.blocks)
    return replace(table, names=[*table.names, label], blocks=blocks, label=label)


def _from_parquet(path: Path) -> Table:
    def blocks() -> Iterator[pd.DataFrame]:
        with pq.ParquetFile(path, pre_buffer=False) as file:
            for batch in file.iter_batches(_block_rows(len(names))):
                yield batch.to_pandas(ignore_metadata=True)

    try:
        names = pq.read_schema(path).names
    except pa.ArrowException as error:
        raise DataError(f"It is damaged, or is not Parquet ({error}).") from error
    return _table(names, len(names), _numbered(blocks()))


def _from_text(path: Path, options: DataOptions) -> Table:
    head = list(itertools.islice(_lines(path), HEAD_LINES))
    layout = find_layout(head, options)

    def blocks() -> Iterator[pd.DataFrame]:
        lines = itertools.islice(_lines(path), layout.first_line - 1, None)
        rows = _checked(records(lines, layout.separator, layout.first_line), layout)
        while some := list(itertools.islice(rows, _block_rows(layout.width))):
            numbers, cells = zip(*some, strict=True)
            flat = pa.array(cells, pa.list_(pa.large_string(), layout.width)).flatten()
            places = np.arange(len(flat)).reshape(-1, layout.width).T
            columns = {n: pd.array(flat.take(column), "str") for n, column in enumerate(places)}
            yield pd.DataFrame(columns, pd.Index(numbers, name="line"))

    return replace(_table(layout.header, layout.width, blocks()), title_lines=layout.title_lines)


def _checked(rows: Iterable[Record], layout: Layout) -> Iterator[Record]:
    width, line, cells = layout.width, 0, [""]
    for line, cells in rows:
        if is_comment(cells, width):
            continue
        if len(cells) < width or "".join(cells[width:]).strip():
            raise DataError(
                f"Line {line} has {len(cells)} cells, but the table has {width} columns. "
                "Correct it, or start it with # if it is a note."
            )
        yield line, cells[:width]
    if re.fullmatch(r"(grand )?(totals?|sum):?", fold(cells[0])):
        raise DataError(f"Line {line} looks like a row of totals. Delete it.")


def _lines(path: Path) -> Iterator[str]:
    with path.open("rb") as raw:
        # A large file is not held whole, and only bytes past ASCII tell encodings apart.
        parts = iter(lambda: raw.read(SAMPLE_BYTES), b"")
        sample = next((part for part in parts if not part.isascii() or b"\0" in part), b"")
        while sample[-1:] > b"\x7f" and (rest := raw.read(2)):  # end on a whole character
            sample += rest
    encoding = from_bytes(sample, cp_isolation=ENCODINGS).best()
    try:
        with path.open(encoding=encoding.encoding if encoding else "utf-8") as file:
            yield file.readline().removeprefix("\ufeff")
            yield from file
    except UnicodeError as error:
        raise DataError("It is not text in one encoding. Save it as a UTF-8 CSV file.") from error
