"""What the estimators share: running a recipe in memory on a table, and preparing new rows."""

import math
import time
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
from narwhals.dependencies import is_into_dataframe
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from neuroevo.components.registry import Registry
from neuroevo.data.preparation import Block, Data
from neuroevo.data.rows import Rows
from neuroevo.data.tables.loading import fit_table
from neuroevo.evolution.dry_run import dry_run
from neuroevo.evolution.stages import Budget, Outcome, build
from neuroevo.recipe.loading import RecipeLike
from neuroevo.recipe.schema import Recipe
from neuroevo.runs.job import Job, prepare, scaled_for
from neuroevo.runs.session import TRAINING_SHARE


class EvolvedEstimator(BaseEstimator):  # type: ignore[misc]
    """A subclass's `fit` calls `_recipe`, `_read` and `_evolve` in turn."""

    recipe: RecipeLike
    overrides: Mapping[str, Any] | None
    random_state: int | np.random.RandomState | None
    verbose: bool

    def _recipe(self, settings: Mapping[str, Any] | None = None) -> tuple[Recipe, Registry]:
        """The recipe with the user's overrides, and then these settings."""
        chosen = {**(self.overrides or {}), **(settings or {})}
        # A grid search hands out NumPy scalars, which a recipe's strict types would refuse.
        plain = {
            key: value.item() if isinstance(value, np.generic) else value
            for key, value in chosen.items()
        }
        seed = int(check_random_state(self.random_state).randint(2**31))
        return prepare(self.recipe, plain, data="X", seed=seed)

    def _read(self, X: Any, recipe: Recipe) -> Data:
        """Every row as a training row. An array's columns are all numbers."""
        frame, options = self._frame(X, reset=True), scaled_for(recipe)
        if not is_into_dataframe(X):
            options = options.replace(numbers=[str(n + 1) for n in range(frame.shape[1])])
        return fit_table(frame, options)

    def _evolve(self, job: Job) -> list[Outcome]:
        """Run the job within its recipe's time, and set the fitted attributes."""
        end = time.monotonic() + TRAINING_SHARE * (job.recipe.time or math.inf)
        outlines, title = dry_run(job.recipe, job.data), type(self).__name__
        with job.watched(title, outlines, None, not self.verbose, end - time.monotonic()) as notify:
            outcomes = build(job.recipe, job.data, notify, Budget(end, outlines))
        self.preparation_: Any = job.preparation
        self.stack_ = outcomes[-1].stack
        self.recipe_ = job.recipe.as_table()
        self.stages_ = [outcome.summary for outcome in outcomes]
        return outcomes

    def _prepared(self, X: Any) -> list[Rows]:
        return [block.rows for block in self._blocks(X)]

    def _blocks(self, X: Any) -> Iterator[Block]:
        """New rows, a bounded number at a time."""
        check_is_fitted(self)
        yield from self.preparation_.blocks(self._frame(X, reset=False), {})

    def _frame(self, X: Any, reset: bool) -> Any:
        """A data frame of any library as it is, or else a checked array as one."""
        fewest_rows = 2 if reset else 1
        if is_into_dataframe(X):
            validate_data(self, X, reset=reset, skip_check_array=True)
            if len(X) >= fewest_rows:
                return X
        rules = {"ensure_all_finite": "allow-nan", "ensure_min_samples": fewest_rows}
        return pd.DataFrame(validate_data(self, X, reset=reset, dtype=float, **rules), copy=False)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
