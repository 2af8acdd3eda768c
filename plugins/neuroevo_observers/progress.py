import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from time import monotonic

from neuroevo import Event, Generation, Listener, Observer, RunInfo
from neuroevo_observers.tracker import Tracker

REFRESHES_PER_SECOND = 4


class Progress(Observer):
    """Shows progress: live in a terminal or a notebook, and as plain lines in a pipe."""

    automatic = True

    @contextmanager
    def watch(self, run: RunInfo) -> Iterator[Listener]:
        from rich.console import Console

        if run.quiet:
            yield lambda event: None
            return
        heading = [f"{run.title}: {run.data}, on {run.device}"]
        heading += [f"  {line}" for line in run.reading]
        heading += filter(None, [run.device.advice()])
        console = Console(stderr=True)
        show = _in_notebook if console.is_jupyter else _live if console.is_terminal else _as_lines
        with show("\n".join(heading), Tracker(run)) as listener:
            yield listener


@contextmanager
def _as_lines(heading: str, tracker: Tracker) -> Iterator[Listener]:
    def show(event: Event) -> None:
        _say(tracker.describe(event))
        if tracker.finished:
            _say(tracker.status)

    _say(heading)
    yield show


@contextmanager
def _live(heading: str, tracker: Tracker) -> Iterator[Listener]:
    """Finished stages stay on the screen, above a bar and a line for the stage under way."""
    from rich.console import Console, Group
    from rich.live import Live
    from rich.progress_bar import ProgressBar
    from rich.spinner import Spinner
    from rich.text import Text

    console, spinner = Console(stderr=True), Spinner("dots")

    def picture() -> Group:
        spinner.update(text=Text(tracker.status))
        curves = map(Text, tracker.curves())
        return Group(spinner, *curves, ProgressBar(total=1, completed=tracker.done, width=60))

    def show(event: Event) -> None:
        line = tracker.describe(event)
        if not isinstance(event, Generation):
            console.print(Text(line))

    _say(heading)
    with Live(
        get_renderable=picture,
        console=console,
        transient=True,
        refresh_per_second=REFRESHES_PER_SECOND,
    ):
        yield show


@contextmanager
def _in_notebook(heading: str, tracker: Tracker) -> Iterator[Listener]:
    """One output that is rewritten in place, since a notebook shows standard error as a fault."""
    lines, due = [heading], 0.0
    output = import_module("IPython.display").DisplayHandle()

    def draw(*passing: str) -> None:
        output.update({"text/plain": "\n".join([*lines, *passing])}, raw=True)

    def show(event: Event) -> None:
        nonlocal due
        line = tracker.describe(event)
        if not isinstance(event, Generation):
            lines.append(line)
        elif monotonic() < due:
            return
        due = monotonic() + 1 / REFRESHES_PER_SECOND
        draw(tracker.status, *tracker.curves())

    output.display({"text/plain": heading}, raw=True)
    try:
        yield show
    finally:
        draw()


def _say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)
