"""A network as a fitness function sees it, whether it is one member or a whole stack."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Self

import numpy as np

from neuroevo.backend import Array, Tensor, map_arrays, ops
from neuroevo.components.genes import Genes
from neuroevo.components.genome import AutoencoderGenome, Genome, activate
from neuroevo.components.member import Member
from neuroevo.components.stack import Layer, Stack, forward


@dataclass(frozen=True)
class Network:
    encode: Callable[[Array], Array]
    predict: Callable[[Array], Array]
    """Both take a NumPy matrix of rows and give another."""
    weights: Sequence[Array]
    width: int
    error: float = math.nan
    """The task's error, once that is known."""

    @classmethod
    def of_member(cls, genome: Genome, member: Member, ending: Sequence[Layer] = ()) -> Self:
        @cache
        def genes() -> Genes:
            tensors: Genes = map_arrays(ops.convert_to_tensor, member.genes)
            return tensors

        def output(x: Array) -> Tensor:
            logits = genome.apply(genes(), ops.convert_to_tensor(x))
            return activate(genome.output_activation, logits)

        def code(x: Array) -> Tensor:
            if isinstance(genome, AutoencoderGenome):
                return genome.encode(genes(), ops.convert_to_tensor(x))
            return output(x)

        encode, predict = partial(_through, [code]), partial(_through, [output, *ending])
        return cls(encode, predict, list(member.genes.values()), member.width)

    @classmethod
    def of_stack(cls, stack: Stack) -> Self:
        weights = [one for layer in stack.encoder + stack.decoder for one in layer.get_weights()]
        encode, predict = partial(_through, stack.encoder), partial(_through, stack.layers)
        return cls(encode, predict, weights, stack.width)


def _through(layers: Sequence[Layer], x: Array) -> Array:
    return forward(layers, np.asarray(x, np.float32))
