"""Errors that a user can put right."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from pathlib import Path


class NeuroevoError(Exception):
    """A failure whose message names the cause and the remedy, so needs no traceback."""


class RecipeError(NeuroevoError, ValueError):
    """A recipe cannot be found, read or carried out."""


class DataError(NeuroevoError, ValueError):
    """Data cannot be found, read or used."""


class DivergedError(NeuroevoError):
    """Training left no member with a finite error."""


@contextmanager
def naming(path: Path | None) -> Iterator[None]:
    """Say which file a `DataError` is about."""
    try:
        yield
    except DataError as error:
        if path is None or str(path) in str(error):
            raise
        raise DataError(f"{path}: {error}") from error


def suggest(word: str, choices: Iterable[str]) -> str:
    """Offer the choice closest to a mistyped word, or all of them if none is close."""
    choices = sorted(choices)
    if close := get_close_matches(word.lower(), choices, n=1):
        return f"Did you mean '{close[0]}'?"
    return f"Choose from: {', '.join(choices[:40])}{', ...' if choices[40:] else '.'}"
