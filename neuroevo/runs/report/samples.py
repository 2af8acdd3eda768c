"""The few test results that the report shows, kept so that it needs neither data nor Keras."""

import math
from pathlib import Path

import numpy as np

from neuroevo.backend import Array
from neuroevo.components.stack import Stack
from neuroevo.data.preparation import Preparation
from neuroevo.data.rows import Rows
from neuroevo.files import replacing
from neuroevo.runs.model import column_errors

SAMPLES = "samples.npz"
ROWS, IMAGES, FILTERS = 2000, 16, 48


def save_samples(folder: Path, stack: Stack, test: Rows, preparation: Preparation) -> None:
    rows = test[:ROWS]
    if stack.output == "anomaly":  # it has no code to map, and keeps its strangest rows instead
        return _save(folder, {"map": np.zeros((0, 2))})
    output, shape = stack.predict(rows.x), preparation.image_shape
    samples = {"map": _flatten(stack.encode(rows.x))}
    if rows.labels is not None:
        samples["labels"] = rows.labels
    kernel = next(iter(stack.encoder[0].get_weights()), np.zeros(0))
    if shape and kernel.ndim == 2 and len(kernel) == math.prod(shape):
        samples["filters"] = kernel.T[:FILTERS].reshape(-1, *shape)
    if stack.output == "class":
        samples["predicted_labels"] = output.argmax(axis=1)
    elif stack.output == "number" and rows.targets is not None:
        predicted = output[:, 0].astype(float) + preparation.label_offset
        samples |= {"targets": rows.targets, "predicted_targets": predicted}
    elif stack.output == "input" and shape:
        samples["originals"] = rows.x[:IMAGES].reshape(-1, *shape)
        samples["reconstructions"] = output[:IMAGES].reshape(-1, *shape)
    elif stack.output == "input":
        samples["column_errors"] = column_errors(rows, output, preparation).mean(axis=0)
    _save(folder, samples)


def _save(folder: Path, samples: dict[str, Array]) -> None:
    with replacing(folder / SAMPLES) as draft:
        np.savez_compressed(draft, allow_pickle=False, **samples)


def _flatten(codes: Array) -> Array:
    """The first two principal components, or zeros where there are fewer."""
    scores, sizes, _ = np.linalg.svd(codes - codes.mean(axis=0), full_matrices=False)
    flat = (scores * sizes)[:, :2]
    return np.pad(flat, [(0, 0), (0, 2 - flat.shape[1])])
