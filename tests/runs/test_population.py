"""A run's population, history and lineage, and starting from them."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

import neuroevo
from neuroevo import Recipe, Stage
from neuroevo.runs import storage
from neuroevo_corruptions import Masking
from neuroevo_strategies import Truncation
from support import REPOSITORY, Shrink, outcome, recipe, resume, run, spied, stopped


@pytest.fixture(scope="module")
def first(images, tmp_path_factory):
    plugin, log = spied("merging")
    table = recipe(strategy={"name": "spy", "finalists": 4}, trainer={"learning_rate": [0.01, 0.1]})
    out = tmp_path_factory.mktemp("first")
    return neuroevo.run(
        table, data=images, out=out, plugins=[plugin], quiet=True, report=False
    ), log


def test_the_population_is_the_last_generation_best_first(first):
    result, log = first
    population = neuroevo.load(result.path).population
    last = sorted(log[-1]["after"], key=lambda member: member.error)
    for name in ("id", "genes", "error", "measures", "settings", "parents"):
        np.testing.assert_equal(*([getattr(m, name) for m in ms] for ms in (population, last)))
    assert "tied 5" in repr(result) and "squared_error=" in repr(result)


def test_the_lineage_has_every_member_once_and_every_parent(first):
    result, log = first
    lineage = result.lineage.set_index("id")
    assert lineage.index.is_unique
    assert set(lineage["parents"].explode().dropna()) <= set(lineage.index)
    assert list(lineage.query("generation == 0")["parents"]) == [()] * 4
    for member in log[-1]["after"]:
        assert tuple(lineage.loc[member.id, ["parents", "error"]]) == (member.parents, member.error)
    assert list(result.history["evaluations"]) == [8, 12, 16, 20]


@pytest.mark.parametrize("version", [1, 2])
def test_an_older_folder_gives_the_winner_that_it_stored(version):
    result = neuroevo.load(REPOSITORY / f"tests/format{version}/finished")
    [winner], stage = result.population, result.metrics["stages"][-1]
    assert (winner.id, winner.error) == (stage["winner"], stage["error"]) and winner.genes
    assert list(result.lineage["id"]) == [winner.id]


@pytest.mark.parametrize("form", ["folder", "run", "members", "genes"])
def test_a_stage_starts_from_an_earlier_population(first, images, form):
    result, (plugin, log) = first[0], spied("truncation")
    given = {"folder": result.path, "run": result, "members": result.population}
    given["genes"] = [member.genes for member in result.population]
    table = recipe(founders=given[form], strategy={"name": "spy", "population": 6}, trainer="none")
    run(table, images, plugins=[plugin])
    np.testing.assert_equal([member.genes for member in log[0]["before"]], (given["genes"] * 2)[:6])


def test_a_run_keeps_its_founders_and_so_resumes_without_their_source(first, images):
    table = recipe(founders=shutil.copytree(first[0].path, "source"))
    straight, folder = run(table, images), stopped(table, images)
    shutil.rmtree("source")
    (folder / "checkpoint.npz").unlink()
    np.testing.assert_equal(outcome(resume(folder.rename("moved"))), outcome(straight))


def test_founders_that_do_not_fit_are_refused_before_training(first):
    with pytest.raises(neuroevo.RecipeError, match=r"founders do not fit.*kernel \(16, 5\)"):
        neuroevo.run(recipe(founders=first[0]), data="wine")
    with pytest.raises(neuroevo.RecipeError, match="folder of a finished run"):
        neuroevo.run(recipe(founders="absent"), data="wine")
    assert not Path("runs").exists()


def test_a_recipe_of_objects_is_the_recipe_of_their_names(images):
    common = {"width": 3, "generations": 2, "task": {"probes": []}}
    objects = Stage(
        genome=Shrink(rate=[0.1, 0.5]),
        strategy=Truncation(population=4),
        corruptions=[Masking(rate=0.1)],
        **common,
    )
    names = common | {
        "genome": {"name": "Shrink", "rate": [0.1, 0.5]},
        "strategy": {"population": 4},
    }
    names["corruptions"] = {"masking": {"rate": 0.1}}
    ours = run(Recipe(stages=[objects]), images, overrides={"stages.1.strategy.keep": 1})
    theirs = run(
        {"stages": [names]}, images, overrides={"stages.1.strategy.keep": 1}, plugins=[Shrink]
    )
    np.testing.assert_equal(outcome(ours), outcome(theirs))
    with pytest.raises(neuroevo.RecipeError, match=r"plugins=\[Shrink\]"):
        resume(stopped(Recipe(stages=[objects]), images, after=1))


def test_a_misspelt_option_is_refused_by_replace():
    with pytest.raises(neuroevo.RecipeError, match=r"no option 'rtae'\. Did you mean 'rate'"):
        Shrink().replace(rtae=1)


leaves = (
    st.none()
    | st.integers()
    | st.floats()
    | st.text(max_size=5)
    | st.sampled_from(["array", "member"])
)
leaves |= arrays.arrays(
    st.sampled_from(["f4", "f8", "i8", "?"]), arrays.array_shapes(min_dims=0, min_side=0)
)
nests = st.recursive(
    leaves,
    lambda inner: (
        st.lists(inner) | st.tuples(inner) | st.dictionaries(st.text() | st.integers(), inner)
    ),
    max_leaves=8,
)


@given(nests)
def test_whatever_is_checkpointed_comes_back_the_same(value):
    storage.save(Path("state.npz"), value)
    assert repr(storage.load(Path("state.npz"))) == repr(value)


def test_diverged_members_are_left_out_of_the_founders(first, images):
    best = first[0].population[0]
    lost = best.replace(
        genes={name: gene * np.nan for name, gene in best.genes.items()}, error=np.nan
    )
    result = run(recipe(founders=[best, lost], trainer="none", generations=1), images)
    assert np.isfinite(result.lineage["error"]).all()
