"""How often intervals hold the truth in simulation. Run with -s to see the figures."""

import numpy as np
import pytest
from scipy import stats
from scipy.optimize import brentq

import circdens as cd
from asv_bench.common import GRID
from asv_bench.targets import sample
from circdens.diagnostics import probe_angles, r_hat_and_ess
from circdens_builtin import Bayes, RunLength
from tests.support.series import wrapped_autoregression

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::circdens.ConvergenceWarning")]
QUICK = Bayes(ess=200, r_hat=1.05)


def holds(found, truth):
    return found.lower <= truth <= found.upper


@pytest.mark.parametrize("size", [50, 200])
@pytest.mark.parametrize("truth", [0.2, 0.5, 0.85])
def test_overlap(truth, size):
    first = stats.vonmises(2.5)
    shift = brentq(
        lambda s: np.minimum(first.pdf(GRID), first.pdf(GRID - s)).mean() * 2 * np.pi - truth, 0, 3
    )
    samples = np.random.default_rng(0).vonmises([[0], [shift]], 2.5, (150, 2, size))
    fits = cd.fit_many(list(samples.reshape(-1, size)), estimator=QUICK, rng=0)
    coverage = np.mean(
        [holds(cd.overlap(*pair), truth) for pair in zip(fits[::2], fits[1::2], strict=True)]
    )
    print(f"\noverlap {truth}, N = {size}: coverage {coverage:.3f}")
    assert coverage >= 0.9


@pytest.mark.parametrize(("size", "block"), [(1200, 24), (2000, 100)])
def test_blocks_on_a_series_with_lag_1_correlation_of_0_9(size, block):
    series = [
        cd.Angles(wrapped_autoregression(size, seed), blocks=np.arange(size) // block)
        for seed in range(200)
    ]
    fits, at = cd.fit_many(series, estimator=QUICK, rng=0), np.array([0.8, 2, 2.9])
    bands, truth = np.array([fit.band(at) for fit in fits]), stats.norm(2, 0.9).pdf(at)
    coverage = {
        "mean direction": np.mean([holds(fit.mean_direction(), 2) for fit in fits]),
        "arc": np.mean([holds(fit.probability(2, 2 + np.pi), 0.5) for fit in fits]),
        "band": np.mean((bands[:, 0] <= truth) & (truth <= bands[:, 1])),
    }
    print(f"\nblocks of {block}:", {name: f"{value:.3f}" for name, value in coverage.items()})
    assert min(coverage.values()) >= 0.88


def test_reported_ess_agrees_with_the_spread_between_runs():
    ratios = []
    for target, size in [("M9", 100), ("M14", 100), ("M19", 1000)]:
        fits = cd.fit_many([sample(target, size, 0)] * 60, rng=0)
        draws = [fit.draws(probe_angles(fit.observations)) for fit in fits]
        # The ESS is that of ranks, so the runs are compared on the share of draws below the median.
        median = np.median(np.concatenate(draws, axis=1), axis=(0, 1))
        spread = np.var([(d < median).mean(axis=(0, 1)) for d in draws], axis=0, ddof=1)
        claimed = np.mean([1 / r_hat_and_ess(d)[1] for d in draws], axis=0) / 4
        ratios.append(np.median(spread / claimed))
    print("\nvariance between runs over the variance that the ESS implies:", np.round(ratios, 2))
    assert 0.5 < min(ratios) <= max(ratios) < 1.5


@pytest.mark.parametrize(("size", "step"), [(30, 0), (250, 0), (250, np.pi / 8)])
def test_dependence_along_a_ridge(size, step):
    rng, variance = np.random.default_rng(0), 0.49
    samples = rng.uniform(0, 2 * np.pi, (100, size, 1)) + [0, 1] * rng.normal(
        0, variance**0.5, (100, size, 1)
    )
    samples = np.round(samples / step) * step if step else samples
    short = Bayes(
        chains=2, run_length=RunLength(600, 200, 2) if size > 100 else RunLength(2500, 500, 10)
    )
    fits = cd.fit_many(list(samples), wrap=True, estimator=short, rng=0)
    information = np.log(2 * np.pi) - stats.norm(0, variance**0.5).entropy()
    coverage = {
        "correlation": np.mean([holds(fit.correlation(), np.exp(-variance)) for fit in fits]),
        "information": np.mean([holds(fit.mutual_information(), information) for fit in fits]),
    }
    print(
        f"\nN = {size}, step {step:.2f}:",
        {name: f"{value:.2f}" for name, value in coverage.items()},
    )
    assert min(coverage.values()) >= 0.88
