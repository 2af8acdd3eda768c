"""Settings that evolve, and what fitness is made of."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.neighbors import NearestNeighbors

import neuroevo
from neuroevo import Range
from neuroevo.components import ranges
from support import REGISTERED, blobs, outcome, pixels, recipe, resume, run, spied, stopped

RATES = {"batch_size": 16, "learning_rate": [1e-5, 0.05], "weight_decay": [0, 0.1]}


@given(st.floats(-1, 1), st.floats(1e-6, 10), st.integers(2, 9), st.integers(0, 2**32))
def test_settings_cover_their_range_and_never_leave_it(low, span, count, seed):
    spans, rng = {"a": Range(round(low, 6), round(low, 6) + span)}, np.random.default_rng(seed)
    family = ranges.spread(spans, count, rng)
    assert sorted(int(spans["a"].position(drawn["a"]) * count) for drawn in family) == [
        *range(count)
    ]
    for _ in range(50):
        family.append(ranges.blend(spans, family[-2:], 0.5, rng))
    assert all(spans["a"].low <= drawn["a"] <= spans["a"].high for drawn in family)


def test_a_learning_rate_evolves_without_compiling_and_its_schedule_is_the_winners_own(images):
    plugin, log = spied("truncation")
    table = recipe(trainer=RATES, generations=6, strategy={"name": "spy", "population": 8})
    result = run(table, images, plugins=[plugin], report=True)
    [stage], members = result.metrics["stages"], {m.id: m for entry in log for m in entry["after"]}
    assert stage["compilations"] == 3 and stage["settings"]["trainer.learning_rate"] > 3e-3

    member = members[stage["winner"]]
    for entry in reversed(stage["schedule"]):
        assert entry == {"generation": int(member.id.split(".")[0]), **member.settings}
        member = (
            next(members[parent] for parent in member.parents if parent in members)
            if entry["generation"] > 1
            else None
        )
    assert "trainer.learning_rate by generation" in (result.path / "report.html").read_text()


@pytest.mark.backend
def test_every_fraction_of_training_can_evolve_and_resumes_exactly(images):
    def ranged(kind, name):
        fields = REGISTERED[kind][name].model_fields
        floats = [key for key, field in fields.items() if field.annotation is float]
        return {key: [0.01, 0.1] for key in floats if key not in ("epochs", "share")}

    table = recipe(
        genome={"name": "tied"} | ranged("genome", "tied"),
        trainer={"batch_size": 16} | ranged("trainer", "gradient"),
        corruptions={name: ranged("corruption", name) for name in REGISTERED["corruption"]},
    )
    straight = run(table, images)
    assert len(straight.metrics["stages"][0]["settings"]) == 15
    np.testing.assert_equal(outcome(resume(stopped(table, images))), outcome(straight))


def test_each_member_trains_with_its_own_corruption(images):
    plugin, log = spied("independent")
    strategy = {"name": "spy", "population": 4, "common_ancestor": True}
    table = recipe(strategy=strategy, corruptions={"gaussian": {"deviation": [0.01, 100]}})
    run(table, images, plugins=[plugin])
    calm, *_, wild = sorted(log[-1]["after"], key=lambda member: list(member.settings.values()))
    assert calm.error < 0.8 * wild.error


def test_fitness_is_the_weighted_sum_of_its_measures(images):
    weights = {"error": 1, "neighbours": 2, "linear": 3, "width": 0.1, "size": 0.01, "density": 4}
    result = run(recipe(fitness=weights, generations=1) | {"data": {"validation": 0.0}}, images)
    [stage] = result.metrics["stages"]
    measures = stage["measures"]
    assert stage["error"] == pytest.approx(sum(weights[key] * measures[key] for key in weights))
    assert (measures["width"], measures["density"], measures["size"]) == (5, 0.5, 40 + 5 + 16)
    assert measures["error"] == pytest.approx(stage["stack_error"], rel=1e-4)

    labels, index = blobs(120)[1], NearestNeighbors().fit(result.encode(pixels(120)))
    nearest = index.kneighbors(result.encode(pixels(30, seed=1)), return_distance=False)
    strangers = np.mean(labels[nearest] != blobs(30)[1][:, None])
    assert result.metrics["test"]["fitness_neighbours"] == pytest.approx(strangers)


def test_a_front_of_error_against_zeros(images):
    table = recipe(
        genome={"name": "tied", "zeros": [0.3, 0.97]},
        generations=8,
        strategy={"name": "nsga2", "population": 10, "against": ["density"]},
        fitness={"error": 1, "density": 0},
    )
    result = run(table, images)
    front = sorted(result.front, key=lambda entry: entry["error"])
    densities = [entry["measures"]["density"] for entry in front]
    assert len(front) > 1 and densities == sorted(set(densities), reverse=True)
    kernel = result.take(front[-1]["name"]).encoder.get_weights()[0]
    assert np.mean(kernel != 0) == pytest.approx(densities[-1])


def test_a_probe_needs_classes():
    np.save("rows.npy", pixels(40))
    with pytest.raises(neuroevo.RecipeError, match="'neighbours' needs rows with classes"):
        neuroevo.run(recipe(fitness="neighbours"), data="rows.npy")
