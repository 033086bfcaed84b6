"""Random densities for choosing hyperparameters, apart from those on which accuracy is reported."""

import numpy as np
from scipy.special import ndtr

GRID = (np.arange(8192) + 0.5) * 2 * np.pi / 8192


def _bump(rng, centre, width):
    """A light-tailed, heavy-tailed, skewed or flat-topped peak."""
    offset = (GRID - centre + np.pi) % (2 * np.pi) - np.pi
    chord = 2 * np.sin(offset / 2) / width
    shape = rng.choice(["light", "heavy", "skewed", "flat"], p=[0.5, 0.2, 0.2, 0.1])
    if shape == "heavy":
        values = (1 + chord**2 / 2) ** -rng.uniform(1, 2.5)
    elif shape == "skewed":
        values = np.exp(-(chord**2) / 4) * ndtr(
            rng.choice([-1, 1]) * rng.uniform(1, 7) * np.sin(offset) / width
        )
    else:
        values = np.exp(-(np.abs(chord / 1.4) ** (2 if shape == "light" else 4)))
    return values / values.mean()


def _one_peak(rng):
    return _bump(rng, 0, np.exp(rng.uniform(np.log(0.1), np.log(1.5))))


def _unlike_peaks(rng):
    masses = rng.dirichlet(np.full(rng.integers(2, 5), 2.0))
    return sum(m * _bump(rng, rng.uniform(0, 2 * np.pi), rng.lognormal(-0.9, 0.7)) for m in masses)


def _like_peaks(rng):
    count = rng.integers(2, 7)
    width = rng.uniform(0.7, 1.4) / count
    centres = (np.arange(count) + rng.normal(0, 0.1, count)) * 2 * np.pi / count
    peak, shifts = _bump(rng, 0, width), np.round(centres / (2 * np.pi) * len(GRID)).astype(int)
    return sum(rng.uniform(0.7, 1.3) * np.roll(peak, shift) for shift in shifts)


def _smooth_field(rng):
    orders = np.arange(1, 7)[:, None]
    sizes = rng.uniform(0.3, 1.2) * rng.normal(size=(6, 1)) / orders ** rng.uniform(0.7, 2)
    return np.exp((sizes * np.cos(orders * GRID + rng.uniform(0, 2 * np.pi, (6, 1)))).sum(axis=0))


def density(number):
    """The values on GRID of the density with this number."""
    rng = np.random.default_rng([2027, number])
    kinds = (_one_peak, _unlike_peaks, _like_peaks, _smooth_field, _unlike_peaks)
    values = kinds[number % len(kinds)](rng)
    return values / values.mean() / (2 * np.pi)


def sample(number, n, seed):
    cumulative = np.append(0, density(number).cumsum())
    quantiles = np.random.default_rng([number, n, seed]).random(n) * cumulative[-1]
    return np.interp(quantiles, cumulative, np.linspace(0, 2 * np.pi, len(cumulative)))
