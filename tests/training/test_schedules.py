"""Data schedules and post-training."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from neuroevo.runs.job import prepare
from neuroevo.training.batches import Round
from neuroevo.training.engine import Engine
from support import LAYER_GENOMES, recipe, run, spied

RNG = np.random.default_rng(0)


def round_of(schedule, rows, shards, **trainer):
    table = recipe(shards=shards, trainer=trainer, data_schedule=schedule)
    return Round.of(prepare(table)[0].stages[0], rows)


@given(rows=st.integers(1, 200), shards=st.integers(1, 30))
def test_shards_are_equal_and_cover_every_row(rows, shards):
    evo, mini = (round_of(name, rows, shards, batch_size=0) for name in ("evo-batch", "mini-batch"))
    by_place = evo.batches(0, range(shards), RNG)
    assert set(np.concatenate(by_place).ravel()) == set(range(rows))
    assert 0 <= np.size(by_place) - rows < shards
    for number, shard in enumerate(by_place):
        assert np.array_equal(evo.batches(7, [number], RNG), [shard])  # shards stay with places
        assert np.array_equal(
            mini.batches(number + shards, [3], RNG), [shard]
        )  # batches take turns


def test_each_epoch_is_a_new_shuffle_of_every_row():
    first, second = (
        round_of("full", 40, 0, batch_size=8, epochs=2).batches(0, [0], RNG)[0].reshape(2, 40)
    )
    assert sorted(first) == sorted(second) == list(range(40))
    assert list(first) != list(second)


@pytest.mark.parametrize("genome", LAYER_GENOMES)
@pytest.mark.parametrize(
    ("schedule", "post_training", "rows", "later_rounds"),
    [
        ("full", "none", 3 * 96, 0),
        ("mini-batch", "batch", 3 * 24 + 96, 4),
        ("evo-batch", "full", 3 * 24 + 96, 1),
    ],
)
def test_work_done(images, genome, schedule, post_training, rows, later_rounds):
    table = recipe(
        genome=genome,
        generations=3,
        strategy={"name": "tournament", "population": 4},
        trainer={"batch_size": 0, "epochs": 5, "learning_rate": 0.03},
        data_schedule=schedule,
        post_training=post_training,
    )
    result = run(table, images)
    [stage] = result.metrics["stages"]
    assert (stage["generations"], stage["rows_trained"]) == (3, 4 * 5 * rows)
    assert list(result.history["post_training"]) == [False] * 3 + [True] * later_rounds
    assert stage["error"] <= result.history.iloc[-1]["best_error"]


def test_post_training_starts_from_the_best_population_seen(images):
    plugin, log = spied("tournament")
    erratic = {"learning_rate": 1.0, "schedule": "constant", "batch_size": 16}
    table = recipe(
        genome="evoae",
        strategy="spy",
        trainer=erratic,
        generations=99,
        patience=2,
        post_training="full",
    )
    last = run(table, images, plugins=[plugin]).history.iloc[-1]
    best = log[-3]["after"]
    assert last["best_id"] in [member.id for member in best]
    assert last["mean_width"] == np.mean([member.width for member in best])


@pytest.mark.parametrize("schedule", ["evo-batch", "mini-batch"])
@pytest.mark.parametrize("options", [{"finalists": 1}, {"finalists": 4, "contest_every": 99}])
def test_a_narrowing_offspring_and_a_relay_still_take_the_shards_in_turn(
    images, monkeypatch, schedule, options
):
    shards, train = [], Engine.train

    def watched(engine, members, batches, *rest):
        shards.extend(int(rows.min()) // 24 for rows in batches)
        return train(engine, members, batches, *rest)

    monkeypatch.setattr(Engine, "train", watched)
    strategy = {"name": "merging", "population": 4} | options
    run(recipe(strategy=strategy, generations=8, data_schedule=schedule), images)
    assert sorted(shards[-4:]) == [0, 1, 2, 3]
