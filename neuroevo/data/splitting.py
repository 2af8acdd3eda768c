"""Choosing the rows to hold out: each label in proportion, and copies of a row together."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np
from numpy.random import Generator

from neuroevo.backend import Array
from neuroevo.errors import DataError

if TYPE_CHECKING:
    from neuroevo.data.rows import Rows

MAX_HELD_OUT = 20_000  # more would cost time and tell no more
MIN_DISTINCT = 100
"""With fewer distinct rows, repeats are the nature of the data and not copies."""


def holdout_order(rows: "Rows", fraction: float, rng: Generator) -> tuple[Array, int]:
    """A shuffle that puts the held-out rows last, and the number of rows before them."""
    held = min(max(1, round(fraction * len(rows))), MAX_HELD_OUT) if fraction else 0
    if held >= len(rows):
        raise DataError(f"{len(rows)} rows are too few to hold out {fraction:.0%} of them.")
    if rows.copies is None or not held:
        kept, out = _draw(rows, np.arange(len(rows)), held, rng)
    else:
        _, firsts, sizes = np.unique(rows.copies, return_index=True, return_counts=True)
        # A row with very many copies would swamp the held-out part, so it stays in training.
        firsts = firsts[sizes <= max(held / 4, float(np.median(sizes)))]
        _, drawn = _draw(rows, firsts, max(1, len(firsts) * held // len(rows)), rng)
        is_out = np.isin(rows.copies, rows.copies[drawn])
        kept, out = np.flatnonzero(~is_out), np.flatnonzero(is_out)
    return np.concatenate([rng.permutation(kept), rng.permutation(out)]), len(kept)


def _draw(rows: "Rows", places: Array, count: int, rng: Generator) -> tuple[Array, Array]:
    """The places that are left, and `count` that are drawn."""
    order = places[rng.permutation(len(places))]
    if rows.labels is not None:
        order = order[np.argsort(rows.labels[order], kind="stable")]
    # Even strides through rows sorted by label take every label in proportion.
    picks = ((np.arange(count) + 0.5) * len(order) / max(count, 1)).astype(int)
    return np.delete(order, picks), order[picks]


def find_copies(columns: Iterable[Array]) -> Array | None:
    """A hash of each row of these numeric columns, or `None` if no row counts as a copy."""
    keys = np.zeros(1, np.uint64)
    for column in columns:
        if column.dtype.kind == "f":  # NaN and zero each have several patterns of bits
            column = np.where(np.isnan(column), np.inf, column + 0.0).astype(float).view(np.uint64)
        keys = keys ^ column.astype(np.uint64, copy=False)
        keys = (keys ^ (keys >> 31)) * np.uint64(0x9E3779B97F4A7C15)
    return keys if MIN_DISTINCT <= len(np.unique(keys)) < len(keys) else None
