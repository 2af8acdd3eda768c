import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

from neuroevo import EvolvedClassifier, EvolvedRegressor
from support import plant

SHORT = {"stages.1.generations": 2, "stages.1.strategy.population": 3}
UNTRAINED = {
    "stages": [
        {
            "genome": {"name": "mlp", "depth": 0},
            "strategy": "independent",
            "trainer": "none",
            "task": "prediction",
            "generations": 1,
        }
    ]
}


class Untrained:
    """The checks fit over a hundred times, which is too slow for anything that learns."""

    def __sklearn_tags__(self):
        tags = super().__sklearn_tags__()
        (tags.classifier_tags or tags.regressor_tags).poor_score = True
        return tags


class UntrainedClassifier(Untrained, EvolvedClassifier):
    pass


class UntrainedRegressor(Untrained, EvolvedRegressor):
    pass


@parametrize_with_checks(
    [UntrainedClassifier(recipe=UNTRAINED), UntrainedRegressor(recipe=UNTRAINED)]
)
def test_scikit_learns_checks_of_predictors(estimator, check):
    check(estimator)


def test_classes_are_learnt_from_categories_and_from_which_cells_are_blank():
    def orders(seed):
        table = plant(300, seed)[["site", "speed"]].astype({"site": "category"})
        table["noise"] = np.random.default_rng(seed).normal(size=300)
        table.loc[::3, "noise"] = np.nan
        return table, np.where(table["noise"].isna(), 30, np.where(table["site"] == "Oslo", 10, 20))

    model = EvolvedClassifier(overrides=SHORT, random_state=0).fit(*orders(0))
    new, labels = orders(1)
    chances = model.predict_proba(new)
    assert list(model.classes_) == [10, 20, 30] and model.score(new, labels) > 0.97
    np.testing.assert_allclose(chances.sum(axis=1), 1, rtol=1e-5)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).predict_proba(new), chances)


def test_a_curve_far_from_zero_is_learnt():
    x = np.random.default_rng(0).uniform(-3, 3, (600, 2))
    y = 1.7e9 + np.sin(2 * x[:, 0]) + np.abs(x[:, 1])
    model = EvolvedRegressor(overrides=SHORT, random_state=0).fit(x[:400], y[:400])
    assert model.score(x[400:], y[400:]) > 0.95


def test_a_budget_that_is_spent_at_once_gives_one_round_of_one_generation():
    table = plant(100)
    model = EvolvedRegressor(time=0.01, random_state=0).fit(table[["load"]], table["speed"])
    [stage] = model.stages_
    assert (stage.generations, stage.evaluations) == (1, 12)
    assert np.isfinite(model.predict(table[["load"]])).all()


@pytest.mark.parametrize(
    ("estimator", "label", "message"),
    [
        (EvolvedClassifier(), ["hot"] * 20, "only one class"),
        (EvolvedClassifier(), np.linspace(0, 1, 20), "Unknown label type"),
        (EvolvedRegressor(), [1.0, np.nan] * 10, "contains NaN"),
        (EvolvedRegressor(), range(19), "inconsistent numbers of samples"),
        (EvolvedRegressor(recipe="table"), range(20), "cannot use a recipe for"),
    ],
)
def test_what_cannot_be_learnt_is_refused(estimator, label, message):
    with pytest.raises(ValueError, match=message):
        estimator.fit(plant(20), pd.Series(label))
