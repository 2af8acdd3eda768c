"""End-to-end fine-tuning: the whole stack as one genome."""

from collections.abc import Sequence
from typing import ClassVar, Self

from numpy.random import Generator
from pydantic import PrivateAttr

import neuroevo
from neuroevo import Genes, Layer, Layers, Rows, Stack, Tensor, option


class FineTune(neuroevo.AutoencoderGenome):
    """The network of the earlier stages, untied and trained end to end."""

    zeros_last: bool = option(True, "Keep the zeros that the earlier stages made.")

    replaces_stack: ClassVar[bool] = True
    _stack: Stack = PrivateAttr()

    def given(self, stack: Stack, rows: Rows) -> Self:
        genome = self.replace(output_activation=stack.output_activation)
        genome._stack = stack
        return genome

    def create(self, inputs: int, width: int, rng: Generator) -> Genes:
        return {
            name: variable.numpy()
            for half in ("encoder", "decoder")
            for layer, names in self._layers(half)
            for name, variable in zip(names, layer.trainable_variables, strict=True)
        }

    def encode(self, genes: Genes, x: Tensor) -> Tensor:
        return self._call("encoder", genes, x)

    def decode(self, genes: Genes, code: Tensor) -> Tensor:
        return self._call("decoder", genes, code)

    def export(self, genes: Genes) -> tuple[Layers, Layers]:
        encoder, decoder = (
            [_copy(layer, [genes[name] for name in names]) for layer, names in self._layers(half)]
            for half in ("encoder", "decoder")
        )
        return encoder, decoder

    def constrain(self, before: Genes, after: Genes) -> Genes:
        return neuroevo.keep_zeros(before, after) if self.zeros_last else after

    def _layers(self, half: str) -> list[tuple[Layer, list[str]]]:
        """Each layer of one half, with the names of its genes."""
        return [
            (layer, [f"{half}{depth}_{index}" for index in range(len(layer.trainable_variables))])
            for depth, layer in enumerate(getattr(self._stack, half))
        ]

    def _call(self, half: str, genes: Genes, x: Tensor) -> Tensor:
        for layer, names in self._layers(half):
            fixed = [variable.value for variable in layer.non_trainable_variables]
            x, _ = layer.stateless_call([genes[name] for name in names], fixed, x)
        return x


def _copy(layer: Layer, weights: Sequence[neuroevo.Array]) -> Layer:
    copy = type(layer).from_config(layer.get_config())
    copy.build_from_config(layer.get_build_config())
    copy.set_weights(layer.get_weights())
    for variable, array in zip(copy.trainable_variables, weights, strict=True):
        variable.assign(array)
    return copy


@neuroevo.hookimpl
def register_genomes(register: neuroevo.Register) -> None:
    register("fine-tune", FineTune)
