"""`neuroevo.inspect`: how data is read."""

from pathlib import Path
from typing import Any

from neuroevo.components.attribution import attributing_errors
from neuroevo.components.registry import Registry
from neuroevo.data.images import holds_images
from neuroevo.data.options import data_options
from neuroevo.data.preparation import RawData
from neuroevo.errors import naming
from neuroevo.runs.job import load_data

SHOWN = {"name", "role", "reason", "missing", "mean"}


@attributing_errors()
def inspect(data: RawData, **options: Any) -> dict[str, Any]:
    """What `inspect --json` prints. Keywords are data options, such as `label="status"`."""
    from neuroevo.data.tables.loading import read_columns

    reading, path = data_options(options), None
    if isinstance(data, str | Path):
        path = Path(data).expanduser()
        if not path.is_file() or holds_images(path):
            _, loaded = load_data(reading.replace(source=str(data)), Registry(), seed=0)
            return {
                "rows": len(loaded.train) + len(loaded.test),
                "notes": loaded.preparation.summary() if loaded.preparation else [],
                "columns": _described(getattr(loaded.preparation, "columns", [])),
            }
    with naming(path):
        table, values = read_columns(data if path is None else path, reading)
    notes = [f"Title lines skipped: {table.title_lines}"] if table.title_lines else []
    return {"rows": len(values), "notes": notes, "columns": _described(table.columns)}


def _described(columns: list[Any]) -> list[dict[str, Any]]:
    return [column.model_dump(include=SHOWN) for column in columns]
