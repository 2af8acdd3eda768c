"""Finding the few values, such as -9999, that are too far from the rest to be measurements."""

import numpy as np

from neuroevo.backend import Array

GAP = 20
"""A wild value is this many times as far from the median as any tame one."""
MAX_SHARE = 0.05
FEWEST_VALUES = 10


def tame_range(numbers: Array) -> tuple[float, float] | None:
    """Bounds that leave out the wild numbers, or `None` if there are none."""
    if len(numbers := numbers[~np.isnan(numbers)]) <= FEWEST_VALUES:
        return None
    distances = np.abs(numbers - (median := float(np.median(numbers[:100_000]))))
    count = max(1, int(MAX_SHARE * len(numbers)))
    farthest = np.sort(np.partition(distances, -count - 1)[-count - 1 :])
    for place in np.flatnonzero(farthest[1:] > GAP * farthest[:-1]):
        # In a column of mostly zeros, the few other values are the measurements.
        if np.count_nonzero(distances) - (count - place) >= FEWEST_VALUES:
            reach = float(farthest[place]) * GAP
            return median - reach, median + reach
    return None


def tamed(numbers: Array, bounds: tuple[float, float] | None) -> Array:
    """With NaN for each number that is out of bounds."""
    if bounds is None:
        return numbers
    return np.where((numbers < bounds[0]) | (numbers > bounds[1]), np.nan, numbers)
