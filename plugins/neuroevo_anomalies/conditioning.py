"""What a mixture expects of some cells, given the rest of their row.

Everything here is in `ops` and stock layers, and solves no system but by a fixed number of
products, so that it can be exported. Tensors are (rows, components, columns) unless noted.
"""

from typing import Any

import numpy as np

from neuroevo import Genes, Tensor, ops
from neuroevo_anomalies.gaussians import living, log_height
from neuroevo_anomalies.layers import einsum_layer
from neuroevo_anomalies.space import Space

MAX_STEPS = 8
"""Of conjugate gradients, which are exact for this many blank numbers and close for more."""
TINY = 1e-20


class Conditioning:
    def __init__(self, genes: Genes, space: Space) -> None:
        genes = living(genes)
        self.space, self.count = space, len(genes["weight"])
        self.mean, self.precision = genes["mean"], genes["precision"]
        self.log_height = log_height(genes).astype(np.float32)
        self.encode = einsum_layer("nkd,kdr->nkr", genes["axes"])
        self.decode = einsum_layer("nkr,kdr->nkd", genes["axes"])

        # A feature's covariance given all others is the inverse of its block of the precision.
        self.covariances: list[Any] = []
        volumes = []
        for columns, count, width in space.runs:
            axes = genes["axes"][:, columns].astype(float).reshape(self.count, count, width, -1)
            diagonal = self.precision[:, columns].reshape(self.count, count, width, 1)
            blocks = diagonal * np.eye(width) - axes @ axes.mT
            if width == 1:
                blocks = np.maximum(blocks, 1e-6 * diagonal)  # rounding can take it below zero
            covariance = np.linalg.inv(blocks).astype(np.float32)
            volumes.append(-np.linalg.slogdet(blocks).logabsdet / 2)
            self.covariances.append(
                covariance[:, :, 0, 0]
                if width == 1
                else einsum_layer("nkgb,kgbc->nkgc", covariance)
            )
        self.log_volume = np.hstack(volumes).astype(np.float32)

    def fill(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """Rows with each NaN replaced: by the likeliest component's guess, and by the mean guess.

        The first is a row that could occur, and the second has the least squared error.
        """
        missing = ops.isnan(x)
        known = ops.where(missing, 0.0, x)
        blank = ops.expand_dims(ops.cast(missing, "float32"), 1)
        offset = self._settle((ops.expand_dims(known, 1) - self.mean) * (1.0 - blank), blank)

        # Features that are blank together count as independent in this term alone.
        volumes = (self.log_volume / self.space.widths)[:, self.space.features]
        terms = blank * volumes.astype(np.float32) - offset * self._pull(offset) * 0.5
        joint, guesses = ops.sum(terms, axis=2) + self.log_height, offset + self.mean
        likeliest = ops.one_hot(ops.argmax(joint, axis=1), self.count)
        mode, mean = (
            ops.where(missing, ops.sum(guesses * ops.expand_dims(shares, 2), axis=1), known)
            for shares in (likeliest, _softmax(joint))
        )
        return mode, mean

    def leave_out(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """Given the rest of a whole row: each feature's surprise, and each column's mean.

        Surprise is minus the log density. It is (rows, features), and the mean (rows, columns).
        """
        rows = ops.expand_dims(x, 1)
        pull = self._pull(offset := rows - self.mean)
        correction = self._within_features(pull)
        joint = ops.sum(offset * pull, axis=2, keepdims=True) * -0.5 + self.log_height[:, None]
        without = joint + self._per_feature(pull * correction) * 0.5 + self.log_volume
        rest = ops.logsumexp(without, axis=1, keepdims=True)
        shares = _exp(without - rest)
        if len(self.space.widths) < len(self.space.features):
            shares = ops.take(shares, self.space.features, axis=2)
        surprise = ops.squeeze(rest, 1) - ops.logsumexp(joint, axis=1)
        return surprise, ops.sum(shares * (rows - correction), axis=1) / ops.sum(shares, axis=1)

    def _settle(self, offset: Tensor, blank: Tensor) -> Tensor:
        """Move the blank cells to where each component is densest, by conjugate gradients."""
        residual = self._pull(offset) * -blank
        direction = self._within_features(residual)
        size = _dot(residual, direction)
        for _ in range(min(MAX_STEPS, len(self.space.widths))):
            pull = self._pull(direction) * blank
            step = size / ops.maximum(_dot(direction, pull), size * 1e-6 + TINY)
            offset, residual = offset + step * direction, residual - step * pull
            guess, before = self._within_features(residual), size
            size = _dot(residual, guess)
            direction = guess + size / (before + TINY) * direction
        return offset

    def _pull(self, offset: Tensor) -> Tensor:
        """The product with each component's inverse covariance."""
        return offset * self.precision - self.decode(self.encode(offset))

    def _within_features(self, pull: Tensor) -> Tensor:
        """The product with each feature's covariance given all the others."""
        parts = []
        for (columns, count, width), covariance in zip(
            self.space.runs, self.covariances, strict=True
        ):
            part = self._cut(pull, columns)
            if width == 1:
                parts.append(part * covariance)
            else:
                blocks = covariance(ops.reshape(part, (-1, self.count, count, width)))
                parts.append(ops.reshape(blocks, (-1, self.count, count * width)))
        return _side_by_side(parts)

    def _per_feature(self, values: Tensor) -> Tensor:
        parts = []
        for columns, count, width in self.space.runs:
            part = self._cut(values, columns)
            if width > 1:
                part = ops.sum(ops.reshape(part, (-1, self.count, count, width)), axis=3)
            parts.append(part)
        return _side_by_side(parts)

    def _cut(self, values: Tensor, columns: slice) -> Tensor:
        return values[:, :, columns] if len(self.space.runs) > 1 else values


def _side_by_side(parts: list[Tensor]) -> Tensor:
    return ops.concatenate(parts, axis=2) if len(parts) > 1 else parts[0]


def _dot(first: Tensor, second: Tensor) -> Tensor:
    return ops.sum(first * second, axis=2, keepdims=True)


def _exp(x: Tensor) -> Tensor:
    return ops.exp(ops.maximum(x, -60.0))  # subnormal numbers are slow


def _softmax(joint: Tensor) -> Tensor:
    shares = _exp(joint - ops.max(joint, axis=1, keepdims=True))
    return shares / ops.sum(shares, axis=1, keepdims=True)
