"""Image files are read upright, and over their pixels' real range."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import neuroevo
from neuroevo.data.preparation import as_type

LEVELS = np.random.default_rng(0).integers(0, 101, (12, 4, 6))
LEVELS[:, 0, :2] = 0, 100


def load(source):
    options = neuroevo.DataOptions(source=source)
    preparation = neuroevo.load_images(options, np.random.default_rng(0)).preparation
    return preparation, np.concatenate([b.rows.x for b in preparation.blocks(Path(source), {})])


def save(images, suffix="png", folder="set", **options):
    Path(folder).mkdir(parents=True)
    for number, image in enumerate(images):
        Image.fromarray(image).save(f"{folder}/{number:02}.{suffix}", **options)


@pytest.mark.parametrize(
    ("dtype", "low", "step", "suffix"),
    [
        (np.uint16, 0, 1, "png"),
        (np.uint16, 40_000, 3, "tif"),
        (np.int32, -1000, 20, "tif"),
        (np.int32, 0, 10**7, "tif"),
        (np.float32, -2.5, 0.5, "tif"),
    ],
)
def test_deep_pixels_span_their_real_range(dtype, low, step, suffix):
    save((low + step * LEVELS).astype(dtype), suffix)
    np.testing.assert_allclose(load("set")[1], LEVELS.reshape(12, -1) / 100, atol=1e-6)


def test_signed_bytes_and_deep_arrays_span_their_real_range():
    save((LEVELS - 50).astype(np.int8).view(np.uint8), "tif", tiffinfo={339: 2})
    np.save("set.npy", (LEVELS * 30 - 1000).astype(np.int16))
    for source in ("set", "set.npy"):
        np.testing.assert_allclose(load(source)[1], LEVELS.reshape(12, -1) / 100, atol=1e-6)


@pytest.mark.parametrize("suffix", ["png", "tif"])
def test_a_rotation_in_exif_is_undone(suffix):
    exif = Image.Exif()
    exif[0x0112] = 6
    save(np.rot90(LEVELS.astype(np.uint8), axes=(1, 2)), suffix, exif=exif)
    preparation, x = load("set")
    assert preparation.shape == (4, 6, 1)
    np.testing.assert_allclose(x * 255, LEVELS.reshape(12, -1), atol=1e-4)


def test_a_linked_subfolder_is_read_and_a_loop_is_not_followed():
    save(LEVELS.astype(np.uint8), folder="set/cats")
    save(LEVELS.astype(np.uint8), folder="elsewhere")
    Path("set/dogs").symlink_to(Path("elsewhere").resolve())
    Path("set/cats/all").symlink_to(Path("set").resolve())
    preparation, x = load("set")
    assert (preparation.classes, len(x)) == (["cats", "dogs"], 24)


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        (["1", "2"], ["1", "2"]),
        ([b"cat", b"dog"], ["cat", "dog"]),
        ([False, True], [False, True]),
        ([0.5, 2.0, np.nan], [0.5, 2.0]),
    ],
)
def test_the_classes_of_an_archive_keep_their_type(labels, expected):
    rng = np.random.default_rng(0)
    np.savez("a.npz", x=rng.random((30, 4, 4)), y=np.resize(labels, 30))
    data = neuroevo.load_images(neuroevo.DataOptions(source="a.npz"), rng)
    assert as_type(data.preparation.classes, data.preparation.class_type).tolist() == expected
    assert (data.train.labels == -1).any() == (len(labels) == 3)
