"""The genome seam: what is inherited, how it varies and what it computes."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, Self, TypeAlias

import numpy as np
from numpy.random import Generator
from pydantic import PrivateAttr

from neuroevo.backend import Tensor, load_keras
from neuroevo.components.component import Component
from neuroevo.components.genes import Genes, same_shapes
from neuroevo.components.stack import Layers, Stack
from neuroevo.data.rows import Rows
from neuroevo.options import option

Activation: TypeAlias = Literal["linear", "sigmoid", "tanh", "relu", "gelu"]


def activate(activation: str, x: Tensor) -> Tensor:
    """Apply the Keras activation of that name."""
    return load_keras().activations.get(activation)(x)


@dataclass(frozen=True)
class Mating:
    """What variation may draw on. All of its arrays are read-only."""

    mother: Genes
    father: Genes
    others: Sequence[Genes]
    """The rest of the population."""
    progress: float
    """The share of the stage's generations that are done once this one is."""


class Genome(Component):
    """Subclass `AutoencoderGenome` unless the network has no code in the middle."""

    output_activation: Activation = option("linear", "Squashes the output.")
    crossover_rate: float = option(0.8, "Chance that a pair is crossed, not copied.", ge=0, le=1)

    width_axes: ClassVar[dict[str, int]] = {}
    """For a genome whose members differ in width: the axis of each gene that runs over nodes.

    Members are padded along these, so a node whose genes are all zero must have no effect.
    """

    replaces_stack: ClassVar[bool] = False
    """True if a member is the whole network so far, and not one more layer on top of it."""

    sizes_itself: ClassVar[bool] = False
    """True if `suggest` gives a width, so that a recipe need not."""

    evolvable: ClassVar[bool] = True
    _output_size: int = PrivateAttr(0)
    _stage_width: int | None = PrivateAttr(None)

    @property
    def output_size(self) -> int:
        """How many numbers the task needs from `apply`, for a genome that can give any number."""
        return self._output_size

    @property
    def stage_width(self) -> int | None:
        return self._stage_width

    @property
    def needs_width(self) -> bool:
        """False if a stage need not state one."""
        return not self.replaces_stack

    @property
    def batchable(self) -> bool:
        """False if members compute more slowly together than one after another."""
        return True

    def placed(self, stack: Stack, rows: Rows, width: int | None, output_size: int) -> Self:
        """The framework's way to call `given`."""
        genome = self.replace()
        genome._stage_width, genome._output_size = width, output_size
        return genome.given(stack, rows)

    @abstractmethod
    def create(self, inputs: int, width: int, rng: Generator) -> Genes:
        """New genes of exactly this width."""

    @abstractmethod
    def apply(self, genes: Genes, x: Tensor) -> Tensor:
        """The output before `output_activation`, as a pure function in `ops`."""

    @abstractmethod
    def export(self, genes: Genes) -> tuple[Layers, Layers]:
        """Stock Keras layers, of the encoder and of the decoder, that together match `apply`."""

    def vary(self, mating: Mating, rng: Generator) -> Sequence[Genes]:
        """One child, or two of which the second takes after the father."""
        return [self.mutate(self.recombine(mating, rng), rng)]

    def recombine(self, mating: Mating, rng: Generator) -> Genes:
        """The parents' crossover at `crossover_rate`, otherwise the mother."""
        if rng.random() < self.crossover_rate:
            return self.crossover(mating.mother, mating.father, rng)
        return mating.mother

    def crossover(self, mother: Genes, father: Genes, rng: Generator) -> Genes:
        """Take each value from either parent; parents of unlike shapes give the mother."""
        if not same_shapes(mother, father):
            return mother
        return {
            name: np.where(rng.integers(2, size=array.shape, dtype=bool), array, father[name])
            for name, array in mother.items()
        }

    def mutate(self, genes: Genes, rng: Generator) -> Genes:
        return genes

    def draw_width(self, width: int, rng: Generator) -> int:
        """A founder's width, given the stage's."""
        return width

    def constrain(self, before: Genes, after: Genes) -> Genes:
        """Correct the genes after each training step, in `ops`."""
        return after

    def in_training(self, seed: Tensor) -> Self:
        """This genome as it computes in one training step, if that differs, as dropout does."""
        return self

    def redrawn(self) -> Self:
        """In training, the same genome under another draw of the stage's corruptions."""
        return self

    def track(self, genes: Genes, x: Tensor) -> Genes:
        """In `ops`, new values for the genes that follow the data, such as batch statistics."""
        return {}

    def penalty(self, genes: Genes, x: Tensor) -> Tensor:
        """In `ops`, a term of its own for the training loss."""
        return 0.0

    def shortfall(self, genes: Genes) -> float:
        """How far these genes are from being fit to win. Ranking puts this before error."""
        return 0.0

    def given(self, stack: Stack, rows: Rows) -> Self:
        """This genome, told of the network below it and of its own training rows."""
        return self

    def suggest(self, rows: Rows) -> dict[str, Any]:
        """Settings of a first stage that suit the data. Whatever the recipe states wins."""
        return {}


class AutoencoderGenome(Genome):
    """A network with a code in the middle. Under a task that predicts, `decode` is the head."""

    @abstractmethod
    def encode(self, genes: Genes, x: Tensor) -> Tensor:
        """The code of each row."""

    @abstractmethod
    def decode(self, genes: Genes, code: Tensor) -> Tensor:
        """The reconstruction before `output_activation`."""

    def apply(self, genes: Genes, x: Tensor) -> Tensor:
        return self.decode(genes, self.encode(genes, x))
