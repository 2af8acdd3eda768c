"""Random smooth distortions of images, inside the compiled step."""

import itertools
from typing import Literal, Self

import numpy as np
from pydantic import PrivateAttr

from neuroevo import Array, Corruption, RecipeError, Rows, Tensor, noise, ops, option

SHEAR = 3.2
"""The deviation of turning and stretching, for each unit of strength."""


class Warp(Corruption):
    """Affine and elastic warps of images. Other data, codes included, is left alone."""

    affine: float = option(0.03, "Shifts, turns and stretches, as a share of a side.", ge=0, le=1)
    elastic: float = option(0.03, "Smooth bending, as a share of a side.", ge=0, le=1)
    waves: int = option(4, "Cosines along each axis of the bending; more is finer.", ge=2, le=16)
    share: float = option(1.0, "Of each batch that is warped.", gt=0, le=1)
    target: Literal["clean", "warped"] = option("clean", "What an autoencoder must give back.")

    _shape: tuple[int, ...] | None = PrivateAttr(None)

    def given(self, rows: Rows) -> Self:
        if "share" in self.ranges:
            raise RecipeError("a warp's share sets the shape of a step, so cannot be a range.")
        warp = self.replace()
        warp._shape = rows.image_shape
        return warp

    def rows(self, x: Tensor, seed: Tensor) -> Tensor:
        return self._warp(x, seed) if self.target == "warped" else x

    def inputs(self, x: Tensor, seed: Tensor) -> Tensor:
        return self._warp(x, seed) if self.target == "clean" else x

    def _warp(self, x: Tensor, seed: Tensor) -> Tensor:
        if self._shape is None or not (count := int(self.share * x.shape[0])):
            return x
        affine, elastic = _fields(self._shape[0], self._shape[1], self.waves)
        fields = ops.concatenate(
            [ops.multiply(self.affine, affine), ops.multiply(self.elastic, elastic)]
        )
        shifts = ops.dot(noise((2 * count, fields.shape[0]), seed), fields)
        images = ops.reshape(x[:count], (count, *self._shape))
        warped = ops.reshape(_resample(images, shifts[:count], shifts[count:]), (count, -1))
        return ops.concatenate([warped, x[count:]])


def _resample(images: Tensor, down: Tensor, across: Tensor) -> Tensor:
    """Read each pixel from that share of a side away, between its four neighbours."""
    count, height, width, channels = images.shape
    ys, xs = np.indices((height, width), np.float32).reshape(2, 1, -1)

    # A blank border, one pixel before and two after, is what lies beyond the image.
    framed = ops.reshape(ops.pad(images, [(0, 0), (1, 2), (1, 2), (0, 0)]), (-1, channels))
    y = ops.clip(down * height + ys + 1, 0, height + 1)
    x = ops.clip(across * width + xs + 1, 0, width + 1)
    top, left = ops.floor(y), ops.floor(x)
    line = ops.cast(top, "int32") + np.arange(count, dtype=np.int32)[:, None] * (height + 3)
    corner = line * (width + 3) + ops.cast(left, "int32")

    def blend(start: Tensor, end: Tensor, share: Tensor) -> Tensor:
        return start + (end - start) * share[..., None]

    upper, lower = (
        blend(ops.take(framed, at, axis=0), ops.take(framed, at + 1, axis=0), x - left)
        for at in (corner, corner + width + 3)
    )
    return blend(upper, lower, y - top)


def _fields(height: int, width: int, waves: int) -> tuple[Array, Array]:
    """Affine and elastic patterns of displacement, to be added up with random weights."""
    ys, xs = np.meshgrid(np.linspace(0, 1, height), np.linspace(0, 1, width), indexing="ij")
    cosines = np.array(
        [
            np.cos(np.pi * down * ys)
            * np.cos(np.pi * across * xs)
            / (waves**2 / 2 + down**2 + across**2)
            for down, across in itertools.product(range(waves), repeat=2)
        ]
    )
    shift, *bends = cosines / np.sqrt(np.square(cosines).sum(axis=0).mean())
    fields = np.array([SHEAR * (ys - 0.5), SHEAR * (xs - 0.5), shift, *bends], np.float32)
    fields = fields.reshape(len(fields), -1)
    return fields[:3], fields[3:]
