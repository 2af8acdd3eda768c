"""Three small sets from the UCI Machine Learning Repository (CC BY 4.0)."""

from numpy.random import Generator

import neuroevo
from neuroevo import Data, DataOptions, DataSource
from neuroevo_datasets.download import fetch

HEART_URL = (
    "https://archive.ics.uci.edu/ml/machine-learning-databases/heart-disease/"
    "processed.cleveland.data"
)
HEART_COLUMNS = "age sex cp trestbps chol fbs restecg thalach exang oldpeak slope ca thal target"
HEART_SHA256 = "a74b7efa387bc9d108d7d0115d831fe9b414b29ae7124f331b622b4efa0427c8"


class Iris(DataSource):
    """Fisher's 150 irises: 4 features, 3 classes. No download."""

    def load(self, options: DataOptions, rng: Generator) -> Data:
        from sklearn.datasets import load_iris

        return _labelled(load_iris(as_frame=True).frame, options, rng)


class Wine(DataSource):
    """178 wines: 13 features, 3 classes. No download."""

    def load(self, options: DataOptions, rng: Generator) -> Data:
        from sklearn.datasets import load_wine

        wine = load_wine(as_frame=True)
        return _labelled(wine.frame[["target", *wine.feature_names]], options, rng)  # UCI's order


class Heart(DataSource):
    """The 297 complete Cleveland heart disease records: 13 features, 5 classes. Downloaded once."""

    def load(self, options: DataOptions, rng: Generator) -> Data:
        import pandas as pd

        remedy = "Copy the file there, or pass --data wine for a set that needs no download."
        path = fetch("uci/processed.cleveland.data", HEART_URL, HEART_SHA256, remedy)
        records = pd.read_csv(path, names=HEART_COLUMNS.split(), na_values="?")
        return _labelled(records.dropna(), options, rng)


def _labelled(frame: object, options: DataOptions, rng: Generator) -> Data:
    """Prepare a frame whose `target` column is never a feature."""
    if options.label not in (None, "target"):
        options = options.replace(ignore=[*options.ignore, "target"])
    # Equal rows in these sets are separate specimens, not copies.
    options = options.replace(label=options.label or "target", keep_copies_together=False)
    return neuroevo.load_table(frame, options, rng)
