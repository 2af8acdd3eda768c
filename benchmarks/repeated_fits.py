"""Memory while an estimator is fitted again and again, as in a grid search.

The fits take turns at three numbers of rows, as the folds of a cross-validation do.
"""

import argparse

import numpy as np
import psutil

from neuroevo import EvolvedAutoencoder
from neuroevo.backend import device

WARM_UP = 10


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fits", type=int, default=40)
    fits = parser.parse_args().fits
    rows, megabytes = np.random.default_rng(0).normal(size=(202, 8)), []
    for fit in range(fits):
        estimator = EvolvedAutoencoder(3, overrides={"stages.1.generations": 2}, random_state=fit)
        estimator.fit(rows[: 200 + fit % 3])
        megabytes.append(psutil.Process().memory_info().rss / 1e6)
        print(f"{megabytes[-1]:.0f}", end=" ", flush=True)
    growth = np.polyfit(np.arange(WARM_UP, fits), megabytes[WARM_UP:], 1)[0]
    print(f"MB\n{device()}: {growth:.1f} MB a fit after the first {WARM_UP}")


if __name__ == "__main__":
    main()
