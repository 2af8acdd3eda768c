"""No command destroys a file, and a damaged file of a run is named."""

import os
import shutil
import sys
from pathlib import Path

import pytest

import neuroevo
from neuroevo.cli.commands import main
from neuroevo.files import DRAFT_PREFIX, discard_drafts, replacing, write_text
from neuroevo.runs.output import write_codes, write_scores
from support import REPOSITORY, plant, recipe, resume, stopped

posix = pytest.mark.skipif(os.name == "nt", reason="needs links and permissions")


@pytest.fixture
def finished(tmp_path):
    """A run folder, `run`, that was trained on `train.csv`. New rows are in `new.csv`."""
    shutil.copytree(REPOSITORY / "tests/format1/finished", "run")
    shutil.copy(REPOSITORY / "tests/format1/plant.csv", "train.csv")
    plant(12).to_csv("new.csv", index=False)
    stored = Path("run/recipe.toml")
    stored.write_text(stored.read_text().replace("plant.csv", (tmp_path / "train.csv").as_posix()))
    return neuroevo.load("run")


def test_two_writers_of_one_file_leave_one_of_their_files_whole():
    with replacing(Path("out.csv")) as slow, slow.open("w") as file:
        file.write("slow ")
        write_text(Path("out.csv"), "quick writer")
        file.write("writer")
    assert [path.read_text() for path in Path().iterdir()] == ["slow writer"]


def test_a_draft_that_is_discarded_on_a_signal_never_replaces_the_file():
    write_text(Path("kept"), "old")
    with pytest.raises(neuroevo.NeuroevoError), replacing(Path("kept")) as draft:
        draft.write_text("new")
        discard_drafts()
    assert [path.read_text() for path in Path().iterdir()] == ["old"]


@posix
def test_a_link_with_a_drafts_name_is_not_followed(monkeypatch):
    Path("precious").write_text("mine")
    for name in ("out", "guess"):
        Path(f"{DRAFT_PREFIX}{name}.csv").symlink_to("precious")
    write_text(Path("out.csv"), "new")
    monkeypatch.setattr("secrets.token_hex", lambda size: "guess")
    with pytest.raises(neuroevo.NeuroevoError, match="Cannot write"):
        write_text(Path("out.csv"), "newer")
    assert Path("precious").read_text() == "mine" and Path("out.csv").read_text() == "new"


@posix
def test_a_new_file_has_the_usual_permissions_and_a_replaced_one_keeps_its_own():
    Path("usual").touch()
    Path("private").touch(0o600)
    for name in ("new", "private"):
        write_text(Path(name), "text")
    assert Path("new").stat().st_mode == Path("usual").stat().st_mode
    assert Path("private").stat().st_mode & 0o777 == 0o600


def test_resuming_clears_the_drafts_of_killed_sittings(images):
    folder = stopped(recipe(trainer="none"), images)
    (folder / f"{DRAFT_PREFIX}0123.npz").touch()
    assert not list(resume(folder).path.rglob(f"{DRAFT_PREFIX}*"))


@posix
@pytest.mark.parametrize("link", [None, os.symlink, os.link])
@pytest.mark.parametrize("precious", ["train.csv", "new.csv", "run/model.keras"])
def test_an_output_that_is_an_input_under_any_name_is_refused(finished, precious, link):
    before, out = Path(precious).read_bytes(), Path("alias.csv" if link else precious)
    if link:
        link(precious, out)
    for model in (finished, finished.take(finished.front[0]["name"])):
        with pytest.raises(neuroevo.NeuroevoError, match="Choose another output"):
            write_codes(model, Path("new.csv"), out)
    assert out.read_bytes() == before


def test_an_earlier_output_is_replaced_even_in_the_run_folder(finished):
    (out := Path("run/scores.csv")).write_text("old")
    assert write_scores(finished, Path("new.csv"), out) == 12 == out.read_text().count("\n") - 1


def overwrite_middle(content):
    middle = len(content) // 2
    return content[:middle] + b"\xff" * 40 + content[middle + 40 :]


DAMAGE = {
    "overwritten": overwrite_middle,
    "cut": lambda content: content[: len(content) // 3],
    "another file": lambda content: b'{"format": 1}\n',
    "deleted": None,
}
SCORE, ENCODE = ([verb, "run", "new.csv", "-o", "out.csv"] for verb in ("score", "encode"))


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("model.keras", SCORE),
        ("encoder.keras", ENCODE),
        ("preparation.json", SCORE),
        ("metrics.json", ["front", "run"]),
        *(
            (name, ["report", "run"])
            for name in ("history.jsonl", "samples.npz", "recipe.toml", "preparation.json")
        ),
    ],
)
def test_a_command_names_a_damaged_file(finished, monkeypatch, name, arguments, damage):
    spoil(Path("run", name), damage)
    monkeypatch.setattr(sys, "argv", ["neuroevo", *arguments])
    with pytest.raises(SystemExit, match=name):
        main()
    assert not Path("out.csv").exists()


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("name", ["recipe.toml", "history.jsonl"])
def test_resume_names_a_damaged_file(name, damage):
    shutil.copytree(REPOSITORY / "tests/format2/stopped", "run")
    spoil(Path("run", name), damage)
    with pytest.raises(neuroevo.NeuroevoError, match=name):
        resume("run", data=REPOSITORY / "tests/format1/plant.csv")


def spoil(path, damage):
    if DAMAGE[damage]:
        path.write_bytes(DAMAGE[damage](path.read_bytes()))
    else:
        path.unlink()
