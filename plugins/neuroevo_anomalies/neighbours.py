"""Distance to the nearest training rows, which sees local gaps that a mixture smooths over."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from neuroevo import Array, Tensor, dense, ops
from neuroevo_anomalies.gaussians import leading_subspace

MAX_RANK = 64
MAX_CELLS = 2_000_000
NEAREST = 30
WHITENING = 0.15
"""Each principal axis is divided by its variance to this power. At 0.5, all would count alike."""


@dataclass(frozen=True)
class Neighbours:
    encoder: Array
    codes: Array
    share: float
    """Of a detector's score."""

    @classmethod
    def of(cls, x: Array, variance: Array, share: float) -> Self:
        scale = variance**-0.25
        sample = x[: max(100, MAX_CELLS // x.shape[1])] * scale
        lengths = np.square(sample).sum(axis=1)
        usual = sample[lengths <= np.quantile(lengths, 0.85)].astype(float)
        centred = usual - usual.mean(axis=0)
        basis = leading_subspace(centred, MAX_RANK, np.random.default_rng(0))
        projected = centred @ basis
        variances, axes = np.linalg.eigh(projected.T @ projected / len(usual))
        encoder = scale[:, None] * (basis @ axes) / (variances + 0.003) ** WHITENING
        return cls(encoder, x @ encoder, share)

    def squared_distance(self, x: Tensor) -> Tensor:
        """A mean over the nearest rows in which the nearer count more, as (rows, 1)."""
        code = dense(self.encoder)(x)
        length = ops.sum(code * code, axis=1, keepdims=True)
        closeness = dense(2 * self.codes.T, -np.square(self.codes).sum(axis=1))(code)
        if (count := min(NEAREST, len(self.codes) // 2)) == 0:
            return length - closeness
        squares = ops.maximum(length - ops.top_k(closeness, count + 1)[0], 0.0)
        # A training row is not its own neighbour, or it would never look strange.
        itself = squares[:, :1] <= length * 1e-5 + 1e-8
        others = ops.where(itself, squares[:, 1:], squares[:, :-1])
        weights = np.arange(1, count + 1)[:, None] ** -0.5
        return ops.square(dense(weights / weights.sum())(ops.sqrt(others + length * 1e-4)))
