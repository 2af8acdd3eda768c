"""Ranking the columns that are most at fault in each row."""

from collections.abc import Iterator

import numpy as np

from neuroevo.backend import Array

CULPRITS = 3


def culprits(blame: Array) -> Iterator[tuple[int, Array, Array]]:
    """For each rank from 1: every row's column of that rank, and its share of the row's blame."""
    left, totals, rows = blame.copy(), blame.sum(axis=1), np.arange(len(blame))
    for rank in range(1, min(CULPRITS, blame.shape[1]) + 1):
        worst = left.argmax(axis=1)
        yield rank, worst, (left[rows, worst] / np.where(totals > 0, totals, 1)).round(3)
        left[rows, worst] = -1
