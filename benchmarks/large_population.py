"""What each of 10,000 tiny members costs in a generation, with its scoring and the run's files."""

import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

import neuroevo
from cells import print_heading, print_row

MEMBERS, GENERATIONS = 10_000, 30
times: list[float] = []


class Timer(neuroevo.Observer):
    automatic = True

    @contextmanager
    def watch(self, run: neuroevo.RunInfo) -> Iterator[neuroevo.Listener]:
        yield lambda event: times.append(time.perf_counter())


def recipe(strategy: str) -> dict[str, Any]:
    stage = {"genome": {"name": "mlp", "noise": 0.01}, "width": 4, "trainer": "none"}
    search = {"strategy": {"name": strategy, "population": MEMBERS}, "generations": GENERATIONS}
    return {"stages": [stage | search]}


def by_run(strategy: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        neuroevo.run(recipe(strategy), data="iris", out=folder, plugins=[Timer], quiet=True)


def by_search(strategy: str) -> None:
    search, rng = neuroevo.Search(recipe(strategy), inputs=4, outputs=4), np.random.default_rng(0)
    while not search.done:
        members = search.ask()
        search.tell(members, rng.random(len(members)))
        times.append(time.perf_counter())


if __name__ == "__main__":
    print_heading("Strategy", "`run`: microseconds a member", "`Search`")
    for strategy in ("truncation", "cma-es"):
        cells = []
        for way in (by_run, by_search):
            times.clear()
            way(strategy)
            # The first generation compiles.
            cells.append(f"{1e6 * np.diff(times[1:GENERATIONS]).mean() / MEMBERS:.1f}")
        print_row(f"`{strategy}`", *cells)
