"""`EvolvedDetector` beside the usual detectors, on ADBench's tables with real anomalies.

Each table is cut to 10,000 random rows and standardised on its training rows. A clean trial trains
on half of the normal rows and scores all the others. A contaminated trial trains on every row and
scores those same rows. No method sees a label. The peers need `uv pip install pyod`.

The same clean detectors then name a shifted column, and fill blanks beside `KNNImputer`.
"""

import argparse
import importlib
import itertools
import time
import warnings
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.impute import KNNImputer
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import StandardScaler

import neuroevo
from cells import print_heading, print_row, run_cells
from neuroevo import Array
from neuroevo.backend import load_keras

MAX_ROWS = 10_000
SEEDS = range(3)
TRIALS = ["clean", "contaminated"]
HELD_BACK = ["fault", "Lymphography", "PageBlocks", "SpamBase", "WBC"]
"""The method was chosen without these, though the weights of its scores were set on all."""

NO_NEIGHBOURS = {"stages.1.archive.neighbours": 0}
OURS: dict[str, dict[str, Any]] = {
    "EvolvedDetector": {},
    "Mixtures alone": NO_NEIGHBOURS,
    "Fittest mixture": NO_NEIGHBOURS
    | {"stages.1.archive.width_bands": 1, "stages.1.archive.trim_bands": 1},
    # As many fits, but of founders and of their unvaried copies.
    "No variation": {
        "stages.1.strategy.population": 48,
        "stages.1.generations": 1,
        "stages.1.variation": False,
    },
}
PYOD: dict[str, tuple[str, dict[str, Any]]] = {
    "KNN": ("knn", {"method": "mean"}),
    "LOF": ("lof", {}),
    "IForest": ("iforest", {}),
    "ECOD": ("ecod", {}),
    "COPOD": ("copod", {}),
    "HBOS": ("hbos", {}),
    "PCA": ("pca", {}),
    "OCSVM": ("ocsvm", {}),
    "CBLOF": ("cblof", {}),
    "GMM": ("gmm", {}),
    "INNE": ("inne", {}),
    "LODA": ("loda", {}),
    "MCD": ("mcd", {}),
}


