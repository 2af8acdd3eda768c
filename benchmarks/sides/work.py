"""What every side is given to do, and how it is timed."""

import multiprocessing
import os
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np

from neuroevo import Data, Rows, Stack
from neuroevo.evolution import loop
from neuroevo.evolution.placement import Placement
from neuroevo.evolution.stages import local_engine
from neuroevo.evolution.state import State
from neuroevo.runs.job import Job, prepare

Result = TypeVar("Result")

RATE = 1e-3
VALIDATION = 0.08


@dataclass(frozen=True)
class Work:
    name: str
    recipe: Any
    settings: dict[str, Any] = field(default_factory=dict)
    shape: tuple[int, int] | None = None
    """Training rows and features to make up, for a recipe that names no data."""

    def job(self) -> Job:
        recipe, registry = prepare(self.recipe, self.settings)
        if self.shape is None:
            return Job.load(recipe, registry)
        count, features = round(self.shape[0] / (1 - VALIDATION)), self.shape[1]
        rng = np.random.default_rng(0)
        logits = rng.normal(size=(count, 8)) @ rng.normal(size=(8, features))
        rows = Rows(np.asarray(1 / (1 + np.exp(-logits)), np.float32))
        return Job.of(recipe, registry, Data(rows, rows[:1]))

    def first_stage(self) -> Placement:
        job = self.job()
        return Placement(job.recipe.stages[0], 1, Stack(job.test.x.shape[1]), job.data)


def ga(widths: list[int], children: int, batch_size: int, **changes: Any) -> dict[str, Any]:
    """A plain GA, with a constant rate and a fresh Adam each generation so that `fit` can do it."""
    trainer = {"learning_rate": RATE, "schedule": "constant", "restart": True}
    defaults = {
        "generations": 3,
        "genome": "tied",
        "strategy": {"population": children + 3, "keep": 3, "common_ancestor": True},
        "trainer": trainer | {"batch_size": batch_size},
        "task": {"loss_function": "cross_entropy"},
    }
    stages = [{"width": width} for width in widths]
    return {"data": {"validation": VALIDATION}, "defaults": defaults | changes, "stages": stages}


@dataclass(frozen=True)
class Timing:
    first: float
    """Each stage's founding and first generation, which is where compiling happens."""
    later: float
    error: float
    zeros: float = 0.0


def evolve(work: Work, engines: Any = None, seconds: list[float] | None = None) -> Timing:
    """Run the work's loop, with `engines.engine(...)` training and scoring if it is given."""
    job = work.job()
    stack, first, later = Stack(job.test.x.shape[1]), 0.0, 0.0
    for number, stage in enumerate(job.recipe.stages, start=1):
        place, state = Placement(stage, number, stack, job.data), State(stage.generations)
        engine = (engines.engine if engines else local_engine)(place.stage, place.data, place.plan)
        deadline = time.monotonic() + seconds[number - 1] if seconds else np.inf
        times, steps = [time.perf_counter()], loop.evolve(place, engine, 0, state, deadline)
        times += [time.perf_counter() for step in steps if step.number and step.record]
        first, later = first + times[1] - times[0], later + times[-1] - times[1]
        stack = place.export(state.archive)
    error = stage.task.error(stack, job.data.validation)
    return Timing(first, later, error, stack.zero_fraction)


def apart(task: Callable[[], Result], **environment: str) -> Result:
    """Do something in a new process, so that each side has its own backend and its defaults."""
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, context, _set, (environment,)) as pool:
        return pool.submit(task).result()


def _set(environment: dict[str, str]) -> None:
    os.environ.update(environment)


def quickest(task: Callable[[], object], repeats: int = 5) -> float:
    seconds = []
    for _ in range(repeats):
        started = time.perf_counter()
        task()
        seconds.append(time.perf_counter() - started)
    return min(seconds)
