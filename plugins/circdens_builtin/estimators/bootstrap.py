"""Resampled data, for the bands of estimators that have no posterior."""

import attrs
import numpy as np

import circdens as cd
from circdens.kit import Array, circle_grid

_STRAY_POINTS = 16


def resampled_counts(counts: Array, stray: Array, resamples: int, seed: int) -> Array:
    """Each row draws, with replacement, as many observations as the counts add up to.

    They are drawn from the counts and one more observation, whose shares are `stray`. Without it,
    a sample of one value would seem certain.
    """
    size, pool = max(round(counts.sum()), 1), counts + stray
    return np.random.default_rng(seed).multinomial(size, pool / pool.sum(), resamples) * 1.0


def resampled(
    observations: cd.Observations, resamples: int, seed: int
) -> tuple[cd.Observations, Array]:
    """The sample, with more sites for the stray if they are points; and rows of counts on them."""
    sites, counts, stray = observations.sites, observations.counts, observations.sites.uniform
    if not sites.binned:
        sites = attrs.evolve(sites, nodes=np.append(sites.nodes, circle_grid(_STRAY_POINTS)))
        stray = np.append(np.zeros(len(counts)), np.full(_STRAY_POINTS, 1 / _STRAY_POINTS))
        counts = np.pad(counts, (0, _STRAY_POINTS))
    return cd.Observations((sites,), counts), resampled_counts(counts, stray, resamples, seed)
