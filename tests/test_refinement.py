"""The default fit agrees with the counts, and says so when a fit does not."""

import array_api_strict
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.special import logsumexp, softmax

import circdens as cd
from asv_bench.tuning_targets import sample
from circdens.compute.gaussian import posterior
from circdens_builtin import AllocationFree, Bayes
from circdens_builtin.refinement.steps import Steps

TAU = 2 * np.pi
pytestmark = pytest.mark.filterwarnings("error::circdens.FitWarning")


def holds(found, truth):
    return found.lower <= truth <= found.upper


def test_sharp_edges_and_an_empty_day():
    fit = cd.fit(np.random.default_rng(0).uniform(19, 29, 1000) % 24, "hours", rng=0)
    assert holds(fit.activity_level(), 10 / 24)
    assert fit.activity_level().value == pytest.approx(10 / 24, abs=0.02)
    assert fit.probability(5.1, 18.9).upper < 0.005
    assert len(fit.modes()) == 1


def test_an_edge_beside_a_slope():
    fit = cd.fit(1 + np.abs(np.random.default_rng(0).normal(0, 1, 100_000)), rng=0)
    at = np.linspace(1.05, 3, 200)
    assert fit.pdf(at) == pytest.approx(2 * stats.norm.pdf(at - 1), rel=0.05)
    assert fit.probability(0, 0.99).value < 1e-3


@pytest.mark.parametrize("size", [200, 5000])
@pytest.mark.thorough
def test_nearly_all_in_one_compass_point(size):
    counts = np.array([0, 0.002, 0.995, 0, 0, 0.003, 0, 0]) * size
    fit = cd.fit(np.arange(8) * 45, "compass", counts=counts.round(), resolution=45, rng=0)
    assert holds(fit.sectors(8)[2], 0.995)
    # The counts cannot say where in the sector they lie.
    assert fit.mean_direction().upper - fit.mean_direction().lower > 15


def test_an_even_season():
    fit = cd.fit(cd.Angles.from_months([0] * 4 + [1000] * 5 + [0] * 3), rng=0)
    assert len(fit.modes()) == 1
    assert holds(fit.probability(120.25, 151.25), 0.2)


@pytest.mark.thorough
def test_a_fine_ripple():
    rng, at = np.random.default_rng(0), np.linspace(0, TAU, 1500)
    values = rng.uniform(0, TAU, 130_000)
    fit = cd.fit(values[1.3 * rng.random(len(values)) < 1 + 0.3 * np.cos(100 * values)], rng=0)
    (lower, upper), truth = fit.band(at), (1 + 0.3 * np.cos(100 * at)) / TAU
    assert np.mean((lower < truth) & (truth < upper)) > 0.88
    assert np.median(upper - lower) < 0.4 / TAU


@pytest.mark.parametrize("size", [100, 20_000])
def test_a_peak_of_a_twentieth_of_a_degree(size):
    fit = cd.fit(np.random.default_rng(0).normal(100, 0.05, size), "degrees", rng=0)
    assert fit.probability(99.95, 100.05).value == pytest.approx(0.683, abs=1.5 / size**0.5)
    assert fit.modes()[0].location.value == pytest.approx(100, abs=0.02)


def test_huge_counts():
    fit = cd.fit([10, 100, 200], "degrees", counts=[1e12] * 3, rng=0)
    assert fit.probability(95, 105).value == pytest.approx(1 / 3, abs=1e-3)


@pytest.mark.thorough
@pytest.mark.parametrize("size", [520, 4000])
def test_two_stages_agree_with_the_exact_sampler(size):
    values, at = sample(1, size, 0), np.quantile(sample(1, 999, 1), np.linspace(0.05, 0.95, 19))
    refined, exact = (cd.fit(values, sampler=s, rng=0) for s in (None, "allocation-free"))
    assert "Gaussian process" in refined.result.method
    assert "refined" not in exact.result.method
    ours, theirs = (fit.draws(at).reshape(-1, len(at)) for fit in (refined, exact))
    assert np.abs((ours.mean(0) - theirs.mean(0)) / theirs.std(0)).mean() < 0.4
    assert 0.85 < np.median(ours.std(0) / theirs.std(0)) < 1.3


def test_the_bayes_factor_counts_both_stages():
    values = np.random.default_rng(0).vonmises(0, 0.3, 2000)
    refined, exact = (
        cd.fit(values, sampler=s, rng=0).uniformity() for s in (None, "allocation-free")
    )
    assert refined.log_bayes_factor == pytest.approx(exact.log_bayes_factor, abs=2.5)


@pytest.mark.parametrize("options", [{"prior": "dpm", "ess": 50}, {"estimator": "nnts-aic"}])
def test_a_misfit_is_reported(options):
    rng = np.random.default_rng(0)
    values = np.append(rng.uniform(0, 360, 120), rng.normal(90, 0.3, 25))
    with pytest.warns(cd.FitWarning) as caught:
        fit = cd.fit(rng.permutation(values), "degrees", rng=0, **options)
    assert any("does not agree with the counts" in str(one.message) for one in caught)
    assert "does not agree" in fit.summary()


def gaussian_problem():
    places = np.arange(4)
    return (
        np.array([30.0, 55, 12, 40]),
        np.log([1.0, 2, 1, 1]),
        0.3 * 0.6 ** abs(places - places[:, None]),
    )


