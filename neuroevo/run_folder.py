"""Writing and reading a run folder."""

import itertools
import json
import shutil
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import tomli_w
from numpy.typing import ArrayLike

from neuroevo.backend import load_keras
from neuroevo.errors import DataError, NeuroevoError
from neuroevo.member import Array
from neuroevo.recipe import Recipe
from neuroevo.stack import Stack, forward

FORMAT = 1


def vacant(folder: Path) -> Path:
    """Refuse a place where writing could replace anything."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise NeuroevoError(f"{folder} already exists and is not empty. Choose another --out.")
    return folder


def claim(wanted: Path | None, name: str, recipe: Recipe, preparation: dict[str, Any]) -> Path:
    """Start a run folder. Of two runs that race for one, only one can create its recipe."""
    stem = f"runs/{name}-{datetime.now():%Y%m%d-%H%M%S}"
    unused = (Path(f"{stem}-{copy}" if copy > 1 else stem) for copy in itertools.count(1))
    for folder in [wanted] if wanted else unused:
        folder.mkdir(parents=True, exist_ok=True)
        try:
            with (folder / "recipe.toml").open("xb") as file:
                tomli_w.dump(recipe.model_dump(exclude_none=True), file)
        except FileExistsError:
            continue
        _write_json(folder / "preparation.json", preparation)
        return folder
    raise NeuroevoError(f"Another run has just taken {wanted}. Choose another --out.")


def save_front_model(
    folder: Path, stage: int, width: int, error: float, stack: Stack
) -> dict[str, Any]:
    """Save one network of a Pareto front, and return its entry for `metrics.json`."""
    name = f"stage{stage}-width{width}"
    (folder / "front" / name).mkdir(parents=True)
    stack.save(folder / "front" / name)
    return {"name": name, "stage": stage, "width": width, "error": error}


def finish(folder: Path, metrics: dict[str, Any]) -> "Run":
    _write_json(folder / "metrics.json", {"format": FORMAT, **metrics})
    return load(folder)


def _write_json(path: Path, content: dict[str, Any]) -> None:
    path.write_text(json.dumps(content, indent=2) + "\n", encoding="utf-8")


@dataclass(frozen=True)
class Model:
    """A folder with `model.keras` and `encoder.keras`, which take the prepared matrix."""

    path: Path

    @cached_property
    def encoder(self) -> Any:
        return load_keras().saving.load_model(self.path / "encoder.keras", compile=False)

    @cached_property
    def model(self) -> Any:
        return load_keras().saving.load_model(self.path / "model.keras", compile=False)

    def encode(self, x: ArrayLike) -> Array:
        return _apply(self.encoder, x)

    def reconstruct(self, x: ArrayLike) -> Array:
        return _apply(self.model, x)

    def copy_to(self, folder: str | Path) -> "Model":
        """Copy the two files into a new or empty folder."""
        target = vacant(Path(folder).expanduser())
        target.mkdir(parents=True, exist_ok=True)
        for name in ("model.keras", "encoder.keras"):
            shutil.copyfile(self.path / name, target / name)
        return Model(target)


def _apply(model: Any, x: ArrayLike) -> Array:
    rows, features = np.asarray(x, np.float32), model.input_shape[1]
    if rows.shape[1:] != (features,) or not len(rows):
        raise DataError(f"Expected one or more rows of {features} numbers; got shape {rows.shape}.")
    return forward([model], rows)


@dataclass(frozen=True)
class Run(Model):
    """A finished run. As a model, it is the winner."""

    metrics: dict[str, Any]

    @property
    def history(self) -> list[dict[str, Any]]:
        lines = (self.path / "history.jsonl").read_text(encoding="utf-8").splitlines()
        return [json.loads(line) for line in lines]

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
            if entry["error"] <= max_error:
                return self.take(entry["name"])
        lowest = min(entry["error"] for entry in self.front)
        raise NeuroevoError(
            f"No model has an error within {max_error}; the lowest is {lowest:.6g}."
        )


def load(run: str | Path) -> Run:
    """Open a finished run. This needs none of the plugins that made it."""
    folder = Path(run).expanduser()
    try:
        metrics = json.loads((folder / "metrics.json").read_text(encoding="utf-8"))
        version = metrics["format"]
    except (FileNotFoundError, NotADirectoryError) as error:
        raise NeuroevoError(f"{folder} is not a finished run: it has no metrics.json.") from error
    except (ValueError, LookupError, TypeError) as error:
        raise NeuroevoError(f"{folder / 'metrics.json'} is damaged: {error}") from error
    if version > FORMAT:
        raise NeuroevoError(f"{folder} has format {version}, which needs a newer neuroevo.")
    return Run(folder.resolve(), metrics)
