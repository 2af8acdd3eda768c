"""The genome: a mixture of linear autoencoders, in which a component is a gene."""

import math
from typing import Any, ClassVar

import numpy as np
from numpy.random import Generator

import neuroevo
from neuroevo import Genes, Layers, Rows, Tensor, ops, option
from neuroevo_anomalies.gaussians import joined, log_joint, unfitted
from neuroevo_anomalies.layers import log_joint_of

MAX_COMPONENTS = 64
MAX_PARAMETERS = 60_000
MAX_ROWS, MAX_CELLS = 1500, 1_000_000
"""Of the sample that one member is fitted on."""
SAMPLE_SHARE = 0.6
ROWS_PER_COMPONENT = 5


class Mixture(neuroevo.Genome):
    """A mixture of linear autoencoders, which gives each row's log density.

    A member's width is its number of components, which the stage's width bounds.

    >>> genes = Mixture(rank=2).create(inputs=5, width=3, rng=np.random.default_rng(0))
    >>> genes["axes"].shape
    (3, 5, 2)
    """

    rank: int = option(48, "The widest code that a component has.", ge=1, le=1024)
    resizing: float = option(
        0.5, "How far the logarithm of a child's width strays from its mother's.", ge=0, le=10
    )
    crossover_rate: float = option(0.3, "Chance that a pair is crossed, not copied.", ge=0, le=1)

    sizes_itself: ClassVar[bool] = True
    width_axes: ClassVar[dict[str, int]] = dict.fromkeys(unfitted(1, 1, 1), 0)

    def suggest(self, rows: Rows) -> dict[str, Any]:
        count, inputs = rows.x.shape
        sample = min(math.ceil(SAMPLE_SHARE * count), MAX_ROWS, max(100, MAX_CELLS // inputs))
        rank = min(self.rank, inputs, max(4, MAX_PARAMETERS // inputs))
        affordable = MAX_PARAMETERS // (inputs * (rank + 2))
        return {
            "width": max(1, min(MAX_COMPONENTS, sample // ROWS_PER_COMPONENT, affordable)),
            "genome": {"name": self.name, "rank": rank},
            "trainer": {"name": "trimmed-em", "batch_size": sample, "epochs": sample / count},
        }

    def draw_width(self, width: int, rng: Generator) -> int:
        return int((width + 1) ** rng.random())

    def create(self, inputs: int, width: int, rng: Generator) -> Genes:
        return unfitted(width, inputs, min(self.rank, inputs))

    def apply(self, genes: Genes, x: Tensor) -> Tensor:
        return ops.logsumexp(log_joint(genes, x, ops), axis=1, keepdims=True)

    def crossover(self, mother: Genes, father: Genes, rng: Generator) -> Genes:
        """As many components as the mother has, drawn from those of both parents."""
        return _drawn(joined([mother, father]), len(mother["weight"]), rng)

    def mutate(self, genes: Genes, rng: Generator) -> Genes:
        """Drop some components, or add some that training will place."""
        count, inputs, rank = genes["axes"].shape
        wanted = round(count * math.exp(rng.normal(0, self.resizing)))
        wanted = min(max(wanted, 1), self.stage_width or MAX_COMPONENTS)
        if wanted <= count:
            return _drawn(genes, wanted, rng)
        return joined([genes, unfitted(wanted - count, inputs, rank)])

    def export(self, genes: Genes) -> tuple[Layers, Layers]:
        import keras

        x = keras.Input(genes["mean"].shape[1:])
        return [], keras.Model(x, ops.logsumexp(log_joint_of(genes, x), axis=1, keepdims=True))


def _drawn(genes: Genes, count: int, rng: Generator) -> Genes:
    places = rng.choice(len(genes["weight"]), count, replace=False)
    return {name: np.take(array, places, axis=0) for name, array in genes.items()}
