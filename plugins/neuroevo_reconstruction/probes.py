"""Classifiers that measure how much of the label a network's codes keep."""

from collections.abc import Sequence
from typing import Literal, TypeAlias

import numpy as np

from neuroevo import Rows, Stack

Probe: TypeAlias = Literal["svm", "linear_svm", "linear_svm_reconstruction"]

LINEAR_ROWS = 10_000
"""The linear probes meet hundreds of features, where more rows than this take minutes."""
MAX_CLASSES = 100
"""An SVM is fitted for each class or pair of classes, so more get one nearest-neighbour probe."""

LABELS = {
    "svm_error": "SVM error",
    "linear_svm_error": "linear SVM error",
    "linear_svm_reconstruction_error": "linear SVM reconstruction error",
    "nearest_neighbour_error": "nearest-neighbour error",
}


def run_probes(probes: Sequence[Probe], stack: Stack, train: Rows, test: Rows) -> dict[str, float]:
    """Each probe's test error, or nothing if the rows have no classes to tell apart."""
    if train.labels is None or test.labels is None:
        return {}
    classes = np.unique(train.labels[train.labels >= 0])
    train, test = train[train.labels >= 0], test[test.labels >= 0]
    if len(classes) < 2 or not len(test):
        return {}
    names = ["nearest_neighbour"] if probes and len(classes) > MAX_CLASSES else probes
    return {f"{name}_error": _error(name, stack, train, test) for name in names}


def _error(probe: str, stack: Stack, train: Rows, test: Rows) -> float:
    from sklearn.neighbors import KNeighborsClassifier  # scikit-learn takes a second to import
    from sklearn.svm import SVC, LinearSVC

    if probe == "nearest_neighbour":
        classifier = KNeighborsClassifier(1, algorithm="brute")
    elif probe == "svm":
        classifier = SVC(C=10, gamma="scale")
    else:
        classifier, train = LinearSVC(dual=False), train[:LINEAR_ROWS]
    features = stack.predict if probe == "linear_svm_reconstruction" else stack.encode
    classifier.fit(features(train.x), train.labels)
    return float(np.mean(classifier.predict(features(test.x)) != test.labels))