def split(path: Path, trial: str, seed: int) -> tuple[Array, Array, Array]:
    """The training rows, the rows to score, and which of those are anomalies."""
    table, rng = np.load(path), np.random.default_rng(seed)
    kept = rng.permutation(len(table["y"]))[:MAX_ROWS]
    x, y = table["X"][kept].astype(float), table["y"][kept]
    train, test, truth = x, x, y
    if trial == "clean":
        half = np.flatnonzero(y == 0)[: (y == 0).sum() // 2]
        train, test, truth = x[half], np.delete(x, half, axis=0), np.delete(y, half)
    scaler = StandardScaler().fit(train)
    return scaler.transform(train), scaler.transform(test), truth


def peer_scores(method: str, train: Array, test: Array, seed: int) -> Array:
    module, settings = PYOD[method]
    peer = getattr(importlib.import_module(f"pyod.models.{module}"), method)(**settings)
    if "random_state" in peer.get_params():
        peer.set_params(random_state=seed)
    np.random.seed(seed)  # noqa: NPY002 (LODA draws from the global generator)
    peer.fit(train)
    # Scoring its training rows anew, a neighbour method would count each as its own neighbour.
    scores = peer.decision_scores_ if np.array_equal(train, test) else peer.decision_function(test)
    return np.asarray(np.nan_to_num(scores))


def other_uses(detector: Any, train: Array, normal: Array, seed: int) -> dict[str, float]:
    """How often a column shifted by four deviations is named, and errors on 10% of blanks."""
    rng = np.random.default_rng(seed)
    columns = rng.choice(np.flatnonzero(train.std(axis=0) > 0), len(normal))
    shifted = normal + 4 * rng.choice([-1, 1], (len(normal), 1)) * np.eye(train.shape[1])[columns]
    named = detector.explain(shifted)["column_1"] == [f"column{n + 1}" for n in columns]
    blank = rng.random(normal.shape) < 0.1
    gappy = np.where(blank, np.nan, normal)
    ours, theirs = (
        np.sqrt(np.square(filled - normal)[blank].mean())
        for filled in (detector.impute(gappy), KNNImputer().fit(train).transform(gappy))
    )
    return {
        "named": float(named.mean()),
        "imputation": float(ours / theirs),
        "false alarms with blanks": float((detector.predict(gappy) == -1).mean()),
    }


def measure(method: str, path: Path, trial: str, seed: int) -> dict[str, Any]:
    train, test, truth = split(path, trial, seed)
    warnings.simplefilter("ignore")
    if method in PYOD:
        try:
            return {"auc": roc_auc_score(truth, peer_scores(method, train, test, seed))}
        except ValueError:  # CBLOF finds no small clusters in some tables
            return {"auc": None}
    detector = neuroevo.EvolvedDetector(overrides=OURS[method], random_state=seed).fit(train)
    margins = detector.decision_function(test)
    result = {
        "auc": roc_auc_score(truth, -margins),
        "false_alarms": float((margins[truth == 0] < 0).mean()),
    }
    if trial == "clean" and not OURS[method]:
        result |= other_uses(detector, train, test[truth == 0][:1000], seed)
    return result


def time_fits() -> None:
    """Fit and score generated tables. The first fit's time includes all that is built once."""
    load_keras()
    rng, estimator = np.random.default_rng(0), neuroevo.EvolvedDetector(random_state=0)
    print_heading("Rows", "Columns", "Seconds to fit", "Seconds to score them all")
    for count in (10_000, 100_000):
        x = np.tanh(rng.normal(size=(count, 6)) @ rng.normal(0, 0.5, (6, 30)))
        x += rng.normal(0, 0.05, x.shape)
        started = time.monotonic()
        estimator.fit(x)
        fitted = time.monotonic()
        estimator.explain(x)
        print_row(f"{count:,}", 30, f"{fitted - started:.1f}", f"{time.monotonic() - fitted:.1f}")


def print_frame(frame: pd.DataFrame) -> None:
    print_heading("", *frame.columns)
    for name, row in frame.iterrows():
        print_row(name, *(f"{value:.3f}" for value in row))


def report(results: pd.DataFrame) -> None:
    means = results.groupby(["trial", "method", "table"]).mean()
    aucs = {trial: means.loc[trial, "auc"].unstack() for trial in TRIALS}
    summary = {trial: aucs[trial].mean(axis=1) for trial in TRIALS}
    summary |= {f"{trial}, held back": aucs[trial][HELD_BACK].mean(axis=1) for trial in TRIALS}
    print_frame(pd.DataFrame(summary).sort_values("contaminated", ascending=False))

    ours = means.xs("EvolvedDetector", level="method")
    tables = {}
    for trial, peer in zip(TRIALS, ["KNN", "IForest"], strict=True):
        tables[trial] = ours.loc[trial, "auc"]
        tables |= {peer: aucs[trial].loc[peer]} if peer in aucs[trial].index else {}
        tables[f"false alarms, {trial}"] = ours.loc[trial, "false_alarms"]
    tables |= dict(ours.loc["clean", ["false alarms with blanks", "named", "imputation"]].items())
    frame = pd.DataFrame(tables)
    print_frame(pd.concat([frame, frame.mean().to_frame("Mean").T]))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("runs/anomalies-benchmark"))
    parser.add_argument("--method", action="append", choices=[*OURS, *PYOD], help="not all")
    parser.add_argument("--timing", action="store_true", help="only time two generated tables")
    arguments = parser.parse_args()
    if arguments.timing:
        time_fits()
        parser.exit()
    folder = neuroevo.data_home() / "adbench"
    paths = {path.stem.partition("_")[2]: path for path in sorted(folder.glob("*.npz"))}
    if not paths:
        parser.error(f"put ADBench's classical .npz files in {folder}")
    methods = dict.fromkeys(["EvolvedDetector", *(arguments.method or [*OURS, *PYOD])])
    keys = list(itertools.product(methods, paths, TRIALS, SEEDS))
    cells = {
        f"{method}-{table}-{trial}-{seed}": partial(measure, method, paths[table], trial, seed)
        for method, table, trial, seed in keys
    }
    index = pd.MultiIndex.from_tuples(keys, names=["method", "table", "trial", "seed"])
    report(pd.DataFrame(run_cells(arguments.out, cells).values(), index))
