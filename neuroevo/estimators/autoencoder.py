"""The scikit-learn face of a recipe."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_array, check_is_fitted

from neuroevo.backend import Array, contained, in_float32
from neuroevo.components.attribution import attributing_errors
from neuroevo.components.stack import forward
from neuroevo.errors import RecipeError
from neuroevo.estimators.base import EvolvedEstimator
from neuroevo.recipe.loading import RecipeLike
from neuroevo.runs.detecting import detector_for
from neuroevo.runs.job import Job


class EvolvedAutoencoder(ClassNamePrefixFeaturesOutMixin, TransformerMixin, EvolvedEstimator):  # type: ignore[misc]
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
        recipe, registry = self._recipe()
        if (task := recipe.stages[-1].task).output != "input":
            raise RecipeError(f"The task '{task.name}' makes no autoencoder. Use neuroevo.run.")
        if self.n_components is not None:
            stages = enumerate(recipe.stages, start=1)
            last = max(number for number, stage in stages if not stage.genome.replaces_stack)
            widths = {f"stages.{last}.{key}": self.n_components for key in ("width", "max_width")}
            sized, registry = self._recipe(widths)
            recipe = sized.replace(seed=recipe.seed)
        job = Job.of(recipe, registry, self._read(X, recipe))
        self._evolve(job)
        self.detector_ = detector_for(job, self.stack_)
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
        columns = self.preparation_.columns
        constants = {column.name: column.mean for column in columns if column.reason == "constant"}
        frame = restored.assign(**constants).reindex(columns=[column.name for column in columns])
        if not hasattr(self, "feature_names_in_"):
            return frame.to_numpy()
        index = X.index if isinstance(X, pd.DataFrame) else frame.index
        return frame.set_axis(self.feature_names_in_, axis=1).set_axis(index)

    @in_float32()
    def score_samples(self, X: Any) -> Array:
        """Minus each row's `anomaly`, as `EvolvedDetector` gives it: lower is more abnormal.

        If the recipe turns its detector off, this is minus each row's reconstruction error.
        """
        check_is_fitted(self)
        if not (detector := self.detector_):
            return -self._errors(X)
        return -np.concatenate([detector.examine(block).anomaly for block in self._blocks(X)])

    @in_float32()
    def score(self, X: Any, y: Any = None) -> float:
        """Minus the mean reconstruction error."""
        return -float(self._errors(X).mean(dtype=float))

    def _errors(self, X: Any) -> Array:
        errors = [rows.residuals(self.stack_.predict(rows.x)) for rows in self._prepared(X)]
        return np.concatenate([error.sum(axis=1) for error in errors])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags
