"""The circle and the torus: all that fitting and saving need to know of where data lie."""

from abc import ABC, abstractmethod
from typing import ClassVar, cast

import attrs
import numpy as np

from circdens.arrays import Array
from circdens.data.angles import Angles
from circdens.densities import CircleDensities, Densities, Piecewise, TorusDensities, TorusGrid
from circdens.densities.piecewise import quadrature_weights
from circdens.dependence import Dependence
from circdens.results.base import BaseFit
from circdens.results.fit import Fit
from circdens.results.misfit import misfit, piles
from circdens.results.profile import Shape, in_parts
from circdens.results.reweighted import Reweighted
from circdens.results.torus import TorusFit


class Space(ABC):
    fit: ClassVar[type[BaseFit]]

    @abstractmethod
    def cautions(self, data: Angles, estimate: Densities) -> tuple[str, ...]:
        """What a user should know of how the estimate agrees with the counts."""

    @abstractmethod
    def tabulated(self, densities: Densities) -> Densities:
        """A plugin's own kind, in a form that opens without the plugin."""

    @abstractmethod
    def widened(
        self, draws: Densities, estimate: Densities, found: Dependence, rng: np.random.Generator
    ) -> Densities:
        """Each draw times a random factor, for what dependent rows leave unknown."""


class Circle(Space):
    fit = Fit
    _SAVED_NODES, _WIDENED_NODES = 1024, 640

    def cautions(self, data: Angles, estimate: Densities) -> tuple[str, ...]:
        return *piles(data), *misfit(data, cast(CircleDensities, estimate))

    def tabulated(self, densities: Densities) -> Densities:
        finer, precision = (1, np.float32) if len(densities) > 1 else (16, np.float64)
        knots = _knots(densities.mean(), self._SAVED_NODES * finer)
        return Piecewise(knots, densities.pdf(knots).astype(precision))

    def widened(
        self, draws: Densities, estimate: Densities, found: Dependence, rng: np.random.Generator
    ) -> Densities:
        knots = (
            draws.knots if isinstance(draws, Piecewise) else _knots(estimate, self._WIDENED_NODES)
        )
        factors = found.tilts([knots], len(draws), rng)
        return Piecewise(knots, draws.pdf(knots).astype(np.float32) * factors)


class Torus(Space):
    fit = TorusFit
    _SAVED_NODES, _WIDENED_NODES = 128, 64

    def cautions(self, data: Angles, estimate: Densities) -> tuple[str, ...]:
        return tuple(
            f"{name} angle: {note}"
            for axis, name in enumerate(["First", "Second"])
            for note in misfit(data.column(axis), _margin(estimate, axis))
        )

    def tabulated(self, densities: Densities) -> Densities:
        sides = _sides(densities, self._SAVED_NODES)
        return TorusGrid.scaled(*sides, cast(TorusDensities, densities).on_grid(*sides))

    def widened(
        self, draws: Densities, estimate: Densities, found: Dependence, rng: np.random.Generator
    ) -> Densities:
        joint, (first, second) = cast(TorusDensities, draws), found.knots
        factors = TorusGrid(first, second, found.tilts([first, second], len(draws), rng))
        sides = _sides(estimate, self._WIDENED_NODES)
        areas, totals = np.outer(*map(quadrature_weights, sides)), []
        for own, tilts in zip(in_parts(joint, 200), in_parts(factors, 200), strict=True):
            masses = own.on_grid(*sides) * areas
            totals.append(np.average(tilts.on_grid(*sides), (1, 2), masses, keepdims=True))
        scaled = (factors.values / np.concatenate(totals)).astype(np.float32)
        return Reweighted(joint, attrs.evolve(factors, values=scaled))


def _knots(density: Densities, count: int) -> Array:
    return Shape(cast(CircleDensities, density)).nodes(count)


def _margin(densities: Densities, axis: int) -> CircleDensities:
    return cast(TorusDensities, densities).marginal(axis).mean()


def _sides(densities: Densities, count: int) -> tuple[Array, Array]:
    return _knots(_margin(densities, 0), count), _knots(_margin(densities, 1), count)


def space_of(thing: Angles | Densities) -> Space:
    if isinstance(thing, Angles):
        return Circle() if len(thing.axes) == 1 else Torus()
    return Torus() if isinstance(thing, TorusDensities) else Circle()
