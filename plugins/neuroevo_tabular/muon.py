"""Muon: momentum whose matrices are made orthogonal, so that rare directions learn as fast.

See Jordan and others, "Muon: An optimizer for hidden layers in neural networks" (2024).
"""

from collections.abc import Mapping

import numpy as np

import neuroevo
from neuroevo import Array, Batch, Carried, Clock, Genes, Objective, Tensor, ops, option

MOMENTUM, MEMORY, EPSILON = 0.9, 0.95, 1e-8
WARMUP, COOLDOWN = 0.05, 0.6
"""Shares of the training over which the rate rises from zero, and falls back to it."""
NEWTON_SCHULZ, ITERATIONS = (3.4445, -4.775, 2.0315), 3
STEP_SIZE = 0.3
"""The root mean square of an orthogonal step, which is about that of Adam's."""
NARROWEST = 16
"""A matrix with a shorter side, such as an output layer, is left to Adam."""


class Muon(neuroevo.Trainer):
    """A blend of Muon and AdamW, at a rate that rises, holds and falls."""

    orthogonal: float = option(
        1.0, "Muon's share of a kernel's step; Adam has the rest.", ge=0, le=1
    )
    weight_decay: float = option(0.0, "Of kernels, decoupled.", ge=0)

    def begin(self, genes: Genes, carried: Carried | None) -> Carried:
        if carried:
            return carried
        zeros = {name: np.zeros(array.shape, np.float32) for name, array in genes.items()}
        return {"mean": zeros, "square": zeros, "clock": {"steps": np.zeros((), np.float32)}}

    def settings(self, clock: Clock) -> Mapping[str, Array | float]:
        factor = np.minimum(clock.progress / WARMUP, (1 - clock.progress) / COOLDOWN).clip(0, 1)
        return {"learning_rate": self.learning_rate * factor}

    def step(
        self,
        objective: Objective,
        genes: Genes,
        carried: Carried,
        batch: Batch,
        settings: Mapping[str, Tensor],
    ) -> tuple[Genes, Carried]:
        steps = carried["clock"]["steps"] + 1
        correction = ops.sqrt(1 - MEMORY**steps) / (1 - MOMENTUM**steps)
        moved, mean, square = {}, {}, {}
        for name, slope in objective.gradient(genes, batch).items():
            mean[name] = MOMENTUM * carried["mean"][name] + (1 - MOMENTUM) * slope
            square[name] = MEMORY * carried["square"][name] + (1 - MEMORY) * slope * slope
            direction = correction * mean[name] / (ops.sqrt(square[name]) + EPSILON)
            if len(slope.shape) == 2 and min(slope.shape) >= NARROWEST:
                ahead = MOMENTUM * mean[name] + (1 - MOMENTUM) * slope
                direction += self.orthogonal * (orthogonalised(ahead) - direction)
            if neuroevo.is_kernel(slope):
                direction += self.weight_decay * genes[name]
            moved[name] = genes[name] - settings["learning_rate"] * direction
        return moved, {"mean": mean, "square": square, "clock": {"steps": steps}}


def orthogonalised(matrix: Tensor) -> Tensor:
    """The matrix with its singular values brought near one size.

    The iteration runs on the small Gram matrix, so a tall matrix is multiplied only twice.
    """
    rows, columns = matrix.shape
    if rows < columns:
        return ops.transpose(orthogonalised(ops.transpose(matrix)))
    gram, identity = ops.matmul(ops.transpose(matrix), matrix), np.eye(columns, dtype=np.float32)
    squared_norm = ops.sum(gram * identity) + 1e-24
    gram, factors = gram / squared_norm, None
    a, b, c = NEWTON_SCHULZ
    for _ in range(ITERATIONS):
        factor = a * identity + b * gram + c * ops.matmul(gram, gram)
        factors = factor if factors is None else ops.matmul(factors, factor)
        gram = ops.matmul(ops.matmul(factor, gram), factor)
    return ops.matmul(matrix, factors * (STEP_SIZE * rows**0.5 * ops.rsqrt(squared_norm)))
