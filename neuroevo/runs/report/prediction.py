"""How well a table's label is predicted, and from which columns: for a run's report."""

import json
import time
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from neuroevo import files
from neuroevo.backend import Array
from neuroevo.components.stack import Stack
from neuroevo.data.rows import Rows
from neuroevo.randomness import generator
from neuroevo.runs.folder import PREDICTION
from neuroevo.runs.job import Job

BASELINE_CELLS = 5_000_000
"""The linear model is fitted on no more of the training rows than this many values."""
SHUFFLED_ROWS, FEWEST_ROWS, MOST_ROWS = 20_000, 200, 2000
"""Rows that are predicted to weigh the columns: in all, and for each column."""
MAX_WEIGHED, SHOWN_COLUMNS, SHOWN_CLASSES = 300, 15, 12
TINY = 1e-12


def save_prediction(folder: Path, job: Job, stack: Stack, deadline: float) -> None:
    """Keep what the report shows of a predictor on a table. For any other run, do nothing."""
    train, test = (_labelled(rows, stack.output) for rows in (job.data.rows, job.test))
    if train is None or test is None or job.preparation.image_shape:
        return
    outputs, truth = stack.predict(test.x).astype(float), _truth(test, stack.output)
    classes = outputs.shape[1] if stack.output == "class" else 0
    fitted = train[: max(FEWEST_ROWS, BASELINE_CELLS // (train.x.shape[1] + classes))]
    with threadpool_limits(1):  # small products are far slower on threads that wait for a core
        rivals = _baselines(fitted.x, _truth(fitted, stack.output), test.x, classes)
    survey: dict[str, Any] = {
        "rows": len(test),
        "baseline_rows": len(fitted) if len(fitted) < len(train) else None,
        "scores": {
            name: _scores(answers, truth)
            for name, answers in {"This model": outputs, **rivals}.items()
        },
        "columns": _importances(stack, test.x, truth, job.preparation.features(), deadline),
    }
    if 0 < classes <= SHOWN_CLASSES:
        counts = np.zeros((max(classes, truth.max() + 1), classes), int)
        np.add.at(counts, (truth, outputs.argmax(axis=1)), 1)
        survey["confusion"] = counts.tolist()
    files.write_json(folder / PREDICTION, survey)


def prediction_content(folder: Path) -> dict[str, Any] | None:
    """What `prediction.html` shows."""
    if not (path := folder / PREDICTION).exists():
        return None
    with files.reading(path):
        survey = json.loads(path.read_bytes())
        ours, *others = survey["scores"].values()
        loss = next(iter(ours))
        ratios = [ours[loss] / (scores[loss] or TINY) for scores in others]
        return {**survey, "loss": loss, "ratios": ratios}


def _labelled(rows: Rows, output: str) -> Rows | None:
    if output == "class" and rows.labels is not None:
        return rows[rows.labels >= 0]
    if output == "number" and rows.targets is not None:
        return rows[np.isfinite(rows.targets)]
    return None


def _truth(rows: Rows, output: str) -> Array:
    """Class numbers as integers, or targets as the network gives them."""
    if output == "class":
        return np.asarray(rows.labels, int)
    return np.asarray(np.asarray(rows.targets) - rows.target_offset, float)


def _baselines(x: Array, truth: Array, new: Array, classes: int) -> dict[str, Array]:
    """The outputs of a linear model, and of one that ignores the columns."""
    from sklearn.linear_model import LogisticRegression, Ridge

    x, new = x.astype(float), new.astype(float)
    if not classes:
        return {
            "Linear regression": Ridge().fit(x, truth).predict(new)[:, None],
            "Always the mean": np.full((len(new), 1), truth.mean()),
        }
    shares = np.tile(np.bincount(truth, minlength=classes) / len(truth), (len(new), 1))
    chances = shares.copy()
    if len(seen := np.unique(truth)) > 1:
        with warnings.catch_warnings(action="ignore"):  # near convergence is good enough
            chances[:, seen] = LogisticRegression(max_iter=200).fit(x, truth).predict_proba(new)
    return {"Logistic regression": chances, "Always the commonest class": shares}


def _loss(outputs: Array, truth: Array) -> float:
    if truth.dtype.kind == "f":
        return float(np.mean(np.square(outputs[:, 0] - truth)))
    own = (outputs * (truth[:, None] == np.arange(outputs.shape[1]))).sum(axis=1)
    return float(-np.log(own.clip(TINY)).mean())


def _scores(outputs: Array, truth: Array) -> dict[str, float]:
    """The first is what the report compares by."""
    loss = _loss(outputs, truth)
    if truth.dtype.kind != "f":
        return {"log loss": loss, "accuracy": float(np.mean(outputs.argmax(axis=1) == truth))}
    return {
        "root mean squared error": loss**0.5,
        "mean absolute error": float(np.mean(np.abs(outputs[:, 0] - truth))),
        "variance explained": 1 - loss / truth.var() if truth.var() else 0.0,
    }


def _importances(
    stack: Stack, x: Array, truth: Array, features: dict[str, int], deadline: float
) -> list[tuple[str, float]]:
    """The loss that shuffling a column adds, as a share; nothing if that would take too long."""
    if len(features) > MAX_WEIGHED:
        return []
    count = int(np.clip(SHUFFLED_ROWS // len(features), FEWEST_ROWS, MOST_ROWS))
    # A few test rows are each taken several times, so that they meet several shuffles.
    rows = np.resize(np.arange(len(x)), count - count % len(x) if count > len(x) else count)
    x, truth, order = x[rows], truth[rows], generator(0).permutation(len(rows))
    usual, ends = _loss(stack.predict(x), truth) or TINY, np.cumsum(list(features.values()))
    rises = {}
    for (name, width), end in zip(features.items(), ends, strict=True):
        if time.monotonic() > deadline:
            return []
        shuffled = x.copy()
        shuffled[:, end - width : end] = x[order, end - width : end]
        rises[name] = _loss(stack.predict(shuffled), truth) / usual - 1
    return sorted(rises.items(), key=lambda pair: -pair[1])[:SHOWN_COLUMNS]
