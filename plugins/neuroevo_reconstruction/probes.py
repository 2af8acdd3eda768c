"""Classifiers that measure how much of the label a network's codes keep."""

from collections.abc import Iterable
from typing import Literal, TypeAlias

import numpy as np

from neuroevo import Rows, Stack

Probe: TypeAlias = Literal["svm", "linear_svm", "linear_svm_reconstruction"]

LINEAR_ROWS = 10_000
"""The linear probes meet hundreds of features, where more rows than this take minutes."""


def run_probes(probes: Iterable[Probe], stack: Stack, train: Rows, test: Rows) -> dict[str, float]:
    """Each probe's test error, or nothing if the rows have no classes to tell apart."""
    if train.labels is None or test.labels is None:
        return {}
    classes = np.unique(train.labels[train.labels >= 0])
    train, test = train[train.labels >= 0], test[test.labels >= 0]
    if len(classes) < 2 or not len(test):
        return {}
    return {f"{probe}_error": _error(probe, stack, train, test) for probe in probes}


def _error(probe: Probe, stack: Stack, train: Rows, test: Rows) -> float:
    from sklearn.svm import SVC, LinearSVC  # takes a second to import

    if probe == "svm":
        classifier = SVC(C=10, gamma="scale")
    else:
        classifier, train = LinearSVC(dual=False), train[:LINEAR_ROWS]
    features = stack.predict if probe == "linear_svm_reconstruction" else stack.encode
    classifier.fit(features(train.x), train.labels)
    return float(np.mean(classifier.predict(features(test.x)) != test.labels))
