"""Opening any table: a file by its suffix, a folder of Parquet parts, a data frame or an array."""

from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from neuroevo.data import arrays
from neuroevo.data.compressed import unpacked
from neuroevo.data.images import holds_images
from neuroevo.data.options import DataOptions
from neuroevo.data.preparation import RawData
from neuroevo.data.tables.arff_files import read_arff
from neuroevo.data.tables.arrow_files import is_parquet, parquet_parts, read_feather, read_parquet
from neuroevo.data.tables.frames import from_array, from_memory
from neuroevo.data.tables.json_files import read_json, read_json_lines
from neuroevo.data.tables.table import Cells, Table, column_of
from neuroevo.data.tables.text import read_text
from neuroevo.data.tables.workbooks import read_workbook
from neuroevo.errors import DataError, naming


def _read_numpy(path: Path, options: DataOptions, expected: Collection[str]) -> Table:
    rows, labels = arrays.read_arrays(path, options.label)
    table = from_array(rows)
    if labels is not None:
        label, column = options.label or "label", column_of(labels)
        table.names, table.roles = [*table.names, label], {label: "label"}
        table.blocks = (
            Cells([*block.columns, column.take(block.places - 1)], block.places)
            for block in table.blocks
        )
    return table


READERS = {
    **dict.fromkeys([".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"], read_workbook),
    **dict.fromkeys([".feather", ".arrow", ".ipc"], read_feather),
    **dict.fromkeys([".jsonl", ".ndjson"], read_json_lines),
    **dict.fromkeys(arrays.SUFFIXES, _read_numpy),
    ".json": read_json,
    ".arff": read_arff,
}
"""Any other file that is not Parquet is delimited text."""


def holds_table(path: Path) -> bool:
    """Whether this is a folder of Parquet parts, or any file but one of images."""
    return bool(parquet_parts(path)) if path.is_dir() else not holds_images(path)


@contextmanager
def open_table(
    data: RawData, options: DataOptions, expected: Collection[str] = ()
) -> Iterator[Table]:
    """Errors inside the context name the file. `expected` are names that help to find a header."""
    if not isinstance(data, str | Path):
        yield from_memory(data)
        return
    path = Path(data).expanduser()
    with naming(path), ExitStack() as exits:
        if not path.is_file() and not parquet_parts(path):
            raise DataError("It is neither a file nor a folder of Parquet files.")
        with _reporting_damage():
            plain = path if is_parquet(path) else exits.enter_context(unpacked(path))
            if (suffix := plain.suffix.lower()) in (".tar", ".tgz"):
                raise DataError("It is a tar archive. Unpack it, and name the table.")
            in_parquet = plain.is_dir() or is_parquet(plain)
            read = read_parquet if in_parquet else READERS.get(suffix, read_text)
            table = read(plain, options, expected)
        table.blocks = _guarded(iter(table.blocks))
        yield table


def _guarded(blocks: Iterator[Cells]) -> Iterator[Cells]:
    with _reporting_damage():
        yield from blocks


@contextmanager
def _reporting_damage() -> Iterator[None]:
    """Each format's library has exceptions of its own for a file that it cannot read."""
    try:
        yield
    except (DataError, MemoryError, PermissionError):
        raise
    except Exception as error:
        raise DataError(f"It is damaged, or is not what its suffix says ({error}).") from error
