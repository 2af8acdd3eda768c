"""The mathematics of mixtures, against Gaussians written out in full."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import logsumexp
from scipy.stats import multivariate_normal

import neuroevo
from neuroevo import Mating, Rows, ops
from neuroevo_anomalies.conditioning import Conditioning
from neuroevo_anomalies.gaussians import Fitting, living, log_density, unfitted
from neuroevo_anomalies.mixture import Mixture
from neuroevo_anomalies.space import Space
from support import plant, run

WIDTHS = (1, 1, 1, 2, 3)


def fitted(seed, components=2, rank=8, trim=0.0):
    rng = np.random.default_rng(seed)
    x = (rng.normal(size=(200, 8)) @ rng.normal(0, 0.5, (8, 8))).astype(np.float32)
    fitting = Fitting(trim, floor=np.full(8, 0.05), pooling=5, metric=np.ones(8))
    return living(fitting.fit(unfitted(components, 8, rank), x, rng)), x


def covariances(genes):
    return np.linalg.inv(genes["precision"][:, None] * np.eye(8) - genes["axes"] @ genes["axes"].mT)


def given_the_rest(genes, row, hidden):
    """The log density of the other cells, and the mean of the hidden ones."""
    terms, means, seen = [], [], ~hidden
    for weight, mean, full in zip(genes["weight"], genes["mean"], covariances(genes), strict=True):
        own = full[seen][:, seen]
        terms.append(np.log(weight) + multivariate_normal(mean[seen], own).logpdf(row[seen]))
        means.append(
            mean[hidden] + full[hidden][:, seen] @ np.linalg.solve(own, (row - mean)[seen])
        )
    constant = seen.sum() * np.log(2 * np.pi) / 2
    return logsumexp(terms) + constant, np.exp(terms - logsumexp(terms)) @ np.array(means)


@given(seed=st.integers(0, 999), rank=st.integers(1, 8))
def test_one_component_has_the_rows_variances_and_at_full_rank_their_covariance(seed, rank):
    genes, x = fitted(seed, components=1, rank=rank)
    wanted = np.cov(x.T, ddof=0) + 0.05 * np.eye(8)
    compared = np.eye(8, dtype=bool) | (rank == 8)
    np.testing.assert_allclose(covariances(genes)[0][compared], wanted[compared], atol=5e-3)


@pytest.mark.backend
@settings(max_examples=5)
@given(seed=st.integers(0, 999), rank=st.integers(1, 8))
def test_leaving_a_feature_out_or_blank_is_exact_conditioning(seed, rank):
    genes, x = fitted(seed, rank=rank)
    space = Space.of(Rows(x, widths=WIDTHS))
    conditioning, masks = Conditioning(genes, space), space.features == np.arange(5)[:, None]
    [surprise], [expected] = map(ops.convert_to_numpy, conditioning.leave_out(x[:1]))
    filled = ops.convert_to_numpy(conditioning.fill(np.where(masks, np.nan, x[0]))[1])
    for feature, hidden in enumerate(masks):
        rest, mean = given_the_rest(genes, x[0], hidden)
        assert surprise[feature] == pytest.approx(rest - log_density(genes, x[:1])[0], abs=0.01)
        np.testing.assert_allclose(
            [expected[hidden], filled[feature, hidden]], [mean] * 2, atol=0.01
        )


def test_several_blanks_get_their_conditional_mean():
    genes, x = fitted(0, components=1)
    hidden = np.arange(8) % 2 == 0
    _, filled = Conditioning(genes, Space.of(Rows(x))).fill(np.where(hidden, np.nan, x[:1]))
    wanted = given_the_rest(genes, x[0], hidden)[1]
    np.testing.assert_allclose(ops.convert_to_numpy(filled)[0, hidden], wanted, atol=1e-3)


def test_trimming_gives_a_cluster_of_anomalies_no_component():
    rng = np.random.default_rng(0)
    x = np.vstack([rng.normal(size=(180, 4)), rng.normal(6, 0.1, (20, 4))])
    for trim, learnt in [(0.0, True), (0.15, False)]:
        genes = Fitting(trim, np.full(4, 0.01), 5, np.ones(4)).fit(unfitted(12, 4, 4), x, rng)
        densities = log_density(genes, x)
        assert (densities[180:].max() > densities[:180].min()) == learnt


@given(seed=st.integers(0, 999), widest=st.integers(4, 12))
def test_children_inherit_their_parents_components_within_the_stages_width(seed, widest):
    (mother, x), (father, _) = fitted(1, components=4), fitted(2, components=3)
    genome = Mixture(crossover_rate=0.5).placed(neuroevo.Stack(8), Rows(x), widest, 1)
    [child] = genome.vary(Mating(mother, father, [], 0.5), np.random.default_rng(seed))
    assert 1 <= len(child["weight"]) <= widest
    known = {*map(tuple, mother["mean"]), *map(tuple, father["mean"])}
    assert set(map(tuple, living(child)["mean"])) <= known


def test_a_member_exports_its_density():
    genes, x = fitted(0, components=5, rank=3)
    exported = neuroevo.Stack(8).add(*Mixture().export(genes), "linear").predict(x)
    np.testing.assert_allclose(exported[:, 0], log_density(genes, x), atol=1e-3)


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ({"stages.1.trainer": "gradient"}, "trimmed-em"),
        ({"stages.1.genome": "residual"}, "needs the genome 'mixture'"),
        ({"stages.1.archive": "best"}, "needs the archive 'committee'"),
    ],
)
def test_parts_that_do_not_go_together_are_refused(setting, message):
    with pytest.raises(neuroevo.RecipeError, match=message):
        run("anomalies", plant(40), overrides=setting)
