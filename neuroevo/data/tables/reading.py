"""Any table as data frames of bounded size, whose index says where each row came from."""

import itertools
import math
import re
from collections import deque
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from charset_normalizer import from_bytes

from neuroevo.backend import Array
from neuroevo.data import arrays
from neuroevo.data.options import DataOptions
from neuroevo.data.preparation import BLOCK_CELLS, MAX_FEATURES, RawData
from neuroevo.data.tables.cells import fold, name_key
from neuroevo.data.tables.layout import Layout, Record, find_layout, is_comment, records
from neuroevo.errors import DataError

SAMPLE_BYTES, HEAD_LINES = 2**20, 300
ENCODINGS = ["utf_8", "utf_16", "cp1252"]
"""Given more code pages, the detector mistakes the few accents and symbols of a Western table."""
SUMMARY = re.compile(r"(grand )?(totals?|sum|mean|average):?")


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


def open_table(data: RawData, options: DataOptions, expected: Collection[str] = ()) -> Table:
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
    return _from_text(data, options, expected)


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
        block = block.set_axis(pd.RangeIndex(first, first + len(block), name="row"))
        for place, dtype in enumerate(block.dtypes):
            if dtype.kind == "m":
                block.isetitem(place, block.iloc[:, place].dt.total_seconds())
            elif dtype == np.dtype(object):  # lists, bytes and the like count as text
                block.isetitem(place, block.iloc[:, place].map(str, na_action="ignore"))
        yield block
        first += len(block)


def _slices(rows: int, width: int) -> Iterator[slice]:
    size = _block_rows(width)
    return (slice(start, start + size) for start in range(0, rows, size))


def _block_rows(width: int) -> int:
    return max(256, BLOCK_CELLS // max(1, width))


def _from_frame(frame: pd.DataFrame) -> Table:
    places = pd.api.types.is_integer_dtype(frame.columns) and frame.columns.is_monotonic_increasing
    names = None if places else frame.columns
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


def _from_text(path: Path, options: DataOptions, expected: Collection[str]) -> Table:
    encoding = options.encoding or _encoding(path)
    head = list(itertools.islice(_lines(path, encoding), HEAD_LINES))
    layout = find_layout(head, options, expected)

    def blocks() -> Iterator[pd.DataFrame]:
        lines = itertools.islice(_lines(path, encoding), layout.first_line - 1, None)
        rows = _checked(records(lines, layout.separator, layout.first_line), layout)
        while some := list(itertools.islice(rows, _block_rows(layout.width))):
            numbers, cells = zip(*some, strict=True)
            flat = pa.array(cells, pa.list_(pa.large_string(), layout.width)).flatten()
            places = np.arange(len(flat)).reshape(-1, layout.width).T
            columns = {n: pd.array(flat.take(column), "str") for n, column in enumerate(places)}
            yield pd.DataFrame(columns, pd.Index(numbers, name="line"))

    return replace(_table(layout.header, layout.width, blocks()), title_lines=layout.title_lines)


def _checked(rows: Iterable[Record], layout: Layout) -> Iterator[Record]:
    width, recent = layout.width, deque[Record](maxlen=200)
    for line, cells in rows:
        if is_comment(cells, width):
            continue
        if len(cells) < width or "".join(cells[width:]).strip():
            raise DataError(
                f"Line {line} has {len(cells)} cells, but the table has {width} columns. "
                "Correct it, or start it with '# ' if it is a note."
            )
        recent.append((line, cells))
        yield line, cells[:width]

    openings = [(line, fold(next(filter(str.strip, cells)))) for line, cells in recent]
    earlier = {word for _, word in openings[:-3]}
    for line, word in openings[-3:]:
        if earlier and word not in earlier and SUMMARY.fullmatch(word):
            raise DataError(f"Line {line} looks like a row of totals or means. Delete it.")


def _encoding(path: Path) -> str:
    with path.open("rb") as file:
        # A large file is not held whole, and only bytes past ASCII tell encodings apart.
        parts = iter(lambda: file.read(SAMPLE_BYTES), b"")
        sample = next((part for part in parts if not part.isascii()), b"")
        while sample[-1:] > b"\x7f" and (rest := file.read(2)):  # end on a whole character
            sample += rest
    # To the detector a table is not much like text, so it may not reject one as messy.
    found = from_bytes(sample, cp_isolation=ENCODINGS, threshold=math.inf)
    fitting = {name for match in found for name in match.could_be_from_charset}
    return next((name for name in ENCODINGS if name in fitting), "utf_8")


def _lines(path: Path, encoding: str) -> Iterator[str]:
    try:
        with path.open(encoding=encoding) as file:
            yield file.readline().removeprefix("\ufeff")
            yield from file
    except (UnicodeError, LookupError) as error:
        raise DataError(
            f"It is not {encoding} text. Unpack it or save it as UTF-8 CSV, or name its encoding, "
            "as in --set data.encoding=cp932."
        ) from error
