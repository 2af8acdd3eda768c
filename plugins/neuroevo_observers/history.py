import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict

from neuroevo import Event, Generation, Listener, Observer, RunInfo


class History(Observer):
    """Writes history.jsonl, a line for each generation."""

    automatic = True

    @contextmanager
    def watch(self, run: RunInfo) -> Iterator[Listener]:
        def record(event: Event) -> None:
            if run.folder and isinstance(event, Generation):
                with (run.folder / "history.jsonl").open("a", encoding="utf-8") as file:
                    print(json.dumps(asdict(event)), file=file)

        yield record
