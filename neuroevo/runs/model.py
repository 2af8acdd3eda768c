"""A trained network with its preparation, applied to new rows."""

import json
import re
import shutil
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any
from zipfile import ZipFile

import numpy as np

from neuroevo import files
from neuroevo.backend import Array, in_float32, load_keras
from neuroevo.components.stack import Stack, forward
from neuroevo.data.images import ImagePreparation
from neuroevo.data.preparation import Block, Preparation, RawData, as_type
from neuroevo.data.rows import Rows
from neuroevo.errors import DataError, NeuroevoError
from neuroevo.runs.calibration import FALSE_ALARMS, Calibration
from neuroevo.runs.culprits import culprits
from neuroevo.runs.folder import CALIBRATION, DETECTOR, vacant

if TYPE_CHECKING:
    import pandas as pd

    from neuroevo.runs.detector import Detector

PREPARATION = "preparation.json"


def column_errors(rows: Rows, reconstruction: Array, preparation: Preparation) -> Array:
    """Each row's squared error in each of the preparation's features."""
    starts = np.cumsum([0, *preparation.features().values()])[:-1]
    return np.asarray(np.add.reduceat(rows.residuals(reconstruction), starts, axis=1))


def read_preparation(path: Path) -> Preparation:
    with files.reading(path):
        saved = json.loads(path.read_bytes())
        if saved["kind"] == "images":
            return ImagePreparation(**saved)
        from neuroevo.data.tables.preparation import TablePreparation

        return TablePreparation(**saved)


