"""Image files: finding them, and reading their pixels."""

import math
import os
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageOps

from neuroevo.backend import Array
from neuroevo.errors import DataError

SUFFIXES = {".bmp", ".gif", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"}
MAX_VALUES = 4096
"""Image files with more values than this are scaled down."""
SIDEWAYS = (5, 6, 7, 8)  # EXIF orientations
SIGNED = 2  # a TIFF sample format


def image_files(folder: Path) -> list[Path]:
    """Those in subfolders too, including linked ones, but no hidden ones."""
    paths = []
    for name, subfolders, files in os.walk(folder, followlinks=True):
        here = Path(name)
        above = {parent.resolve() for parent in (here, *here.parents)}
        subfolders[:] = [
            sub for sub in subfolders if sub[0] != "." and (here / sub).resolve() not in above
        ]
        paths += [here / file for file in files if file[0] != "."]
    return sorted(path for path in paths if path.suffix.lower() in SUFFIXES)


def survey(paths: list[Path]) -> tuple[tuple[int, int, int], tuple[float, float] | None]:
    """The shape to give every image, and the pixels' range if it is not that of their type."""
    sizes: Counter[tuple[int, int]] = Counter()
    channels, low, high, has_bytes = 1, math.inf, -math.inf, False
    for path in paths:
        with _opened(path) as image:
            sideways = image.getexif().get(ExifTags.Base.Orientation) in SIDEWAYS
            # Pillow already gives a TIFF file's size as it is when upright.
            sizes[image.size[::-1] if sideways and image.format != "TIFF" else image.size] += 1
            channels = channels if Image.getmodebase(image.mode) == "L" else 3
            if (pixels := _deep_pixels(image, path)) is None:
                has_bytes = True
            else:
                low, high = min(low, float(pixels.min())), max(high, float(pixels.max()))
    [((width, height), _)] = sizes.most_common(1)
    shrink = min(1, math.sqrt(MAX_VALUES / (width * height * channels)))
    shape = max(1, int(height * shrink)), max(1, int(width * shrink)), channels
    fills_16_bits = 0 <= low <= high < 2**16 and high - low >= 2**15 - has_bytes * 2**14
    if 0 <= low <= high <= 1:
        return shape, (0.0, 1.0)
    return shape, None if low > high or fills_16_bits else (low, high)


def read_image(
    path: Path, shape: tuple[int, int, int], pixel_range: tuple[float, float] | None, checked: bool
) -> Array:
    """Upright, resized, and as floats in 0..1. Unless `checked`, pixels past 16 bits wrap."""
    height, width, channels = shape
    with _opened(path) as file:
        image = ImageOps.exif_transpose(file)
        if (pixels := _deep_pixels(file, path, image)) is not None:
            if pixel_range:
                image = Image.fromarray(to_unit_range(pixels, pixel_range)).resize((width, height))
                return np.repeat(np.asarray(image).clip(0, 1)[..., None], channels, axis=2)
            if pixels.dtype.kind == "f" or (
                checked and not 0 <= pixels.min() <= pixels.max() < 2**16
            ):
                raise DataError(f"{path} has pixels of another kind than the training images.")
            if image.mode != "L":  # Pillow would clip 16 bits, not scale them
                image = Image.fromarray((np.asarray(image) // 257).astype(np.uint8))
        white = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(white, image.convert("RGBA"))
    image = image.convert("L" if channels == 1 else "RGB").resize((width, height))
    return np.asarray(np.divide(np.asarray(image), 255, dtype=np.float32)).reshape(shape)


def to_unit_range(pixels: Array, pixel_range: tuple[float, float]) -> Array:
    low, high = pixel_range
    return np.asarray(((pixels - np.float64(low)) / (high - low or 1)).clip(0, 1), np.float32)


def _deep_pixels(file: Image.Image, path: Path, upright: Image.Image | None = None) -> Array | None:
    """The pixels of a grey image that are anything but unsigned bytes."""
    tags = getattr(file, "tag_v2", None)
    signed = tags is not None and SIGNED in tags.get(ExifTags.Base.SampleFormat, ())
    if not (file.mode[0] in "IF" or (file.mode == "L" and signed)):
        return None
    pixels = np.asarray(upright or file)
    if not np.isfinite(pixels).all():
        raise DataError(f"{path} has pixels that are not finite numbers.")
    # Pillow holds signed bytes as unsigned, and unsigned 32-bit integers as signed.
    if file.mode == "L":
        return pixels.view(np.int8)
    return (
        pixels.view(np.uint32) if file.mode == "I" and tags is not None and not signed else pixels
    )


@contextmanager
def _opened(path: Path) -> Iterator[Image.Image]:
    try:
        with Image.open(path) as image:
            yield image
    except (OSError, Image.DecompressionBombError) as error:
        raise DataError(f"{path} cannot be read as an image ({error}).") from error
