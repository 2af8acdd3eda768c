import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer
from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split
from sklearn.utils.estimator_checks import parametrize_with_checks

from neuroevo import DataWarning, EvolvedClassifier, EvolvedRegressor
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
    np.testing.assert_array_equal(
        model.predict_proba(new[:21][::-1])[::-1], model.predict_proba(new[:21])
    )
    np.testing.assert_allclose(chances.sum(axis=1), 1, rtol=1e-5)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).predict_proba(new), chances)


def test_a_curve_far_from_zero_is_learnt():
    x = np.random.default_rng(0).uniform(-3, 3, (600, 2))
    y = 1.7e9 + np.sin(2 * x[:, 0]) + np.abs(x[:, 1])
    model = EvolvedRegressor(overrides=SHORT, random_state=0).fit(x[:400], y[:400])
    assert model.score(x[400:], y[400:]) > 0.95


def test_a_small_table_whose_folds_have_no_mistakes_is_not_overconfident():
    x, y = load_breast_cancer(return_X_y=True)
    x, new, y, truth = train_test_split(x, y, train_size=100, random_state=0, stratify=y)
    model = EvolvedClassifier(overrides={"stages.1.generations": 4}, random_state=0).fit(x, y)
    assert log_loss(truth, model.predict_proba(new)) < 0.17


def test_tick_boxes_and_many_categories_are_used_and_what_is_not_is_named():
    rng = np.random.default_rng(0)
    shop, smokes, member = rng.integers(120, size=1200), *(rng.random((2, 1200)) < 0.4)
    table = pd.DataFrame(
        {
            "shop": [f"shop {n}" for n in shop],
            "smokes": np.where(smokes, "x", None),
            "member": np.where(member, 1, np.nan),
            "note": [f"call {n}" for n in range(1200)],
        }
    )
    y = rng.normal(size=120)[shop] + 2 * smokes - 2 * member
    with pytest.warns(DataWarning, match=r"not used: note \(identifiers"):
        model = EvolvedRegressor(overrides=SHORT, random_state=0).fit(table[:1000], y[:1000])
    assert model.score(table[1000:], y[1000:]) > 0.9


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
        (EvolvedClassifier(), pd.array(["hot", "fine", None, "hot"] * 5), "without a label"),
        (EvolvedClassifier(), np.linspace(0, 1, 20), "Unknown label type"),
        (EvolvedRegressor(), [1.0, np.nan] * 10, "contains NaN"),
        (EvolvedRegressor(), range(19), "inconsistent numbers of samples"),
        (EvolvedRegressor(recipe="table"), range(20), "cannot use a recipe for"),
    ],
)
def test_what_cannot_be_learnt_is_refused(estimator, label, message):
    with pytest.raises(ValueError, match=message):
        estimator.fit(plant(20), pd.Series(label))
