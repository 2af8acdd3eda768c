"""The IDX files that MNIST and its look-alikes come in."""

import gzip
import math
import struct
import zlib
from pathlib import Path
from typing import ClassVar

import numpy as np
from numpy.random import Generator

from neuroevo import Array, Data, DataError, DataOptions, DataSource, ImagePreparation, Rows

NAMES = (
    "train-images-idx3-ubyte",
    "train-labels-idx1-ubyte",
    "t10k-images-idx3-ubyte",
    "t10k-labels-idx1-ubyte",
)
MAX_BYTES = 2**31


class IdxFolder(DataSource):
    """A folder of four IDX files named as MNIST's are, gzipped or not."""

    named: ClassVar[bool] = False

    def reads(self, path: Path) -> bool:
        return path.is_dir() and bool(find_files(path))

    def load(self, options: DataOptions, rng: Generator) -> Data:
        found = find_files(Path(options.source))
        if missing := [name for name in NAMES if name not in found]:
            raise DataError(f"{options.source} lacks {' and '.join(missing)} (gzipped or not).")
        return read_digits([found[name] for name in NAMES])


def find_files(folder: Path) -> dict[str, Path]:
    """The files that are there, under any usual spelling: some unzippers write `.idx3`."""
    files = {
        path.name.lower().removesuffix(".gz").replace(".idx", "-idx"): path
        for path in sorted(folder.iterdir())
        if path.is_file()
    }
    return {name: files[name] for name in NAMES if name in files}


def read_digits(paths: list[Path], limits: tuple[int, int] | None = None) -> Data:
    """Read the files in the order of `NAMES`, keeping only the first rows if there are `limits`."""
    train, test = _read_pair(*paths[:2]), _read_pair(*paths[2:])
    if train.x.shape[1:] != test.x.shape[1:]:
        raise DataError(
            f"{paths[0]} has images of {train.x.shape[1:]}, but {paths[2]} of {test.x.shape[1:]}."
        )
    train_rows, test_rows = limits or (None, None)
    return prepare_digits(train[:train_rows], test[:test_rows])


def prepare_digits(train: Rows, test: Rows) -> Data:
    preparation = ImagePreparation(shape=(train.x.shape[1], train.x.shape[2], 1))
    train, test = (Rows(preparation.scale(part.x), part.labels) for part in (train, test))
    return Data(train, test, preparation)


def _read_pair(image_path: Path, label_path: Path) -> Rows:
    images, labels = _read_array(image_path, axes=3), _read_array(label_path, axes=1)
    if len(images) != len(labels):
        raise DataError(
            f"{image_path} has {len(images)} images, but {label_path} has {len(labels)} labels."
        )
    return Rows(images, labels)


def _read_array(path: Path, axes: int) -> Array:
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rb") as file:
            magic, *shape = struct.unpack(f">{1 + axes}I", file.read(4 * (1 + axes)))
            if magic != 0x0800 + axes:
                raise DataError(f"{path} is not an IDX file of unsigned bytes with {axes} axes.")
            size = math.prod(shape)
            if not 0 < size <= MAX_BYTES:
                raise DataError(f"{path} declares the shape {shape}; it must hold 1 byte to 2 GiB.")
            content = file.read(size + 1)
    except (EOFError, struct.error, zlib.error, gzip.BadGzipFile) as error:
        raise DataError(f"{path} is truncated or damaged ({error}). Copy it again.") from error
    if len(content) != size:
        fault = f"is truncated at {len(content):,} of" if len(content) < size else "runs past"
        raise DataError(
            f"{path} {fault} the {size:,} bytes that its header declares. Copy it again."
        )
    return np.frombuffer(content, np.uint8).reshape(shape)
