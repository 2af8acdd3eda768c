"""Errors that a user can put right."""

from collections.abc import Iterable
from difflib import get_close_matches


class NeuroevoError(Exception):
    """A failure whose message names the cause and the remedy, so needs no traceback."""


class RecipeError(NeuroevoError):
    """A recipe cannot be found, read or carried out."""


class DataError(NeuroevoError):
    """Data cannot be found, read or used."""


class DivergedError(NeuroevoError):
    """Training left no member with a finite error."""


def suggest(word: str, choices: Iterable[str]) -> str:
    """Offer the choice closest to a mistyped word, or all of them if none is close."""
    choices = sorted(choices)
    if close := get_close_matches(word.lower(), choices, n=1):
        return f"Did you mean '{close[0]}'?"
    return f"Choose from: {', '.join(choices)}."
