"""The scikit-learn face of the recipe `anomalies`."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import OutlierMixin
from sklearn.utils.validation import check_is_fitted

from neuroevo.backend import Array, contained, in_float32
from neuroevo.components.attribution import attributing_errors
from neuroevo.data.preparation import MIN_ROWS
from neuroevo.errors import DataError, RecipeError
from neuroevo.estimators.base import EvolvedEstimator
from neuroevo.recipe.loading import RecipeLike
from neuroevo.runs.calibration import FALSE_ALARMS, check_false_alarms
from neuroevo.runs.detecting import COMPANION, detector_for
from neuroevo.runs.job import Job
from neuroevo.runs.model import joined


class EvolvedDetector(OutlierMixin, EvolvedEstimator):  # type: ignore[misc]
    """A detector of strange rows, evolved on a table that need not be clean. It writes no files.

    A data frame's columns get their roles as in `neuroevo inspect`; an array's are all numbers.
    NaN is a missing value.

    Parameters
    ----------
    false_alarms : the share of new normal rows that `predict` may flag.
    recipe : a TOML file, the name of a shipped recipe, or a dictionary.
    overrides : dotted keys and values that change the recipe, as `--set` does.
    random_state : decides every random draw.
    verbose : whether to show progress.

    Attributes
    ----------
    offset_ : the value of `score_samples` below which a row is flagged.
    recipe_ : the recipe with every value filled in.
    stages_ : a summary of each stage.

    Examples
    --------
    >>> load = np.random.default_rng(0).uniform(10, 90, 300)
    >>> rows = pd.DataFrame({"load": load, "heat": 20 + load / 2})
    >>> detector = EvolvedDetector(random_state=0).fit(rows)
    >>> detector.predict(pd.DataFrame({"load": [40, 40], "heat": [40, 60]})).tolist()
    [1, -1]
    """

    def __init__(
        self,
        *,
        false_alarms: float = FALSE_ALARMS,
        recipe: RecipeLike = COMPANION,
        overrides: Mapping[str, Any] | None = None,
        random_state: int | np.random.RandomState | None = None,
        verbose: bool = False,
    ) -> None:
        self.false_alarms = false_alarms
        self.recipe = recipe
        self.overrides = overrides
        self.random_state = random_state
        self.verbose = verbose

    @contained()
    @attributing_errors()
    def fit(self, X: Any, y: Any = None) -> Self:
        check_false_alarms(self.false_alarms)
        recipe, registry = self._recipe()
        if (task := recipe.stages[-1].task).output != "anomaly":
            raise RecipeError(f"The task '{task.name}' makes no detector. Use neuroevo.run.")
        if (count := len((data := self._read(X, recipe)).train)) < MIN_ROWS:
            raise DataError(f"{count} rows are too few; a detector needs {MIN_ROWS}.")
        job = Job.of(recipe, registry, data)
        self._evolve(job)
        self.detector_: Any = detector_for(job, self.stack_)
        return self

    @property
    def offset_(self) -> float:
        return -float(self.detector_.calibration.threshold(self.false_alarms))

    @in_float32()
    def score_samples(self, X: Any) -> Array:
        """Minus `anomaly`, so lower for a stranger row. A row with only blanks gets NaN."""
        return -np.concatenate([self.detector_.examine(block).anomaly for block in self._blocks(X)])

    def decision_function(self, X: Any) -> Array:
        """Negative for a flagged row."""
        return self.score_samples(X) - self.offset_

    def predict(self, X: Any) -> Array:
        """-1 for a flagged row, and 1 for any other."""
        return np.where(self.decision_function(X) < 0, -1, 1)

    @in_float32()
    def explain(self, X: Any) -> pd.DataFrame:
        """The table of `neuroevo score`, with the columns at fault and their expected values."""
        parts = [
            block.beside(self.detector_.scores(block, false_alarms=self.false_alarms))
            for block in self._blocks(X)
        ]
        return joined(parts, X)

    @in_float32()
    def impute(self, X: Any) -> Any:
        """The rows with the expected value in each blank: a data frame, or for an array, one."""
        check_is_fitted(self)
        filled = self.detector_.impute(self._blocks(X), X)
        return filled if hasattr(X, "columns") else filled.to_numpy()
