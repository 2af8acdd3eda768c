import itertools
import zipfile
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from neuroevo.backend import Array
from neuroevo.errors import NeuroevoError
from neuroevo.files import write_text
from neuroevo.recipe.loading import read_table
from neuroevo.runs import summary
from neuroevo.runs.folder import RECIPE
from neuroevo.runs.report.samples import SAMPLES
from neuroevo.runs.results import Run

MAX_COLUMNS, MAX_MISTAKES = 60, 10


def write_report(run: Run) -> Path:
    """Write `report.html` into the run's folder, and return its path."""
    import jinja2

    loader = jinja2.PackageLoader("neuroevo.runs.report", ".")
    environment = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True)
    write_text(
        run.path / "report.html", environment.get_template("page.html").render(_content(run))
    )
    return run.path / "report.html"


def _content(run: Run) -> dict[str, Any]:
    from neuroevo.runs.report import figures  # matplotlib takes half a second to import

    try:
        with (run.path / SAMPLES).open("rb") as file:
            samples = dict(np.load(file, allow_pickle=False))
    except (ValueError, EOFError, zipfile.BadZipFile) as error:
        raise NeuroevoError(f"{run.path / SAMPLES} is damaged.") from error
    recipe, stages = read_table(run.path / RECIPE), run.metrics["stages"]
    histories = itertools.groupby(run.history, key=lambda line: line["stage"])

    names = {-1: "no label"} | dict(enumerate(run.preparation.classes))
    legend, colours = {}, None
    if len(classes := np.unique(samples.get("labels", []))) in range(1, len(figures.COLOURS) + 1):
        palette = dict(zip(classes, figures.COLOURS, strict=False))
        colours = [palette[label] for label in samples["labels"]]
        legend = {names.get(label, label): colour for label, colour in palette.items()}

    source = recipe["data"]["source"]
    errors = zip(run.preparation.features(), samples.get("column_errors", []), strict=False)
    return {
        "data": Path(source).name or recipe["stages"][0]["task"]["name"],
        "description": recipe["description"],
        "reading": run.preparation.summary() if source else [],
        "results": summary.result_rows(run.metrics),
        "stage_columns": summary.STAGE_COLUMNS,
        "stage_rows": summary.stage_rows(run.metrics),
        "histories": [(stages[n - 1], figures.stage_history(list(one))) for n, one in histories],
        "schedules": {
            stage["stage"]: {
                name: figures.schedule(stage["schedule"], name) for name in stage["settings"]
            }
            for stage in stages
            if stage.get("schedule")
        },
        "mistakes": "predicted_labels" in samples and _mistakes(samples, names),
        "fit": "targets" in samples
        and figures.predictions(samples["targets"], samples["predicted_targets"]),
        "front": run.metrics["front"] and figures.front(run.metrics["front"]),
        "map": source and figures.code_map(samples["map"], colours),
        "legend": legend,
        "columns": sorted(errors, key=lambda pair: -pair[1])[:MAX_COLUMNS],
        "images": {
            name: figures.tiles(samples[name], signed=name == "filters")
            for name in ("originals", "reconstructions", "filters")
            if name in samples
        },
    }


def _mistakes(samples: dict[str, Array], names: dict[int, str]) -> list[tuple[str, str, int]]:
    """The commonest confusions: a label, what it was taken for, and how often."""
    pairs = zip(samples["labels"].tolist(), samples["predicted_labels"].tolist(), strict=True)
    counts = Counter((true, guess) for true, guess in pairs if true not in (-1, guess))
    return [
        (names.get(true, str(true)), names.get(guess, str(guess)), count)
        for (true, guess), count in counts.most_common(MAX_MISTAKES)
    ]
