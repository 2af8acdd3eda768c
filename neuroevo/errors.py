"""Errors that a user can put right."""

import re
import sysconfig
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from pathlib import Path
from typing import Self

LIBRARY_FOLDERS = ("stdlib", "purelib")
CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
"""What would move a terminal's cursor, restyle it or reverse its text, or cannot be printed."""


def printable(text: object) -> str:
    r"""Spell out control characters, so that a name from a user's file stays text in a terminal.

    >>> print(printable("flow\x1b[2J"))
    flow\x1b[2J
    """
    return CONTROLS.sub(lambda match: ascii(match[0])[1:-1], str(text))


class NeuroevoError(Exception):
    """A failure whose message names the cause and the remedy, so needs no traceback."""

    def __str__(self) -> str:
        return printable(super().__str__())


class RecipeError(NeuroevoError, ValueError):
    """A recipe cannot be found, read or carried out."""


class DataError(NeuroevoError, ValueError):
    """Data cannot be found, read or used."""


class DataWarning(UserWarning):
    """New rows were used, but something about them may make the results mislead."""


class DivergedError(NeuroevoError):
    """Training left no member with a finite error."""


class PluginError(NeuroevoError):
    """A plugin, or a function that a recipe names, raised an exception: this one's cause."""

    @classmethod
    def of(cls, culprit: str, error: Exception, start: int = 1) -> Self:
        """Show the frame at `start`, and those below it that are no library's."""
        frames = traceback.extract_tb(error.__traceback__)[start:]
        libraries = ("<", str(Path(__file__).parent), *map(sysconfig.get_path, LIBRARY_FOLDERS))
        files = {frame.filename for frame in frames if not frame.filename.startswith(libraries)}
        files |= {frame.filename for frame in frames[:1] if "importlib" not in frame.filename}
        where = traceback.format_list([frame for frame in frames if frame.filename in files])
        return cls(f"{culprit} failed: {type(error).__name__}: {error}\n{''.join(where)}".strip())


@contextmanager
def naming(path: Path | None) -> Iterator[None]:
    """Say which file a `DataError` is about."""
    try:
        yield
    except DataError as error:
        if path is None or printable(path) in str(error):
            raise
        raise DataError(f"{path}: {error}") from error


def suggest(word: str, choices: Iterable[str]) -> str:
    """Offer the choice closest to a mistyped word, or all of them if none is close."""
    choices = sorted(choices)
    if close := get_close_matches(word.lower(), choices, n=1):
        return f"Did you mean '{close[0]}'?"
    return f"Choose from: {', '.join(choices[:40])}{', ...' if choices[40:] else '.'}"
