"""`score` and `impute` on run folders that have a detector."""

import shutil

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

import neuroevo
from neuroevo.cli.commands import app
from neuroevo.runs.calibration import Calibration
from support import outcome, plant, recipe, resume, run, stopped

COLUMNS = ["unit", "error", "anomaly", "percentile", "flagged"]
COLUMNS += [
    f"{part}_{n}" for n in (1, 2, 3) for part in ("column", "share", "observed", "expected")
]


def command(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """A detector alone and one beside an autoencoder, of a table with one faulty row."""
    folder, table = tmp_path_factory.mktemp("scoring"), plant(400)
    table.loc[7, ["unit", "heat °C"]] = "<b>U7</b>", 250
    table.to_csv(folder / "plant.csv", index=False)
    common = {"data": folder / "plant.csv", "label": "status", "quiet": True}
    return {
        "alone": neuroevo.run("anomalies", out=folder / "alone", **common),
        "beside": neuroevo.run(
            recipe({"width": 2, "generations": 1}) | {"detector": True},
            out=folder / "beside",
            **common,
        ),
    }


@pytest.fixture(params=["alone", "beside"])
def finished(runs, request):
    return runs[request.param]


@pytest.fixture
def new():
    table = plant(200, seed=1)
    table.loc[3, "speed"] -= 900
    table.to_csv("new.csv", index=False)
    return table


def test_score_flags_the_faulty_row_and_says_why(finished, new):
    command("score", finished.path, "new.csv", "-o", "scores.csv")
    scores = pd.read_csv("scores.csv")
    assert list(scores.columns) == COLUMNS and scores["flagged"].sum() <= 8
    worst = scores.loc[scores["anomaly"].idxmax()]
    assert (worst["unit"], worst["flagged"], worst["column_1"]) == ("U1-003", True, "speed")
    assert float(worst["observed_1"]) == new["speed"][3]
    assert float(worst["expected_1"]) == pytest.approx(new["speed"][3] + 900, abs=60)
    np.testing.assert_allclose(finished.score(new)["anomaly"], scores["anomaly"])


def test_an_autoencoders_detector_is_the_one_that_the_recipe_gives_alone(runs, new):
    np.testing.assert_allclose(*(run.score(new)["anomaly"] for run in runs.values()), atol=0.01)


def test_false_alarms_sets_the_share_that_is_flagged(runs, new):
    command("score", runs["alone"].path, "new.csv", "-o", "scores.csv", "--false-alarms", "30%")
    scores = pd.read_csv("scores.csv")
    assert scores["flagged"].mean() == pytest.approx(0.3, abs=0.12)
    assert (scores["flagged"] == (scores["percentile"] >= 70)).all()
    for share, out in [("30", "a.csv"), ("few", "a.csv"), ("0.1", "a.npy")]:
        with pytest.raises(neuroevo.NeuroevoError, match=r"(?i)false.alarms"):
            command("score", runs["alone"].path, "new.csv", "-o", out, "--false-alarms", share)


def test_an_array_file_has_an_autoencoders_errors_or_else_the_anomalies(runs, new):
    for name, column in {"beside": "error", "alone": "anomaly"}.items():
        command("score", runs[name].path, "new.csv", "-o", "scores.npy")
        np.testing.assert_allclose(np.load("scores.npy"), runs[name].score(new)[column], atol=1e-4)


def test_impute_fills_the_blanks_and_keeps_all_else(runs, new):
    gappy = new.assign(note=["007", "=1+1", "+44 20", "-A1|x"] * 50)
    gappy.loc[10:29, "load"], gappy.loc[30:49, "site"], gappy.loc[50, "status"] = np.nan, None, None
    gappy.to_csv("gappy.csv", index=False)
    command("impute", runs["beside"].path, "gappy.csv", "-o", "filled.csv")
    filled = pd.read_csv("filled.csv", dtype={"note": str})
    assert filled.pop("note")[:4].tolist() == ["007", "'=1+1", "+44 20", "'-A1|x"]
    assert filled.mask(gappy.isna()).compare(gappy.drop(columns="note")).empty
    assert (filled["load"] - new["load"]).abs().max() < 0.3
    assert (filled["site"] == new["site"]).mean() > 0.98 and pd.isna(filled["status"][50])
    pd.testing.assert_frame_equal(runs["beside"].impute(gappy).drop(columns="note"), filled)
    with pytest.raises(neuroevo.NeuroevoError, match="is the input"):
        command("impute", runs["beside"].path, "gappy.csv", "-o", "gappy.csv")


def test_the_report_leads_with_the_faulty_training_row(finished):
    page = (finished.path / "report.html").read_text(encoding="utf-8")
    first = page.partition("The strangest rows")[2].split("<tr>")[2]
    assert "<td>8</td>" in first and "&lt;b&gt;U7" in first and "heat °C</b> is 250" in first


def test_a_copy_keeps_its_detector_and_names_a_damaged_file(runs, new):
    copy = runs["beside"].copy_to("copy")
    pd.testing.assert_frame_equal(copy.score(new), runs["beside"].score(new))
    (copy.path / "calibration.json").write_text('{"scores": []}')
    with pytest.raises(neuroevo.NeuroevoError, match=r"calibration\.json"):
        neuroevo.Model("copy").score(new)


def test_without_a_detector_only_errors_are_given(runs, new):
    shutil.copytree(runs["beside"].path, "bare", ignore=shutil.ignore_patterns("det*", "calib*"))
    bare = neuroevo.load("bare")
    assert list(bare.score(new).columns[:4]) == ["unit", "error", "column_1", "share_1"]
    for asked in (bare.impute, lambda rows: bare.score(rows, false_alarms=0.1)):
        with pytest.raises(neuroevo.NeuroevoError, match="has no detector"):
            asked(new)


@pytest.mark.parametrize("method", ["encode", "predict", "reconstruct"])
def test_a_detector_alone_says_what_it_is_for(runs, new, method):
    with pytest.raises(neuroevo.NeuroevoError, match="Use score"):
        getattr(runs["alone"], method)(new)


def test_a_detector_refuses_images(images):
    with pytest.raises(neuroevo.DataError, match="needs a table"):
        run("anomalies", images)


def test_the_keras_model_alone_gives_the_scores(runs, new):
    new.loc[::3, "load"] = np.nan
    verdict = np.asarray(runs["alone"].model(runs["alone"].prepare(new)))
    np.testing.assert_allclose(verdict[:, 0], runs["alone"].score(new)["anomaly"], atol=2e-3)


def test_a_stopped_detector_resumes_exactly():
    table = plant(60).assign(tick=["x", None, None] * 20)
    table.loc[5, "load"], table.loc[6, "speed"] = np.nan, -1e6
    table.to_csv("plant.csv", index=False)
    stage = {"genome": "mixture", "task": "density", "trainer": "trimmed-em", "generations": 3}
    table = {"stages": [stage | {"archive": "committee", "strategy": "elites"}]}
    resumed, straight = resume(stopped(table, "plant.csv")), run(table, "plant.csv")
    np.testing.assert_equal(outcome(resumed), outcome(straight))


@pytest.mark.parametrize("rows", [20, 100, 2000])
def test_a_threshold_gives_its_share_of_false_alarms_on_average(rows):
    rng = np.random.default_rng(0)
    thresholds = [Calibration.of(rng.exponential(size=rows)).threshold(0.01) for _ in range(400)]
    assert np.exp(-np.array(thresholds)).mean() == pytest.approx(0.01, rel=0.3)


@given(st.lists(st.floats(-5, 20), min_size=1, max_size=60), st.floats(0.001, 0.9))
def test_percentiles_rise_with_the_score_and_agree_with_the_threshold(scores, share):
    calibration = Calibration.of(np.array(scores))
    percentiles = calibration.percentiles(np.linspace(-6, 30, 200))
    assert (np.diff(percentiles) >= 0).all() and 0 <= percentiles[0] <= percentiles[-1] <= 100
    [past] = calibration.percentiles(np.array([calibration.threshold(share) + 1e-6]))
    assert past >= 100 * (1 - share) - 1e-3
