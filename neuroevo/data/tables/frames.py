"""Tables that are already in memory: data frames of any library, and arrays."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from neuroevo.backend import Array
from neuroevo.data.tables.table import Cells, Table, block_rows, check_width, column_of, in_blocks
from neuroevo.errors import DataError


def from_memory(data: Any) -> Table:
    if _is_one_record(data):
        data = [data]
    is_records = isinstance(data, list | tuple) and data and _names_its_cells(data[0])
    if is_records or isinstance(data, Mapping):
        return from_frame(pd.DataFrame(data, dtype=object))
    if isinstance(data, pd.DataFrame):
        return from_frame(data)
    if isinstance(data, np.ma.MaskedArray) and data.ndim == 2:
        return from_frame(pd.DataFrame(data))
    if isinstance(data, pa.RecordBatch | pa.RecordBatchReader):
        data = pa.table(data)
    if not isinstance(data, np.ndarray | list | tuple):
        import narwhals

        frame = narwhals.from_native(data, pass_through=True)
        frame = frame.collect() if isinstance(frame, narwhals.LazyFrame) else frame
        if isinstance(frame, narwhals.DataFrame):
            whole = frame.to_arrow()
            return from_arrow(whole.schema, whole.to_batches(block_rows(whole.num_columns)))
    if hasattr(data, "toarray"):  # one of SciPy's sparse matrices
        return from_array(data.toarray())
    return from_array(np.asarray(data, object if isinstance(data, list | tuple) else None))


def _names_its_cells(row: Any) -> bool:
    return isinstance(row, Mapping | pd.Series) or hasattr(row, "_fields")


def _is_one_record(data: Any) -> bool:
    if isinstance(data, pd.Series):
        return bool(data.index.inferred_type == "string")
    return isinstance(data, Mapping) and all(map(pd.api.types.is_scalar, data.values()))


def from_frame(frame: pd.DataFrame) -> Table:
    check_width(width := frame.shape[1])
    numbered = frame.columns.tolist() if pd.api.types.is_integer_dtype(frame.columns) else None
    names = None if numbered == list(range(width)) else frame.columns
    columns = [column_of(series) for _, series in frame.items()]
    blocks = in_blocks(Cells(columns, np.arange(1, len(frame) + 1)))
    return Table.of(names, width, blocks, numbered=numbered, rows=len(frame))


def from_array(array: Array) -> Table:
    if array.dtype.names:
        return from_frame(pd.DataFrame(array))
    if array.ndim != 2:
        raise DataError(f"Expected a matrix of rows by columns; got the shape {array.shape}.")
    if array.dtype == np.longdouble:
        array = array.astype(float)
    if array.dtype.kind not in "biuf":
        return from_frame(pd.DataFrame(array))

    def blocks() -> Iterator[Cells]:
        size = block_rows(array.shape[1])
        for start in range(0, len(array), size):
            columns = np.array(
                array[start : start + size].T, array.dtype.newbyteorder("="), order="C"
            )
            yield Cells(list(map(pa.array, columns)), start + 1 + np.arange(columns.shape[1]))

    return Table.of(None, array.shape[1], blocks(), rows=len(array))


def from_arrow(schema: pa.Schema, batches: Iterable[pa.RecordBatch]) -> Table:
    """Nested fields become columns, as in JSON. An index that pandas stored identifies the rows."""

    def blocks() -> Iterator[Cells]:
        first = 1
        for batch in batches:
            columns = _flattened(batch).columns
            yield Cells(list(map(column_of, columns)), first + np.arange(len(batch)))
            first += len(batch)

    flat = _flattened(pa.RecordBatch.from_pylist([], schema)).schema.names
    table = Table.of(flat, len(flat), blocks())
    index = (schema.pandas_metadata or {}).get("index_columns", [])
    names = zip(table.names, flat, strict=True)
    table.roles = {name: "ignored" for name, stored in names if stored in index}
    return table


def _flattened(batch: pa.RecordBatch) -> pa.RecordBatch | pa.Table:
    while any(map(pa.types.is_struct, batch.schema.types)):
        batch = pa.table(batch).flatten()
    return batch
