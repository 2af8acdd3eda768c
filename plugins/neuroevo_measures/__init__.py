"""What fitness can be made of: the task's error, size, zeros, and quick probes of the codes."""

from abc import abstractmethod
from typing import ClassVar

import numpy as np

import neuroevo
from neuroevo import Array, Measure, Network, Rows, option


class Error(Measure):
    """The task's error on the validation rows."""

    def of(self, network: Network, train: Rows, held_out: Rows) -> float:
        return network.error


class Width(Measure):
    """Hidden nodes."""

    def of(self, network: Network, train: Rows, held_out: Rows) -> float:
        return network.width


class Size(Measure):
    """Weights and biases that are not zero."""

    def of(self, network: Network, train: Rows, held_out: Rows) -> float:
        return sum(int(np.count_nonzero(array)) for array in network.weights)


class Density(Measure):
    """The share of weights that are not zero, so that lowering it rewards zeros."""

    def of(self, network: Network, train: Rows, held_out: Rows) -> float:
        return 1 - neuroevo.zero_fraction(network.weights)


class Probe(Measure):
    """A classifier of codes. Labels guide selection, and enter no gradient."""

    rows: int = option(10_000, "The most training rows that it is fitted on.", ge=10)

    tested: ClassVar[bool] = True

    def check(self, train: Rows, held_out: Rows) -> None:
        if any(rows.labels is None or not (rows.labels >= 0).any() for rows in (train, held_out)):
            raise neuroevo.RecipeError(
                f"the fitness '{self.name}' needs rows with classes. Pass --label COLUMN."
            )

    def of(self, network: Network, train: Rows, held_out: Rows) -> float:
        known, labels = _coded(network, train, self.rows)
        codes, answers = _coded(network, held_out, len(held_out))
        if not (
            len(codes) and len(known) and np.isfinite(known).all() and np.isfinite(codes).all()
        ):
            return np.nan
        return self.mistakes(known, labels, codes, answers)

    @abstractmethod
    def mistakes(self, known: Array, labels: Array, codes: Array, answers: Array) -> float: ...


class Neighbours(Probe):
    """The share of a validation row's nearest training rows, by code, that have another class."""

    count: int = option(5, "Neighbours of each row.", ge=1)

    def mistakes(self, known: Array, labels: Array, codes: Array, answers: Array) -> float:
        from sklearn.neighbors import NearestNeighbors  # takes a second to import

        index = NearestNeighbors(n_neighbors=min(self.count, len(known)), algorithm="brute")
        nearest = index.fit(known).kneighbors(codes, return_distance=False)
        return float(np.mean(labels[nearest] != answers[:, None]))


class Linear(Probe):
    """The validation error rate of a least-squares classifier of the codes."""

    def mistakes(self, known: Array, labels: Array, codes: Array, answers: Array) -> float:
        from sklearn.linear_model import RidgeClassifier

        classifier = RidgeClassifier(alpha=1e-3 * (known.var() or 1))
        return 1 - float(classifier.fit(known.astype(float), labels).score(codes, answers))


def _coded(network: Network, rows: Rows, most: int) -> tuple[Array, Array]:
    assert rows.labels is not None, "checked before training"
    labelled = np.flatnonzero(rows.labels >= 0)[:most]
    codes = network.encode(rows.x[labelled]) if len(labelled) else rows.x[:0]
    return codes, rows.labels[labelled]


@neuroevo.hookimpl
def register_measures(register: neuroevo.Register) -> None:
    register("error", Error)
    register("width", Width)
    register("size", Size)
    register("density", Density)
    register("neighbours", Neighbours)
    register("linear", Linear)
