"""The two halves of a detector, as `neuroevo.Verdict` describes them."""

import itertools
import math
from typing import NamedTuple, Self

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
CELL_GAIN, CELL_HANDICAP, CELL_SHARPNESS = 1.3, 0.5, 8.0
"""Of the soft maximum by which single cells decide a row's score, but only if they stand out."""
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
        distance = _standardised(neighbours.squared_distance(x), usual)
        anomaly = anomaly * (1 - neighbours.share) + distance * neighbours.share

    lenient, strict = (_Explanation.of(genes, space, x, held_out) for genes in explainers)
    # One cell that contradicts its row can be lost among many usual ones in a distance.
    contradiction = _standardised(ops.sum(lenient.excess, axis=1, keepdims=True), lenient.totals)
    scores = ops.concatenate([anomaly, contradiction * CELL_GAIN - CELL_HANDICAP], axis=1)
    anomaly = ops.logsumexp(scores * CELL_SHARPNESS, axis=1, keepdims=True) / CELL_SHARPNESS

    # The lenient mixture may have learnt a common fault, and the strict one may not know a normal
    # minority. So the strict one counts for less, and decides only where the other finds no cause.
    first, second = (
        ops.take(excess, space.features, axis=1)
        for excess in (lenient.excess, ops.log1p(strict.excess))
    )
    blame = (first + second) * (1 / space.widths)[space.features].astype(np.float32)
    expected = ops.where(second > first + 1.0, strict.expected, lenient.expected)
    verdict = ops.concatenate([anomaly, space.reorder(blame), space.leave(expected)], axis=1)
    return keras.Model(fills, verdict, name="judge")


class _Explanation(NamedTuple):
    excess: Tensor
    """Each feature's surprise, given the rest of its row, beyond what is usual for it."""
    expected: Tensor
    totals: Array
    """The sum of the excesses in each held-out row."""

    @classmethod
    def of(cls, genes: Genes, space: Space, x: Tensor, held_out: Array) -> Self:
        conditioning = Conditioning(genes, space)
        surprise, expected = conditioning.leave_out(x)
        usual = ops.convert_to_numpy(conditioning.leave_out(held_out)[0])
        excused = np.median(usual, axis=0) + EXCUSED
        totals = np.logaddexp(0, usual - excused).sum(axis=1, keepdims=True)
        return cls(ops.softplus(surprise - excused), expected, totals)


def _standardised(scores: Tensor, usual: Array) -> Tensor:
    """Each column of scores on one scale, on which no column's tail drowns the others."""
    low, middle, high = np.quantile(usual, QUANTILES, axis=0).astype(np.float32)
    # Where most rows are equal, so are the quantiles.
    return ops.arcsinh((scores - middle) / np.maximum(high - low, np.float32(0.05)))
