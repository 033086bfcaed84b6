"""Simulation-based calibration of tilted atoms, at a size that uses cells and flights."""

import numpy as np
import pytest
from scipy.stats import chisquare

import circdens as cd
from circdens.framework.registry import resolve_backend
from circdens.results.profile import some
from circdens_builtin import DVP, Adaptive, Bayes
from circdens_builtin.samplers.families.tilted import BEAD_SHARES, BEADS
from tests.support.exact_mixtures import beads

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::circdens.FitWarning")]
PRIOR = Adaptive(concentration=1, scale=0.3, variety=0.6, tilt=0.25)
STICKS, RANKED = 30, 39


def density_from_prior(rng):
    scales = np.array([PRIOR.scale, PRIOR.scale, PRIOR.tilt])
    means = [PRIOR.typical, PRIOR.typical, 0] + scales * rng.standard_t(4, 3)
    deviations = [PRIOR.variety, PRIOR.variety, PRIOR.tilt] * rng.lognormal(
        0, PRIOR.variety_spread, 3
    )
    drawn, ladder = rng.normal(means, deviations, (STICKS, 3)), PRIOR.ladder(DVP())
    levels, offsets = beads(drawn[:, :2], drawn[:, 2])
    masses = np.outer(-np.diff(rng.random(STICKS).cumprod(), prepend=1), BEAD_SHARES).ravel()
    centres = (rng.uniform(0, 2 * np.pi, (STICKS, 2, 1)) + offsets) % (2 * np.pi)
    rows = ladder.rows_at(levels).repeat(BEADS, axis=0)
    columns = [masses, masses, rows[:, 0], centres[:, 0].ravel(), rows[:, 1], centres[:, 1].ravel()]
    starts = np.array([0, len(masses)])
    return cd.TorusMixtures(ladder.table, np.column_stack(columns), starts, resolve_backend())


def statistics(densities, pairs):
    """The log-likelihood, and how the density leans round the first point."""
    corners = pairs[0] + 0.3 * np.array([[1, 1], [-1, -1], [1, -1], [-1, 1]])
    around = np.log(densities.pdf(corners) + 1e-3)
    log_likelihood = np.log(densities.pdf(pairs) + 1e-6).sum(axis=1)
    return np.column_stack([log_likelihood, around @ [1, 1, -1, -1], around[:, 0]])


def test_ranks_are_uniform():
    rng, ranks = np.random.default_rng(0), []
    for _ in range(240):
        truth = density_from_prior(rng)
        pairs = truth.sample(200, rng)[0]
        estimator = Bayes(prior=PRIOR, sampler="allocation-free", ess=50, r_hat=1.2, chains=2)
        fit = cd.fit(pairs, resolution=0, estimator=estimator, rng=rng)
        drawn = statistics(some(fit.drawn, RANKED), pairs)
        ranks.append((drawn < statistics(truth, pairs)).sum(axis=0) * 8 // (RANKED + 1))
    counts = [np.bincount(column, minlength=8) for column in np.transpose(ranks)]
    print(f"\nranks of the truth: {np.array(counts).tolist()}")
    assert chisquare(counts, axis=1).pvalue.min() * len(counts) > 1e-3
