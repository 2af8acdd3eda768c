import json
import subprocess
import sys

import numpy as np
import pytest

import neuroevo
from support import blobs, pixels, recipe, run, write_idx_folder

STOCK_KERAS_ONLY = """
import json, sys
for name in sys.argv[2:]:
    sys.modules[name] = None
import keras, numpy as np
from sklearn.svm import SVC

rows = np.load("rows.npz")
model, encoder = (keras.saving.load_model(f"{sys.argv[1]}/{n}.keras") for n in ("model", "encoder"))
svm = SVC(C=10).fit(np.asarray(encoder(rows["train"])), rows["train_labels"])
kernels = np.concatenate([w.ravel() for w in encoder.get_weights() if w.ndim == 2])
print(json.dumps({
    "squared_error": float(np.square(model(rows["test"]) - rows["test"]).sum(axis=1).mean()),
    "svm_error": 1 - svm.score(np.asarray(encoder(rows["test"])), rows["test_labels"]),
    "zero_fraction": float(np.mean(kernels == 0)),
}))
"""


@pytest.mark.backend
def test_saved_models_give_the_reported_figures_without_this_package(images):
    table = recipe({"width": 8}, {"width": 3}, {"genome": "fine-tune"}, task={"probes": ["svm"]})
    result = run(table, images)
    rows = {"train": pixels(120), "test": pixels(30, seed=1)}
    np.savez("rows.npz", **rows, train_labels=blobs(120)[1], test_labels=blobs(30)[1])
    hidden = [name for name in sys.modules if name.startswith("neuroevo")]
    output = subprocess.check_output([sys.executable, "-c", STOCK_KERAS_ONLY, result.path, *hidden])
    reported = result.metrics["test"] | {"zero_fraction": result.metrics["zero_fraction"]}
    assert json.loads(output) == pytest.approx(reported, rel=1e-5)


def test_the_test_rows_do_not_influence_the_model(images, tmp_path):
    first = run(recipe(), images)
    second = run(recipe(), write_idx_folder(tmp_path / "other", test_seed=2))
    np.testing.assert_equal(first.model.get_weights(), second.model.get_weights())
    assert first.metrics["test"] != second.metrics["test"]


@pytest.mark.parametrize("occupant", ["out", "out/notes.txt"])
def test_nothing_is_overwritten(images, tmp_path, occupant):
    (tmp_path / occupant).parent.mkdir(exist_ok=True)
    (tmp_path / occupant).write_text("mine")
    with pytest.raises(neuroevo.NeuroevoError, match="already exists"):
        neuroevo.run(recipe(), data=images, out="out")
    assert [path.read_text() for path in tmp_path.rglob("*") if path.is_file()] == ["mine"]


def test_runs_in_quick_succession_get_their_own_folders(images):
    table = recipe(trainer="none", generations=1)
    assert (
        len({neuroevo.run(table, data=images, quiet=True, report=False).path for _ in range(4)})
        == 4
    )


def test_a_moved_run_loads_and_checks_its_input(images, tmp_path):
    result = run(recipe(), images)
    codes = result.encode(pixels(6))
    moved = neuroevo.load(result.path.rename(tmp_path / "moved"))
    assert np.array_equal(moved.encode(pixels(6)), codes)
    with pytest.raises(neuroevo.DataError, match="rows of 16 numbers"):
        moved.encode(np.zeros((2, 5)))
    with pytest.raises(neuroevo.NeuroevoError, match="no Pareto front"):
        moved.smallest(1.0)


@pytest.mark.parametrize(
    ("metrics", "message"),
    [(None, "not a finished run"), ("{", "damaged"), ('{"format": 99}', "newer neuroevo")],
)
def test_a_folder_that_cannot_be_loaded_says_why(tmp_path, metrics, message):
    if metrics:
        (tmp_path / "metrics.json").write_text(metrics)
    with pytest.raises(neuroevo.NeuroevoError, match=message):
        neuroevo.load(tmp_path)
