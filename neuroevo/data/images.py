"""Images as rows: from a folder of image files, or from an array."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from hashlib import blake2b
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator

from neuroevo.backend import Array
from neuroevo.data import arrays
from neuroevo.data.image_files import image_files, read_image, survey, to_unit_range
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
    ValueType,
)
from neuroevo.data.rows import Rows, offset_of
from neuroevo.data.splitting import find_copies
from neuroevo.errors import DataError, naming

CLASS_TYPES: dict[str, ValueType] = {"b": "boolean", "f": "float", "U": "text"}
"""By NumPy's kind. Integers are known by their spelling."""


class ImagePreparation(Preparation):
    """Flattens images of one shape to rows of floats in 0..1.

    >>> ImagePreparation(shape=(1, 2, 1)).scale(np.array([[[0, 255]]])).tolist()
    [[0.0, 1.0]]
    """

    kind: str = "images"
    shape: tuple[int, int, int]
    """Height, width and channels."""
    pixel_range: tuple[float, float] | None = None
    """What becomes 0..1, for images of more than a byte a pixel."""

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
        is_scaled = pixels.dtype.kind == "f" and 0 <= pixels.min() <= pixels.max() <= 1
        if self.pixel_range and not is_scaled and pixels.dtype != np.uint8:
            pixels = to_unit_range(pixels, self.pixel_range)
        x = np.divide(pixels, 255 if pixels.dtype.kind in "iu" else 1, dtype=np.float32)
        if not 0 <= x.min() <= x.max() <= 1:
            raise DataError(
                f"Pixels run from {pixels.min()} to {pixels.max()} as {pixels.dtype}. "
                "Give whole numbers in 0..255, or floats in 0..1."
            )
        return np.asarray(x).reshape(len(x), values)

    def read(self, paths: list[Path]) -> Array:
        # A run that stored no range was trained on unchecked pixels, and keeps its outputs.
        how = self.shape, self.pixel_range, "pixel_range" in self.model_fields_set
        return np.stack([read_image(path, *how).ravel() for path in paths])


def holds_images(path: Path) -> bool:
    """Whether this is a folder of image files, or a NumPy file of images."""
    if path.is_dir():
        return bool(image_files(path))
    with naming(path):
        return path.suffix.lower() in arrays.SUFFIXES and arrays.read_arrays(path)[0].ndim > 2


def load_images(options: DataOptions, rng: Generator, pixels: Array | None = None) -> Data:
    """Load a folder, whose subfolders are the labels, or a NumPy file of images, or `pixels`."""
    path, labels, class_type = Path(options.source), None, None
    source = path if pixels is None else "The array"
    if pixels is None and path.is_dir():
        paths = image_files(path)
        shape, pixel_range = survey(paths)
        preparation = ImagePreparation(shape=shape, pixel_range=pixel_range)
        x, labels = preparation.read(paths), np.array([file.parent.name for file in paths])
    else:
        if pixels is None:
            pixels, labels = arrays.read_arrays(path, options.label)
        if options.label and labels is None:
            raise DataError(f"{source} holds no labels. Leave out --label.")
        preparation = _suited_to(pixels, source)
        x = preparation.scale(pixels)
        class_type = None if labels is None else CLASS_TYPES.get(labels.dtype.kind)
    if len(x) < MIN_ROWS:
        raise DataError(f"{source} has {len(x)} images; a run needs {MIN_ROWS}.")
    labels = np.zeros(len(x)) if labels is None else labels
    classes, class_numbers = np.unique(labels, return_inverse=True)
    if labels.dtype.kind == "f":
        classes, class_numbers = (
            classes[~np.isnan(classes)],
            np.where(np.isnan(labels), -1, class_numbers),
        )
    rows = Rows(x, numbers=np.arange(len(x)))
    if options.keep_copies_together:
        digests = b"".join(blake2b(row.tobytes(), digest_size=8).digest() for row in x)
        rows = replace(rows, copies=find_copies([np.frombuffer(digests, np.uint64), class_numbers]))
    if len(classes) > 1:
        targets = labels.astype(float) if labels.dtype.kind in "iuf" else None
        preparation.classes, preparation.label_offset = list(map(str, classes)), offset_of(targets)
        preparation.class_type = class_type
        rows = replace(
            rows, labels=class_numbers, targets=targets, target_offset=preparation.label_offset
        )
    return Data(*rows.split(TEST_SHARE, rng), preparation)


def _suited_to(pixels: Array, source: object) -> ImagePreparation:
    if pixels.ndim < 3 or pixels.shape[3:] not in ((), (1,), (3,)) or not pixels.size:
        raise DataError(f"{source} has the shape {pixels.shape}, not (images, height, width[, 3]).")
    height, width, channels = (*pixels.shape, 1)[1:4]
    if height * width * channels > MAX_FEATURES:
        raise DataError(f"{source} has images past the limit of {MAX_FEATURES:,} values.")
    preparation = ImagePreparation(shape=(height, width, channels))
    if pixels.dtype.kind in "iu" and not 0 <= pixels.min() <= pixels.max() <= 255:
        preparation.pixel_range = float(pixels.min()), float(pixels.max())
    return preparation
