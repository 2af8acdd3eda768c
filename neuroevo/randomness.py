"""Every draw derives from the run's seed and a position in the run, never from earlier draws."""

import random
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from numpy.random import Generator


def generator(seed: int, *position: int) -> Generator:
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=position))


@contextmanager
def private_random() -> Iterator[None]:
    """Leave the standard `random` module as it was found.

    DEAP selects with it, and the caller, Keras and plugins may all draw from it too.
    """
    state = random.getstate()
    try:
        yield
    finally:
        random.setstate(state)
