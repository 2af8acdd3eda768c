"""The recipe `table_predictor`, and the parts that it is made of."""

import json
import tomllib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from neuroevo import Rows, Stack, ops
from neuroevo.components.stack import forward
from neuroevo.recipe.loading import load_recipe, shipped_recipes
from neuroevo_supervised.prediction import Prediction
from neuroevo_tabular.features import Features
from neuroevo_tabular.muon import STEP_SIZE, orthogonalised
from neuroevo_tabular.network import TableNetwork
from support import outcome, plant, resume, run, stopped

SHORT = {"stages.1.generations": 3, "stages.1.strategy.population": 3}


def test_it_classifies_says_so_and_reports_what_matters(capsys):
    table = plant(300).assign(luck=np.random.default_rng(7).random(300))
    table = table.replace({"hot": "<b>hot</b>"}).drop(columns=["heat °C", "speed"])
    result = run(
        "table_predictor", table, label="status", overrides=SHORT, report=True, quiet=False
    )
    assert "Task: classification, into 2 classes" in capsys.readouterr().err
    saved = tomllib.loads((result.path / "recipe.toml").read_text())
    assert saved["stages"][0]["task"]["name"] == "classification"
    assert result.metrics["test"]["error_rate"] < 0.05
    assert [member.id[0] for member in result.archive] == list("332211")
    assert result.metrics["stages"][0]["compilations"] == 2

    survey = json.loads((result.path / "prediction.json").read_text())
    ours, _, constant = (scores["log loss"] for scores in survey["scores"].values())
    assert ours == pytest.approx(result.metrics["test"]["log_loss"], rel=1e-3)
    assert ours < constant / 4
    assert np.trace(survey["confusion"]) == round(60 * (1 - result.metrics["test"]["error_rate"]))
    weights = dict(survey["columns"])
    assert next(iter(weights)) == "load" and weights["load"] > 10 * abs(weights["luck"])
    page = (result.path / "report.html").read_text()
    assert "Which classes are confused" in page and "<b>hot" not in page
    assert "Training error" in page
    assert set(result.predict(table[:20])["prediction"]) == {"<b>hot</b>", "fine"}


@pytest.mark.backend
def test_regression_can_be_asked_for_and_resumes_exactly():
    plant(200).assign(grade=lambda frame: frame["load"] // 2).to_csv("plant.csv", index=False)
    table = tomllib.loads(shipped_recipes()["table_predictor"].read_text())
    table["data"]["label"] = "grade"
    table["stages"][0] |= {"task": "regression", "generations": 3}
    table["stages"][0]["strategy"]["population"] = 2
    result = run(table, "plant.csv")
    assert result.metrics["test"]["root_mean_squared_error"] < 0.3
    np.testing.assert_equal(outcome(resume(stopped(table, "plant.csv"))), outcome(result))


@pytest.mark.backend
def test_members_of_unlike_shape_are_exported_as_their_mean():
    rng = np.random.default_rng(0)
    x = np.column_stack([rng.normal(size=(50, 2)), rng.integers(2, size=50)]).astype(np.float32)
    rows = Rows(x, targets=np.exp(x[:, 0]))
    genome = TableNetwork(depth=[1.0, 3.0]).placed(Stack(3), rows, 16, 1)
    members = [genome.replace(depth=depth, nodes=1 / depth) for depth in (1.0, 2.0, 3.0)]
    genes = [
        {name: rng.normal(array, 0.2).astype(np.float32) for name, array in new.items()}
        for new in (member.create(3, 16, rng) for member in members)
    ]
    outputs = [member.apply(own, x) for member, own in zip(members, genes, strict=True)]
    layers = genome.export_mean(list(map(TableNetwork.weights, members, genes)))
    np.testing.assert_allclose(forward(layers, x), np.mean(outputs, axis=0), atol=1e-4)


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.integers(2, 60), st.integers(0, 99))
def test_features_stay_bounded_whatever_the_columns_and_the_new_rows(count, seed):
    rng = np.random.default_rng(seed)
    sparse = rng.exponential(size=count) * (rng.random(count) < 0.1)
    columns = [np.ones(count), rng.integers(2, size=count), sparse, rng.standard_cauchy(count)]
    x = np.column_stack(columns)[:, : 1 + seed % 4].astype(np.float32)
    for part in Features.of(Rows(x)).encode(np.concatenate([x, x * 1e9, -x * 1e9])):
        assert np.abs(ops.convert_to_numpy(part)).max() < 10


def test_an_orthogonal_step_treats_weak_and_strong_directions_alike():
    rng = np.random.default_rng(0)
    matrix = (rng.normal(size=(80, 16)) * np.geomspace(1, 0.1, 16)).astype(np.float32)
    for slope in (matrix, matrix.T * 1e-6):
        step = ops.convert_to_numpy(orthogonalised(slope))
        sizes = np.linalg.svd(step, compute_uv=False) / (STEP_SIZE * 80**0.5)
        assert 0.6 < sizes.min() < sizes.max() < 1.3 and np.sum(step * slope) > 0


def test_asking_for_classification_gives_what_the_label_would_have():
    asked, _ = load_recipe("table_predictor", {"stages.1.task": "classification"})
    chosen = Prediction().given(Rows(np.zeros((4, 1)), labels=np.array([0, 1, 0, 1])))
    assert asked.stages[0].task.model_dump() == chosen.model_dump()
