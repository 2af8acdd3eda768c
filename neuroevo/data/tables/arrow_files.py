"""Parquet and Arrow files, and folders of Parquet parts."""

import os
import re
from collections.abc import Collection, Iterator
from pathlib import Path
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.parquet as pq

from neuroevo.data.compressed import is_hidden
from neuroevo.data.options import DataOptions
from neuroevo.data.tables.frames import from_arrow
from neuroevo.data.tables.table import Table, block_rows
from neuroevo.errors import DataError

PARQUET_SUFFIXES = (".parquet", ".parq", ".pq")
UNNAMED_INDEX = "__index_level_0__"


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
        if ({*schema.names, *folder} ^ {*schemas[0].names, *folders[0]}) - {UNNAMED_INDEX}:
            raise DataError(f"{part} has other columns than {parts[0]}.")
    common = _common_schema(schemas)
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


def is_parquet(path: Path) -> bool:
    """Hive gives its parts no suffix, and pandas suggests `.parquet.gzip`, so the mark counts."""
    if not path.is_file():
        return False
    if path.suffix.lower() in PARQUET_SUFFIXES:
        return True
    if path.suffix and ".parquet" not in path.name.lower():
        return False
    with path.open("rb") as file:
        return file.read(4) == b"PAR1"


def parquet_parts(folder: Path) -> list[Path]:
    """In natural order, in which part 2 comes before part 10. Linked subfolders count once."""
    parts, visited = [], set()
    for name, subfolders, files in os.walk(folder, followlinks=True):
        here = Path(name)
        if here.resolve() in visited or is_hidden(here.relative_to(folder)):
            subfolders.clear()
            continue
        visited.add(here.resolve())
        subfolders.sort()
        parts += [here / file for file in files if not is_hidden(Path(file))]
    found = filter(is_parquet, parts)
    return sorted(found, key=lambda part: re.sub(r"\d+", lambda n: n[0].zfill(20), str(part)))


def _common_schema(schemas: list[pa.Schema]) -> pa.Schema:
    """pandas stores a part's row numbers, and encodes its categories, in some parts only."""
    if len(schemas) == 1:
        return schemas[0]
    skipped = [] if all(UNNAMED_INDEX in schema.names for schema in schemas) else [UNNAMED_INDEX]
    plain = [
        pa.schema(_decoded(field) for field in schema if field.name not in skipped)
        for schema in schemas
    ]
    common = pa.unify_schemas(plain, promote_options="permissive")
    return common.with_metadata(schemas[0].metadata or {})


def _decoded(field: pa.Field) -> pa.Field:
    return field.with_type(field.type.value_type) if pa.types.is_dictionary(field.type) else field


def _partition(part: Path) -> dict[str, str]:
    pairs = (unquote(folder).split("=", 1) for folder in part.parent.parts if "=" in folder)
    return {key: value.replace("__HIVE_DEFAULT_PARTITION__", "") for key, value in pairs}
