"""A stopped run goes on with the rows that it began with, wherever they came from."""

import shlex
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import neuroevo
from neuroevo.data.stored_split import StoredSplit
from neuroevo.recipe.loading import parse_override
from neuroevo.runs.job import prepare
from support import REPOSITORY, blobs, outcome, plant, recipe, resume, run, stopped

QUICK = recipe({"width": 2}, trainer="none", generations=3)
IN_MEMORY = {
    "frame.csv": plant(),
    "rows.npy": plant().select_dtypes("number").to_numpy(),
    "images.npy": blobs(60)[0],
}


@pytest.mark.parametrize("name", IN_MEMORY)
def test_data_in_memory_runs_as_its_file_does_and_is_given_again_to_resume(name):
    data = IN_MEMORY[name]
    data.to_csv(name, index=False) if name.endswith("csv") else np.save(name, data)
    folder = stopped(QUICK, data)
    with pytest.raises(neuroevo.NeuroevoError, match="Give it again"):
        resume(folder)
    with pytest.raises(neuroevo.DataError, match="has changed"):
        resume(folder, data=data[::-1])
    np.testing.assert_equal(outcome(resume(folder, data=data)), outcome(run(QUICK, name)))


def test_a_table_in_other_units_or_with_other_classes_has_changed():
    table = plant()
    folder = stopped(QUICK | {"data": {"label": "status"}}, table)
    for changed in ({"load": table["load"] * 2}, {"status": table["status"] + "!"}):
        with pytest.raises(neuroevo.DataError, match="has changed"):
            resume(folder, data=table.assign(**changed))


def test_compare_takes_a_frame():
    plant().to_csv("plant.csv", index=False)
    options = {"seeds": 1, "controls": ["pca"], "quiet": True}
    ours, theirs = (
        neuroevo.compare(QUICK, data=data, **options) for data in (plant(), "plant.csv")
    )
    assert ours["methods"][0]["values"] == theirs["methods"][0]["values"]


@pytest.mark.parametrize("kind", ["table", "images"])
def test_a_later_release_that_reads_and_splits_otherwise_resumes_exactly(kind, images, monkeypatch):
    plant().to_csv("plant.csv", index=False)
    data = "plant.csv" if kind == "table" else images
    straight, folder = run(QUICK, data), stopped(QUICK, data)
    monkeypatch.setattr("neuroevo.runs.job.SPLITTING", (0, 7))
    monkeypatch.setattr("neuroevo.data.tables.loading.assign_roles", None)
    np.testing.assert_equal(outcome(resume(folder)), outcome(straight))


@pytest.mark.parametrize("name", ["split.npz", "preparation.json"])
def test_a_damaged_preparation_or_split_is_named(name, images):
    (stopped(QUICK, images) / name).write_text("{}")
    with pytest.raises(neuroevo.NeuroevoError, match=f"{name} is damaged"):
        resume("run")


def as_released(table):
    """A stopped run with only what format 2 stored, split without regard to copies."""
    table.to_csv("table.csv", index=False)
    folder = stopped(QUICK | {"data": {"keep_copies_together": False}}, "table.csv")
    stored = folder / "recipe.toml"
    stored.write_text(stored.read_text().replace("keep_copies_together = false\n", ""))
    (folder / "preparation.json").unlink()
    return folder, StoredSplit.load((folder / "split.npz").rename("split.npz"))


def test_an_older_run_on_repeated_rows_keeps_its_split_and_then_stores_it(monkeypatch):
    # The stored recipe loses a key below, which would count as the user's edit.
    monkeypatch.setattr("neuroevo.runs.runner._fingerprints", lambda table: ["run", "stage"])
    folder, split = as_released(pd.concat([plant().drop(columns="unit")] * 3))
    assert len(resume(folder).history) == 3
    np.testing.assert_equal(vars(StoredSplit.load(folder / "split.npz")), vars(split))


def test_an_older_run_on_a_misread_table_is_left_intact_and_says_how_to_start_again():
    folder = shutil.copytree(REPOSITORY / "tests/format2/stopped", Path("my run"))
    table = pd.read_csv(REPOSITORY / "tests/format1/plant.csv")
    table.assign(postcode=np.resize(["02134", "10001"], len(table))).to_csv("t.csv", index=False)
    before = {path: path.read_bytes() for path in folder.iterdir()}
    with pytest.raises(neuroevo.DataError, match="misread the column 'postcode'") as raised:
        resume(folder, data="t.csv")
    assert {path: path.read_bytes() for path in folder.glob("[!.]*")} == before
    _, verb, stored, _, data, *settings = shlex.split(str(raised.value).splitlines()[-1])
    again, _ = prepare(stored, dict(map(parse_override, settings[1::2])), data=data)
    assert verb == "run" and again.data.keep_copies_together and Path(data).samefile("t.csv")
