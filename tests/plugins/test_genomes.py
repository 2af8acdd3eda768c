"""Variation: what holds for every genome, and then what each method prescribes."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from neuroevo import Mating, Stack, activate, ops, zero_fraction
from neuroevo.components.genes import freeze
from neuroevo_evoae import EvoAE
from neuroevo_tied_ga import Tied
from support import LAYER_GENOMES, genome_named

seeds, widths = st.integers(0, 2**32), st.integers(1, 12)


def family(genome, sizes, seed=0, inputs=6, progress=1.0, positive=False):
    """A mating of members whose values, biases included, are all distinct."""
    rng = np.random.default_rng(seed)
    draw = (lambda size: rng.uniform(0.05, 0.3, size)) if positive else rng.normal
    mother, father, *others = (
        freeze({name: draw(size=a.shape) for name, a in genome.create(inputs, size, rng).items()})
        for size in sizes
    )
    return Mating(mother, father, others, progress), rng


def nodes(genes):
    parts = genes["incoming"].T, genes["code_bias"][:, None], genes["outgoing"]
    return [tuple(row) for row in np.hstack(parts)]


@pytest.mark.parametrize("name", LAYER_GENOMES)
@given(seed=seeds, width=widths)
def test_children_repeat_with_the_seed_and_export_what_they_compute(name, seed, width):
    genome = genome_named(name, inputs=6)
    sizes = [genome.draw_width(width, np.random.default_rng(seed + n)) for n in range(3)]
    mating, _ = family(genome, sizes, seed, positive=True)  # read-only, so no parent can change
    offspring, again = (genome.vary(mating, np.random.default_rng(seed)) for _ in range(2))
    np.testing.assert_equal(offspring, again)

    child, x = freeze(offspring[0]), np.random.default_rng(seed).random((3, 6), np.float32)
    stack = Stack(6).add(*genome.export(child), genome.output_activation)
    computed = activate(genome.output_activation, genome.apply(child, x))
    np.testing.assert_allclose(
        stack.predict(x), ops.convert_to_numpy(computed), rtol=1e-4, atol=1e-5
    )


class TestTied:
    @staticmethod
    def published(**options):
        return Tied(mixing="uniform", zeros=0.0, zeros_last=False, **options)

    def test_uniform_crossover_takes_each_value_from_either_parent(self):
        mating, rng = family(Tied(), [100, 100], inputs=100)
        [child] = self.published(crossover_rate=1.0).vary(mating, rng)
        for name, array in child.items():
            from_mother = array == mating.mother[name]
            assert (from_mother | (array == mating.father[name])).all()
            assert 0.35 < from_mother.mean() < 0.65

    def test_the_crossover_rate_is_per_child(self):
        mating, rng = family(Tied(), [8, 8])
        children = [self.published(crossover_rate=0.8).vary(mating, rng)[0] for _ in range(1000)]
        copies = [np.array_equal(child["kernel"], mating.mother["kernel"]) for child in children]
        assert np.mean(copies) == pytest.approx(0.2, abs=0.04)

    def test_the_mutation_rate_is_per_weight_and_spares_biases(self):
        mating, rng = family(Tied(), [300, 300], inputs=300)
        [child] = self.published(mutation_rate=0.01).vary(mating, rng)
        assert zero_fraction(child.values()) == pytest.approx(0.01, abs=0.002)
        assert child["code_bias"].all() and child["output_bias"].all()

    @given(seed=seeds, progress=st.floats(0.01, 1))
    def test_the_smallest_averaged_weights_are_zeroed_on_a_ramp(self, seed, progress):
        genome = Tied(crossover_rate=1.0, zeros=0.6, ramp=0.5)
        mating, rng = family(genome, [20, 20], seed, inputs=50, progress=progress)
        [child] = genome.vary(mating, rng)
        mean, kept = (mating.mother["kernel"] + mating.father["kernel"]) / 2, child["kernel"] != 0
        assert 1 - kept.mean() == pytest.approx(0.6 * min(1, 2 * progress), abs=0.002)
        assert np.array_equal(child["kernel"][kept], mean[kept])
        assert np.abs(mean[~kept]).max() < np.abs(mean[kept]).min()
        assert progress < 0.5 or genome.shortfall(child) == 0

    @pytest.mark.parametrize("mixing", ["average", "uniform"])
    def test_lasting_zeros_come_from_the_mother(self, mixing):
        genome = Tied(mixing=mixing, mutation_rate=0.4)
        mating, rng = family(genome, [10, 10])
        mother, father = (genome.mutate(parent, rng) for parent in (mating.mother, mating.father))
        child = genome.crossover(mother, father, rng)
        assert np.array_equal(child["kernel"] == 0, mother["kernel"] == 0)


class TestEvoAE:
    @given(seed=seeds, sizes=st.tuples(widths, widths))
    def test_crossover_deals_whole_nodes_position_by_position(self, seed, sizes):
        mating, rng = family(EvoAE(), sizes, seed)
        children = EvoAE(mutation_rate=0.0).vary(mating, rng)
        parents = mating.mother, mating.father
        for child, parent in zip(children, parents, strict=True):
            assert len(nodes(child)) == len(nodes(parent))
            assert nodes(child)[min(sizes) :] == nodes(parent)[min(sizes) :]
            assert np.array_equal(child["output_bias"], parent["output_bias"])
        for a, b, c, d in zip(*map(nodes, [*children, *parents]), strict=False):
            assert {a, b} == {c, d}

    def test_half_of_the_positions_swap(self):
        mating, rng = family(EvoAE(), [1000, 1000])
        child, _ = EvoAE(mutation_rate=0.0).vary(mating, rng)
        assert len(set(nodes(child)) & set(nodes(mating.mother))) == pytest.approx(500, abs=50)

    def test_mutation_loses_a_node_or_gains_a_third_members(self):
        genome = EvoAE(crossover_rate=0.0, mutation_rate=0.5)
        mating, rng = family(genome, [5, 5, 3])
        own, donated, changes = set(nodes(mating.mother)), set(nodes(mating.others[0])), Counter()
        for _ in range(2000):
            child = nodes(genome.vary(mating, rng)[0])
            changes[len(child) - 5] += 1
            assert set(child[:5]) <= own and set(child[5:]) <= donated
        assert changes == pytest.approx({-1: 500, 0: 1000, 1: 500}, abs=70)

    def test_width_never_falls_below_one(self):
        genome = EvoAE(mutation_rate=1.0)
        mating, rng = family(genome, [1, 1, 1])
        sizes = set()
        for _ in range(2000):
            narrower = min(genome.vary(mating, rng), key=lambda genes: len(genes["code_bias"]))
            mating = Mating(narrower, narrower, mating.others, 1.0)
            sizes.add(len(nodes(narrower)))
        assert min(sizes) == 1

    def test_founder_widths(self):
        rng = np.random.default_rng(0)
        uniform = {EvoAE(width_spread=0.5).draw_width(12, rng) for _ in range(500)}
        assert uniform == set(range(6, 19))
        genome = EvoAE(width_distribution="normal", width_spread=0.4)
        normal = [genome.draw_width(200, rng) for _ in range(5000)]
        assert (np.mean(normal), np.std(normal)) == pytest.approx((200, 80), abs=3)
        assert min(normal) == 1
