"""NumPy files."""

import zipfile
from pathlib import Path

import numpy as np

from neuroevo.backend import Array
from neuroevo.data.compressed import check_archive
from neuroevo.errors import DataError, suggest

SUFFIXES = (".npy", ".npz")
ROW_NAMES, LABEL_NAMES = ("x", "data", "features", "images"), ("y", "label", "labels", "target")


def read_arrays(path: Path, label: str | None = None) -> tuple[Array, Array | None]:
    """The rows of a `.npy` or `.npz` file, and the labels if an archive has them."""
    try:
        check_archive(path)
        loaded = np.load(path, mmap_mode="r", allow_pickle=False)
        if isinstance(loaded, np.ndarray):
            return loaded, None
        with loaded:
            arrays = dict(loaded)
    except DataError:
        raise
    except (ValueError, EOFError, zipfile.BadZipFile) as error:
        raise DataError(f"{path} is damaged, or is not a NumPy file of plain arrays.") from error

    matrices = [name for name, array in arrays.items() if array.ndim > 1]
    matrices = [name for name in matrices if name.lower() in ROW_NAMES] or matrices
    if len(matrices) != 1:
        raise DataError(f"{path} holds {', '.join(arrays)}. Save the rows under the name 'x'.")
    rows = arrays.pop(matrices[0])
    if not arrays:
        return rows, None
    if label is not None and label not in arrays:
        raise DataError(f"{path} has no array '{label}'. {suggest(label, arrays)}")
    label = label or next(
        (name for name in arrays if name.lower().partition("_")[0] in LABEL_NAMES), None
    )
    if label is not None and arrays[label].size != len(rows):
        raise DataError(
            f"{path} has {len(rows)} rows, but '{label}' has {arrays[label].size} values."
        )
    if label is None:
        return rows, None
    labels = arrays[label].ravel()
    return rows, np.char.decode(labels, errors="replace") if labels.dtype.kind == "S" else labels
