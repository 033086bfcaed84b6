"""Held-out log density on the torus, beside a product von Mises kernel estimate."""

import numpy as np
import pytest
from scipy.special import ive

import circdens as cd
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
