"""A classifier and a regressor for tables, as scikit-learn estimators."""

import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, validate_data

from neuroevo.backend import Array, contained, in_float32
from neuroevo.components.attribution import attributing_errors
from neuroevo.data.rows import offset_of
from neuroevo.errors import DataError, DataWarning, RecipeError, printable
from neuroevo.estimators.base import EvolvedEstimator
from neuroevo.recipe.loading import RecipeLike
from neuroevo.runs.job import Job

VECTOR_ROWS = 48


class EvolvedPredictor(EvolvedEstimator):
    def __init__(
        self,
        *,
        time: float | None = None,
        recipe: RecipeLike = "table_predictor",
        overrides: Mapping[str, Any] | None = None,
        random_state: int | np.random.RandomState | None = None,
        verbose: bool = False,
    ) -> None:
        self.time = time
        self.recipe = recipe
        self.overrides = overrides
        self.random_state = random_state
        self.verbose = verbose

    @contained()
    @attributing_errors()
    def _fit(self, X: Any, output: str, **label: Any) -> Self:
        """`label` has the fields of `Rows` that hold it."""
        recipe, registry = self._recipe({} if self.time is None else {"time": self.time})
        data = self._read(X, recipe)
        job = Job.of(recipe, registry, replace(data, train=replace(data.train, **label)))
        if (task := job.recipe.stages[-1].task).output != output:
            raise RecipeError(f"{type(self).__name__} cannot use a recipe for '{task.name}'.")
        self._evolve(job)
        if unused := [
            f"{column.name} ({column.reason})"
            for column in self.preparation_.columns
            if column.identifies and column.reason != "as asked"
        ]:
            remedy = "To use one, name it in the override data.categories or data.numbers."
            note = printable(f"These columns are not used: {', '.join(unused)}. {remedy}")
            warnings.warn(note, DataWarning, stacklevel=2)
        return self

    def _label(self, X: Any, y: Any, numeric: bool) -> Array:
        if y is not None and pd.isna(np.asarray(y)).any():
            raise DataError("y contains NaN or another blank. Leave out the rows without a label.")
        label = np.asarray(validate_data(self, y=y, y_numeric=numeric))
        check_consistent_length(X, label)
        return label

    @in_float32()
    def _outputs(self, X: Any) -> Array:
        outputs = []
        for rows in self._prepared(X):
            # Vector instructions round the rows left over in another way, so leave none over.
            padded = np.pad(rows.x, [(0, -len(rows) % VECTOR_ROWS), (0, 0)])
            outputs.append(self.stack_.predict(padded)[: len(rows)])
        return np.concatenate(outputs)


class EvolvedClassifier(ClassifierMixin, EvolvedPredictor):  # type: ignore[misc]
    """An ensemble of networks whose settings and shape are evolved on a table. It writes no files.

    A data frame may have categories and blanks, and its columns get their roles as in `neuroevo
    inspect`. An array's columns are all numbers, and NaN is a blank.

    Parameters
    ----------
    time : seconds that `fit` may take; it runs fewer generations if it must.
    recipe : a TOML file, the name of a shipped recipe, or a dictionary.
    overrides : dotted keys and values that change the recipe, as `--set` does.
    random_state : decides every random draw.
    verbose : whether to show progress.

    Attributes
    ----------
    classes_ : the labels, in the order of the columns of `predict_proba`.
    recipe_ : the recipe with every value filled in.
    stages_ : a summary of each stage, with the `settings` that evolution came to.

    Examples
    --------
    >>> import pandas as pd
    >>> orders = pd.DataFrame({"site": ["Oslo", "Lima"] * 20, "load": [0.5, 1.5, None, 4] * 10})
    >>> model = EvolvedClassifier(overrides={"stages.1.generations": 1}, random_state=0)
    >>> model.fit(orders, ["late", "on time"] * 20).predict(orders[:2]).tolist()
    ['late', 'on time']
    """

    def fit(self, X: Any, y: Any) -> Self:
        y = self._label(X, y, numeric=False)
        check_classification_targets(y)
        classes, labels = np.unique(y, return_inverse=True)
        if len(classes) < 2:
            raise DataError("y has only one class, so there is nothing to tell apart.")
        self._fit(X, "class", labels=labels).classes_ = classes
        return self

    def predict_proba(self, X: Any) -> Array:
        return self._outputs(X)

    def predict(self, X: Any) -> Array:
        likeliest = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[likeliest])


class EvolvedRegressor(RegressorMixin, EvolvedPredictor):  # type: ignore[misc]
    """As `EvolvedClassifier`, with the same parameters, for a label that is a number.

    It lowers the squared error.

    >>> EvolvedRegressor(time=30, random_state=0)
    EvolvedRegressor(random_state=0, time=30)
    """

    def fit(self, X: Any, y: Any) -> Self:
        targets = self._label(X, y, numeric=True).astype(float)
        self._offset = offset_of(targets)
        return self._fit(X, "number", targets=targets, target_offset=self._offset)

    def predict(self, X: Any) -> Array:
        predictions = self._outputs(X)[:, 0]
        return predictions.astype(float) + self._offset if self._offset else predictions
