"""Densities on the torus, given by their two margins and a copula."""

from collections.abc import Iterator, Sequence
from typing import ClassVar, Self

import attrs
import numpy as np

import circdens as cd
from circdens.kit import TAU, AnyArray, Array, Integers, circle_grid, like, to_numpy

_VALUES_AT_ONCE = 2**21
_CONDITIONAL_NODES = 2048


def waves(angles: Array, count: int) -> Array:
    """1, cos u, sin u, cos 2u, ...: this many of them, on a new last axis."""
    turns = np.exp(1j * angles)[..., None].repeat(count // 2, axis=-1).cumprod(axis=-1)
    return np.concatenate([np.ones((*angles.shape, 1)), turns.view(np.float64)], axis=-1)


@attrs.frozen(eq=False)
class Copulas(cd.TorusDensities):
    """f(x) g(y) times waves(u) @ weights @ waves(v), where u and v are 2 pi times the two cdfs."""

    kind: ClassVar[str] = "copulas"

    first: cd.CircleDensities
    second: cd.CircleDensities
    weights: Array  # (density, wave, wave)

    def __len__(self) -> int:
        return len(self.weights)

    def _factors(self, axis: int, angles: Array) -> Array:
        margin = self.marginal(axis)
        uniform = TAU * margin.cdf(angles)
        return np.asarray(margin.pdf(angles)[..., None] * waves(uniform, self.weights.shape[1]))

    def _in_parts(self, angles: int) -> Iterator[Self]:
        parts = min(len(self) * angles * self.weights.shape[1] // _VALUES_AT_ONCE + 1, len(self))
        return map(self.take, np.array_split(np.arange(len(self)), parts))

    def _at(self, points: Array) -> Array:
        first, second = self._factors(0, points[:, 0]), self._factors(1, points[:, 1])
        return np.asarray(np.vecdot(first @ self.weights, second))

    def pdf(self, angles: AnyArray) -> AnyArray:
        points = to_numpy(angles)
        pieces = np.array_split(points, len(points) // 50_000 + 1)
        columns = [np.vstack([part._at(p) for part in self._in_parts(len(p))]) for p in pieces]
        return like(np.hstack(columns).clip(0), angles)

    def on_grid(self, first: Array, second: Array) -> Array:
        grids = [
            part._factors(0, first) @ part.weights @ part._factors(1, second).mT
            for part in self._in_parts(len(first) + len(second))
        ]
        return np.concatenate(grids).clip(0)

    def marginal(self, axis: int) -> cd.CircleDensities:
        return (self.first, self.second)[axis]

    def conditional(self, axis: int, angle: float) -> cd.Tabulated:
        sides = np.array([angle]), circle_grid(_CONDITIONAL_NODES)
        return cd.Tabulated(self.on_grid(*sides[:: 1 - 2 * axis]).reshape(len(self), -1))

    def sample(self, count: int, rng: np.random.Generator) -> Array:
        """Pick a cell of a fine grid under the copula, a place in it, and undo the two cdfs."""
        side, table = 512, np.linspace(0, TAU, 2**14 + 1)
        middles = waves(circle_grid(side) + TAU / (2 * side), self.weights.shape[1])
        points = np.empty((len(self), count, 2))
        for number, (out, weights) in enumerate(zip(points, self.weights, strict=True)):
            masses = (middles @ weights @ middles.T).clip(0).ravel()
            cells = np.divmod(rng.choice(side**2, count, p=masses / masses.sum()), side)
            for axis, cell in enumerate(cells):
                cumulative = self.marginal(axis).take(np.array([number])).cdf(table)[0]
                out[:, axis] = np.interp((cell + rng.random(count)) / side, cumulative, table)
        return points

    def mean(self) -> "Copulas":
        """The mean margins, joined by the mean copula."""
        return Copulas(self.first.mean(), self.second.mean(), self.weights.mean(axis=0)[None])

    def take(self, indices: Integers) -> Self:
        first, second = self.first.take(indices), self.second.take(indices)
        return type(self)(first, second, self.weights[indices])

    @classmethod
    def concatenate(cls, batches: Sequence[Self]) -> Self:
        first, second = (
            type(batches[0].marginal(axis)).concatenate([b.marginal(axis) for b in batches])
            for axis in (0, 1)
        )
        return cls(first, second, np.concatenate([batch.weights for batch in batches]))
