"""Using a detector's network, whichever plugin built it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from neuroevo.backend import Array
from neuroevo.components.stack import Layer, Stack, forward
from neuroevo.data.rows import Rows

BLOCK_ROWS, BLOCK_CELLS = 1024, 200_000
ALIGNMENT = 16


class Verdict(NamedTuple):
    """What a detector makes of some rows.

    Its network takes the prepared matrix, with a 1 or 0 for each tick box after the features and
    NaN for each blank or unseen category. If that has D columns, its two layers are these models:

    - The first gives 2D columns: each row with its likeliest values in the blanks, and then with
      the mean values there. A row with no blanks is just repeated, so it need not be called.
    - The second takes those, and gives 1 + 2D columns: the anomaly, each column's blame, and each
      column's expected value given the row's other features.

    >>> from neuroevo import dense
    >>> network = Stack(1, (dense(np.ones((1, 2))),), (dense(np.eye(2, 3)),))
    >>> judge(network, Rows(np.full((1, 1), 3, np.float32))).anomaly.tolist()
    [3.0]
    """

    anomaly: Array
    """Higher for a stranger row."""
    blame: Array
    """For each cell. It is never negative, and is 0 for a blank."""
    expected: Array


def fill(detector: Stack, rows: Rows) -> Array:
    """What the detector's first half gives."""
    fills = np.hstack([rows.x, rows.x])
    if rows.present is not None and len(gappy := np.flatnonzero(~rows.present.all(axis=1))):
        fills[gappy] = _in_blocks(detector.encoder, rows[gappy].with_blanks())
    return fills


def judge(detector: Stack, rows: Rows) -> Verdict:
    """What a whole detector makes of some rows."""
    inputs, fills = detector.inputs, fill(detector, rows)
    anomaly, blame, expected = np.split(_in_blocks(detector.decoder, fills), [1, 1 + inputs], 1)
    if rows.present is not None:
        blame, expected = blame * rows.present, np.where(rows.present, expected, fills[:, inputs:])
    return Verdict(anomaly[:, 0], blame, expected)


def _in_blocks(layers: Sequence[Layer], x: Array) -> Array:
    # Rows that a vector instruction leaves over are rounded differently, so leave none over.
    padded = np.pad(x, [(0, -len(x) % ALIGNMENT), (0, 0)], mode="edge")
    size = min(BLOCK_ROWS, ALIGNMENT * max(1, BLOCK_CELLS // x.shape[1] // ALIGNMENT))
    blocks = [forward(layers, padded[start : start + size]) for start in range(0, len(x), size)]
    return np.concatenate(blocks)[: len(x)]
