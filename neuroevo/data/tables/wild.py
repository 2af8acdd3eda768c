"""Finding the values, such as -9999, that are too far from the rest to be measurements."""

import numpy as np

from neuroevo.backend import Array

GAP = 20
"""A wild value is this many times as far from the median as any tame one."""
STRAYS, STRAY_SHARE = 2, 0.002
"""More far-off values than both of these are a real minority, unless they are placeholders."""
MAX_SHARE = 0.3
FEWEST_VALUES = 10
INTEGER_LIMITS = [2.0**bits - less for bits in (15, 16, 31, 32, 63) for less in (0, 1)]


def tame_range(numbers: Array) -> tuple[float, float] | None:
    """Bounds that leave out the wild numbers, or `None` if there are none."""
    if len(numbers := numbers[~np.isnan(numbers)]) <= FEWEST_VALUES:
        return None
    distances = np.abs(numbers - (median := float(np.median(numbers[:100_000]))))
    count = int(MAX_SHARE * len(numbers))
    farthest = np.sort(np.partition(distances, -count - 1)[-count - 1 :])
    for place in np.flatnonzero(farthest[1:] > GAP * farthest[:-1]):
        far = numbers[distances > farthest[place]]
        # In a column of mostly zeros, the few other values are the measurements.
        measured = np.count_nonzero(distances) - len(far) >= FEWEST_VALUES
        if measured and (~_is_placeholder(far)).sum() <= max(STRAYS, STRAY_SHARE * len(numbers)):
            reach = float(farthest[place]) * GAP
            return median - reach, median + reach
    return None


def tamed(numbers: Array, bounds: tuple[float, float] | None) -> Array:
    """With NaN for each number that is out of bounds."""
    if bounds is None:
        return numbers
    return np.where((numbers < bounds[0]) | (numbers > bounds[1]), np.nan, numbers)


def _is_placeholder(numbers: Array) -> Array:
    """Whether each is what programs write for no value: all nines, an integer's limit, or huge."""
    sizes = np.abs(numbers)
    nines = np.isin(np.floor(sizes), 10 ** np.arange(2, 16) - 1)
    return np.asarray(nines | np.isin(sizes, INTEGER_LIMITS) | (sizes >= 1e20))
