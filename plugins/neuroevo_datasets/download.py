"""Finding a published file in the data folder, and downloading it only if it is absent."""

import hashlib
import os
from pathlib import Path

from neuroevo import DataError, data_home

TIMEOUT_SECONDS = 5


def fetch(name: str, url: str, sha256: str, remedy: str) -> Path:
    """The checked file at `name` under the data folder."""
    path = data_home() / name
    if not path.exists():
        mirror = os.environ.get("NEUROEVO_MIRROR")
        _download(f"{mirror.rstrip('/')}/{name}" if mirror else url, path, sha256, remedy)
    elif hashlib.sha256(path.read_bytes()).hexdigest() != sha256:
        raise DataError(
            f"{path} is truncated or changed: its checksum is not the published file's.\n"
            "Delete it, and the next run will download it again."
        )
    return path


def _download(url: str, path: Path, sha256: str, remedy: str) -> None:
    import pooch  # slow to import, and seldom needed

    try:
        downloader = pooch.HTTPDownloader(timeout=TIMEOUT_SECONDS)
        pooch.retrieve(url, f"sha256:{sha256}", path.name, path.parent, downloader=downloader)
    except (OSError, ValueError) as error:
        # The messages of requests and pooch run to several lines of internals.
        cause = "its checksum is wrong" if "hash" in str(error) else type(error).__name__
        raise DataError(
            f"{path} is absent, and downloading {url} failed ({cause}).\n{remedy}"
        ) from error
