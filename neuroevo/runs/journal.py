"""Keeping a run's logs and checkpoint in step on disk, at little cost."""

import json
import os
import threading
import time
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from neuroevo.errors import NeuroevoError
from neuroevo.files import sync, writing
from neuroevo.runs import storage
from neuroevo.runs.checkpoint import Checkpoint

CHECKPOINT, HISTORY, LINEAGE = "checkpoint.npz", "history.jsonl", "lineage.jsonl"
LOGS = HISTORY, LINEAGE
WORK_PER_WRITE = 40
"""A checkpoint is due after this many times as long as the last one took to write."""


class Journal:
    def __init__(self, folder: Path, checkpoint: Checkpoint, started: float) -> None:
        self.folder, self.checkpoint = folder, checkpoint
        self.started = started - checkpoint.seconds
        self.writing_seconds = 0.0
        self._unwritten: Checkpoint | None = None
        self._due = 0.0
        self._lock = threading.Lock()  # the command line flushes from another thread on a signal

    @property
    def seconds(self) -> float:
        """The run's time so far, over all its sittings."""
        return time.monotonic() - self.started

    def rewind(self) -> None:
        """Drop the generations that the checkpoint does not hold, as they will be run again."""
        sizes = {self.folder / name: self.checkpoint.log_bytes.get(name, 0) for name in LOGS}
        for path, size in sizes.items():
            if path.is_symlink():  # shortening it would shorten its target
                raise NeuroevoError(f"{path} is a link, which no run makes. Put the file there.")
            if (path.stat().st_size if path.exists() else 0) < size:
                raise NeuroevoError(
                    f"{path} is shorter than the checkpoint says. Restore it from a copy."
                )
        self.mark()  # first, so that no checkpoint ever counts on lines that are gone
        for path, size in sizes.items():
            with writing(path):
                os.truncate(path, size)

    def append(self, log: str, line: Mapping[str, Any]) -> None:
        with writing(self.folder / log), (self.folder / log).open("ab") as file:
            size = file.write(f"{json.dumps(line)}\n".encode())
        sizes = self.checkpoint.log_bytes
        self.checkpoint.log_bytes = sizes | {log: sizes.get(log, 0) + size}

    def mark(self) -> None:
        """Note a point that the run could continue from, and write it if one is due."""
        snapshot = replace(self.checkpoint.snapshot(), seconds=self.seconds)
        with self._lock:
            self._unwritten = snapshot
        if time.monotonic() >= self._due:
            self.flush()

    def flush(self) -> None:
        with self._lock:
            if self._unwritten is None:
                return
            started = time.monotonic()
            for log in LOGS:
                with writing(self.folder / log):
                    sync(self.folder / log)
            storage.save(self.folder / CHECKPOINT, self._unwritten)
            cost = time.monotonic() - started
            self._unwritten, self._due = None, started + cost * (1 + WORK_PER_WRITE)
            self.writing_seconds += cost
