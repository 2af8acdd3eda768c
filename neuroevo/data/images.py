"""Images as rows: from a folder of image files, or from an array."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator
from PIL import Image, ImageOps

from neuroevo.backend import Array
from neuroevo.data import arrays
from neuroevo.data.options import DataOptions
from neuroevo.data.preparation import (
    BLOCK_CELLS,
    MAX_FEATURES,
    MIN_ROWS,
    TEST_SHARE,
    Block,
    Data,
    Preparation,
    RawData,
)
from neuroevo.data.rows import Rows
from neuroevo.errors import DataError

SUFFIXES = {".bmp", ".gif", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"}
MAX_VALUES = 4096
"""Image files with more values than this are scaled down."""


class ImagePreparation(Preparation):
    kind: str = "images"
    shape: tuple[int, int, int]
    """Height, width and channels."""

    @property
    def image_shape(self) -> tuple[int, ...]:
        return self.shape

    def features(self) -> dict[str, int]:
        height, width, channels = self.shape
        return {f"row {y + 1} column {x + 1}": channels for y, x in np.ndindex(height, width)}

    def summary(self) -> list[str]:
        height, width, channels = self.shape
        classes = f", in {len(self.classes)} classes" if self.classes else ""
        return [f"{'Grey' if channels == 1 else 'Colour'} images of {width} by {height}{classes}"]

    def blocks(self, data: RawData, reading: Mapping[str, Any]) -> Iterator[Block]:
        size = max(1, BLOCK_CELLS // math.prod(self.shape))
        if isinstance(data, Path) and data.suffix.lower() not in arrays.SUFFIXES:
            paths, root = (image_files(data), data) if data.is_dir() else ([data], data.parent)
            for start in range(0, len(paths), size):
                some = paths[start : start + size]
                names = [path.relative_to(root).as_posix() for path in some]
                yield Block(Rows(self.read(some)), {"file": names})
        else:
            pixels = arrays.read_arrays(data)[0] if isinstance(data, Path) else np.atleast_1d(data)
            for start in range(0, len(pixels), size):
                yield Block(Rows(self.scale(pixels[start : start + size])), {})

    def restore(self, x: Array) -> Array:
        return x

    def scale(self, pixels: Array) -> Array:
        """Flatten images of whole numbers in 0..255, or of floats in 0..1, to floats in 0..1."""
        values = math.prod(self.shape)
        fits = pixels.shape[1:] == (values,) or (*pixels.shape[1:], 1)[:3] == self.shape
        if not fits or pixels.ndim > 4 or pixels.dtype.kind not in "biuf":
            raise DataError(
                f"Expected images of {self.shape} or rows of {values} numbers; "
                f"got {pixels.dtype} {pixels.shape}."
            )
        x = np.divide(pixels, 255 if pixels.dtype.kind in "iu" else 1, dtype=np.float32)
        if not 0 <= x.min() <= x.max() <= 1:
            raise DataError(
                f"Pixels run from {pixels.min()} to {pixels.max()} as {pixels.dtype}. "
                "Give whole numbers in 0..255, or floats in 0..1."
            )
        return np.asarray(x).reshape(len(x), values)

    def read(self, paths: list[Path]) -> Array:
        return self.scale(np.stack([self._pixels(path) for path in paths]))

    def _pixels(self, path: Path) -> Array:
        height, width, channels = self.shape
        with _opened(path) as file:
            image = ImageOps.exif_transpose(file)
            if image.mode == "F":
                raise DataError(
                    f"{path} holds floats. Save it with 8 or 16 bits, or use a NumPy file."
                )
            if image.mode.startswith("I"):  # Pillow would clip 16 bits, not scale them
                image = Image.fromarray((np.asarray(image) // 257).astype(np.uint8))
            white = Image.new("RGBA", image.size, "white")
            image = Image.alpha_composite(white, image.convert("RGBA"))
        return np.asarray(image.convert("L" if channels == 1 else "RGB").resize((width, height)))


def image_files(folder: Path) -> list[Path]:
    return sorted(
        path
        for path in folder.rglob("*")
        if path.suffix.lower() in SUFFIXES
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
    )


def holds_images(path: Path) -> bool:
    if path.is_dir():
        return bool(image_files(path))
    return path.suffix.lower() in arrays.SUFFIXES and arrays.read_arrays(path)[0].ndim > 2


def load_images(options: DataOptions, rng: Generator) -> Data:
    """Load a folder, whose subfolders are the labels, or a NumPy file of images."""
    path = Path(options.source)
    if path.is_dir():
        paths = image_files(path)
        preparation = ImagePreparation(shape=_common_shape(paths))
        x, names = preparation.read(paths), np.array([one.parent.name for one in paths])
    else:
        pixels, labels = arrays.read_arrays(path, options.label)
        if pixels.shape[3:] not in ((), (1,), (3,)) or not pixels.size:
            raise DataError(
                f"{path} has the shape {pixels.shape}, not (images, height, width[, 3])."
            )
        height, width, channels = (*pixels.shape, 1)[1:4]
        if height * width * channels > MAX_FEATURES:
            raise DataError(f"{path} has images past the limit of {MAX_FEATURES:,} values.")
        if options.label and labels is None:
            raise DataError(f"{path} holds no labels. Leave out --label.")
        preparation = ImagePreparation(shape=(height, width, channels))
        x, names = preparation.scale(pixels), np.zeros(len(pixels)) if labels is None else labels
    if len(x) < MIN_ROWS:
        raise DataError(f"{path} has {len(x)} images; a run needs {MIN_ROWS}.")
    classes, numbers = np.unique(names, return_inverse=True)
    rows = Rows(x)
    if len(classes) > 1:
        preparation.classes = list(map(str, classes))
        rows = Rows(x, numbers, targets=names.astype(float) if names.dtype.kind in "iuf" else None)
    return Data(*rows.split(TEST_SHARE, rng), preparation)


def _common_shape(paths: list[Path]) -> tuple[int, int, int]:
    sizes: Counter[tuple[int, int]] = Counter()
    channels = 1
    for path in paths:
        with _opened(path) as image:
            sizes[image.size] += 1
            channels = channels if Image.getmodebase(image.mode) == "L" else 3
    [((width, height), _)] = sizes.most_common(1)
    shrink = min(1, math.sqrt(MAX_VALUES / (width * height * channels)))
    return max(1, int(height * shrink)), max(1, int(width * shrink)), channels


@contextmanager
def _opened(path: Path) -> Iterator[Image.Image]:
    try:
        with Image.open(path) as image:
            yield image
    except (OSError, Image.DecompressionBombError) as error:
        raise DataError(f"{path} cannot be read as an image ({error}).") from error
