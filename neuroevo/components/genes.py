"""Named arrays, and what genomes and strategies commonly do with them."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from neuroevo.backend import Array, ops

Genes: TypeAlias = Mapping[str, Any]
"""Named arrays: NumPy's in variation and export, the backend's inside a compiled call."""

Carried: TypeAlias = Mapping[str, Genes]
"""Groups of arrays that a trainer keeps between rounds, such as optimiser moments."""


def freeze(genes: Genes) -> Genes:
    """Make genes read-only float32, so that relatives can share arrays safely."""
    frozen = {name: np.asarray(array, np.float32).view() for name, array in genes.items()}
    for array in frozen.values():
        array.flags.writeable = False
    return frozen


def is_kernel(array: Any) -> bool:
    """Tell weights, which may be zeroed and decayed, from biases."""
    return len(array.shape) > 1


def is_mask(array: Array) -> bool:
    """Tell an array of only zeros and ones, which must not be averaged or pruned, from weights."""
    parts = array.flat[:99], array  # the first few values settle it for nearly all weights
    return all(np.isin(part, (0, 1)).all() for part in parts) and bool(array.any())


def zero_fraction(arrays: Iterable[Array]) -> float:
    """The share of exact zeros in the kernels among `arrays`."""
    kernels = [array for array in arrays if is_kernel(array)]
    zeros = sum(int(np.count_nonzero(kernel == 0)) for kernel in kernels)
    return zeros / max(1, sum(kernel.size for kernel in kernels))


def same_shapes(first: Genes, second: Genes) -> bool:
    """Whether two members can be mixed value by value."""
    return all(array.shape == second[name].shape for name, array in first.items())


def keep_zeros(before: Genes, after: Genes) -> Genes:
    """A `Genome.constrain` under which a weight that is zero stays zero."""
    return {
        name: ops.where(ops.equal(before[name], 0.0), 0.0, array) if is_kernel(array) else array
        for name, array in after.items()
    }


def inherit_zeros(child: Genes, mother: Genes, father: Genes) -> Genes:
    """Give a crossed child its mother's zeros: both parents' would pile up over the generations."""
    return {
        name: np.where((own == 0) | (father[name] == 0), own, child[name])
        if is_kernel(own)
        else child[name]
        for name, own in mother.items()
    }


def average(relatives: Sequence[Genes]) -> Genes:
    """A crossover for members whose nodes line up, as they do from a common ancestor."""
    first, *rest = relatives
    return {name: sum((one[name] for one in rest), first[name]) / len(relatives) for name in first}


def ravel(genes: Genes) -> Array:
    """All the values in one new vector."""
    return np.concatenate([genes[name].ravel() for name in sorted(genes)])


def unravel(vector: Array, like: Genes) -> Genes:
    """Undo `ravel`, given any genes of the same shapes."""
    names = sorted(like)
    parts = np.split(vector, np.cumsum([like[name].size for name in names])[:-1])
    return {name: part.reshape(like[name].shape) for name, part in zip(names, parts, strict=True)}
