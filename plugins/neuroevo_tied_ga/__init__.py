"""The genome of David and Greental, "Genetic Algorithms for Evolving Deep Neural Networks"."""

import math
from collections.abc import Sequence
from typing import Literal

import numpy as np
from numpy.random import Generator

import neuroevo
from neuroevo import Activation, Genes, Layers, Mating, Tensor, activate, dense, ops, option


class Tied(neuroevo.AutoencoderGenome):
    """A layer whose decoder is its encoder transposed, and whose mutation zeroes weights."""

    activation: Activation = option("sigmoid", "Of the hidden nodes.")
    output_activation: Activation = option("sigmoid", "Squashes the output.")
    mixing: Literal["average", "uniform"] = option(
        "average", "A crossed weight is its parents' mean, or one of them at random."
    )
    mutation_rate: float = option(0.0, "Chance that a child's weight is zeroed.", ge=0, le=1)
    zeros: float = option(0.5, "Share of weights to zero, smallest first.", ge=0, lt=1)
    ramp: float = option(0.65, "Share of the stage that it takes to reach `zeros`.", gt=0, le=1)
    zeros_last: bool = option(True, "Keep zeros through training and crossover.")

    def create(self, inputs: int, width: int, rng: Generator) -> Genes:
        return {
            "kernel": rng.normal(0, math.sqrt(2 / (inputs + width)), (inputs, width)),
            "code_bias": np.zeros(width),
            "output_bias": np.zeros(inputs),
        }

    def encode(self, genes: Genes, x: Tensor) -> Tensor:
        return activate(self.activation, ops.matmul(x, genes["kernel"]) + genes["code_bias"])

    def decode(self, genes: Genes, code: Tensor) -> Tensor:
        return ops.matmul(code, ops.transpose(genes["kernel"])) + genes["output_bias"]

    def export(self, genes: Genes) -> tuple[Layers, Layers]:
        return (
            dense(genes["kernel"], genes["code_bias"], self.activation),
            dense(genes["kernel"].T, genes["output_bias"]),
        )

    def vary(self, mating: Mating, rng: Generator) -> Sequence[Genes]:
        child = self.mutate(self.recombine(mating, rng), rng)
        share = self.zeros * min(1.0, mating.progress / self.ramp)
        return [{**child, "kernel": zero_smallest(child["kernel"], share)}]

    def crossover(self, mother: Genes, father: Genes, rng: Generator) -> Genes:
        if self.mixing == "uniform":
            child = super().crossover(mother, father, rng)
        else:
            child = neuroevo.average([mother, father])
        return neuroevo.inherit_zeros(child, mother, father) if self.zeros_last else child

    def mutate(self, genes: Genes, rng: Generator) -> Genes:
        if not self.mutation_rate:
            return genes
        spared = rng.random(genes["kernel"].shape, np.float32) >= self.mutation_rate
        return {**genes, "kernel": np.where(spared, genes["kernel"], 0)}

    def constrain(self, before: Genes, after: Genes) -> Genes:
        return neuroevo.keep_zeros(before, after) if self.zeros_last else after

    def shortfall(self, genes: Genes) -> float:
        if not self.zeros_last:
            return 0.0
        kernel = genes["kernel"]
        missing = quota(kernel, self.zeros) - int(np.count_nonzero(kernel == 0))
        return max(0, missing) / int(kernel.size)


def quota(kernel: neuroevo.Array, share: float) -> int:
    """How many weights that share is, leaving at least one."""
    return min(math.ceil(share * kernel.size), kernel.size - 1)


def zero_smallest(kernel: neuroevo.Array, share: float) -> neuroevo.Array:
    count = quota(kernel, share)
    if np.count_nonzero(kernel == 0) >= count:
        return kernel
    size = np.abs(kernel)
    return np.asarray(kernel * (size > np.partition(size, count - 1, axis=None)[count - 1]))


@neuroevo.hookimpl
def register_genomes(register: neuroevo.Register) -> None:
    register("tied", Tied)
