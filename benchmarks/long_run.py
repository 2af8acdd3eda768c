"""Whether memory and time stay flat over 1,000 generations, and what checkpoints cost."""

import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import psutil

import neuroevo
from cells import print_heading, print_row

GENERATIONS, WARM_UP, WINDOW = 1000, 100, 300
STAGES = {
    "tied": {"genome": "tied", "width": 32},
    # The budget stops widths from growing without end, which would be more work and not a leak.
    "evoae": {"genome": "evoae", "strategy": "tournament", "width": 32, "max_width": 32},
}
samples: list[tuple[float, float]] = []


class Meter(neuroevo.Observer):
    automatic = True

    @contextmanager
    def watch(self, run: neuroevo.RunInfo) -> Iterator[neuroevo.Listener]:
        process = psutil.Process()
        yield lambda event: samples.append((time.perf_counter(), process.memory_info().rss))


class Plugin:
    @neuroevo.hookimpl
    def register_observers(self, register: neuroevo.Register) -> None:
        register("meter", Meter)


if __name__ == "__main__":
    print_heading(
        "Genome", "Median ms: 101-400", "701-1000", "MB: 101-400", "701-1000", "Checkpoints"
    )
    for name, stage in STAGES.items():
        samples.clear()
        recipe = {"stages": [{"generations": GENERATIONS, "trainer": {"epochs": 0.2}} | stage]}
        with tempfile.TemporaryDirectory() as folder:
            run = neuroevo.run(recipe, data="mnist-5k", out=folder, plugins=[Plugin()], quiet=True)
        clock, memory = np.array(samples[:GENERATIONS]).T
        windows = slice(WARM_UP, WARM_UP + WINDOW), slice(-WINDOW, None)
        figures = [f"{np.median(np.diff(clock[window])) * 1e3:.1f}" for window in windows]
        figures += [f"{memory[window].mean() / 1e6:.0f}" for window in windows]
        share = run.metrics["checkpoint_seconds"] / run.metrics["seconds"]
        print_row(name, *figures, f"{share:.1%}")
