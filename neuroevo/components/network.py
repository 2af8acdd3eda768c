"""A network as a fitness function sees it, whether it is one member or a whole stack."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Self

import numpy as np

from neuroevo.backend import Array, Tensor, map_arrays, ops
from neuroevo.components.genes import Genes
from neuroevo.components.genome import AutoencoderGenome, Genome, activate
from neuroevo.components.member import Member
from neuroevo.components.stack import Layer, Stack, forward
from neuroevo.errors import RecipeError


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
        eager = _Eager(genome, member.genes, ending)
        weights = list(member.genes.values())
        return cls(eager.encode, eager.predict, weights, member.width, member.error)

    @classmethod
    def of_stack(cls, stack: Stack) -> Self:
        layers = stack.encoder + stack.decoder
        weights = [array for layer in layers for array in layer.get_weights()]
        encode, predict = partial(_through, stack.encoder), partial(_through, stack.layers)
        return cls(encode, predict, weights, stack.width)


@dataclass
class _Eager:
    """A member that computes without being compiled."""

    genome: Genome
    genes: Genes
    ending: Sequence[Layer] = ()

    @cached_property
    def tensors(self) -> Genes:
        return dict(map_arrays(ops.convert_to_tensor, self.genes))

    def predict(self, x: Array) -> Array:
        return _through([self._output, *self.ending], x)

    def encode(self, x: Array) -> Array:
        return _through([self._code], x)

    def _output(self, x: Array) -> Tensor:
        logits = self.genome.apply(self.tensors, ops.convert_to_tensor(x))
        return activate(self.genome.output_activation, logits)

    def _code(self, x: Array) -> Tensor:
        if isinstance(self.genome, AutoencoderGenome):
            return self.genome.encode(self.tensors, ops.convert_to_tensor(x))
        return self._output(x)


def _through(layers: Sequence[Layer], x: Array) -> Array:
    return forward(layers, np.asarray(x, np.float32))


def check_export(genome: Genome, genes: Genes, x: Array, tolerance: float) -> None:
    """Raise `RecipeError` unless the layers that the genome exports compute what it does."""
    member = _Eager(genome, genes)
    exported = Stack(x.shape[1]).add(*genome.export(genes), genome.output_activation)
    pairs = {"output": (member.predict(x), exported.predict(x))}
    if isinstance(genome, AutoencoderGenome):
        ours, theirs = member.encode(x), exported.encode(x)
        if ours.shape != theirs.shape:  # an export may leave out the nodes that a mask turns off
            ours, theirs = (code[:, code.any(axis=0)] for code in (ours, theirs))
        pairs["code"] = ours, theirs
    for part, (ours, theirs) in pairs.items():
        if ours.shape != theirs.shape or not np.allclose(ours, theirs, tolerance, tolerance):
            raise RecipeError(
                f"The export disagrees with the genome: the layers that {type(genome).__name__} "
                f"exports do not compute what it does, as their {part} differs. Leave "
                "output_activation out of both, and check each bias and activation."
            )
