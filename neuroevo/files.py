"""Writing files so that a crash or a full disk leaves the old one or the new one, whole."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from neuroevo.errors import NeuroevoError

DRAFT_PREFIX = ".draft-"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a path to write to, which then takes the place of `path`."""
    draft = path.with_name(DRAFT_PREFIX + path.name)
    with writing(path):
        try:
            yield draft
            sync(draft)
            draft.replace(path)
        finally:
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


def sync(path: Path) -> None:
    with path.open("ab") as file:
        os.fsync(file.fileno())


def write_text(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8")


def write_json(path: Path, content: Any) -> None:
    write_text(path, json.dumps(content, indent=2) + "\n")
