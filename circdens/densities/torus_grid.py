"""Densities on the torus, given by their values on a grid."""

from collections.abc import Sequence
from typing import ClassVar, Self

import attrs
import numpy as np

from circdens.arrays import TAU, AnyArray, Array, Integers, like, to_numpy, wrap
from circdens.densities.base import TorusDensities
from circdens.densities.piecewise import Piecewise, quadrature_weights


def _between(nodes: Array, angles: Array) -> list[tuple[Integers, Array]]:
    """The nodes on both sides of each angle, each with its share."""
    closed = np.append(wrap(nodes - nodes[0]), TAU)
    places = np.interp(wrap(angles - nodes[0]), closed, np.arange(len(closed)))
    below, part = np.divmod(places, 1)
    return [((below.astype(int) + i) % len(nodes), s) for i, s in enumerate([1 - part, part])]


def _interpolation(nodes: Array, angles: Array) -> Array:
    """The matrix that takes values at the nodes to values at the angles (rows)."""
    matrix = np.zeros((len(angles), len(nodes)))
    for node, share in _between(nodes, angles):
        matrix[np.arange(len(angles)), node] += share
    return matrix


@attrs.frozen(eq=False)
class TorusGrid(TorusDensities):
    """Straight lines along each axis, between nodes that go once round it."""

    kind: ClassVar[str] = "torus grid"

    first: Array
    second: Array
    values: Array  # (density, first, second)

    @classmethod
    def scaled(cls, first: Array, second: Array, values: Array) -> Self:
        """From values that are only in proportion to densities."""
        totals = values @ quadrature_weights(second) @ quadrature_weights(first)
        return cls(first, second, (values / totals[:, None, None]).astype(np.float32))

    def __len__(self) -> int:
        return len(self.values)

    def pdf(self, angles: AnyArray) -> AnyArray:
        first, second = to_numpy(angles).T
        corners = [
            self.values[:, i, j] * (across * along)
            for i, across in _between(self.first, first)
            for j, along in _between(self.second, second)
        ]
        return like(sum(corners), angles)

    def on_grid(self, first: Array, second: Array) -> Array:
        rows, columns = (
            _interpolation(*both).astype(self.values.dtype)
            for both in [(self.first, first), (self.second, second)]
        )
        return np.asarray(rows @ self.values @ columns.T)

    def marginal(self, axis: int) -> Piecewise:
        own, other = (self.first, self.second)[:: 1 - 2 * axis]
        return Piecewise(own, np.moveaxis(self.values, 2 - axis, 2) @ quadrature_weights(other))

    def conditional(self, axis: int, angle: float) -> Piecewise:
        other = (self.second, self.first)[axis]
        sides = (np.array([angle]), other)[:: 1 - 2 * axis]
        return Piecewise(other, self.on_grid(*sides).reshape(len(self), -1))

    def sample(self, count: int, rng: np.random.Generator) -> Array:
        """Each node's value spreads as a triangle that reaches its neighbours."""
        sides, points = (self.first, self.second), np.empty((len(self), count, 2))
        areas = np.outer(*map(quadrature_weights, sides))
        for out, masses in zip(points, self.values * areas, strict=True):
            picks = rng.choice(masses.size, count, p=masses.ravel() / masses.sum())
            for axis, node in enumerate(np.unravel_index(picks, masses.shape)):
                padded = np.concatenate([sides[axis][-1:] - TAU, sides[axis], [TAU]])
                out[:, axis] = wrap(rng.triangular(*(padded[node + i] for i in range(3))))
        return points

    def mean(self) -> Self:
        return attrs.evolve(self, values=self.values.mean(axis=0, keepdims=True))

    def take(self, indices: Integers) -> Self:
        return attrs.evolve(self, values=self.values[indices])

    @classmethod
    def concatenate(cls, batches: Sequence[Self]) -> Self:
        sides = batches[0].first, batches[0].second
        return cls.scaled(*sides, np.concatenate([batch.on_grid(*sides) for batch in batches]))
