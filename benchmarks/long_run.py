"""Whether memory and time stay flat over 1,000 generations, and what checkpoints cost."""

import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import psutil

import neuroevo

GENERATIONS, WINDOW = 1000, 100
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
    print("| Genome | ms a generation: 101-200 | 901-1000 | MB: 101-200 | 901-1000 | Checkpoints |")
    print("| --- " * 6 + "|")
    for name, stage in STAGES.items():
        samples.clear()
        recipe = {"stages": [{"generations": GENERATIONS, "trainer": {"epochs": 0.2}} | stage]}
        with tempfile.TemporaryDirectory() as folder:
            run = neuroevo.run(recipe, data="mnist-5k", out=folder, plugins=[Plugin()], quiet=True)
        clock, memory = np.array(samples[:GENERATIONS]).T
        windows = slice(WINDOW, 2 * WINDOW), slice(-WINDOW, None)
        figures = [f"{np.diff(clock[window]).mean() * 1e3:.1f}" for window in windows]
        figures += [f"{memory[window].mean() / 1e6:.0f}" for window in windows]
        share = run.metrics["checkpoint_seconds"] / run.metrics["seconds"]
        print(f"| {name} | {' | '.join(figures)} | {share:.1%} |", flush=True)
