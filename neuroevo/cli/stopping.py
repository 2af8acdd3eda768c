"""Stopping the command line at once on Ctrl-C or SIGTERM."""

import contextlib
import os
import signal
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import TypeVar

from neuroevo.errors import NeuroevoError, printable
from neuroevo.files import discard_drafts
from neuroevo.runs.hints import resume_command
from neuroevo.runs.results import Run
from neuroevo.runs.session import Session

Result = TypeVar("Result")


def stoppable(work: Callable[[], Result], on_stop: Callable[[], str] = lambda: "") -> Result:
    """Do `work` in a thread, since a signal is not seen inside a compiled call or an SVM fit."""
    outcome: Future[Result] = Future()
    signals: list[int] = []

    def attempt() -> None:
        try:
            outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(error)

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda number, frame: signals.append(number))
    threading.Thread(target=attempt, daemon=True).start()
    while not wait([outcome], timeout=0.1).done:
        if signals:
            from rich.console import Console

            message = f"\nStopped. {on_stop()}"
            Console(file=sys.__stderr__).show_cursor()
            discard_drafts()
            print(printable(message), file=sys.__stderr__, flush=True)
            os._exit(128 + signals[0])  # the thread cannot be unwound, and every write is atomic
    return outcome.result()


def finish_stoppably(open_session: Callable[[], Session], quiet: bool) -> Run:
    sessions: list[Session] = []

    def work() -> Run:
        sessions.append(open_session())
        return sessions[0].finish(quiet)

    def on_stop() -> str:
        if not sessions:
            return "Nothing was changed."
        with contextlib.suppress(NeuroevoError):  # the checkpoint before it still stands
            sessions[0].journal.flush()
        return f"To continue: {resume_command(sessions[0].folder, sessions[0].job)}"

    return stoppable(work, on_stop)
