"""Mixtures of Gaussians with low-rank covariance: their density, and how they are fitted.

Each component is a linear autoencoder with noise, as in Ghahramani and Hinton, "The EM algorithm
for mixtures of factor analyzers" (1996). Its genes run along the first axis of these arrays:

- `weight` is its share of the rows. A component without any has no effect.
- `mean` is its centre.
- `precision` and `axes` give the inverse of its covariance, `diag(precision) - axes @ axes.T`,
  so that a density needs only matrix products.
- `log_peak` is the logarithm of its density at its centre, up to a constant.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator

from neuroevo import Array, Genes, Tensor

NEVER = -1e30
"""The logarithm of a weight of zero. It is finite, so that differences are not NaN."""
ITERATIONS = 3


def log_joint(genes: Genes, x: Tensor, xp: Any = np) -> Tensor:
    """Log weight plus log density, for each row and component. `xp` is NumPy or `ops`."""
    mean, precision, axes = genes["mean"], genes["precision"], genes["axes"]
    code = xp.tensordot(x, axes, ([1], [1])) - xp.sum(mean[:, :, None] * axes, axis=1)
    squares = (
        xp.matmul(x * x, xp.transpose(precision))
        - 2 * xp.matmul(x, xp.transpose(precision * mean))
        + xp.sum(precision * mean * mean, axis=1)
    )
    return log_height(genes, xp) - (squares - xp.einsum("nkr,nkr->nk", code, code)) / 2


def log_height(genes: Genes, xp: Any = np) -> Tensor:
    """`log_joint` at each component's own centre."""
    weight = genes["weight"]
    return xp.where(weight > 0, xp.log(xp.maximum(weight, 1e-30)) + genes["log_peak"], NEVER)


def log_density(genes: Genes, x: Array) -> Array:
    joint = log_joint(genes, x)
    highest = joint.max(axis=1)
    # Without the bound, most terms would be subnormal numbers, which are slow.
    return np.asarray(highest + np.log(np.exp((joint - highest[:, None]).clip(-60)).sum(axis=1)))


def unfitted(components: int, inputs: int, rank: int) -> Genes:
    shapes = {"weight": (), "log_peak": (), "mean": (inputs,), "precision": (inputs,)}
    shapes["axes"] = (inputs, rank)
    return {name: np.zeros((components, *shape), np.float32) for name, shape in shapes.items()}


def joined(mixtures: Sequence[Genes]) -> Genes:
    """All of these mixtures' components, in their order."""
    return {name: np.concatenate([genes[name] for genes in mixtures]) for name in mixtures[0]}


def living(genes: Genes) -> Genes:
    """Without the components that have no weight."""
    return {name: array[genes["weight"] > 0] for name, array in genes.items()}


def leading_subspace(centred: Array, rank: int, rng: Generator) -> Array:
    """Orthonormal columns that span about the `rank` directions of most variance."""
    if rank >= centred.shape[1]:
        return np.eye(centred.shape[1])
    basis = rng.standard_normal((centred.shape[1], rank))
    for _ in range(2):
        basis = np.linalg.qr(centred.T @ (centred @ basis)).Q
    return basis


@dataclass(frozen=True)
class Fitting:
    """Trimmed EM, after Neykov et al., "Robust fitting of mixtures using the trimmed likelihood
    estimator" (2007). Each row belongs to one component, and the least likely rows to none.
    """

    trim: float
    """The share of the rows that is left out."""
    floor: Array
    """Variance that is added to each column."""
    pooling: float
    """How many rows' worth of the components' common covariance each of them gets."""
    metric: Array
    """The weight of each column in the distance that first assigns rows to components."""

    def fit(self, genes: Genes, x: Array, rng: Generator) -> Genes:
        """Start from the centres of these genes. One without weight starts at a random row."""
        count, _, rank = genes["axes"].shape
        # A tight cluster of anomalies would get a component of its own and so look likely.
        # One Gaussian cannot do it that favour, so it decides which rows are kept at first.
        kept = self._likeliest(-np.square(x).sum(axis=1))
        basis = leading_subspace(x[kept] - x[kept].mean(axis=0), rank, rng)
        for _ in range(2):
            whole = self._maximise(x[kept], np.zeros(kept.sum(), int), 1, basis)
            kept = self._likeliest(log_joint(whole, x)[:, 0])

        seeds = x[rng.choice(np.flatnonzero(kept), count, replace=count > kept.sum())]
        centres = np.where(genes["weight"][:, None] > 0, genes["mean"], seeds)
        weighted = self.metric * centres
        owners = (2 * x @ weighted.T - (weighted * centres).sum(axis=1)).argmax(axis=1)
        for _ in range(ITERATIONS - 1):
            joint = log_joint(self._maximise(x[kept], owners[kept], count, basis), x)
            owners, kept = joint.argmax(axis=1), self._likeliest(joint.max(axis=1))
        return self._maximise(x[kept], owners[kept], count, basis)

    def _likeliest(self, likelihoods: Array) -> Array:
        place = int(self.trim * len(likelihoods))
        return np.asarray(likelihoods >= np.partition(likelihoods, place)[place])

    def _maximise(self, x: Array, owners: Array, count: int, basis: Array) -> Genes:
        sizes, identity = np.bincount(owners, minlength=count), np.eye(basis.shape[1])
        mean = np.eye(count)[owners].T @ x / np.maximum(sizes, 1)[:, None]
        parts = np.split((x - mean[owners])[np.argsort(owners)], np.cumsum(sizes)[:-1])

        def pooled(sums: Array) -> Array:
            totals = sums + self.pooling * sums.sum(axis=0) / len(x)
            return np.asarray((totals.T / (sizes + self.pooling)).T)

        # Nyström's approximation needs only a covariance's product with the basis, and is exact
        # if that has full rank. The variance that it misses becomes each column's own noise.
        product = pooled(np.array([part.T @ (part @ basis) for part in parts]))
        variance = pooled(np.array([np.square(part).sum(axis=0) for part in parts]))
        loadings = product @ _inverse_root(basis.T @ product + 1e-6 * identity)
        precision = 1 / ((variance - np.square(loadings).sum(axis=2)).clip(0) + self.floor)

        scaled = precision[:, :, None] * loadings  # Woodbury's identity gives the inverse
        root = _inverse_root(identity + loadings.mT @ scaled)
        log_peak = np.log(precision).sum(axis=1) / 2 + np.log(root.diagonal(0, 1, 2)).sum(axis=1)
        genes = {"weight": sizes / len(x), "log_peak": log_peak, "mean": mean}
        genes |= {"precision": precision, "axes": scaled @ root}
        return {name: array.astype(np.float32) for name, array in genes.items()}


def _inverse_root(matrices: Array) -> Array:
    """For each matrix, a triangular R such that `R @ R.T` is its inverse."""
    return np.linalg.inv(np.linalg.cholesky(matrices)).mT
