"""The EvoAE thesis's experiments: data sets by schedules by post-training, and both controls.

Each cell is saved as it finishes, so running the command again continues where it stopped.
Needs Linux, as each worker is pinned to a core and timed by that core's seconds.
"""

import argparse
import json
import statistics
import time
from collections import defaultdict, deque
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_args

from cells import print_heading, print_row, run_cells
from neuroevo import Stack, Stage, best_first
from neuroevo.evolution.loop import evolve
from neuroevo.evolution.placement import Placement
from neuroevo.evolution.state import State
from neuroevo.recipe.schema import PostTraining
from neuroevo.runs.job import Job, prepare
from neuroevo.training.engine import Engine
from neuroevo_controls import independent

RUNS = {"iris": 5, "wine": 5, "heart": 5, "mnist-6k": 1, "mnist-24k": 1, "mnist": 1}
TOO_LARGE_FOR_FULL = ("mnist-24k", "mnist")
SCHEDULES = ("full", "mini-batch", "evo-batch")
SLOWDOWNS = {"restarts": 1, "restarts-slow": 10}
PROBES = ["linear_svm", "linear_svm_reconstruction"]
SETTINGS = {"stages.1.task.probes": PROBES, "stages.1.precision": "float32"}


@dataclass(frozen=True)
class Cell:
    folder: Path
    data: str
    seed: int
    method: str

    @property
    def path(self) -> Path:
        return self.folder / f"{self.data}_{self.method}_{self.seed}.json"

    def results(self) -> list[dict[str, Any]]:
        return list(json.loads(self.path.read_text()))

    def stage(self, thesis: Stage) -> Stage:
        if self.method in SCHEDULES:
            return thesis.replace(data_schedule=self.method)
        if self.data in TOO_LARGE_FOR_FULL:
            evolved = Cell(self.folder, self.data, self.seed, "evo-batch").results()[0]
            thesis = thesis.replace(data_schedule="mini-batch", generations=evolved["generations"])
        else:
            thesis = thesis.replace(data_schedule="full")
        rate = thesis.trainer.learning_rate / SLOWDOWNS[self.method]
        return independent(thesis.replace(trainer=thesis.trainer.replace(learning_rate=rate)), 30)

    def run(self) -> list[dict[str, Any]]:
        name = f"evoae_{self.data.partition('-')[0]}"
        job = Job.load(*prepare(name, SETTINGS, data=self.data, seed=self.seed))
        stage, below = self.stage(job.recipe.stages[0]), Stack(job.test.x.shape[1])
        place = Placement(stage.replace(post_training="none"), 1, below, job.data)

        started = time.process_time()
        engine, evolved = Engine(place.learner, place.data, place.plan), State(stage.generations)
        deque(evolve(place, engine, self.seed, evolved), maxlen=0)
        shared = time.process_time() - started

        results = []
        modes = get_args(PostTraining)
        for mode in modes if self.method in SCHEDULES else modes[:1]:
            started = time.process_time()
            state, place.stage = evolved.snapshot(), place.stage.replace(post_training=mode)
            deque(evolve(place, engine, self.seed, state), maxlen=0)
            seconds = shared + time.process_time() - started
            # A run keeps its best member ever, which would hide any harm that post-training does.
            members = state.archive if mode == "none" else state.population
            best = best_first(members)[0]
            results.append(
                {"post": mode, "generations": evolved.generation, "width": best.width}
                | {"seconds": seconds, "rows_trained": state.rows_trained}
                | job.evaluate(place.network(best))
            )
        return results


def cells(folder: Path, sets: list[str]) -> list[Cell]:
    return [
        Cell(folder, data, seed, method)
        for data in sets
        for method in (*SCHEDULES, *SLOWDOWNS)
        for seed in range(RUNS[data])
        if method != "full" or data not in TOO_LARGE_FOR_FULL
    ]


def run_missing(folder: Path, grid: list[Cell]) -> None:
    # The capped controls need to know how much work evolution did.
    first = [
        cell for cell in grid if cell.data not in TOO_LARGE_FOR_FULL or cell.method in SCHEDULES
    ]
    for batch in (first, grid):
        run_cells(folder, {cell.path.stem: cell.run for cell in batch})


def print_table(grid: list[Cell]) -> None:
    lines = defaultdict(list)
    for cell in grid:
        for result in cell.results():
            lines[cell.data, cell.method, result["post"]].append(result)
    figures = ["Generations", "Width", "Seconds", "Test error"]
    accuracies = ["Accuracy, codes", "Accuracy, reconstructions"]
    print_heading("Data", "Method", "Post-training", *figures, *accuracies)
    for names, runs in lines.items():
        mean = {key: statistics.fmean(run[key] for run in runs) for key in runs[0] if key != "post"}
        error = f"{mean['squared_error']:.4g}"
        if len(runs) > 1:
            error += f" ± {statistics.stdev(run['squared_error'] for run in runs):.2g}"
        counts = [f"{mean['generations']:.0f}", f"{mean['width']:.0f}", f"{mean['seconds']:.1f}"]
        accuracies = [f"{1 - mean[f'{probe}_error']:.1%}" for probe in PROBES]
        print_row(*names, *counts, error, *accuracies)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("runs/evoae-grid"))
    parser.add_argument("--sets", nargs="+", choices=RUNS, default=list(RUNS))
    arguments = parser.parse_args()
    grid = cells(arguments.out, arguments.sets)
    run_missing(arguments.out, grid)
    print_table(grid)
