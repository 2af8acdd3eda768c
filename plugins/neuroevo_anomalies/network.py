"""The two halves of a detector, as `neuroevo.Verdict` describes them."""

import itertools
import math

import numpy as np

from neuroevo import Array, Genes, Layer, Tensor, ops
from neuroevo_anomalies.conditioning import Conditioning
from neuroevo_anomalies.gaussians import joined, log_density
from neuroevo_anomalies.layers import log_joint_of
from neuroevo_anomalies.neighbours import Neighbours
from neuroevo_anomalies.space import Space

SHARPNESS = 3.0
"""Of the soft maximum over members, by which a row is strange if any member finds it so."""
QUANTILES = (0.25, 0.5, 0.9)
"""Scores are measured from the middle one of these, in units from the first to the last."""
EXCUSED = 2.0
"""Surprise above a column's median that draws little blame. A value 2 deviations out has it."""


def filler(genes: Genes, space: Space) -> Layer:
    import keras

    x = keras.Input((len(space.order),))
    fills = Conditioning(genes, space).fill(space.enter(x))
    whole = [ops.where(ops.isnan(x), space.leave(fill), x) for fill in fills]
    return keras.Model(x, ops.concatenate(whole, axis=1), name="filler")


def judge(
    mixtures: list[Genes],
    explainers: tuple[Genes, Genes],
    neighbours: Neighbours | None,
    space: Space,
    held_out: Array,
) -> Layer:
    import keras

    inputs = len(space.order)
    fills = keras.Input((2 * inputs,))
    x = space.enter(fills[:, :inputs])

    joint = log_joint_of(joined(mixtures), x)
    ends = itertools.accumulate((len(genes["weight"]) for genes in mixtures), initial=0)
    densities = [
        ops.logsumexp(joint[:, start:end], axis=1, keepdims=True)
        for start, end in itertools.pairwise(ends)
    ]
    usual = np.column_stack([-log_density(genes, held_out) for genes in mixtures])
    votes = _standardised(-ops.concatenate(densities, axis=1), usual) * SHARPNESS
    anomaly = (ops.logsumexp(votes, axis=1, keepdims=True) - math.log(len(mixtures))) / SHARPNESS
    if neighbours:
        usual = ops.convert_to_numpy(neighbours.squared_distance(held_out))
        anomaly = (anomaly + _standardised(neighbours.squared_distance(x), usual)) * 0.5

    blame, expected = _explanation(explainers, space, x, held_out)
    verdict = ops.concatenate([anomaly, space.reorder(blame), space.leave(expected)], axis=1)
    return keras.Model(fills, verdict, name="judge")


def _explanation(
    explainers: tuple[Genes, Genes], space: Space, x: Tensor, held_out: Array
) -> tuple[Tensor, Tensor]:
    """Each column's blame and expected value, by a lenient mixture and a strict one.

    The lenient one may have learnt a common fault, and the strict one may not know a normal
    minority. So the strict one counts for less, and decides only where the other finds no cause.
    """
    excesses, means = [], []
    for genes in explainers:
        conditioning = Conditioning(genes, space)
        surprise, mean = conditioning.leave_out(x)
        usual = np.median(ops.convert_to_numpy(conditioning.leave_out(held_out)[0]), axis=0)
        excesses.append(ops.take(ops.softplus(surprise - usual - EXCUSED), space.features, axis=1))
        means.append(mean)
    lenient, strict = excesses[0], ops.log1p(excesses[1])
    shares = (1 / space.widths)[space.features].astype(np.float32)
    return (lenient + strict) * shares, ops.where(strict > lenient + 1.0, means[1], means[0])


def _standardised(scores: Tensor, usual: Array) -> Tensor:
    """Each column of scores on one scale, on which no column's tail drowns the others."""
    low, middle, high = np.quantile(usual, QUANTILES, axis=0).astype(np.float32)
    # Where most rows are equal, so are the quantiles.
    return ops.arcsinh((scores - middle) / np.maximum(high - low, np.float32(0.05)))