class Model:
    """A folder with `model.keras`, `encoder.keras` and `preparation.json`, and perhaps a detector.

    Its methods take a path, a data frame or an array of raw rows. Keywords such as
    `decimal=","` are options for reading them, as in a recipe's `[data]`.
    """

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path).expanduser().resolve()

    @cached_property
    def encoder(self) -> Any:
        """The Keras model from the prepared matrix to codes."""
        return self._load("encoder.keras")

    @cached_property
    def model(self) -> Any:
        """The Keras model from the prepared matrix to its reconstruction or prediction."""
        return self._load("model.keras")

    @cached_property
    def detector(self) -> "Detector | None":
        """What gives `anomaly` and fills blanks, if this model has that."""
        alone = self.preparation.output == "anomaly"
        if not (alone or (self.path / DETECTOR).exists() or (self.path / CALIBRATION).exists()):
            return None
        from neuroevo.runs.detector import Detector
        from neuroevo.runs.job import watch_of

        with files.reading(self.path / CALIBRATION):
            calibration = Calibration.model_validate_json((self.path / CALIBRATION).read_bytes())
        first, *second = (network := self.model if alone else self._load(DETECTOR)).layers
        stack = Stack(network.input_shape[1], (first,), tuple(second), output="anomaly")
        return Detector(stack, calibration, watch_of(self.preparation))

    @cached_property
    def preparation(self) -> Preparation:
        return read_preparation(self.path / PREPARATION)

    def prepare(self, data: RawData, **reading: Any) -> Array:
        """The matrix that the Keras models take."""
        parts = (block.rows for block in self.blocks(data, **reading))
        if self.preparation.output == "anomaly" and self.detector:
            return np.concatenate([self.detector.watch.rows(rows).with_blanks() for rows in parts])
        return np.concatenate([rows.x for rows in parts])

    def encode(self, data: RawData, **reading: Any) -> Array:
        return np.concatenate([self.codes(block) for block in self.blocks(data, **reading)])

    def reconstruct(self, data: RawData, **reading: Any) -> Any:
        """A table's features in their own units, or images as rows of floats in 0..1."""
        self._require_autoencoder()
        return self.preparation.restore(forward([self.model], self.prepare(data, **reading)))

    def score(
        self, data: RawData, *, false_alarms: float | None = None, **reading: Any
    ) -> "pd.DataFrame":
        """Each row's identifiers, its `error`, and the columns that are most at fault.

        With a detector there are also `anomaly`, `percentile` and `flagged`, and those columns'
        observed and expected values. `false_alarms` is the share of normal rows that may be
        flagged: 0.01 by default.
        """
        return self._table(partial(self.scores, false_alarms=false_alarms), data, reading)

    def impute(self, data: RawData, **reading: Any) -> "pd.DataFrame":
        """The table, with the expected value in each blank cell of a feature."""
        return self._require_detector("fill blanks").impute(self.blocks(data, **reading), data)

    def predict(self, data: RawData, **reading: Any) -> "pd.DataFrame":
        """Each row's identifiers, its `prediction`, and for classes, their probabilities."""
        return self._table(self.predictions, data, reading)

    def copy_to(self, folder: str | Path) -> "Model":
        """Copy the model's files into a new or empty folder."""
        target = vacant(Path(folder).expanduser())
        target.mkdir(parents=True, exist_ok=True)
        optional = [name for name in (DETECTOR, CALIBRATION) if (self.path / name).exists()]
        for name in ("model.keras", "encoder.keras", PREPARATION, *optional):
            shutil.copyfile(self.path / name, target / name)
        return Model(target)

    def blocks(self, data: RawData, **reading: Any) -> Iterator[Block]:
        """Prepared rows in their order, a bounded number at a time."""
        if isinstance(data, str | Path) and not (data := Path(data).expanduser()).exists():
            raise DataError(f"There is no file or folder {data}.")
        blocks = self.preparation.blocks(data, reading)
        if (first := next(blocks, None)) is None:
            raise DataError("The data has no rows.")
        yield first
        yield from blocks

    def codes(self, block: Block) -> Array:
        if self.preparation.output == "anomaly":
            raise NeuroevoError(f"{self.path} holds a detector, which has no code. Use score.")
        return forward([self.encoder], block.rows.x)

    def errors(self, block: Block) -> Array:
        """Each row's reconstruction error, or for a detector alone, its `anomaly`."""
        if self.preparation.output == "anomaly" and self.detector:
            return self.detector.examine(block).anomaly
        return np.asarray(self._column_errors(block).sum(axis=1))

    def imputed(self, block: Block) -> "pd.DataFrame":
        return self._require_detector("fill blanks").imputed(block)

    def scores(self, block: Block, false_alarms: float | None = None) -> dict[str, Array]:
        if self.detector or false_alarms is not None:
            error = self.errors(block) if self.preparation.output == "input" else None
            share = FALSE_ALARMS if false_alarms is None else false_alarms
            return self._require_detector("flag rows").scores(block, error, share)
        errors = self._column_errors(block)
        names = np.array(list(self.preparation.features()), object)
        scores = {"error": errors.sum(axis=1)}
        for rank, worst, shares in culprits(errors):
            scores |= {f"column_{rank}": names[worst], f"share_{rank}": shares}
        return scores

    def predictions(self, block: Block) -> dict[str, Array]:
        if (output := self.preparation.output) == "anomaly":
            raise NeuroevoError(f"{self.path} holds a detector, which has no label. Use score.")
        if output == "input":
            raise NeuroevoError(
                f"{self.path} holds an autoencoder, which predicts no label. Use encode or score, "
                "or run a recipe whose last task predicts."
            )
        y = forward([self.model], block.rows.x, output)
        if output == "class":
            classes = self.preparation.classes or list(map(str, range(y.shape[1])))
            names = as_type(classes, self.preparation.class_type)
            listed = classes if self.preparation.every_probability else []
            each = {f"probability_{name}": own for name, own in zip(listed, y.T, strict=False)}
            return {"prediction": names[y.argmax(axis=1)], "probability": y.max(axis=1), **each}
        if output == "number":
            offset = self.preparation.label_offset
            return {"prediction": y[:, 0].astype(float) + offset if offset else y[:, 0]}
        return {f"output_{n}": column for n, column in enumerate(y.T, start=1)}

    def _table(
        self, columns: Callable[[Block], dict[str, Array]], data: RawData, reading: dict[str, Any]
    ) -> "pd.DataFrame":
        blocks = self.blocks(data, **reading)
        return joined([block.beside(columns(block)) for block in blocks], data)

    def _column_errors(self, block: Block) -> Array:
        self._require_autoencoder()
        return column_errors(block.rows, forward([self.model], block.rows.x), self.preparation)

    def _require_autoencoder(self) -> None:
        if (output := self.preparation.output) != "input":
            others = "score or impute" if output == "anomaly" else "predict or encode"
            raise NeuroevoError(f"{self.path} holds no autoencoder. Use {others}.")

    def _require_detector(self, purpose: str) -> "Detector":
        if not self.detector:
            raise NeuroevoError(
                f"{self.path} has no detector, so it cannot {purpose}. To make one, run the "
                "recipe 'anomalies' or 'table' on your table."
            )
        return self.detector

    def _load(self, name: str) -> Any:
        path, saving = self.path / name, load_keras().saving
        with files.reading(path), in_float32():
            with ZipFile(path) as archive:  # Keras may read the weights without their checksum
                if broken := archive.testzip():
                    raise ValueError(f"{broken} fails its checksum")
            try:
                return saving.load_model(path, compile=False, safe_mode=True)
            except (ValueError, TypeError) as error:
                if not (unknown := re.search(r"Could not locate \w+ '([^']+)'", str(error))):
                    raise
                raise NeuroevoError(
                    f"{path} uses {unknown[1]}, which Keras does not know. From Python, import "
                    "the module that registers it before you load the run."
                ) from error


def joined(parts: list["pd.DataFrame"], data: RawData) -> "pd.DataFrame":
    """The blocks' results as one table, with the data's index if it has one."""
    import pandas as pd

    table = pd.concat(parts, ignore_index=True)
    return table.set_axis(data.index) if isinstance(data, pd.DataFrame) else table
