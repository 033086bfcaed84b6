"""How much counts on a lattice vary between neighbours, as a multiple of Poisson's variance.

Peaks make them vary in a few places, and a regular pattern in a few waves. Copies do so in all.
"""

import math
from functools import partial

import numpy as np

from circdens.arrays import Array, Integers, centred

_CLEAR = 5.0  # about three standard errors of the logarithm, times the root of the values in use
_DETAIL = 10
"""On a lattice of K values, the density itself may be rough by this much over K."""
_AT_A_PEAK = 20


def _bends(values: Array) -> Array:
    return np.asarray(2 * values - np.roll(values, 1) - np.roll(values, -1))


def _capped_mean(squares: Array) -> float:
    return float(np.minimum(squares, np.quantile(squares, 0.75)).mean())


def _variance(scores: Array, used: Integers, occupied: int) -> float:
    """What they show both all round the circle and in every short wave."""
    bends = _bends(_bends(scores))[used] ** 2 / 70
    bends = bends[bends <= _AT_A_PEAK * np.median(bends)]
    waves = np.abs(np.fft.rfft(scores)[len(scores) // 6 :]) ** 2 / occupied
    # The divisors are what capping leaves of a chi-square with one degree of freedom, and two.
    return min(_capped_mean(bends) / 0.61, _capped_mean(waves) / 0.75)


def _stabilised(counts: Array) -> Array:
    """Anscombe's roots, which give Poisson counts a variance of 1."""
    return 2 * np.sqrt(counts + 3 / 8)


def _roundness(cells: int) -> Integers:
    """A label for each value, shared by those that a coarser rounding would favour alike."""
    values = np.arange(cells)
    is_compass_point = (cells == 360) & (np.abs(centred(values, 22.5)) <= 0.5)
    return np.asarray(2 * np.gcd(values, cells) + is_compass_point)


def _with_heaps(counts: Array, labels: Integers) -> Array:
    """The nearest smooth curve, times a factor for each label."""
    from scipy.ndimage import gaussian_filter1d

    smooth, liking = partial(gaussian_filter1d, sigma=2, mode="wrap"), np.ones(len(counts))
    for _ in range(8):
        level = smooth(counts) / smooth(liking)
        liking = ((np.bincount(labels, counts) + 1) / (np.bincount(labels, level) + 1))[labels]
    return np.asarray(level * liking)


def roughness(counts: Array, used: Integers) -> tuple[float, Array] | None:
    """That multiple, and the residuals in use; None if chance, peaks or heaps can explain it."""
    scores, occupied = _stabilised(counts), int((counts > 0).sum())
    own_detail = (_DETAIL / len(counts)) ** 2 * counts[used].mean()
    least = math.exp(_CLEAR / math.sqrt(len(used))) + own_detail
    if (plain := _variance(scores, used, occupied)) < least:
        return None
    labels = _roundness(len(counts))
    scores -= _stabilised(_with_heaps(counts, labels))
    freedom = 1 - len(np.unique(labels[used])) / (len(used) + 1)
    beyond_heaps = _variance(scores, used, occupied) / freedom
    return (min(plain, beyond_heaps), scores[used]) if beyond_heaps > least else None
