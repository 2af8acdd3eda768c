"""Members that differ in which genes they have, and in their shapes."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import neuroevo
from neuroevo import Clock, Member, Rows, Splits
from neuroevo.components.genes import freeze
from neuroevo.components.learner import Learner
from neuroevo.evolution.inheritance import inherited_state
from neuroevo.training.engine import Engine
from neuroevo.training.plan import Plan
from neuroevo_evoae import EvoAE
from neuroevo_gradient import GradientDescent
from neuroevo_reconstruction import Reconstruction
from support import Growing, Supernet, outcome, pixels, recipe, resume, run, spied, stopped

BATCHES = np.arange(48, dtype=np.int32).reshape(6, 8)
CLOCK = Clock(np.zeros(6), np.full(6, 0.5))


def engine(per_call):
    learner = Learner(Growing(), Reconstruction(), GradientDescent(learning_rate=0.01))
    return Engine(learner, Splits(Rows(pixels(60)), 48), Plan(per_call))


def members(widths):
    rng = np.random.default_rng(0)
    return [Member("", freeze(Growing().create(16, width, rng)), width) for width in widths]


@pytest.mark.backend
def test_a_genome_that_grows_trains_is_saved_and_resumes_exactly(images):
    table = recipe({"width": 1}, genome=Growing, generations=3)
    result = run(table, images)
    [stage], [winner] = result.metrics["stages"], result.archive
    assert any("top" in member.genes for member in result.population)
    assert stage["width"] == winner.width == winner.genes["w"].shape[1] > 1
    assert stage["stack_error"] == pytest.approx(winner.error, rel=1e-4)
    resumed = resume(stopped(table, images), plugins=[Growing])
    np.testing.assert_equal(outcome(resumed), outcome(result))


def test_max_width_holds_without_width_axes(images):
    plugin, log = spied("truncation")
    table = recipe({"width": 1, "max_width": 2}, genome=Growing, strategy="spy", trainer="none")
    run(table, images, plugins=[plugin])
    assert max(member.genes["w"].shape[1] for entry in log for member in entry["after"]) == 2


def test_like_structures_share_a_call_whatever_their_number():
    together, alone = engine(per_call=16), engine(per_call=1)
    for widths in ([2, 3] * 6, [3] * 9 + [2] * 5):
        population, batches = members(widths), [BATCHES] * len(widths)
        assert len(together.groups(population)) == 2
        ours, theirs = (runner.train(population, batches, CLOCK) for runner in (together, alone))
        for first, second in zip(ours, theirs, strict=True):
            np.testing.assert_allclose(first.genes["w"], second.genes["w"], atol=2e-5)
            assert first.error == pytest.approx(second.error, rel=1e-4)
    assert together.compilations == 2 * 2


def test_only_the_latest_programs_are_kept(monkeypatch):
    monkeypatch.setattr("neuroevo.training.engine.MAX_PROGRAMS", 2)
    runner, counts = engine(per_call=1), []
    for width in (1, 2, 1, 3, 1, 2):
        runner.score(members([width]))
        counts.append(runner.compilations)
    assert counts == [1, 2, 2, 3, 3, 4]


def trained(width, rng):
    """A member whose moments are its genes plus ten, so that it shows where each one belongs."""
    genes = EvoAE().create(7, width, rng)
    genes = freeze({name: rng.normal(size=array.shape) for name, array in genes.items()})
    return Member("", genes, width, carried={"mean": {k: v + 10 for k, v in genes.items()}})


@given(st.integers(2, 6), st.integers(2, 6), st.integers(0, 999))
def test_moments_follow_their_nodes_through_crossover_or_start_afresh(first, second, seed):
    rng = np.random.default_rng(seed)
    mother, father = trained(first, rng), trained(second, rng)
    mating = neuroevo.Mating(mother.genes, father.genes, [], 0.5)
    child = EvoAE(mutation_rate=0.0).vary(mating, rng)[0]
    carried = inherited_state(child, mother, father)
    assert carried or first != second
    for name, moments in (carried or {}).get("mean", {}).items():
        np.testing.assert_array_equal(moments, child[name] + 10)


def test_moments_start_afresh_if_nodes_change_places_and_stay_under_noise():
    rng = np.random.default_rng(0)
    parent = trained(4, rng)
    moved = parent.genes["incoming"][:, [1, 0, 2, 3]]
    swapped = parent.genes | {"incoming": rng.normal(moved, 0.01)}
    noisy = freeze({name: rng.normal(array, 0.01) for name, array in parent.genes.items()})
    assert inherited_state(swapped, parent, parent) is None
    assert inherited_state(noisy, parent, parent) is parent.carried


def test_a_masked_supernet_has_the_width_of_its_live_nodes(images):
    plugin, log = spied("truncation")
    table = recipe({"width": 3, "max_width": 4}, genome=Supernet, strategy="spy", trainer="none")
    run(table, images, plugins=[plugin])
    members = [member for entry in log for member in entry["after"]]
    assert all(member.width == member.genes["mask"].sum() <= 4 for member in members)
    assert len({member.width for member in members}) > 1


def test_max_width_is_refused_for_a_genome_that_has_no_width(images):
    class Plain(neuroevo.Genome):
        create, export = Growing.create, Growing.export

        def apply(self, genes, x):
            return x

    with pytest.raises(neuroevo.RecipeError, match="'Plain' has neither"):
        neuroevo.run(recipe({"width": 2, "max_width": 3}, genome=Plain), data=images)
