"""Strategies with a state of their own, and populations as stacked arrays."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import neuroevo
from neuroevo import best_first, stack_genes, unstack_genes
from neuroevo.runs.job import prepare
from neuroevo_strategies import Merging
from support import Shrink, outcome, recipe, resume, run, spied, stopped


@dataclass
class Distribution:
    ancestor: neuroevo.Member
    centre: dict
    sigma: float


class CrossEntropy(neuroevo.Strategy):
    def initial_state(self, toolbox):
        [ancestor] = toolbox.create(1)
        return Distribution(ancestor, ancestor.genes, 0.1)

    def generate(self, state, toolbox):
        genes = {
            name: toolbox.rng.normal(centre, state.sigma, (self.population, *centre.shape))
            for name, centre in state.centre.items()
        }
        return toolbox.adopt_stacked(genes, [state.ancestor])

    def update(self, state, population):
        state.centre = neuroevo.average([member.genes for member in best_first(population)[:5]])
        state.sigma *= 0.9
        return state

    def converged(self, state):
        return state.sigma < 0.04


def test_a_strategy_with_typed_state_learns_converges_and_resumes_exactly(images):
    table = recipe(
        genome=Shrink, strategy=CrossEntropy(population=50), trainer="none", generations=99
    )
    result = run(table, images)
    assert list(result.history["generation"]) == list(range(1, 9))
    assert result.history["best_error"].iloc[-1] < 0.7 * result.history["best_error"].iloc[0]
    resumed = resume(stopped(table, images, after=3), plugins=[Shrink, CrossEntropy])
    np.testing.assert_equal(outcome(resumed), outcome(result))


def test_a_strategy_that_makes_no_members_is_refused():
    class Idle(neuroevo.Strategy):
        pass

    with pytest.raises(neuroevo.RecipeError, match="does not implement renew or generate"):
        neuroevo.run(recipe(strategy=Idle))


@pytest.mark.parametrize("rate", [0.0, 1.0])
def test_children_that_are_varied_together_each_come_from_their_own_parents(images, rate):
    plugin, log = spied("truncation")
    genome = {"name": "mlp", "crossover_rate": rate, "noise": 1e-4}
    table = recipe(
        genome=genome, strategy={"name": "spy", "population": 200}, trainer="none", generations=1
    )
    run(table, images, plugins=[plugin])
    parents = {member.id: member.genes["kernel0"] for member in log[0]["before"]}
    shifts = []
    for child in log[0]["after"][100:]:
        mother, father = (parents[id_] for id_ in child.parents)
        shifts.append(child.genes["kernel0"] - (mother + rate * (father - mother) / 2))
    assert np.std(shifts, axis=0).mean() == pytest.approx(1e-4, rel=0.05)


def test_the_others_of_a_mating_are_the_rest_of_the_population(images):
    matings = []

    class Watched(Shrink):
        def vary(self, mating, rng):
            matings.append(mating)
            return [mating.mother]

    plugin, log = spied("truncation")
    table = recipe(
        genome=Watched, strategy={"name": "spy", "population": 6}, trainer="none", generations=1
    )
    run(table, images, plugins=[plugin])
    for mating in matings:
        mates = id(mating.mother), id(mating.father)
        rest = [id(member.genes) for member in log[0]["before"] if id(member.genes) not in mates]
        assert list(map(id, mating.others)) == rest and list(map(id, mating.others[1:])) == rest[1:]


@given(st.lists(st.lists(st.integers(1, 3), max_size=3), min_size=1, max_size=3), st.integers(1, 4))
def test_genes_stack_and_unstack(shapes, count):
    rng = np.random.default_rng(0)
    population = [
        {f"g{n}": rng.random(shape) for n, shape in enumerate(shapes)} for _ in range(count)
    ]
    stacked = stack_genes(population)
    np.testing.assert_equal(unstack_genes(stacked), population)
    vectors = np.array([neuroevo.ravel(genes) for genes in population])
    np.testing.assert_equal(neuroevo.unravel(vectors, population[0]), stacked)


@given(st.integers(1, 9), st.integers(1, 30), st.integers(1, 300), st.floats(0.01, 1))
def test_merging_counts_its_rounds_without_walking_them(finalists, more, generations, narrowing):
    merging = Merging(population=finalists + more, finalists=finalists, narrowing=narrowing)
    walked = sum(merging.children(n + 1, generations) for n in range(generations))
    assert merging.rounds(generations) == walked
    assert merging.rounds(10**15) > finalists * 10**15


class Island(NamedTuple):
    member: neuroevo.Member
    step: np.ndarray


class Islands(neuroevo.Strategy):
    """Its state starts as nothing, and it changes an array that it has handed to the toolbox."""

    def generate(self, islands, toolbox):
        if islands is None:
            return toolbox.create(self.population)
        members = []
        for island in islands:
            island.step[:] = toolbox.rng.normal(island.member.genes["w"], 0.05)
            members.append(toolbox.adopt({"w": island.step}, [island.member]))
            island.step[:] = 0
        return members

    def update(self, islands, population):
        return [Island(member, np.zeros_like(member.genes["w"])) for member in population]


def test_adopted_genes_are_copied_and_nested_state_resumes(images):
    table = recipe(genome=Shrink, strategy=Islands, trainer="none")
    result = run(table, images)
    assert all(member.genes["w"].all() for member in result.population)
    resumed = resume(stopped(table, images), plugins=[Shrink, Islands])
    np.testing.assert_equal(outcome(resumed), outcome(result))


def test_options_that_toml_lacks_come_back_from_the_stored_recipe(images):
    class Optional(Shrink):
        cap: int | None = 1
        sizes: tuple[int, ...] = (1,)

    table = recipe(genome=Optional(cap=None, sizes=(2, 3)), trainer="none", generations=1)
    stored = prepare(run(table, images).path / "recipe.toml", plugins=[Optional])[0]
    assert (stored.stages[0].genome.cap, stored.stages[0].genome.sizes) == (None, (2, 3))
