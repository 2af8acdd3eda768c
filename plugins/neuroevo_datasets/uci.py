"""Three small sets from the UCI Machine Learning Repository (CC BY 4.0)."""

import numpy as np
from numpy.random import Generator

from neuroevo import Array, Data, DataSource, Rows
from neuroevo_datasets.download import fetch

HEART_URL = (
    "https://archive.ics.uci.edu/ml/machine-learning-databases/heart-disease/"
    "processed.cleveland.data"
)
HEART_SHA256 = "a74b7efa387bc9d108d7d0115d831fe9b414b29ae7124f331b622b4efa0427c8"


class Iris(DataSource):
    """Fisher's 150 irises: 4 features, 3 classes. No download."""

    def load(self, source: str, rng: Generator) -> Data:
        from sklearn.datasets import load_iris

        features, labels = load_iris(return_X_y=True)
        return _prepare(features, labels, rng)


class Wine(DataSource):
    """178 wines: 13 features, 3 classes. No download."""

    def load(self, source: str, rng: Generator) -> Data:
        from sklearn.datasets import load_wine

        features, labels = load_wine(return_X_y=True)
        return _prepare(features, labels, rng)


class Heart(DataSource):
    """The 297 complete Cleveland heart disease records: 13 features, 5 classes. Downloaded once."""

    def load(self, source: str, rng: Generator) -> Data:
        remedy = "Copy the file there, or pass --data wine for a set that needs no download."
        path = fetch("uci/processed.cleveland.data", HEART_URL, HEART_SHA256, remedy)
        table = np.genfromtxt(path, delimiter=",")
        complete = table[~np.isnan(table).any(axis=1)]
        return _prepare(complete[:, :-1], complete[:, -1].astype(int), rng)


def _prepare(features: Array, labels: Array, rng: Generator) -> Data:
    """Hold out a fifth for testing, and scale to 0..1 by the range of the rest."""
    parts = Rows(features, labels).split(0.2, rng)
    low, span = parts[0].x.min(axis=0), np.ptp(parts[0].x, axis=0)
    train, test = (Rows(((part.x - low) / span).astype(np.float32), part.labels) for part in parts)
    return Data(train, test, {"subtract": low.tolist(), "divide_by": span.tolist()})
