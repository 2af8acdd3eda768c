"""Random smooth distortions of images, inside the compiled step."""

import itertools

import numpy as np

from neuroevo import Array, Tensor, noise, ops

WAVES = 4
"""Cosines along each axis that make up the elastic part."""
SHEAR = 3.2
"""The affine part's deviation, for each unit of strength."""


def warp(images: Tensor, strength: float, seed: Tensor) -> Tensor:
    """Shift, turn, stretch and bend each image at random, by about `strength` of its side."""
    count, height, width, channels = images.shape
    fields = strength * _fields(height, width)
    shifts = ops.matmul(noise((2 * count, len(fields)), seed), fields)
    ys, xs = np.indices((height, width), np.float32).reshape(2, 1, -1)

    # A blank border, one pixel before and two after, is what lies beyond the image.
    framed = ops.reshape(ops.pad(images, [(0, 0), (1, 2), (1, 2), (0, 0)]), (-1, channels))
    y = ops.clip(shifts[:count] * height + ys + 1, 0, height + 1)
    x = ops.clip(shifts[count:] * width + xs + 1, 0, width + 1)
    top, left = ops.floor(y), ops.floor(x)
    line = ops.cast(top, "int32") + np.arange(count, dtype=np.int32)[:, None] * (height + 3)
    corner = line * (width + 3) + ops.cast(left, "int32")

    def blend(start: Tensor, end: Tensor, share: Tensor) -> Tensor:
        return start + (end - start) * share[..., None]

    upper, lower = (
        blend(ops.take(framed, at, axis=0), ops.take(framed, at + 1, axis=0), x - left)
        for at in (corner, corner + width + 3)
    )
    return ops.reshape(blend(upper, lower, y - top), images.shape)


def _fields(height: int, width: int) -> Array:
    """Patterns of displacement over the pixels, to be added up with random weights."""
    ys, xs = np.meshgrid(np.linspace(0, 1, height), np.linspace(0, 1, width), indexing="ij")
    elastic = np.array(
        [
            np.cos(np.pi * down * ys) * np.cos(np.pi * across * xs) / (8 + down**2 + across**2)
            for down, across in itertools.product(range(WAVES), repeat=2)
        ]
    )
    elastic /= np.sqrt(np.square(elastic).sum(axis=0).mean())
    fields = np.array([*elastic, SHEAR * (ys - 0.5), SHEAR * (xs - 0.5)], np.float32)
    return fields.reshape(len(fields), -1)
