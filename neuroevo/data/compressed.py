"""Compressed files, and a limit on how far they may expand."""

import bz2
import gzip
import lzma
import zipfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path, PurePath
from tempfile import TemporaryDirectory
from typing import Any

from neuroevo.errors import DataError

OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
MAX_RATIO, FREE_BYTES = 200, 2**26
"""A file may expand to the larger of these: a multiple of its size, or a number of bytes."""
NOTES = {"readme", "license", "licence"}
"""Files that come with a published table."""


@contextmanager
def unpacked(path: Path) -> Iterator[Path]:
    """The file itself, or a temporary copy of the one file that it holds."""
    suffix = path.suffix.lower()
    if suffix not in (".zip", *OPENERS) or not path.is_file():
        yield path
        return
    with ExitStack() as exits:
        packed = exits.enter_context(path.open("rb"))
        if suffix == ".zip":
            archive = exits.enter_context(zipfile.ZipFile(packed))
            name = _only_member(archive)
            source = exits.enter_context(archive.open(name))
        else:
            name, source = path.stem, exits.enter_context(OPENERS[suffix](packed))
        copy = Path(exits.enter_context(TemporaryDirectory()), f"table{PurePath(name).suffix}")
        with copy.open("wb") as file:
            while chunk := source.read(2**22):
                _check_size(packed.tell(), file.tell() + file.write(chunk))
        yield copy


def check_archive(path: Path) -> None:
    """Refuse a workbook or a NumPy archive that would expand past the limit."""
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            _check_size(path.stat().st_size, sum(member.file_size for member in archive.infolist()))


def is_hidden(path: PurePath) -> bool:
    """Whether a relative path is a side file, as macOS and Spark leave beside data."""
    return any(part.startswith((".", "_")) and "=" not in part for part in path.parts)


def _check_size(packed_size: int, size: int) -> None:
    if size > max(FREE_BYTES, MAX_RATIO * packed_size):
        raise DataError(
            f"It expands past the limit of {MAX_RATIO} times its size. "
            "If it is sound, save it without compression."
        )


def _only_member(archive: zipfile.ZipFile) -> str:
    names = [member.filename for member in archive.infolist() if not member.is_dir()]
    names = [name for name in names if not is_hidden(PurePath(name))] or names
    names = [name for name in names if PurePath(name).stem.lower() not in NOTES] or names
    if len(names) != 1:
        raise DataError(
            f"It holds {len(names)} files ({', '.join(names[:5])}). Unpack it, and name the table."
        )
    return names[0]
