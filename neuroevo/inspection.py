"""`neuroevo.inspect`: how data is read."""

from pathlib import Path
from typing import Any

from neuroevo.components.attribution import attributing_errors
from neuroevo.components.registry import Registry
from neuroevo.data.options import data_options
from neuroevo.data.preparation import RawData
from neuroevo.runs.job import load_data

SHOWN = {"name", "role", "reason", "missing", "mean"}


@attributing_errors()
def inspect(data: RawData, **options: Any) -> dict[str, Any]:
    """What `inspect --json` prints. Keywords are data options, such as `label="status"`."""
    from neuroevo.data.tables.loading import read_table
    from neuroevo.data.tables.reading import holds_table

    reading = data_options(options)
    if isinstance(data, str | Path):
        path = Path(data).expanduser()
        if not path.exists() or not holds_table(path):
            _, loaded = load_data(reading.replace(source=str(data)), Registry(), seed=0)
            return {
                "rows": len(loaded.train) + len(loaded.test),
                "notes": loaded.preparation.summary() if loaded.preparation else [],
                "columns": _described(getattr(loaded.preparation, "columns", [])),
            }
    table = read_table(data, reading)
    columns = _described(table.preparation.columns)
    return {"rows": table.count, "notes": table.preparation.notes(), "columns": columns}


def _described(columns: list[Any]) -> list[dict[str, Any]]:
    return [column.model_dump(include=SHOWN) for column in columns]
