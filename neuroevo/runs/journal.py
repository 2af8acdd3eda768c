"""Keeping a run's history and checkpoint in step on disk, at little cost."""

import copy
import json
import os
import threading
import time
from dataclasses import asdict, replace
from pathlib import Path

from neuroevo.components.observer import Generation
from neuroevo.errors import NeuroevoError
from neuroevo.files import sync, writing
from neuroevo.runs.checkpoint import Checkpoint, write_checkpoint

CHECKPOINT, HISTORY = "checkpoint.npz", "history.jsonl"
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
        path = self.folder / HISTORY
        if (path.stat().st_size if path.exists() else 0) < self.checkpoint.history_bytes:
            raise NeuroevoError(
                f"{path} is shorter than the checkpoint says. Restore it from a copy."
            )
        with writing(path):
            path.touch()
        self.mark()  # first, so that no checkpoint ever counts on lines that are gone
        with writing(path):
            os.truncate(path, self.checkpoint.history_bytes)

    def record(self, generation: Generation) -> None:
        path = self.folder / HISTORY
        with writing(path), path.open("ab") as file:
            self.checkpoint.history_bytes += file.write(
                f"{json.dumps(asdict(generation))}\n".encode()
            )
        self.mark()

    def mark(self) -> None:
        """Note a point that the run could continue from, and write it if one is due."""
        now = self.checkpoint
        # Members are immutable and copy as themselves, so only the strategy's memory is copied.
        snapshot = replace(now, seconds=self.seconds, state=copy.deepcopy(now.state))
        snapshot.front, snapshot.finished = now.front.copy(), now.finished.copy()
        with self._lock:
            self._unwritten = snapshot
        if time.monotonic() >= self._due:
            self.flush()

    def flush(self) -> None:
        with self._lock:
            if self._unwritten is None:
                return
            started = time.monotonic()
            with writing(self.folder / HISTORY):
                sync(self.folder / HISTORY)
            write_checkpoint(self.folder / CHECKPOINT, self._unwritten)
            cost = time.monotonic() - started
            self._unwritten, self._due = None, started + cost * (1 + WORK_PER_WRITE)
            self.writing_seconds += cost
