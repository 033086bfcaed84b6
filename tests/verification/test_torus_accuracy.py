"""On the torus: held-out log density beside a kernel estimate, and the coverage of bands."""

import numpy as np
import pytest
from scipy.special import ive

import circdens as cd
from asv_bench import torus_targets
from asv_bench.common import ridge
from asv_bench.targets import sample
from circdens_builtin import Adaptive, Bayes

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::circdens.ConvergenceWarning")]


def independent(size, seed):
    return np.column_stack([sample("M10", size, seed), sample("M7", size, seed + 1000)])


def best_kernel_estimate(train, test):
    """At the pair of bandwidths that does best on the test data itself."""
    factors = [
        [
            np.exp(k * (np.cos(new[:, None] - old) - 1)) / (2 * np.pi * ive(0, k))
            for k in np.geomspace(2, 100, 10)
        ]
        for new, old in zip(test.T, train.T, strict=True)
    ]
    return max(np.log((a * b).mean(axis=1)).mean() for a in factors[0] for b in factors[1])


@pytest.mark.parametrize("draw", [ridge, independent])
def test_default_beats_the_kernel_estimate(draw):
    gains = {"adaptive": [], "upright": [], "copula": []}
    for seed in range(5):
        train, test = draw(500, seed), draw(2000, seed + 100)
        kernel = best_kernel_estimate(train, test)
        for prior, found in gains.items():
            chosen = Adaptive(tilt=0) if prior == "upright" else prior
            fit = cd.fit(train, estimator=Bayes(prior=chosen, ess=100, r_hat=1.05), rng=0)
            found.append(fit.logpdf(test).mean() - kernel)
    print(
        f"\n{draw.__name__}: gain in nats",
        {prior: f"{np.mean(g):.3f}" for prior, g in gains.items()},
    )
    assert np.mean(gains["adaptive"]) > 0


@pytest.mark.parametrize("size", [100, 500, 4000, 40_000])
def test_bands_cover(size):
    """The settings were chosen on the densities with numbers under 130."""
    covered = []
    for number in range(200, 230):
        pairs, _ = torus_targets.sample(number, size, 0)
        at, truth = torus_targets.sample(number, 300, 1)
        lower, upper = cd.fit(pairs, estimator=Bayes(ess=150, r_hat=1.05), rng=0).band(at)
        covered.append(np.mean((lower <= truth) & (truth <= upper)))
    print(f"\nN = {size}: coverage {np.mean(covered):.3f}, least {min(covered):.2f}")
    assert np.mean(covered) > 0.95 - 3 * np.std(covered) / np.sqrt(len(covered))
