import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from neuroevo import Event, Generation, Listener, Observer, RunInfo

EVALUATING = "Evaluating on the test rows"


class Progress(Observer):
    """Shows progress on standard error: a live bar in a terminal, plain lines in a pipe."""

    automatic = True

    @contextmanager
    def watch(self, run: RunInfo) -> Iterator[Listener]:
        from rich.console import Console
        from rich.progress import BarColumn, SpinnerColumn, TextColumn
        from rich.progress import Progress as Bars
        from rich.table import Column

        if run.quiet:
            yield lambda event: None
            return
        _say(f"{run.title}: {run.data}, on {run.device}")
        _say("\n".join(f"  {line}" for line in run.reading))
        if advice := run.device.advice():
            _say(advice)
        console, tracker = Console(stderr=True), _Tracker(run)
        if not console.is_terminal:
            yield lambda event: _say(tracker.describe(event))
            return

        text = TextColumn("{task.description}", markup=False, table_column=Column(no_wrap=True))
        columns = SpinnerColumn(), text, BarColumn(bar_width=None)
        with Bars(*columns, console=console, transient=True, refresh_per_second=4) as bars:
            bar = bars.add_task("Compiling", total=1)

            def show(event: Event) -> None:
                line = tracker.describe(event)
                if not isinstance(event, Generation):
                    summary, _, line = line.partition("\n")
                    console.print(summary, markup=False, highlight=False)
                # A full bar would stop the spinner while the probes are still at work.
                bars.update(
                    bar, completed=min(tracker.done, 0.999), description=line or "Compiling"
                )

            yield show


class _Tracker:
    """Puts events into words, with the training time left at the pace of the arithmetic so far."""

    def __init__(self, run: RunInfo) -> None:
        self.stages, self.budget = run.stages, run.seconds_left
        self.costs = [max(stage.cost, 1) for stage in run.stages]
        self.started = time.monotonic()
        self.worked = 0.0
        """The share done in this sitting, where `done` also counts what was skipped or resumed."""
        self.done = 0.0

    def describe(self, event: Event) -> str:
        outline, count = self.stages[event.stage - 1], len(self.stages)
        place = f"Stage {event.stage}/{count}"
        if isinstance(event, Generation):
            self.done = self._share(event.stage, event.generation / outline.generations)
            self.worked += self.costs[event.stage - 1] / outline.generations / sum(self.costs)
            elapsed = time.monotonic() - self.started
            left = round(
                max(0, min(elapsed / self.worked * (1 - self.done), self.budget - elapsed))
            )
            return (
                f"{place}  generation {event.generation}/{outline.generations}  "
                f"error {event.best_error:.4g}  zeros {event.zeros:.0%}  "
                f"{left // 60}:{left % 60:02} left"
            )
        self.done = self._share(event.stage, 1)
        summary = (
            f"{place} done: {event.genome}, width {event.width}, "
            f"error {event.error:.4g}, {event.seconds:.1f} s"
        )
        return summary if event.stage < count else f"{summary}\n{EVALUATING}"

    def _share(self, stage: int, within: float) -> float:
        return (sum(self.costs[: stage - 1]) + within * self.costs[stage - 1]) / sum(self.costs)


def _say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)
