"""Writing files so that a crash leaves the old one or the new one whole, and reading them back."""

import json
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from neuroevo.errors import NeuroevoError

DRAFT_PREFIX = ".draft-"

_drafts: set[Path] = set()


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a new, empty file to write to, which then takes the place of `path`."""
    # The suffix is kept, as Keras and NumPy go by it. `tempfile` would make the file private.
    draft = path.with_name(f"{DRAFT_PREFIX}{secrets.token_hex(8)}{path.suffix}")
    with writing(path):
        draft.touch(exist_ok=False)
        _drafts.add(draft)
        try:
            if replaces := path.is_file():
                mode = path.stat().st_mode & 0o777
                draft.chmod(mode | 0o600)
            yield draft
            with draft.open("r+b") as file:  # this fails if the draft has been discarded
                os.fsync(file.fileno())
            if replaces:
                draft.chmod(mode)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
            _drafts.discard(draft)


def discard_drafts() -> None:
    """Remove what this process is part way through writing, before it exits at once."""
    for draft in _drafts.copy():
        draft.unlink(missing_ok=True)


@contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise NeuroevoError(
            f"Cannot write {path}: {error.strerror or error}. What was there is intact. "
            "Free some space, or use a folder that exists and is writable."
        ) from error


@contextmanager
def reading(path: Path, remedy: str = "Restore it from a copy.") -> Iterator[None]:
    """Blame the file for any failure, as libraries raise all kinds of error on damaged bytes."""
    try:
        yield
    except (NeuroevoError, MemoryError):
        raise
    except PermissionError as error:
        raise NeuroevoError(f"Cannot read {path}: {error.strerror}.") from error
    except Exception as error:
        if not path.exists():
            raise NeuroevoError(f"{path} is missing. {remedy}") from error
        cause = f"{type(error).__name__}: {error}".splitlines()[0][:120]
        raise NeuroevoError(f"{path} is damaged ({cause}). {remedy}") from error


def sync(path: Path) -> None:
    with path.open("ab") as file:
        os.fsync(file.fileno())


def write_text(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8")


def write_json(path: Path, content: Any) -> None:
    write_text(path, json.dumps(content, indent=2) + "\n")
