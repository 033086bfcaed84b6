"""Give a fit on the torus any detail that one angle's counts show, and that it has missed.

An angle by itself can be cut into far more cells than a pair can. The circle's second stage finds
what the fit's margin lacks on those, and the whole density is multiplied by that.
"""

from collections.abc import Sequence
from typing import ClassVar, Self, cast

import attrs
import numpy as np

import circdens as cd
from circdens.kit import (
    FINE_CELLS,
    TAU,
    AnyArray,
    Array,
    Integers,
    Shape,
    joined_knots,
    like,
    quadrature_weights,
    some,
    to_numpy,
)
from circdens_builtin.refinement.cells import choose_cells
from circdens_builtin.refinement.circle_process import CircleProcess
from circdens_builtin.refinement.steps import Steps

_NODES, _TYPICAL_DRAWS = 384, 16
_BROAD_PARTS = 14
"""The joint draws already vary on arcs of which the circle has so many."""


@attrs.frozen(eq=False)
class Raked(cd.TorusDensities):
    """Densities times factors that depend on one angle, and that keep each total at 1."""

    kind: ClassVar[str] = "raked"

    base: cd.TorusDensities
    axis: int = attrs.field(converter=int)
    shapes: cd.Piecewise
    scales: Array

    def __len__(self) -> int:
        return len(self.scales)

    def _factors(self, angles: Array) -> Array:
        return np.asarray(self.shapes.pdf(angles) * self.scales[:, None])

    def _times_factors(self, own: cd.CircleDensities) -> cd.Piecewise:
        knots = joined_knots([self.shapes.knots, Shape(some(own, 50).mean()).nodes(_NODES)])
        return cd.Piecewise(knots, own.pdf(knots) * self._factors(knots) + 1e-30)

    def pdf(self, angles: AnyArray) -> AnyArray:
        points = to_numpy(angles)
        return like(self.base.pdf(points) * self._factors(points[:, self.axis]), angles)

    def on_grid(self, first: Array, second: Array) -> Array:
        factors = self._factors((first, second)[self.axis])
        return np.asarray(self.base.on_grid(first, second) * np.expand_dims(factors, 2 - self.axis))

    def marginal(self, axis: int) -> cd.Piecewise:
        own = self.base.marginal(axis)
        if axis == self.axis:
            return self._times_factors(own)
        # The factors average out over their angle, so a few draws show what is left of them.
        knots, across = Shape(some(own, 50).mean()).nodes(_NODES), self.shapes.knots
        knots = joined_knots([knots, getattr(own, "knots", knots)])
        grids = some(self.base, _TYPICAL_DRAWS).on_grid(*(knots, across)[:: 1 - 2 * axis])
        masses = np.moveaxis(grids.mean(axis=0), axis, 0) * quadrature_weights(across) + 1e-30
        means = self._factors(across) @ (masses / masses.sum(axis=1, keepdims=True)).T
        return cd.Piecewise(knots, own.pdf(knots) * means)

    def conditional(self, axis: int, angle: float) -> cd.CircleDensities:
        other = self.base.conditional(axis, angle)
        return other if axis == self.axis else self._times_factors(other)

    def sample(self, count: int, rng: np.random.Generator) -> Array:
        return np.array([self.take(np.array([i]))._sift(count, rng) for i in range(len(self))])

    def _sift(self, count: int, rng: np.random.Generator) -> Array:
        """Draw from the base, and keep each point in proportion to its factor."""
        highest, kept = self._factors(self.shapes.knots).max(), np.zeros((0, 2))
        while len(kept) < count:
            points = self.base.sample(min(int(highest * count) + 100, 10**6), rng)[0]
            is_kept = highest * rng.random(len(points)) < self._factors(points[:, self.axis])[0]
            kept = np.concatenate([kept, points[is_kept]])
        return kept[:count]

    def mean(self) -> "Raked":
        base, knots = cast(cd.TorusDensities, self.base.mean()), self.shapes.knots
        return Raked.of(base, self.axis, knots, self._factors(knots).mean(axis=0, keepdims=True))

    def take(self, indices: Integers) -> Self:
        parts = self.base.take(indices), self.axis, self.shapes.take(indices)
        return type(self)(*parts, self.scales[indices])

    @classmethod
    def of(cls, base: cd.TorusDensities, axis: int, knots: Array, factors: Array) -> Self:
        return cls(base, axis, cd.Piecewise(knots, factors), factors @ quadrature_weights(knots))

    @classmethod
    def concatenate(cls, batches: Sequence[Self]) -> Self:
        base = batches[0].base.concatenate([batch.base for batch in batches])
        shapes = cd.Piecewise.concatenate([batch.shapes for batch in batches])
        return cls(base, batches[0].axis, shapes, np.concatenate([b.scales for b in batches]))


def _missing(
    margin: cd.CircleDensities, counts: cd.Observations, count: int, rng: np.random.Generator
) -> tuple[Array, Array] | None:
    """Knots, and so many draws of the factor that a margin lacks; unless it may lack nothing."""
    from scipy.ndimage import uniform_filter1d

    cells = choose_cells(
        counts.in_cells(FINE_CELLS // (1 if counts.size > 2000 else 8)), margin, 128
    )
    process = CircleProcess(cells, 1.0, margin, Steps(cells).jumps(rng))
    if not process.is_needed:
        return None
    drawn = attrs.evolve(process, mixture=margin.take(np.zeros(count, int))).draws(rng)
    knots, values = drawn.knots, drawn.pdf(drawn.knots) + 1e-30
    masses = values * quadrature_weights(knots)
    broad = uniform_filter1d(masses, len(knots) // _BROAD_PARTS + 1, mode="wrap").clip(1e-12)
    values *= broad.mean(axis=0) / broad
    return knots, cd.Piecewise(knots, values).pdf(knots) / (margin.pdf(knots) + 1e-9 / TAU)


def raked(result: cd.Result, observations: cd.Observations, rng: np.random.Generator) -> cd.Result:
    assert result.draws
    estimate, draws = (cast(cd.TorusDensities, get()) for get in (result.density, result.draws))
    for axis in (0, 1):
        margin = estimate.marginal(axis).mean()
        if found := _missing(margin, observations.margin(axis), len(draws), rng):
            knots, factors = found
            estimate = Raked.of(estimate, axis, knots, factors.mean(axis=0, keepdims=True))
            draws = Raked.of(draws, axis, knots, factors.astype(np.float32))
    method = result.method + ", with detail from the margins" * isinstance(estimate, Raked)
    return attrs.evolve(result, density=cd.ready(estimate), draws=cd.ready(draws), method=method)
