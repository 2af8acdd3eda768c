"""Writing codes, scores and predictions block by block, to `.csv` or `.npy`."""

from collections.abc import Iterable
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.lib import format as npy

from neuroevo.backend import Array
from neuroevo.errors import NeuroevoError
from neuroevo.files import replacing
from neuroevo.runs.folder import OWN_FILES, RECIPE
from neuroevo.runs.model import Model
from neuroevo.runs.records import read_recipe

if TYPE_CHECKING:
    import pandas as pd

FORMULA = r"^(\s*[=@]|[\t\r]|\s*[+-].*[^\d.])"
ACTIVE_FORMULA = r"^(\s*[=@]|[\t\r]|\s*[+-].*[(|!=])"
"""The same without signed text that can call nothing, such as `+44 20 7000` and `-ve`."""
EXPONENT = r"-[\d.]+e[+-]\d+"
"""What a spreadsheet would run, which a plain signed number is not."""


def write_codes(model: Model, data: Path, out: Path, **reading: Any) -> int:
    """Return the number of rows written."""
    blocks = ((block, model.codes(block)) for block in model.blocks(data, **reading))
    if _is_npy(model, data, out):
        return _write_npy(out, (codes for _, codes in blocks))
    frames = (
        block.beside({f"code_{n}": column for n, column in enumerate(codes.T, start=1)})
        for block, codes in blocks
    )
    return _write_csv(out, frames)


def write_scores(
    model: Model, data: Path, out: Path, false_alarms: float | None = None, **reading: Any
) -> int:
    blocks = model.blocks(data, **reading)
    if _is_npy(model, data, out):
        if false_alarms is not None:
            raise NeuroevoError("A .npy file has no flags. For --false-alarms, write a .csv file.")
        return _write_npy(out, map(model.errors, blocks))
    return _write_csv(out, (block.beside(model.scores(block, false_alarms)) for block in blocks))


def write_imputed(model: Model, data: Path, out: Path, **reading: Any) -> int:
    refuse_overwriting(model, out, data)
    if out.suffix.lower() != ".csv":
        raise NeuroevoError(f"The output must be a .csv file, not {out}.")
    # The output is data for other programs, where a changed category would be another one.
    return _write_csv(out, map(model.imputed, model.blocks(data, **reading)), ACTIVE_FORMULA)


def write_predictions(model: Model, data: Path, out: Path, **reading: Any) -> int:
    blocks = model.blocks(data, **reading)
    if _is_npy(model, data, out):
        return _write_npy(out, (_as_numbers(model.predictions(block)) for block in blocks))
    return _write_csv(out, (block.beside(model.predictions(block)) for block in blocks))


def _as_numbers(columns: dict[str, Array]) -> Array:
    if "prediction" not in columns:
        return np.column_stack(list(columns.values()))
    if columns["prediction"].dtype.kind not in "if":
        raise NeuroevoError("This model's classes are names. Write them to a .csv file.")
    return columns["prediction"]


def refuse_overwriting(model: Model, out: Path, *inputs: Path) -> None:
    """Raise if `out` is, under any name, an input, the run's training data or one of its files."""
    if not out.exists():
        return
    run = model.path.parents[1] if model.path.parent.name == "front" else model.path
    kept = dict.fromkeys(inputs, "the input")
    if (run / RECIPE).exists() and (source := read_recipe(run / RECIPE)["data"]["source"]):
        kept[Path(source)] = "the run's training data"
    kept |= {run / name: "one of the run's own files" for name in OWN_FILES}
    for path, what in kept.items():
        if any(file.exists() and out.samefile(file) for file in chain([path], path.rglob("*"))):
            raise NeuroevoError(f"{out} is {what}. Choose another output.")


def _is_npy(model: Model, data: Path, out: Path) -> bool:
    refuse_overwriting(model, out, data)
    if out.suffix.lower() not in (".csv", ".npy"):
        raise NeuroevoError(f"The output must be a .csv or .npy file, not {out}.")
    return out.suffix.lower() == ".npy"


def _write_npy(path: Path, blocks: Iterable[Array]) -> int:
    rows = 0
    with replacing(path) as draft, draft.open("wb") as file:
        for block in blocks:
            # NumPy pads its header so that the number of rows can grow in place.
            rows += len(block)
            file.seek(0)
            header = npy.header_data_from_array_1_0(block := np.ascontiguousarray(block))
            npy.write_array_header_1_0(file, header | {"shape": (rows, *block.shape[1:])})
            file.seek(0, 2)
            file.write(block.tobytes())
    return rows


def _write_csv(path: Path, frames: "Iterable[pd.DataFrame]", formula: str = FORMULA) -> int:
    import pyarrow as pa
    from pyarrow import csv

    rows = 0
    with replacing(path) as draft, draft.open("wb") as file:
        for frame in frames:
            for name in frame.select_dtypes(exclude="number"):
                frame[name] = _as_text(frame[name], formula)
            if not rows:
                frame.iloc[:0].set_axis(_as_text(frame.columns, formula), axis=1).to_csv(
                    file, index=False, lineterminator="\n"
                )
            options = csv.WriteOptions(include_header=False)
            csv.write_csv(pa.Table.from_pandas(frame, preserve_index=False), file, options)
            rows += len(frame)
    return rows


def _as_text(cells: Any, formula: str) -> Any:
    text = cells.astype("str")
    return text.where(text.str.fullmatch(EXPONENT), text.str.replace(formula, r"'\1", regex=True))
