"""The scikit-learn face of a recipe."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from neuroevo.backend import Array, contained, in_float32
from neuroevo.components.attribution import attributing_errors
from neuroevo.components.stack import forward
from neuroevo.data.rows import Rows
from neuroevo.data.tables.loading import fit_table
from neuroevo.errors import RecipeError
from neuroevo.evolution.dry_run import dry_run
from neuroevo.evolution.stages import build
from neuroevo.recipe.loading import RecipeLike
from neuroevo.runs.job import Job, prepare, scaled_for


class EvolvedAutoencoder(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """An autoencoder evolved on a table. It writes no files.

    A data frame's columns get their roles as in `neuroevo inspect`; an array's are all numbers.
    NaN is a missing value.

    Parameters
    ----------
    n_components : the size of the code; by default the recipe's, or as the data needs.
    recipe : a TOML file, the name of a shipped recipe, or a dictionary.
    overrides : dotted keys and values that change the recipe, as `--set` does.
    random_state : decides every random draw.
    verbose : whether to show progress.

    Attributes
    ----------
    n_components_ : the size of the code.
    recipe_ : the recipe with every value filled in.
    stages_ : a summary of each stage.
    """

    def __init__(
        self,
        n_components: int | None = None,
        *,
        recipe: RecipeLike = "table",
        overrides: Mapping[str, Any] | None = None,
        random_state: int | np.random.RandomState | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_components = n_components
        self.recipe = recipe
        self.overrides = overrides
        self.random_state = random_state
        self.verbose = verbose

    @contained()
    @attributing_errors()
    def fit(self, X: Any, y: Any = None) -> Self:
        frame = self._frame(X, reset=True)
        # A grid search hands out NumPy scalars, which a recipe's strict types would refuse.
        settings = {key: _plain(value) for key, value in (self.overrides or {}).items()}
        seed = int(check_random_state(self.random_state).randint(2**31))
        recipe, registry = prepare(self.recipe, settings, data="X", seed=seed)
        if (task := recipe.stages[-1].task).output != "input":
            raise RecipeError(f"The task '{task.name}' makes no autoencoder. Use neuroevo.run.")
        if self.n_components is not None:
            last = max(n for n, one in enumerate(recipe.stages, 1) if not one.genome.replaces_stack)
            settings |= {
                f"stages.{last}.{key}": _plain(self.n_components) for key in ("width", "max_width")
            }
            recipe, registry = prepare(self.recipe, settings, data="X", seed=seed)

        options = scaled_for(recipe)
        if not isinstance(X, pd.DataFrame):
            options = options.replace(numbers=[str(n + 1) for n in range(frame.shape[1])])
        job = Job.of(recipe, registry, fit_table(frame, options))
        preparation: Any = job.preparation
        outlines = dry_run(job.recipe, job.data)
        with job.watched(type(self).__name__, outlines, None, not self.verbose) as notify:
            outcomes = build(job.recipe, job.data, notify)

        self.preparation_, self.stack_ = preparation, outcomes[-1].stack
        self.recipe_ = job.recipe.as_table()
        self.stages_ = [outcome.summary for outcome in outcomes]
        self.n_components_ = self._n_features_out = self.stack_.width
        return self

    def transform(self, X: Any) -> Array:
        return np.concatenate([self.stack_.encode(rows.x) for rows in self._prepared(X)])

    @in_float32()
    def inverse_transform(self, X: Any) -> Any:
        """Rows in their own units: a data frame if `fit` had named columns, otherwise an array.

        An ignored column comes back as its number if it is constant, or else as NaN.
        """
        check_is_fitted(self)
        codes = check_array(X, dtype=np.float32)
        if codes.shape[1] != self.n_components_:
            raise ValueError(
                f"Expected codes of {self.n_components_} numbers; got {codes.shape[1]}."
            )
        restored = self.preparation_.restore(
            forward(self.stack_.layers[len(self.stack_.encoder) :], codes)
        )
        constants = {
            one.name: one.mean for one in self.preparation_.columns if one.reason == "constant"
        }
        frame = restored.assign(**constants).reindex(
            columns=[one.name for one in self.preparation_.columns]
        )
        if not hasattr(self, "feature_names_in_"):
            return frame.to_numpy()
        index = X.index if isinstance(X, pd.DataFrame) else frame.index
        return frame.set_axis(self.feature_names_in_, axis=1).set_axis(index)

    @in_float32()
    def score_samples(self, X: Any) -> Array:
        """Minus each row's reconstruction error: as in scikit-learn, lower is more abnormal."""
        errors = [rows.residuals(self.stack_.predict(rows.x)) for rows in self._prepared(X)]
        return -np.concatenate([error.sum(axis=1) for error in errors])

    def score(self, X: Any, y: Any = None) -> float:
        return float(self.score_samples(X).mean(dtype=float))

    def _frame(self, X: Any, reset: bool) -> pd.DataFrame:
        if isinstance(X, pd.DataFrame):
            validate_data(self, X, reset=reset, skip_check_array=True)
            if len(X) > reset:
                return X
        rules = {"ensure_all_finite": "allow-nan", "ensure_min_samples": 2 if reset else 1}
        return pd.DataFrame(validate_data(self, X, reset=reset, dtype=float, **rules), copy=False)

    def _prepared(self, X: Any) -> list[Rows]:
        check_is_fitted(self)
        return [block.rows for block in self.preparation_.blocks(self._frame(X, reset=False), {})]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags


def _plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value
