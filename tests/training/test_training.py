"""The compiled path computes what plain arithmetic, and Keras's own optimisers, compute."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest

from neuroevo import Clock, Member, Rows, Stack, ops
from neuroevo.backend import jit, load_keras
from neuroevo.components.genes import freeze
from neuroevo.components.learner import Learner
from neuroevo.data.rows import Splits
from neuroevo.training.engine import Engine
from neuroevo.training.plan import Plan
from neuroevo_evoae import EvoAE
from neuroevo_fine_tune import FineTune
from neuroevo_gradient import GradientDescent
from neuroevo_reconstruction import Reconstruction
from neuroevo_residual import FIXED
from neuroevo_tied_ga import Tied
from support import LAYER_GENOMES, genome_named, pixels

pytestmark = pytest.mark.backend

X = pixels(60)
DATA = Splits(Rows(X), 48)
BATCHES = np.random.default_rng(0).permutation(48).reshape(6, 8).astype(np.int32)
CLOCK = Clock(epoch=np.arange(6) // 2, progress=(np.arange(6) + 0.5) / 6)
LOSSES = ["squared_error", "cross_entropy"]


def founder(genome, width=5, seed=0):
    return Member(str(seed), freeze(genome.create(16, width, np.random.default_rng(seed))), width)


def exported(genome, genes, below=None):
    return (below or Stack(16)).add(*genome.export(genes), genome.output_activation)


def any_genome(name):
    if name != "fine-tune":
        return genome_named(name, output_activation="sigmoid")
    first = exported(Tied(), founder(Tied(), 7).genes)
    stack = exported(EvoAE(), EvoAE().create(7, 5, np.random.default_rng(1)), first)
    return FineTune().given(stack, DATA.rows)


def engine(genome, trainer, per_call=1, loss="squared_error", pad=True):
    learner = Learner(genome, Reconstruction(loss_function=loss), trainer)
    return Engine(learner, DATA, Plan(per_call, pad=pad))


def assert_same_genes(first, second):
    assert first.genes.keys() == second.genes.keys()
    for name, array in first.genes.items():
        np.testing.assert_allclose(array, second.genes[name], atol=2e-5)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("name", [*LAYER_GENOMES, "fine-tune"])
def test_compiled_gradients_match_finite_differences(name, loss):
    genome = any_genome(name)
    member = founder(genome)
    unit_step = GradientDescent(optimizer="sgd", learning_rate=1.0, schedule="constant")
    one_step = Clock(CLOCK.epoch[:1], CLOCK.progress[:1])
    [stepped] = engine(genome, unit_step, loss=loss).train([member], [BATCHES[:1]], one_step)

    def value(genes):
        x = X[BATCHES[0]].astype(float)
        output = exported(genome, freeze(genes)).predict(X[BATCHES[0]]).astype(float)
        if loss == "squared_error":
            return np.square(output - x).sum(axis=1).mean() / 2
        return -(x * np.log(output) + (1 - x) * np.log(1 - output)).sum(axis=1).mean()

    rng = np.random.default_rng(1)
    for gene, array in member.genes.items():
        if name == "residual" and gene in FIXED:
            assert np.array_equal(array, stepped.genes[gene])
            continue
        direction = rng.normal(size=array.shape)
        up, down = (value(member.genes | {gene: array + h * direction}) for h in (5e-3, -5e-3))
        slope = np.sum((array - stepped.genes[gene]) * direction)
        assert slope == pytest.approx((up - down) / 1e-2, rel=0.01, abs=1e-4)


@pytest.mark.parametrize("optimizer", ["sgd", "adam"])
def test_two_rounds_match_keras_fit(optimizer):
    keras, genome = load_keras(), EvoAE()
    member = founder(genome)
    model = keras.Sequential([keras.Input((16,)), *exported(genome, member.genes).layers])
    theirs = {"sgd": keras.optimizers.SGD(0.05, 0.9), "adam": keras.optimizers.Adam(0.05)}
    model.compile(theirs[optimizer], lambda x, y: ops.sum(ops.square(x - y), axis=1) / 2)
    rows = X[BATCHES.ravel()]
    model.fit(rows, rows, batch_size=8, epochs=2, shuffle=False, verbose=0)

    ours = engine(
        genome, GradientDescent(optimizer=optimizer, learning_rate=0.05, schedule="constant")
    )
    for _ in range(2):
        [member] = ours.train([member], [BATCHES], CLOCK)
    np.testing.assert_allclose(exported(genome, member.genes).predict(X), model(X), atol=1e-4)


@pytest.mark.parametrize("optimizer", ["sgd", "adam"])
def test_weight_decay_shrinks_kernels_and_spares_biases(optimizer):
    member = founder(Tied())
    member = Member("0", freeze({name: array + 0.1 for name, array in member.genes.items()}), 5)
    options = {"optimizer": optimizer, "learning_rate": 0.1, "schedule": "constant"}
    plain, decayed = (
        engine(Tied(), GradientDescent(weight_decay=decay, **options))
        .train([member], [BATCHES[:1]], Clock(np.zeros(1), np.zeros(1)))[0]
        .genes
        for decay in (0.0, 0.5)
    )
    np.testing.assert_allclose(
        plain["kernel"] - decayed["kernel"], 0.05 * member.genes["kernel"], atol=1e-6
    )
    np.testing.assert_array_equal(plain["code_bias"], decayed["code_bias"])


def test_schedules():
    def rates(**options):
        clock = Clock(np.array([0, 1, 2]), np.array([0.05, 0.5, 1.0]))
        return GradientDescent(learning_rate=2.0, **options).settings(clock)["learning_rate"]

    assert rates(schedule="constant") == 2
    assert rates(schedule="boost") == pytest.approx([4, 2.7358, 2.2707], abs=1e-4)
    assert rates(schedule="cosine", warmup=0.1) == pytest.approx([0.9938, 1, 0], abs=1e-4)


def test_restart_forgets_momentum():
    trainer = GradientDescent(optimizer="sgd", learning_rate=0.1, restart=True)
    runner = engine(Tied(), trainer)
    [once] = runner.train([founder(Tied())], [BATCHES], CLOCK)
    fresh = Member("fresh", once.genes, once.width)
    assert_same_genes(*runner.train([once, fresh], [BATCHES] * 2, CLOCK))


@pytest.mark.parametrize("name", [*LAYER_GENOMES, "fine-tune"])
def test_batched_members_train_and_score_as_single_ones_do(name):
    genome, trainer = any_genome(name), GradientDescent(learning_rate=0.01)
    members = [founder(genome, seed=seed) for seed in range(3)]
    batches = [np.roll(BATCHES, shift) for shift in range(3)]
    single, batched = engine(genome, trainer), engine(genome, trainer, per_call=2)
    trained = single.train(members, batches, CLOCK)
    for pair in zip(trained, batched.train(members, batches, CLOCK), strict=True):
        assert_same_genes(*pair)

    true = [
        np.square(exported(genome, member.genes).predict(X[48:]) - X[48:]).sum() / 12
        for member in trained
    ]
    assert single.score(trained) == pytest.approx(true, rel=1e-5)
    assert batched.score(trained) == pytest.approx(true, rel=1e-5)


@pytest.mark.parametrize("optimizer", ["sgd", "adam"])
@pytest.mark.parametrize("per_call", [1, 3])
def test_padding_changes_nothing(optimizer, per_call):
    trainer = GradientDescent(optimizer=optimizer, learning_rate=0.02, weight_decay=0.01)
    padded, exact = engine(EvoAE(), trainer, per_call), engine(EvoAE(), trainer, pad=False)
    ours = theirs = [founder(EvoAE(), width, seed=width) for width in (1, 16, 40)]
    for _ in range(2):
        ours = padded.train(ours, [BATCHES] * 3, CLOCK)
        theirs = exact.train(theirs, [BATCHES] * 3, CLOCK)
    for pair in zip(ours, theirs, strict=True):
        assert_same_genes(*pair)
    assert padded.score(ours) == pytest.approx(exact.score(theirs), rel=1e-5)


def test_a_hundred_widths_are_trained_and_scored_in_four_shapes():
    runner = engine(EvoAE(), GradientDescent())
    runner.train([founder(EvoAE(), width) for width in range(1, 101)], [BATCHES] * 100, CLOCK)
    assert runner.compilations == 2 * 4


def test_scoring_counts_each_row_once_across_blocks():
    x, member = pixels(1100), founder(Tied())
    runner = Engine(
        Learner(Tied(), Reconstruction(), GradientDescent()), Splits(Rows(x), 9), Plan()
    )
    true = np.square(exported(Tied(), member.genes).predict(x[9:]) - x[9:]).sum(axis=1).mean()
    assert runner.score([member]) == pytest.approx([true], rel=1e-5)


def score_with_new_engine(member):
    return engine(EvoAE(), GradientDescent()).score([member]), member


def test_a_member_scores_the_same_in_a_spawned_worker_and_in_any_order():
    runner = engine(EvoAE(), GradientDescent())
    members = runner.train([founder(EvoAE(), width) for width in (3, 40)], [BATCHES] * 2, CLOCK)
    scores = runner.score(members)
    assert runner.score(members[::-1]) == scores[::-1]
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        there, returned = pool.submit(score_with_new_engine, members[0]).result()
    assert there == runner.score([returned]) == scores[:1]


@pytest.mark.parametrize(("genome", "per_call"), [(Tied(), 1), (EvoAE(), 1), (Tied(), 2)])
def test_bfloat16_trains_as_float32_does_and_scores_in_float32(genome, per_call):
    rng = np.random.default_rng(0)
    data = Splits(Rows(rng.random((300, 70), np.float32)), 256)
    members = [Member("", freeze(genome.create(70, 40, rng)), 40)] * 2
    batches = [np.arange(6 * 40, dtype=np.int32).reshape(6, 40)] * 2
    learner = Learner(genome, Reconstruction(), GradientDescent(optimizer="sgd", learning_rate=0.5))
    exact, rounded = (
        Engine(learner, data, Plan(per_call, kind)) for kind in ("float32", "bfloat16")
    )
    ours, theirs = (runner.train(members, batches, CLOCK)[0] for runner in (rounded, exact))
    for name, start in members[0].genes.items():
        gap, step = ours.genes[name] - theirs.genes[name], theirs.genes[name] - start
        assert 0 < np.linalg.norm(gap) < 0.02 * np.linalg.norm(step)
    assert rounded.score([ours]) == exact.score([ours])


def test_a_compiled_function_tells_names_and_types_apart():
    doubled = jit(lambda arrays: {name: array + array for name, array in arrays.items()})
    for name, dtype in [("a", "float32"), ("b", "float32"), ("b", "int32")]:
        [(key, result)] = doubled({name: np.ones(2, dtype)}).items()
        assert (key, np.asarray(result).dtype, np.asarray(result).tolist()) == (name, dtype, [2, 2])
