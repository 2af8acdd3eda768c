"""A small network for tables, in which every choice is a number that can evolve.

The learned gain of each column and the waves follow Holzmüller, Grinsztajn and Steinwart, "Better
by Default: Strong Pre-Tuned MLPs and Boosted Trees on Tabular Data" (2024).
"""

import math
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.random import Generator
from pydantic import PrivateAttr

import neuroevo
from neuroevo import Genes, Layers, Rows, Stack, Tensor, ops, option
from neuroevo_tabular.features import Features
from neuroevo_tabular.layers import bend, side_by_side, swish, wave

WAVES_IN_ALL, FEWEST_WAVES, MOST_WAVES = 360, 2, 8
WAVE_PACE = 0.3
"""Waves are stored over this, so that a training step moves them less than it does a weight."""
ROUNDS = 8
"""Of a member's training, which `suggest` plans for."""


class TableNetwork(neuroevo.Genome):
    """Gated layers over a table's columns, their ranks, ramps and waves, beside a linear model.

    Members of every width and depth have the same genes, of which they mask some, so one compiled
    program trains them all.
    """

    nodes: float = option(1.0, "Share of the stage's width that is used.", gt=0, le=1)
    depth: float = option(2.0, "Hidden layers, rounded up.", gt=0, le=8)
    dropout: float = option(0.2, "Share of hidden nodes left out of a training step.", ge=0, lt=1)
    column_dropout: float = option(0.0, "The same, of each row's columns.", ge=0, lt=1)
    sparsity: float = option(1e-3, "L1 penalty on the columns' gains.", ge=0)
    initial_scale: float = option(0.25, "Of the first layer's weights.", gt=0)
    categories: float = option(0.7, "Strength of categories and flags, beside numbers.", ge=0)
    ranks: float = option(0.3, "Strength of the numbers' ranks.", ge=0)
    ramps: float = option(0.3, "Strength of the ramps between a number's quantiles.", ge=0)
    waves: float = option(0.3, "Strength of the learned waves of each number.", ge=0)
    frequency: float = option(0.2, "The waves' typical cycles in a deviation, at first.", ge=0)
    bend: float = option(0.3, "How far the output bends towards a skewed label.", ge=0, lt=1)

    _features: Features = PrivateAttr()
    _blocks: int = PrivateAttr()
    """Layers after the first, in the deepest member."""
    _skew: float = PrivateAttr(0.0)
    _priors: neuroevo.Array | None = PrivateAttr(None)
    _seed: Tensor = PrivateAttr(None)

    @property
    def batchable(self) -> bool:
        return False

    def suggest(self, rows: Rows) -> dict[str, Any]:
        """Steps and batches that grow with the root of the rows, so that work is at most linear."""
        root = math.sqrt(len(rows))
        steps, batch_size = np.clip(8 * root, 160, 4000), int(np.clip(1.25 * root, 128, 512))
        epochs = steps / ROUNDS * min(1, batch_size / len(rows))
        trainer = {"name": "muon", "batch_size": batch_size, "epochs": float(f"{epochs:.3g}")}
        return {"trainer": trainer}

    def given(self, stack: Stack, rows: Rows) -> Self:
        genome = self.replace()
        genome._features = Features.of(rows)
        deepest = self.ranges["depth"].high if "depth" in self.ranges else self.depth
        genome._blocks = math.ceil(deepest) - 1
        if self.output_size == 1 and rows.targets is not None:
            centred = rows.targets - rows.targets.mean()
            genome._skew = float(np.tanh(np.mean((centred / (centred.std() or 1)) ** 3)))
        elif rows.labels is not None and rows.labels.min() >= 0:
            counts = np.bincount(rows.labels, minlength=self.output_size) + 0.5
            genome._priors = np.log(counts / counts.sum())[: self.output_size]
        return genome

    def create(self, inputs: int, width: int, rng: Generator) -> Genes:
        features, outputs = self._features, self.output_size
        columns, numbers = features.columns, len(features.numbers)
        waves = numbers * int(np.clip(WAVES_IN_ALL // numbers, FEWEST_WAVES, MOST_WAVES))
        deviation = self.initial_scale / math.sqrt(columns + numbers)
        plain = rng.normal(0, deviation, (columns + numbers, width))
        ramps = rng.normal(0, 0.3 * deviation, (numbers * features.ramps, width))
        genes = {
            "gain": np.ones(columns),
            "kernel": np.concatenate([plain, ramps]),
            "bias": rng.normal(0, self.initial_scale / 2, width),
            "frequency": rng.normal(0, self.frequency, waves) / WAVE_PACE,
            "shift": rng.random(waves) / WAVE_PACE,
            "wave_kernel": rng.normal(0, 0.3 * deviation, (waves, width)),
            "head": rng.normal(0, 0.3 * width**-0.5, (width, outputs)),
            "head_bias": np.zeros(outputs) if self._priors is None else self._priors,
            "skip": np.zeros((columns, outputs)),
        }
        for n in range(self._blocks):
            genes[f"kernel{n}"] = rng.normal(0, width**-0.5, (width, width))
            genes[f"bias{n}"] = np.zeros(width)
            genes[f"gate{n}"] = rng.normal(0, 0.5 * width**-0.5, (width, width))
        return genes

    def weights(self, genes: Genes) -> Genes:
        """In `ops`, the genes with the gains and this member's settings folded in."""
        features, width = self._features, genes["bias"].shape[0]
        is_flag = np.pad(~features.is_number, (0, len(features.blanks)), constant_values=True)
        columns = genes["gain"] * (1 + (self.categories - 1) * is_flag.astype(np.float32))
        numbers = ops.take(genes["gain"], features.numbers)
        ramps = ops.repeat(numbers, features.ramps) * self.ramps
        fixed = ops.concatenate([columns, numbers * self.ranks, ramps])
        waves = ops.tile(numbers, [genes["shift"].shape[0] // len(features.numbers)]) * self.waves
        alive = ops.cast(ops.arange(width, dtype="float32") < self.nodes * width, "float32")
        layers = range(self._blocks)
        return {
            **genes,
            "kernel": genes["kernel"] * fixed[:, None],
            "wave_kernel": genes["wave_kernel"] * waves[:, None],
            "skip": genes["skip"] * columns[:, None],
            "frequency": genes["frequency"] * WAVE_PACE,
            "shift": genes["shift"] * WAVE_PACE,
            "bend": ops.ones(1) * self.bend * self._skew,
            "alive": alive,
            **{f"alive{n}": alive * ops.cast(self.depth > n + 1, "float32") for n in layers},
        }

    def apply(self, genes: Genes, x: Tensor) -> Tensor:
        weights = self.weights(genes)
        kept = self._kept((x.shape[0], self._features.columns), self.column_dropout, stream=0)
        linear, fixed, phase = self._features.encode(x, kept)
        phases = ops.tile(phase, (1, genes["shift"].shape[0] // phase.shape[1]))
        waves = wave(phases * weights["frequency"] + weights["shift"])
        hidden = ops.matmul(fixed, weights["kernel"]) + ops.matmul(waves, weights["wave_kernel"])
        hidden = self._dropped(swish(hidden + weights["bias"]), 1) * weights["alive"]
        for n in range(self._blocks):
            change = swish(ops.matmul(hidden, weights[f"kernel{n}"]) + weights[f"bias{n}"])
            gate = 1 + ops.matmul(hidden, weights[f"gate{n}"])
            hidden = hidden + self._dropped(change * gate, n + 2) * weights[f"alive{n}"]
        outputs = ops.matmul(hidden, weights["head"]) + ops.matmul(linear, weights["skip"])
        return bend(outputs + weights["head_bias"], weights["bend"])

    def in_training(self, seed: Tensor) -> Self:
        genome = self.replace()
        genome._seed = seed
        return genome

    def penalty(self, genes: Genes, x: Tensor) -> Tensor:
        return self.sparsity * ops.sum(ops.abs(genes["gain"]))

    def crossover(self, mother: Genes, father: Genes, rng: Generator) -> Genes:
        return mother  # the nodes of unrelated networks do not line up

    def export(self, genes: Genes) -> tuple[Layers, Layers]:
        return self.export_mean([self.weights(genes)])

    def export_mean(
        self, networks: Sequence[Genes], classes: bool = False
    ) -> tuple[Layers, Layers]:
        """The layers that average the outputs of several members, given each one's `weights`.

        With `classes` they average probabilities, and give logits again.
        """
        arrays = [
            {name: ops.convert_to_numpy(value).astype(np.float32) for name, value in own.items()}
            for own in networks
        ]
        return side_by_side(self._features, arrays, self._blocks, classes)

    def _dropped(self, x: Tensor, layer: int) -> Tensor:
        kept = self._kept(x.shape, self.dropout, stream=layer)
        return x if kept is None else x * kept

    def _kept(self, shape: Sequence[int], dropout: float, stream: int) -> Tensor:
        """A dropout mask, or `None` outside training."""
        if self._seed is None:
            return None
        draws = neuroevo.uniform(shape, neuroevo.fork(self._seed, stream))
        return ops.cast(draws >= dropout, "float32") / (1 - dropout)