def test_laplace_agrees_with_importance_sampling():
    (counts, mean, covariance), rng = gaussian_problem(), np.random.default_rng(0)
    prior = rng.multivariate_normal(np.zeros(4), covariance, 400_000)
    shares = softmax(mean + prior, axis=1)
    log_weights = np.log(shares) @ counts
    weights, found = softmax(log_weights), posterior(counts, mean, covariance)
    assert found.log_evidence == pytest.approx(
        logsumexp(log_weights) - np.log(len(prior)), abs=0.03
    )
    deviations = found.conditioned(prior[:20_000], rng.standard_normal((20_000, 4)))
    drawn = softmax(mean + found.mode + deviations, axis=1)
    assert drawn.mean(0) == pytest.approx(weights @ shares, abs=0.004)
    assert drawn.var(0) == pytest.approx(weights @ shares**2 - (weights @ shares) ** 2, rel=0.1)


def test_the_engine_runs_a_batch_on_another_device():
    counts, mean, covariance = gaussian_problem()
    problems = np.array([counts, counts[::-1]]), np.array([mean] * 2), np.array([covariance] * 2)
    device = array_api_strict.Device("device1")
    found = posterior(*(array_api_strict.asarray(part, device=device) for part in problems))
    assert found.mode.device == device
    alone = posterior(counts[::-1], mean, covariance)
    assert float(found.log_evidence[1]) == pytest.approx(alone.log_evidence, abs=0.02)


def test_steps_sum_over_every_set_of_edges():
    counts = np.array([0.0, 1, 14, 11, 3, 0])
    steps = Steps(cd.Observations((cd.Sites(np.linspace(0, TAU, 7), True),), counts))
    turned, chance = np.roll(counts, -steps._start), 0.2

    def log_chance(part):
        """A Poisson count with a gamma mean, spread evenly over the stretch's cells."""
        total = part.sum()
        even = stats.multinomial.logpmf(part, total, [1 / len(part)] * len(part)) if total else 0
        return stats.nbinom.logpmf(total, 0.5, 1 / (1 + counts.sum())) + even

    terms = []
    for is_edge in np.ndindex((2,) * 5):
        parts = np.split(turned, 1 + np.flatnonzero(is_edge))
        terms.append(sum(map(log_chance, parts)) + stats.bernoulli.logpmf(is_edge, chance).sum())
    assert steps.log_bayes_factor == pytest.approx(logsumexp(terms) - log_chance(turned))


@given(st.integers(0, 999), st.integers(-3, 3))
def test_piecewise_densities_agree_with_sums_on_a_grid(seed, order):
    rng = np.random.default_rng(seed)
    densities = cd.Piecewise(np.sort(rng.uniform(-1, TAU - 1, 9)), rng.random((2, 9)))
    grid = (np.arange(2**16) + 0.5) * TAU / 2**16
    masses = densities.pdf(grid) * TAU / len(grid)
    assert densities.moment(order) == pytest.approx(masses @ np.exp(1j * order * grid), abs=1e-4)
    half = masses[:, : 2**15].sum(axis=1)
    assert densities.cdf(np.array([np.pi - TAU]))[:, 0] == pytest.approx(half - 1, abs=1e-4)


def test_a_grid_on_the_torus_samples_its_own_margins():
    rng = np.random.default_rng(0)
    sides = [np.append(0, np.sort(rng.uniform(0, TAU, count))) for count in (6, 9)]
    grid = cd.densities.TorusGrid.scaled(*sides, rng.random((1, 7, 10)))
    for axis, angles in enumerate(grid.sample(5000, rng)[0].T):
        assert stats.kstest(grid.marginal(axis).cdf(angles)[0], "uniform").pvalue > 0.001
    corner = np.array([[sides[0][2], sides[1][3]]])
    assert grid.pdf(corner)[0, 0] == pytest.approx(grid.values[0, 2, 3])


@pytest.mark.thorough
def test_a_mixture_that_is_slow_on_lumpy_data_starts_again_with_less(monkeypatch):
    """So low an R-hat cannot be met, so the first run gives up, and the second reaches its cap."""
    seen, start = [], AllocationFree.start

    def short_chain(sampler, prior, basis, observations, *rest):
        seen.append(round(observations.size))
        chain = start(sampler, prior, basis, observations, *rest)
        chain.pace = chain.pace._replace(patience=2)
        return chain

    monkeypatch.setattr(AllocationFree, "start", short_chain)
    smooth = np.random.default_rng(0).vonmises(0, 1, 100_000) % (2 * np.pi)
    lumpy = smooth + 0.02 * np.sin(24 * smooth)
    with pytest.warns(cd.ConvergenceWarning):
        fit = cd.fit(lumpy, estimator=Bayes(ess=50, r_hat=1.0001, chains=2), rng=0)
    assert seen == [2900, 2900, 800, 800]
    assert not fit.result.warnings


@pytest.mark.thorough
def test_a_higher_ess_steadies_the_pooled_estimate_too():
    """Two points leave the log-Gaussian draws most of the Monte Carlo error."""
    at = np.linspace(0.8, 1.4, 7)
    errors = [
        np.std([cd.fit([0.93, 1.27], ess=ess, rng=s).logpdf(at) for s in range(5)], axis=0).mean()
        for ess in (400, 3600)
    ]
    assert errors[1] < 0.55 * errors[0]
