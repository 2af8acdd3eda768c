"""End-to-end fine-tuning: the whole stack as one genome."""

from typing import ClassVar, Self

from numpy.random import Generator

import neuroevo
from neuroevo import Genes, Rows, Stack, option
from neuroevo_keras.layers import LayerGenome


class FineTune(LayerGenome):
    """The network of the earlier stages, untied and trained end to end."""

    zeros_last: bool = option(True, "Keep the zeros that the earlier stages made.")

    replaces_stack: ClassVar[bool] = True

    def given(self, stack: Stack, rows: Rows) -> Self:
        genome = self.replace(output_activation=stack.output_activation)
        return genome.made_of(stack.encoder, stack.decoder)

    def create(self, inputs: int, width: int, rng: Generator) -> Genes:
        return self.weights()

    def crossover(self, mother: Genes, father: Genes, rng: Generator) -> Genes:
        return neuroevo.average([mother, father])

    def constrain(self, before: Genes, after: Genes) -> Genes:
        after = super().constrain(before, after)
        return neuroevo.keep_zeros(before, after) if self.zeros_last else after


@neuroevo.hookimpl
def register_genomes(register: neuroevo.Register) -> None:
    register("fine-tune", FineTune)
