"""The strangest rows of a run's own data, and why: kept when it ends, and shown in its report."""

import json
import time
import warnings
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from neuroevo import files
from neuroevo.data.preparation import Block
from neuroevo.errors import DataError, DataWarning
from neuroevo.runs.calibration import FALSE_ALARMS
from neuroevo.runs.folder import STRANGEST

if TYPE_CHECKING:
    from neuroevo.runs.detector import Detector

MAX_ROWS = 100_000
"""No further block of the data is scored once this many rows are."""
SHOWN_ROWS, SHOWN_COLUMNS, BINS = 20, 10, 50
DIGITS = {"column": 0, "observed": 7, "expected": 4}
LEAST_SHARE = 0.1
"""Of a row's blame, for a second or third column to be named."""


def save_strangest(
    folder: Path, detector: "Detector", blocks: Iterable[Block], deadline: float
) -> dict[str, int]:
    """Score the data as `score` would, and count the flags, unless it can no longer be read."""
    with suppress(DataError, OSError), warnings.catch_warnings():
        warnings.simplefilter("ignore", DataWarning)  # the run has said how its data reads
        files.write_json(folder / STRANGEST, survey := _survey(detector, blocks, deadline))
        return {"scored_rows": survey["rows"], "flagged_rows": survey["flagged"]}
    return {}


def strangest_content(folder: Path) -> dict[str, Any] | None:
    """What `strangest.html` shows."""
    from neuroevo.runs.report.figures import score_histogram

    if not (path := folder / STRANGEST).exists():
        return None
    with files.reading(path):
        survey = json.loads(path.read_bytes())
        histogram = score_histogram(survey["counts"], survey["edges"], survey["threshold"])
        return {**survey, "histogram": histogram, "false_alarms": FALSE_ALARMS}


def _survey(detector: "Detector", blocks: Iterable[Block], deadline: float) -> dict[str, Any]:
    shown: list[dict[str, Any]] = []
    scores, culprits, count, whole = [], Counter[str](), 0, True
    for block in blocks:
        if count >= MAX_ROWS or (count and time.monotonic() > deadline):
            whole = False
            break
        columns = detector.scores(block)
        anomaly = columns["anomaly"]
        culprits.update(columns["column_1"][columns["flagged"]].tolist())
        strangest = np.argsort(-anomaly, kind="stable")[:SHOWN_ROWS]
        shown += [
            {"number": count + row + 1, **_described(block, columns, row)}
            for row in strangest[np.isfinite(anomaly[strangest])].tolist()
        ]
        scores.append(anomaly[np.isfinite(anomaly)])
        count += len(anomaly)
    counts, edges = np.histogram(np.concatenate(scores), BINS)
    return {
        "rows": count,
        "whole": whole,
        "flagged": culprits.total(),
        "threshold": detector.calibration.threshold(FALSE_ALARMS),
        "held_out": len(detector.calibration.scores),
        "counts": counts.tolist(),
        "edges": edges.tolist(),
        "culprits": culprits.most_common(SHOWN_COLUMNS),
        "strangest": sorted(shown, key=lambda row: -row["anomaly"])[:SHOWN_ROWS],
    }


def _described(block: Block, columns: dict[str, Any], row: int) -> dict[str, Any]:
    reasons = [
        [_text(columns[f"{part}_{rank}"][row], digits) for part, digits in DIGITS.items()]
        for rank in (1, 2, 3)
        if f"share_{rank}" in columns
        if columns[f"share_{rank}"][row] >= (LEAST_SHARE if rank > 1 else 0)
    ]
    identifiers = list(block.identifiers.items())[:1]
    return {
        "identifiers": {name: str(cells[row])[:80] for name, cells in identifiers},
        "anomaly": float(columns["anomaly"][row]),
        "percentile": float(columns["percentile"][row]),
        "flagged": bool(columns["flagged"][row]),
        "reasons": reasons,
    }


def _text(value: object, digits: int) -> str:
    if isinstance(value, float):
        return "blank" if np.isnan(value) else f"{value:,.{digits if abs(value) < 1e3 else 15}g}"
    return str(value)[:80]
