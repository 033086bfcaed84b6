"""Resampled data, for the bands of estimators that have no posterior."""

import numpy as np

from circdens.arrays import Array


def resampled_counts(counts: Array, resamples: int, seed: int) -> Array:
    """Each row draws, with replacement, as many observations as the counts add up to."""
    size = max(round(counts.sum()), 1)
    return np.random.default_rng(seed).multinomial(size, counts / counts.sum(), resamples) * 1.0
