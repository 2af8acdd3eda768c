"""A finished run."""

import json
from pathlib import Path
from typing import Any

from neuroevo.errors import NeuroevoError
from neuroevo.runs.checkpoint import check_format
from neuroevo.runs.folder import METRICS
from neuroevo.runs.journal import CHECKPOINT, HISTORY
from neuroevo.runs.model import Model
from neuroevo.runs.records import check_metrics, read_history


class Run(Model):
    """As a model, it is the run's winner."""

    def __init__(self, path: str | Path, metrics: dict[str, Any]) -> None:
        super().__init__(path)
        self.metrics = metrics

    @property
    def history(self) -> list[dict[str, Any]]:
        return read_history(self.path / HISTORY)

    @property
    def front(self) -> list[dict[str, Any]]:
        """The `name`, `stage`, `width` and validation `error` of each saved trade-off."""
        if not self.metrics["front"]:
            raise NeuroevoError(
                f"{self.path} has no Pareto front. Run with a strategy that has width as an "
                "objective; 'neuroevo plugins' lists them."
            )
        return sorted(self.metrics["front"], key=lambda entry: (entry["width"], entry["error"]))

    def take(self, name: str) -> Model:
        """The model of that name on the front."""
        if name not in (names := [entry["name"] for entry in self.front]):
            raise NeuroevoError(f"The front has no model '{name}'. It has: {', '.join(names)}.")
        return Model(self.path / "front" / name)

    def smallest(self, max_error: float) -> Model:
        """The narrowest model on the front whose validation error is at most `max_error`."""
        for entry in self.front:
            if min(entry["error"], float(f"{entry['error']:.6g}")) <= max_error:  # or as listed
                return self.take(entry["name"])
        lowest = min(entry["error"] for entry in self.front)
        raise NeuroevoError(
            f"No model has an error within {max_error}; the lowest is {lowest:.6g}."
        )


def is_finished(folder: Path) -> bool:
    return (folder / METRICS).is_file()


def load(run: str | Path) -> Run:
    """Open a finished run. This needs none of the plugins that made it."""
    folder = Path(run).expanduser()
    if not is_finished(folder):
        remedy = " 'neuroevo resume' will finish it." if (folder / CHECKPOINT).exists() else ""
        raise NeuroevoError(f"{folder} is not a finished run: it has no {METRICS}.{remedy}")
    try:
        metrics = json.loads((folder / METRICS).read_bytes())
        check_format(metrics["format"], folder)
    except (ValueError, LookupError, TypeError) as error:
        raise NeuroevoError(f"{folder / METRICS} is damaged: {error}") from error
    check_metrics(metrics, folder / METRICS)
    return Run(folder, metrics)
