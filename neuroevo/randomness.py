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
    """Leave the global generators of `random` and NumPy as they were found.

    DEAP draws from them, and so may the caller, Keras and plugins.
    """
    python, numpy = random.getstate(), np.random.get_state()  # noqa: NPY002
    try:
        yield
    finally:
        random.setstate(python)
        np.random.set_state(numpy)  # noqa: NPY002


@contextmanager
def seeded_random(rng: Generator) -> Iterator[None]:
    """Let `rng` decide what the global generators give, for a library that takes no other."""
    with private_random():
        random.seed(seed := int(rng.integers(2**63)))
        np.random.seed(seed % 2**32)  # noqa: NPY002
        yield
