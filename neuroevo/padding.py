"""Members of many widths in a few shapes, since each shape is compiled once."""

from collections.abc import Mapping

import numpy as np

from neuroevo.backend import Tensor, ops
from neuroevo.member import Genes


def bucket(width: int) -> int:
    """Round up to a multiple of 32, or past 512 to one of eight sizes for each doubling."""
    granule = max(32, 1 << max(0, width.bit_length() - 4))
    return -(-width // granule) * granule


def width_of(genes: Genes, axes: Mapping[str, int]) -> int:
    name, axis = next(iter(axes.items()))
    return int(genes[name].shape[axis])


def resize(genes: Genes, axes: Mapping[str, int], width: int) -> Genes:
    """Cut off the nodes past `width`, or add nodes of zeros up to it."""
    resized = dict(genes)
    for name in axes.keys() & genes.keys():
        array, axis = genes[name], axes[name] % genes[name].ndim
        if array.shape[axis] != width:
            shape = (*array.shape[:axis], width, *array.shape[axis + 1 :])
            shared = (*[slice(None)] * axis, slice(min(width, array.shape[axis])))
            resized[name] = np.zeros(shape, array.dtype)
            resized[name][shared] = array[shared]
    return resized


def clear_padding(genes: Genes, axes: Mapping[str, int], width: Tensor) -> Genes:
    """Undo what a training step did to the nodes past `width`, in `ops`."""
    cleared = dict(genes)
    for name, axis in axes.items():
        shape = [1] * len(genes[name].shape)
        shape[axis] = genes[name].shape[axis]
        real = ops.reshape(ops.arange(shape[axis], dtype="int32") < width, shape)
        cleared[name] = ops.where(real, genes[name], 0.0)
    return cleared
