"""Densities on the torus, each times a factor that is given on a coarse grid."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import ClassVar, Self

import attrs
import numpy as np

from circdens.arrays import TAU, AnyArray, Array, Integers, like, to_numpy
from circdens.densities import Piecewise, TorusDensities, TorusGrid
from circdens.densities.piecewise import quadrature_weights
from circdens.results.profile import Shape, in_parts, some

_MEAN_NODES, _CONDITIONAL_NODES = 384, 1024
_COARSE_NODES, _ACROSS_NODES = 96, 96
_IN_MEAN, _AT_ONCE = 400, 50


@attrs.frozen(eq=False)
class Reweighted(TorusDensities):
    """The factors must keep each total at 1."""

    kind: ClassVar[str] = "reweighted"

    base: TorusDensities
    factors: TorusGrid

    def __len__(self) -> int:
        return len(self.factors)

    def pdf(self, angles: AnyArray) -> AnyArray:
        points = to_numpy(angles)
        return like(self.base.pdf(points) * self.factors.pdf(points), angles)

    def on_grid(self, first: Array, second: Array) -> Array:
        return np.asarray(self.base.on_grid(first, second) * self.factors.on_grid(first, second))

    @cached_property
    def _shapes(self) -> list[Shape]:
        return [Shape(some(self.base, _AT_ONCE).marginal(axis).mean()) for axis in (0, 1)]

    def _tables(self, nodes: int) -> Iterator[TorusGrid]:
        first, second = (shape.nodes(nodes) for shape in self._shapes)
        for part in in_parts(self, _AT_ONCE):
            yield TorusGrid.scaled(first, second, part.on_grid(first, second))

    def marginal(self, axis: int) -> Piecewise:
        """The base's, which may have fine detail, times the factors' mean over the other angle."""
        coarse, across = (
            self._shapes[axis].nodes(_COARSE_NODES),
            self._shapes[1 - axis].nodes(_ACROSS_NODES),
        )
        sides, means = (coarse, across)[:: 1 - 2 * axis], []
        for part in in_parts(self, _AT_ONCE):
            masses = part.base.on_grid(*sides) + 1e-30
            both = np.stack([masses * part.factors.on_grid(*sides), masses])
            weighted, plain = np.moveaxis(both, 3 - axis, 3) @ quadrature_weights(across)
            means.append(weighted / plain)
        own = self.base.marginal(axis)
        knots = own.knots if isinstance(own, Piecewise) else self._shapes[axis].nodes(_MEAN_NODES)
        return Piecewise(
            knots, own.pdf(knots) * Piecewise(coarse, np.concatenate(means)).pdf(knots)
        )

    def conditional(self, axis: int, angle: float) -> Piecewise:
        guide = some(self.base, _AT_ONCE).conditional(axis, angle).mean()
        other = Shape(guide).nodes(_CONDITIONAL_NODES)
        points = np.column_stack([np.full(len(other), angle % TAU), other][:: 1 - 2 * axis])
        return Piecewise(other, self.pdf(points))

    def sample(self, count: int, rng: np.random.Generator) -> Array:
        return np.concatenate([part.sample(count, rng) for part in self._tables(_MEAN_NODES)])

    def mean(self) -> TorusGrid:
        totals = None
        for part in some(self, _IN_MEAN)._tables(_MEAN_NODES):
            totals = part.values.sum(axis=0, keepdims=True) + (0 if totals is None else totals)
        return TorusGrid.scaled(part.first, part.second, np.asarray(totals))

    def take(self, indices: Integers) -> Self:
        return type(self)(self.base.take(indices), self.factors.take(indices))

    @classmethod
    def concatenate(cls, batches: Sequence[Self]) -> Self:
        values = np.concatenate([batch.factors.values for batch in batches])
        base = batches[0].base.concatenate([batch.base for batch in batches])
        return cls(base, attrs.evolve(batches[0].factors, values=values))
