"""`neuroevo.run`: evolve, evaluate and write a run folder."""

import time
from collections.abc import Iterable, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from neuroevo import run_folder
from neuroevo.backend import device
from neuroevo.job import Job, prepare
from neuroevo.recipe_file import RecipeLike, recipe_name
from neuroevo.run_folder import Run
from neuroevo.stacking import build, rehearse


def run(
    recipe: RecipeLike,
    *,
    data: str | Path | None = None,
    out: str | Path | None = None,
    seed: int | None = None,
    overrides: Mapping[str, Any] | None = None,
    plugins: Iterable[object] = (),
    quiet: bool = False,
) -> Run:
    """Carry out a recipe: a TOML file, the name of a shipped one, or the same as a dictionary.

    `overrides` maps dotted keys to values, as `--set` does. `plugins` are modules or objects
    with hook implementations, to use beside the installed ones. `quiet` turns progress off.
    """
    started, name = time.perf_counter(), recipe_name(recipe)
    resolved, registry = prepare(recipe, data, seed, overrides, plugins)
    wanted = None if out is None else run_folder.vacant(Path(out).expanduser())
    job = Job.load(resolved, registry)
    outlines = rehearse(resolved, job.data)
    folder = run_folder.claim(wanted, name, resolved, job.preparation)

    summaries, front = [], []
    with job.watched(name, outlines, folder, quiet) as notify:
        for outcome in build(resolved, job.data, notify):
            summaries.append(outcome.summary)
            number = outcome.summary.stage
            for member, stack in outcome.front:
                error = resolved.stages[number - 1].task.error(stack, job.data.validation)
                front.append(
                    run_folder.save_front_model(folder, number, member.width, error, stack)
                )
        outcome.stack.save(folder)
        scores = job.evaluate(outcome.stack)

    metrics = {
        "test": scores,
        "zero_fraction": outcome.stack.zero_fraction,
        "seconds": time.perf_counter() - started,
        "device": asdict(device()),
        "stages": [asdict(summary) for summary in summaries],
        "front": front,
    }
    return run_folder.finish(folder, metrics)
