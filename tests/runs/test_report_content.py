import json
import re
import shutil
from pathlib import Path

import pytest

import neuroevo
from neuroevo.runs.report import write_report
from support import REPOSITORY


@pytest.fixture
def folder():
    return shutil.copytree(REPOSITORY / "tests/format2/finished", Path("run"))


def charts(page):
    return re.findall("<figcaption>(.*?)<", page)


def test_the_report_describes_the_run_and_charts_what_changed(folder):
    page = write_report(neuroevo.load(folder)).read_text()
    assert "predicts status from 5 inputs, evolved for 6 generations over 2 stages" in page
    assert charts(page).count("Validation error") == 2 and "Width" not in charts(page)
    assert charts(page).count("Weights at zero") == 1 and "Encoder weights at zero" in page


def test_figures_that_mean_nothing_for_the_run_are_left_out(folder):
    metrics = json.loads((folder / "metrics.json").read_text()) | {"zero_fraction": 0.0001}
    for stage in metrics["stages"]:
        stage |= {"children_judged": 0, "schedule": stage["schedule"][:1]}
    (folder / "metrics.json").write_text(json.dumps(metrics))
    (folder / "history.jsonl").write_text(
        3 * (folder / "history.jsonl").read_text().splitlines(keepends=True)[0]
    )
    page = write_report(neuroevo.load(folder)).read_text()
    assert not re.search("at zero|surviving|<h2>Evolution|<figure", page)
