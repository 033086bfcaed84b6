"""Check a sampler by simulation-based calibration (Talts and others, 2018)."""

import warnings
from typing import cast

import numpy as np

from circdens.api import fit_many
from circdens.arrays import TAU, Array
from circdens.compute import Task
from circdens.data.angles import Angles
from circdens.densities import CircleDensities, Densities
from circdens.errors import FitWarning
from circdens.framework.interfaces import Basis, Estimator, Prior, Sampler
from circdens.framework.registry import name_of, resolve, resolve_backend
from circdens.observations import Observations
from circdens.results.profile import Shape, in_parts, some
from circdens.testing.requirements import GRID, calling, require, require_densities

_RANKED_DRAWS = 39
_BINS = 8


def _statistics(drawn: Densities, observations: Observations) -> Array:
    """The log-likelihood is there because a sampler that ignored the data would pass without it."""
    densities = cast(CircleDensities, drawn)
    return np.column_stack(
        [
            observations.log_ratios(densities) @ observations.counts,
            np.diff(densities.cdf(np.array([0.0, 2.0]))),
            np.abs(densities.moment(1)),
            np.abs(densities.moment(3)),
        ]
    )


def calibration_p_value(
    prior: Prior | str,
    sampler: Sampler | str | None = None,
    *,
    basis: Basis | str = "dvp",
    size: int = 10,
    resolution: float = 0,
    repetitions: int = 200,
    rng: int = 0,
) -> float:
    """Draw a density from the prior and data from it, and rank the density among posterior draws.

    The ranks are uniform if the sampler is right. This is the p-value of that, corrected for the
    several statistics ranked.
    """
    from scipy.stats import chisquare

    generator, prior = np.random.default_rng(rng), resolve(Prior, prior)
    truths = prior.sample(repetitions, basis=basis, rng=generator)
    each = list(in_parts(cast(CircleDensities, truths), 1))
    samples = [Shape(truth).quantiles(generator.random(size)) for truth in each]
    if resolution:
        samples = [np.round(sample / resolution) * resolution % TAU for sample in samples]
    bayes: Estimator = resolve(Estimator, "bayes")
    estimator = bayes.configured(
        prior=prior, basis=basis, sampler=sampler, ess=100, r_hat=1.1, chains=2
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FitWarning)
        fits = fit_many(
            [Angles(s, resolution=resolution) for s in samples], estimator=estimator, rng=generator
        )
    ranks = []
    for truth, fitted in zip(each, fits, strict=True):
        drawn = some(fitted.drawn, _RANKED_DRAWS)
        both = [_statistics(own, fitted.observations) for own in (truth, drawn)]
        # Noise breaks ties, and hides differences too small to mean anything.
        values = np.vstack(both) + generator.normal(0, 0.01, (_RANKED_DRAWS + 1, both[0].shape[1]))
        ranks.append((values[1:] < values[0]).sum(axis=0) * _BINS // (_RANKED_DRAWS + 1))
    counts = np.array([np.bincount(column, minlength=_BINS) for column in np.transpose(ranks)])
    return min(float(np.min(chisquare(counts, axis=1).pvalue)) * len(counts), 1.0)


def _draws(sampler: Sampler, prior: Prior, basis: Basis, stretches: list[int]) -> Array:
    observations = Observations.from_points(np.random.default_rng(0).vonmises(1, 1, 10))
    require(not (why := sampler.objection(prior, observations)), f"The sampler objects: {why}.")
    values, backend = [], resolve_backend()
    with calling("start, task or collect"):
        chain = sampler.start(prior, basis, observations, backend, np.random.default_rng(0), 0.5)
        for draws in stretches:
            task = chain.task(draws, 2)
            require(
                isinstance(task, Task), f"task must return a circdens.compute.Task, not {task!r}."
            )
            backend.run([task])
            densities, traces = chain.collect()
            require_densities(densities, draws, "What collect gives")
            require(
                all(len(t) == draws for t in traces.values()),
                "Each trace needs a value for each draw.",
            )
            values.append(densities.pdf(GRID[::64]))
    return np.concatenate(values)


def check_sampler(
    sampler: Sampler | str,
    prior: Prior | str,
    basis: Basis | str = "dvp",
    *,
    repetitions: int = 200,
) -> None:
    """Its chains follow the seed, however the work is cut up, and draw from the posterior."""
    parts = resolve(Sampler, sampler), resolve(Prior, prior), resolve(Basis, basis)
    whole, again, in_pieces = (_draws(*parts, cuts) for cuts in ([6], [6], [1, 2, 3]))
    require(np.array_equal(whole, again), "A chain must take its randomness from rng.")
    require(
        np.allclose(whole, in_pieces, rtol=1e-9),
        "A chain's draws must not depend on how they are cut into tasks.",
    )
    p_value = calibration_p_value(prior, sampler, basis=basis, repetitions=repetitions)
    require(
        p_value > 1e-4,
        f"The draws are not from the posterior of the {name_of(parts[1])} prior: "
        f"simulation-based calibration gives p = {p_value:.1g}.",
    )
