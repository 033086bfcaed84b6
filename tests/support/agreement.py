"""Compare a sampler's draws with an exact posterior, within Monte Carlo error."""

import warnings

import numpy as np

import circdens as cd
from circdens_builtin import Bayes, RunLength

ANGLES = np.array([0.3, 0.5, 0.62, 0.9, 3.0, 3.3, 5.0])
PROBES = np.linspace(0, 2 * np.pi, 16, endpoint=False) + 0.02
BATCHES = 40
LIMIT = 4.7
"""Student's t on 39 degrees of freedom passes this about 3 times in 100,000."""


def long_fit(data, sweeps, *, seed=0, draws=5000, **choices):
    thin = max(sweeps // draws, 1)
    estimator = Bayes(run_length=RunLength(sweeps + 100 * thin, 100 * thin, thin), **choices)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", cd.FitWarning)
        return cd.fit(data, estimator=estimator, rng=seed)


def worst_z(batch_means, exact):
    error = batch_means.std(axis=0, ddof=1) / np.sqrt(len(batch_means))
    return np.max(np.abs(batch_means.mean(axis=0) - exact) / (error + 1e-12))


def disagreement(fit, mean_density, degree_pmf=None, degrees=None, at=PROBES):
    """The largest z-score over the draws' mean, the reported estimate and the degree's cdf."""
    batches = [fit.drawn.take(part) for part in np.array_split(np.arange(len(fit.drawn)), BATCHES)]
    scores = [
        worst_z(np.array([batch.pdf(at).mean(axis=0) for batch in batches]), mean_density),
        worst_z(np.array([batch.mean().pdf(at)[0] for batch in batches]), mean_density),
    ]
    if degree_pmf is not None:
        cumulative = degree_pmf.cumsum()
        cuts = np.flatnonzero((cumulative > 0.02) & (cumulative < 0.98))
        below = fit.result.traces["degree"][:, None] <= np.array(degrees)[cuts]
        scores.append(worst_z(below.reshape(BATCHES, -1, len(cuts)).mean(axis=1), cumulative[cuts]))
    return max(scores)
