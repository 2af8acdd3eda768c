"""Members of many widths in a few shapes, since each shape is compiled once."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from neuroevo.backend import Array, Tensor, ops
from neuroevo.components.genes import Genes


def bucket(width: int) -> int:
    """Round up to a multiple of 32, or past 512 to one of eight sizes for each doubling."""
    granule = max(32, 1 << max(0, width.bit_length() - 4))
    return -(-width // granule) * granule


def width_of(genes: Genes, axes: Mapping[str, int]) -> int:
    name, axis = next(iter(axes.items()))
    return int(genes[name].shape[axis])


def cut(genes: Genes, axes: Mapping[str, int], width: int) -> Genes:
    """Without the nodes past `width`."""
    return {
        name: one[_nodes(axes[name] % one.ndim, width)] if name in axes else one
        for name, one in genes.items()
    }


@dataclass(frozen=True)
class Packing:
    """Between the arrays of members of these widths and arrays with a member axis."""

    axes: Mapping[str, int]
    widths: Sequence[int]

    def pack(self, members: Sequence[Genes]) -> Genes:
        return {name: self._stacked(name, [one[name] for one in members]) for name in members[0]}

    def unpack(self, packed: Genes) -> list[Genes]:
        columns = {name: self._parts(name, np.asarray(one)) for name, one in packed.items()}
        return [{k: parts[n] for k, parts in columns.items()} for n in range(len(self.widths))]

    def _stacked(self, name: str, arrays: list[Array]) -> Array:
        first = np.asarray(arrays[0])
        if name not in self.axes:
            return np.array(arrays) if len(arrays) > 1 else first[None]
        axis, shape = self.axes[name] % first.ndim, list(first.shape)
        shape[axis] = bucket(max(self.widths))
        padded = np.zeros((len(arrays), *shape), first.dtype)
        for place, array in zip(padded, arrays, strict=True):
            place[_nodes(axis, array.shape[axis])] = array
        return padded

    def _parts(self, name: str, stacked: Array) -> list[Array]:
        parts = list(stacked)
        if name in self.axes:
            axis = self.axes[name] % (stacked.ndim - 1)
            parts = [one[_nodes(axis, n)] for one, n in zip(parts, self.widths, strict=True)]
        # Copies, so that one survivor does not keep its whole generation in memory.
        return [one.copy() for one in parts] if len(parts) > 1 else parts


def _nodes(axis: int, width: int) -> tuple[slice, ...]:
    return (*[slice(None)] * axis, slice(width))


def clear_padding(genes: Genes, axes: Mapping[str, int], width: Tensor) -> Genes:
    """Undo what a training step did to the nodes past `width`, in `ops`."""
    cleared = dict(genes)
    for name, axis in axes.items():
        shape = [1] * len(genes[name].shape)
        shape[axis] = genes[name].shape[axis]
        real = ops.reshape(ops.arange(shape[axis], dtype="int32") < width, shape)
        cleared[name] = ops.where(real, genes[name], 0.0)
    return cleared
