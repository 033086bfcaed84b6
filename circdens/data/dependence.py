"""How many independent observations weighted or dependent rows are worth."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from circdens.arrays import Array, centred
from circdens.errors import InputError

_HARMONICS = (1, 2, 3)


def with_weights(counts: Array, weights: Array) -> Array:
    """Weighted counts that sum to Kish's effective sample size."""
    # Rounding makes the result the same to the last bit, however the weights were scaled.
    weights = np.round(weights / weights.max(), 12)
    return np.asarray(counts * weights * (counts @ weights) / (counts @ weights**2))


def design_effect(radians: Array, counts: Array, blocks: NDArray[Any]) -> float:
    """The factor by which dependence inflates the variance of the first trigonometric moments.

    It compares sums over blocks with sums over single observations, and takes the worst harmonic.
    Blocks cut from one series lean on the next, so positive covariance between them counts too.
    """
    from scipy.special import ndtri, stdtrit

    labels = blocks if blocks.dtype.kind in "iufM" else blocks.astype(str)
    _, first_rows, block = np.unique(labels, return_index=True, return_inverse=True)
    count, effect = len(first_rows), 1.0
    if count < 2:
        raise InputError("All rows are in one block. Give at least two blocks, or none.")
    for harmonic in _HARMONICS:
        for column in radians.T:
            points = np.exp(1j * harmonic * column)
            points -= np.average(points, weights=counts)
            parts = (np.bincount(block, counts * part) for part in (points.real, points.imag))
            sums = (next(parts) + 1j * next(parts))[first_rows.argsort()]
            covariance = float((sums[1:] @ sums[:-1].conj()).real)
            variance = (np.abs(sums) ** 2).sum() + 2 * max(covariance, 0)
            independent = counts @ np.abs(points) ** 2
            if independent > 1e-20 * counts.sum():
                effect = max(effect, variance / independent * count / (count - 1))
    # A variance from few blocks is itself uncertain: widen intervals as Student's t would.
    effect *= (stdtrit(max(count - 1, 3), 0.975) / ndtri(0.975)) ** 2
    return float(min(effect, max(counts.sum() / min(count, 2), 1)))


def looks_like_a_series(radians: Array) -> bool:
    """Whether rows are plainly closer to the next row than to later ones, and not just sorted."""
    radians = radians[:50_000]
    if len(radians) < 50:
        return False
    steps = centred(np.diff(radians))
    rises, falls = (steps > 1e-12).sum(), (steps < -1e-12).sum()
    if min(rises, falls) < 0.2 * (rises + falls) or rises + falls == 0:
        return False
    # Quantiles, unlike means, ignore the few jumps between groups that are listed in turn.
    lag = min(len(radians) // 12, 50)
    later = np.abs(centred(radians[lag:] - radians[:-lag]))
    cut = np.quantile(later, 0.5) + 1e-12
    excess = (np.abs(steps) <= cut).mean() - (later <= cut).mean()
    return bool(excess > max(0.15, 2.8 / np.sqrt(len(radians))))
