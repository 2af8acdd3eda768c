"""End-to-end fine-tuning: the whole stack as one genome."""

from collections.abc import Sequence
from typing import ClassVar, Self

import numpy as np
from numpy.random import Generator

import neuroevo
from neuroevo import Genes, Mating, Rows, Stack, is_kernel, option
from neuroevo_keras.layers import HALVES, LayerGenome

REGROWING = 0.6
"""Share of the stage over which regrowth fades out, so that new weights have time to grow."""
SEEDLING = 1e-6
"""Too small to change the output, but not zero, so training may move it."""


class FineTune(LayerGenome):
    """The network of the earlier stages, untied and trained end to end."""

    zeros_last: bool = option(True, "Keep the zeros that the earlier stages made.")
    regrowth: float = option(
        0.0, "Share of the weights, the smallest, that a child swaps for random zeros.", ge=0, lt=1
    )

    replaces_stack: ClassVar[bool] = True

    def given(self, stack: Stack, rows: Rows) -> Self:
        genome = self.replace(output_activation=stack.output_activation)
        return genome.made_of(stack.encoder, stack.decoder)

    def create(self, inputs: int, width: int, rng: Generator) -> Genes:
        return self.weights()

    def crossover(self, mother: Genes, father: Genes, rng: Generator) -> Genes:
        child = neuroevo.average([mother, father])
        return neuroevo.inherit_zeros(child, mother, father) if self.zeros_last else child

    def vary(self, mating: Mating, rng: Generator) -> Sequence[Genes]:
        child = dict(self.recombine(mating, rng))
        if share := self.regrowth * max(0, 1 - mating.progress / REGROWING):
            for half in HALVES:
                kernels = {k: v for k, v in child.items() if k.startswith(half) and is_kernel(v)}
                child |= _regrow(kernels, share, rng) if kernels else {}
        return [child]

    def constrain(self, before: Genes, after: Genes) -> Genes:
        after = super().constrain(before, after)
        return neuroevo.keep_zeros(before, after) if self.zeros_last else after


def _regrow(kernels: Genes, share: float, rng: Generator) -> Genes:
    """Move zeros to where they cost least, across layers too. Their number stays."""
    weights = neuroevo.ravel(kernels)
    live, zeros = np.flatnonzero(weights), np.flatnonzero(weights == 0)
    if not (count := min(int(share * len(live)), len(zeros))):
        return kernels
    weights[live[np.argpartition(np.abs(weights[live]), count)[:count]]] = 0
    weights[rng.choice(zeros, count, replace=False, shuffle=False)] = SEEDLING
    return neuroevo.unravel(weights, kernels)


@neuroevo.hookimpl
def register_genomes(register: neuroevo.Register) -> None:
    register("fine-tune", FineTune)
