"""Random densities on the torus, as values at the middles of a fine grid."""

import numpy as np
from scipy.special import ndtr

from . import tuning_targets

SIDE = 512
STEP = 2 * np.pi / SIDE
_FIRST, _SECOND = np.meshgrid(*[(np.arange(SIDE) + 0.5) * STEP] * 2, indexing="ij")


def _cluster(rng):
    """A tilted peak that is light-tailed, heavy-tailed, skewed or bent."""
    widths, lean = rng.lognormal(-1.1, 0.45, 2), rng.uniform(-0.75, 0.75)
    along, across = (
        ((angle - centre + np.pi) % (2 * np.pi) - np.pi) / width
        for angle, centre, width in zip(
            (_FIRST, _SECOND), rng.uniform(0, 2 * np.pi, 2), widths, strict=True
        )
    )
    across = (across - lean * along) / np.sqrt(1 - lean**2)
    shape = rng.choice(["light", "heavy", "skewed", "bent"], p=[0.3, 0.3, 0.2, 0.2])
    squares = along**2 + (across - (shape == "bent") * 0.4 * along**2) ** 2
    values = (1 + squares / 5) ** -3.5 if shape == "heavy" else np.exp(-squares / 2)
    values *= ndtr((shape == "skewed") * 4 * along)
    return values / values.mean()


def _clusters(rng):
    return sum(mass * _cluster(rng) for mass in rng.dirichlet(np.full(rng.integers(1, 5), 3.0)))


def _margin(rng):
    return tuning_targets.density(rng.integers(1000)).reshape(SIDE, -1).mean(axis=1)


def _independent(rng):
    return np.outer(_margin(rng), _margin(rng))


def _ridge(rng):
    """The second angle follows the first, or only sways with it."""
    middle = rng.integers(-1, 2) * _FIRST + rng.uniform(0, 1) * np.sin(_FIRST + rng.uniform(0, 6))
    return _margin(rng)[:, None] * np.exp(rng.lognormal(1.3, 0.7) * np.cos(_SECOND - middle))


def _smooth_field(rng):
    orders = [(k, m) for k in range(3) for m in range(-2, 3) if (k, m) > (0, 0)]
    waves = [
        rng.normal() / (k**2 + m**2) ** 0.7 * np.cos(k * _FIRST + m * _SECOND + rng.uniform(0, 6))
        for k, m in orders
    ]
    return np.exp(rng.uniform(0.3, 0.8) * sum(waves))


def density(number):
    kinds = (_clusters, _independent, _clusters, _ridge, _smooth_field)
    values = kinds[number % len(kinds)](np.random.default_rng([2028, number]))
    return values / values.sum() / STEP**2


def sample(number, size, seed):
    """Pairs, and the density at each."""
    rng, values = np.random.default_rng([number, size, seed]), density(number).ravel()
    cells = rng.choice(len(values), size, p=values / values.sum())
    return (np.column_stack(np.divmod(cells, SIDE)) + rng.random((size, 2))) * STEP, values[cells]
