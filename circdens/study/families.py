"""The paper's two families of target densities."""

import math
from collections.abc import Callable
from functools import cached_property, lru_cache

import attrs
import numpy as np
from numpy.typing import ArrayLike

from circdens.arrays import TAU, Array, Seed, circle_grid, wrap
from circdens.errors import InputError

_CELLS = 2**14


@attrs.frozen(eq=False)
class Target:
    """A density in radians, known up to its constant."""

    shape: Callable[[Array], Array]

    @cached_property
    def _cumulative(self) -> Array:
        heights = self.shape(circle_grid(_CELLS) + math.pi / _CELLS)
        return np.append(0, heights.cumsum() * TAU / _CELLS)

    def pdf(self, angles: ArrayLike) -> Array:
        return np.asarray(self.shape(np.asarray(angles, dtype=np.float64)) / self._cumulative[-1])

    def sample(self, n: int, rng: Seed = None) -> Array:
        masses = np.random.default_rng(rng).random(n) * self._cumulative[-1]
        angles = np.interp(masses, self._cumulative, np.linspace(0, TAU, _CELLS + 1))
        return np.asarray(wrap(angles))


@lru_cache(maxsize=64)
def skewed_von_mises(alpha: float) -> Target:
    """v_alpha, for alpha from 0 (uniform) to 1 (where it touches zero)."""
    if not 0 <= alpha <= 1:
        raise InputError(f"The skewed von Mises family has alpha from 0 to 1, not {alpha!r}.")
    return Target(lambda u: (1 + alpha * np.sin(u + 1)) * np.exp(3 * alpha * np.cos(u - math.pi)))


@lru_cache(maxsize=64)
def chaotic(alpha: float) -> Target:
    """w_alpha, for alpha in [0, 2 pi)."""
    return Target(lambda u: np.exp(np.sin(np.cos(2 * u) + np.sin(3 * u) + alpha)))


FAMILIES = {"skewed": skewed_von_mises, "chaotic": chaotic}
