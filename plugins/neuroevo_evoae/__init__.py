"""The genome of Lander, "An Evolutionary Method for Training Autoencoders" (EvoAE)."""

import math
from collections.abc import Sequence
from typing import ClassVar, Literal

import numpy as np
from numpy.random import Generator

import neuroevo
from neuroevo import Activation, Genes, Layers, Mating, Tensor, activate, dense, ops, option

NODE_AXES = {"incoming": 1, "code_bias": 0, "outgoing": 0}


class EvoAE(neuroevo.AutoencoderGenome):
    """An untied layer whose genes are its hidden nodes, so that its width evolves."""

    activation: Activation = option("sigmoid", "Of the hidden nodes.")
    output_activation: Activation = option("sigmoid", "Squashes the output.")
    width_distribution: Literal["uniform", "normal"] = option("uniform", "Of founders' widths.")
    width_spread: float = option(
        0.25, "Half the range, or the deviation, as a share of the stage's width.", ge=0, le=10
    )
    crossover_rate: float = option(1.0, "Chance that a pair is crossed, not copied.", ge=0, le=1)
    mutation_rate: float = option(0.5, "Chance that a child gains or loses a node.", ge=0, le=1)

    width_axes: ClassVar[dict[str, int]] = NODE_AXES

    def draw_width(self, width: int, rng: Generator) -> int:
        spread = width * self.width_spread
        if self.width_distribution == "normal":
            return max(1, round(rng.normal(width, spread)))
        return max(1, width + int(rng.integers(-round(spread), round(spread), endpoint=True)))

    def create(self, inputs: int, width: int, rng: Generator) -> Genes:
        scale = math.sqrt(2 / (inputs + width))
        return {
            "incoming": rng.normal(0, scale, (inputs, width)),
            "code_bias": np.zeros(width),
            "outgoing": rng.normal(0, scale, (width, inputs)),
            "output_bias": np.zeros(inputs),
        }

    def encode(self, genes: Genes, x: Tensor) -> Tensor:
        return activate(self.activation, ops.matmul(x, genes["incoming"]) + genes["code_bias"])

    def decode(self, genes: Genes, code: Tensor) -> Tensor:
        return ops.matmul(code, genes["outgoing"]) + genes["output_bias"]

    def export(self, genes: Genes) -> tuple[Layers, Layers]:
        return (
            dense(genes["incoming"], genes["code_bias"], self.activation),
            dense(genes["outgoing"], genes["output_bias"]),
        )

    def vary(self, mating: Mating, rng: Generator) -> Sequence[Genes]:
        children = [mating.mother, mating.father]
        if rng.random() < self.crossover_rate:
            children = _deal(mating.mother, mating.father, rng)
        donors = mating.others or [mating.mother, mating.father]
        return [
            _gain_or_lose(child, donors, rng) if rng.random() < self.mutation_rate else child
            for child in children
        ]


def _deal(mother: Genes, father: Genes, rng: Generator) -> list[Genes]:
    """Deal each shared position's two nodes to two children, which keep their parents' widths."""
    swapped = np.flatnonzero(rng.integers(2, size=min(_width(mother), _width(father))))
    return [_overwrite(mother, father, swapped), _overwrite(father, mother, swapped)]


def _overwrite(genes: Genes, source: Genes, nodes: neuroevo.Array) -> Genes:
    child = dict(genes)
    for name, axis in NODE_AXES.items():
        child[name] = genes[name].copy()
        child[name].swapaxes(0, axis)[nodes] = source[name].swapaxes(0, axis)[nodes]
    return child


def _gain_or_lose(genes: Genes, donors: Sequence[Genes], rng: Generator) -> Genes:
    child = dict(genes)
    if rng.random() < 0.5:
        donor = donors[int(rng.integers(len(donors)))]
        node = rng.integers(_width(donor))
        for name, axis in NODE_AXES.items():
            child[name] = np.concatenate([genes[name], donor[name].take([node], axis)], axis)
    elif _width(genes) > 1:
        node = rng.integers(_width(genes))
        for name, axis in NODE_AXES.items():
            child[name] = np.delete(genes[name], node, axis)
    return child


def _width(genes: Genes) -> int:
    return len(genes["code_bias"])


class EvoBatch(neuroevo.Schedule):
    """Each member trains on the shard of its place, so that a generation costs one pass."""

    def shard(self, turn: int, place: int) -> int:
        return place


@neuroevo.hookimpl
def register_schedules(register: neuroevo.Register) -> None:
    register("evo-batch", EvoBatch)


@neuroevo.hookimpl
def register_genomes(register: neuroevo.Register) -> None:
    register("evoae", EvoAE)
