"""What a child inherits of the trainer's state, such as Adam's moments, which go with values."""

import numpy as np

from neuroevo.components.genes import Carried, Genes, same_shapes
from neuroevo.components.member import Member


def inherited_state(genes: Genes, parent: Member, mate: Member) -> Carried | None:
    """The parent's state, with the mate's wherever crossover took the mate's values.

    If values moved to other places, or the structure changed, the child starts afresh.
    """
    if not parent.carried or not same_shapes(genes, parent.genes):
        return None
    if not any(_has_moved(name, genes, parent.genes, mate.genes) for name in genes):
        return parent.carried
    if not mate.carried or not same_shapes(genes, mate.genes):
        return None
    taken = {}
    for name, array in genes.items():
        changed = (array != parent.genes[name]) & (array != 0)
        taken[name] = changed & (array == mate.genes[name])
        if 2 * taken[name].sum() < changed.sum():
            return None
    return {
        group: {
            name: np.where(taken[name], mate.carried[group][name], own)
            if name in taken and own.shape == taken[name].shape
            else own
            for name, own in arrays.items()
        }
        for group, arrays in parent.carried.items()
    }


def _has_moved(name: str, child: Genes, parent: Genes, mate: Genes) -> bool:
    """Whether the values that changed in a gene are mostly ones that a parent had.

    Moving whole nodes always shows in the first line along some axis, so only those are compared.
    """
    ours, before = child[name], parent[name]
    other = mate[name] if name in mate and mate[name].ndim == ours.ndim else before
    for axis in range(ours.ndim):
        line = (0,) * axis + (slice(None),) + (0,) * (ours.ndim - axis - 1)
        known = before[line].tolist()
        changed = {new for new, old in zip(ours[line].tolist(), known, strict=True) if new != old}
        changed.discard(0.0)
        found = changed.intersection(known + other[line].tolist())
        # Within one parent, it takes two values to change places.
        if len(found) > max(len(changed) / 2, mate is parent):
            return True
    return False
