import itertools
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from neuroevo import display
from neuroevo.errors import NeuroevoError
from neuroevo.files import write_text
from neuroevo.recipe_file import read_table
from neuroevo.report.samples import SAMPLES
from neuroevo.results import Run
from neuroevo.run_folder import RECIPE

MAX_COLUMNS = 60


def write_report(run: Run) -> Path:
    """Write `report.html` into the run's folder, and return its path."""
    import jinja2

    loader = jinja2.PackageLoader("neuroevo.report", ".")
    environment = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True)
    write_text(
        run.path / "report.html", environment.get_template("page.html").render(_content(run))
    )
    return run.path / "report.html"


def _content(run: Run) -> dict[str, Any]:
    from neuroevo.report import figures  # matplotlib takes half a second to import

    try:
        with (run.path / SAMPLES).open("rb") as file:
            samples = dict(np.load(file, allow_pickle=False))
    except (ValueError, EOFError, zipfile.BadZipFile) as error:
        raise NeuroevoError(f"{run.path / SAMPLES} is damaged.") from error
    recipe, stages = read_table(run.path / RECIPE), run.metrics["stages"]
    histories = itertools.groupby(run.history, key=lambda line: line["stage"])

    legend, colours = {}, None
    if len(classes := np.unique(samples.get("labels", []))) in range(1, len(figures.COLOURS) + 1):
        palette = dict(zip(classes, figures.COLOURS, strict=False))
        colours = [palette[label] for label in samples["labels"]]
        names = {-1: "no label"} | dict(enumerate(run.preparation.classes))
        legend = {names.get(label, label): colour for label, colour in palette.items()}

    errors = zip(run.preparation.features(), samples.get("column_errors", []), strict=False)
    return {
        "data": Path(recipe["data"]["source"]).name,
        "description": recipe["description"],
        "reading": run.preparation.summary(),
        "results": display.result_rows(run.metrics),
        "stage_columns": display.STAGE_COLUMNS,
        "stage_rows": display.stage_rows(run.metrics),
        "histories": [(stages[n - 1], figures.stage_history(list(one))) for n, one in histories],
        "front": run.metrics["front"] and figures.front(run.metrics["front"]),
        "map": figures.code_map(samples["map"], colours),
        "legend": legend,
        "columns": sorted(errors, key=lambda pair: -pair[1])[:MAX_COLUMNS],
        "images": {
            name: figures.tiles(samples[name], signed=name == "filters")
            for name in ("originals", "reconstructions", "filters")
            if name in samples
        },
    }
