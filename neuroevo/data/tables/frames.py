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
    is_records = isinstance(data, list) and data and isinstance(data[0], Mapping)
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
    """An index that pandas stored among the columns identifies the rows."""

    def blocks() -> Iterator[Cells]:
        first = 1
        for batch in batches:
            yield Cells(list(map(column_of, batch.columns)), first + np.arange(len(batch)))
            first += len(batch)

    table = Table.of(schema.names, len(schema), blocks())
    index = (schema.pandas_metadata or {}).get("index_columns", [])
    names = zip(table.names, schema.names, strict=True)
    table.roles = {name: "ignored" for name, stored in names if stored in index}
    return table
