"""Giving a finished search its detector: its own network, or one evolved beside an autoencoder."""

import math
from typing import TYPE_CHECKING

import numpy as np

from neuroevo.components.observer import Outline
from neuroevo.components.stack import Stack
from neuroevo.components.verdict import judge
from neuroevo.data.preparation import Data
from neuroevo.data.rows import Splits
from neuroevo.evolution.stages import Budget, build
from neuroevo.runs.calibration import MAX_SCORES, Calibration
from neuroevo.runs.job import Job, prepare, watch_of

if TYPE_CHECKING:
    from neuroevo.runs.detector import Detector

COMPANION = "anomalies"
"""The shipped recipe whose detector goes beside an autoencoder of a table."""


def detector_for(job: Job, stack: Stack, deadline: float = math.inf) -> "Detector | None":
    """`None` for a network that predicts, or whose data is not a table."""
    if stack.output == "input" and job.recipe.detector and job.preparation.kind == "table":
        recipe, registry = prepare(COMPANION, data="rows", seed=job.recipe.seed)
        job = Job.of(recipe, registry, Data(job.data.rows, job.test, job.preparation))
        budget = Budget(deadline, [Outline(COMPANION, 1, 1)])
        stack = build(job.recipe, job.data, lambda event: None, budget)[-1].stack
    if stack.output != "anomaly":
        return None
    from neuroevo.runs.detector import Detector  # pandas is slow to import

    stage = job.recipe.stages[-1]
    parts = job.data.validation, job.test
    usable = [stage.rows_of(Splits(rows[:MAX_SCORES], 0)).rows for rows in parts]
    scores = np.concatenate([judge(stack, rows).anomaly for rows in usable if len(rows)])
    return Detector(stack, Calibration.of(scores), watch_of(job.preparation))
