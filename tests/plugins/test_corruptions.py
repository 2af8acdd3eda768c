"""Corruptions, and the random draws that they are made of."""

import numpy as np
import pytest

from neuroevo import Clock, Member, Rows, fork, ops, uniform
from neuroevo.components.genes import freeze
from neuroevo.components.learner import Learner
from neuroevo.data.rows import Splits
from neuroevo.training.engine import Engine
from neuroevo.training.plan import Plan
from neuroevo_corruptions import DropConnect, Dropout, Gaussian, Masking, Warp
from neuroevo_gradient import GradientDescent
from neuroevo_reconstruction import Reconstruction
from neuroevo_reconstruction.contrast import contrastive_loss
from neuroevo_tied_ga import Tied
from support import REGISTERED, pixels

pytestmark = pytest.mark.backend

DATA = Splits(Rows(pixels(60), image_shape=(4, 4, 1)), 48)
BATCHES = [np.arange(48, dtype=np.int32).reshape(6, 8)] * 2
CLOCK = Clock(np.zeros(6), np.full(6, 0.5))
TWINS = [Member("", freeze(Tied().create(16, 5, np.random.default_rng(0))), 5)] * 2


def seed():
    return ops.convert_to_tensor([1, 2], "int32")


def engine(per_call=1, **corruptions):
    learner = Learner(Tied(), Reconstruction(), GradientDescent(learning_rate=0.01), corruptions)
    return Engine(learner, DATA, Plan(per_call))


@pytest.mark.parametrize("name", REGISTERED["corruption"])
def test_noise_differs_by_member_is_the_same_batched_and_is_absent_from_scores(name):
    corruption = {name: REGISTERED["corruption"][name]().given(DATA.rows)}
    single, batched = (engine(n, **corruption).train(TWINS, BATCHES, CLOCK, 7) for n in (1, 2))
    assert not np.allclose(single[0].genes["kernel"], single[1].genes["kernel"], atol=1e-5)
    for member, other in zip(single, batched, strict=True):
        np.testing.assert_allclose(member.genes["kernel"], other.genes["kernel"], atol=2e-5)
        assert member.genes["kernel"].all()
    assert engine(**corruption).score(single) == engine().score(single)


def test_rates_and_deviations_are_as_stated():
    ones = ops.ones((200, 100))
    masked = np.asarray(Masking(rate=0.3).inputs(ones, seed()))
    assert set(masked.ravel()) == {0, 1} and masked.mean() == pytest.approx(0.7, abs=0.01)
    assert np.std(Gaussian(deviation=0.4).inputs(ones, seed())) == pytest.approx(0.4, abs=0.01)
    genes = DropConnect(rate=0.2).weights({"a": ones, "b": ones, "bias": ones[0]}, seed())
    for kept in map(np.asarray, (Dropout(rate=0.2).code(ones, seed()), genes["a"])):
        assert (kept.mean(), np.mean(kept == 0)) == pytest.approx((1, 0.2), abs=0.01)
    assert np.all(genes["bias"]) and not np.array_equal(genes["a"], genes["b"])


def test_no_two_streams_or_neighbouring_seeds_share_draws():
    seeds = [ops.convert_to_tensor(pair, "int32") for pair in ([1, 2], [2, 2], [1, 3])]
    seeds += [fork(start, stream) for start in seeds for stream in (0, 1, 2)]
    draws = [np.asarray(uniform((4000,), start)) for start in [*seeds, fork(seeds[4], 1)]]
    assert np.abs(np.corrcoef(draws) - np.eye(len(draws))).max() < 0.06


def test_a_warp_moves_an_image_by_about_its_strength():
    dots = np.zeros((400, 21, 41, 2), np.float32)
    dots[:, 9:12, 19:22, 0] = 1
    rows = Rows(dots.reshape(400, -1), image_shape=dots.shape[1:])

    def warped(**options):
        return np.asarray(Warp(**options).given(rows).inputs(rows.x, seed())).reshape(dots.shape)

    np.testing.assert_array_equal(warped(affine=0.0, elastic=0.0), dots)
    np.testing.assert_array_equal(warped(target="warped"), dots)
    np.testing.assert_array_equal(warped(share=0.25)[100:], dots[100:])
    moved = warped()
    assert moved.min() >= 0 and moved.max() <= 1 and not moved[..., 1].any()
    for axis, side in [(2, 21), (1, 41)]:
        profile = moved[..., 0].sum(axis=axis)
        centres = profile @ np.arange(side) / profile.sum(axis=1)
        assert centres.mean() == pytest.approx(side // 2, abs=0.2)
        assert centres.std() == pytest.approx(0.03 * side, rel=0.25)


def test_contrast_draws_two_corruptions_of_a_row_to_one_code():
    rng, noise = np.random.default_rng(0), {"gaussian": Gaussian(deviation=0.1)}
    batches = np.tile(rng.permutation(48).reshape(2, 24).astype(np.int32), (60, 1))
    clock = Clock(np.zeros(120), np.full(120, 0.5))
    views = DATA.rows.x + 0.1 * rng.standard_normal((2, 60, 16), np.float32)

    def confusion(contrast):
        task, trainer = Reconstruction(contrast=contrast), GradientDescent(learning_rate=0.02)
        runner = Engine(Learner(Tied(), task, trainer, noise), DATA, Plan())
        [member] = runner.train(TWINS[:1], [batches], clock)
        return float(contrastive_loss(*(Tied().encode(member.genes, x) for x in views), 0.25))

    assert confusion(10.0) < confusion(0.0) - 0.05
