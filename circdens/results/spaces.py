"""The circle and the torus: all that fitting and saving need to know of where data lie."""

from abc import ABC, abstractmethod
from typing import ClassVar, cast

import numpy as np

from circdens.arrays import Array, Integers
from circdens.data.angles import Angles
from circdens.densities import CircleDensities, Densities, Piecewise, TorusDensities, TorusGrid
from circdens.dependence import Dependence
from circdens.results.base import BaseFit
from circdens.results.estimate import spread_through
from circdens.results.fit import Fit
from circdens.results.misfit import misfit, piles
from circdens.results.profile import Shape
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

    def widened_draws(self, count: int, chains: int) -> Integers:
        """The numbers of the draws that there is room to widen."""
        return np.arange(count)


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
        is_laid = isinstance(draws, Piecewise)
        knots = cast(Piecewise, draws).knots if is_laid else _knots(estimate, self._WIDENED_NODES)
        factors = found.tilts([knots], len(draws), rng)
        return Piecewise(knots, draws.pdf(knots).astype(np.float32) * factors)


class Torus(Space):
    fit = TorusFit
    _SAVED_NODES, _WIDENED_NODES, _WIDENED_DRAWS = 128, 96, 400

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
        sides = _sides(estimate, self._WIDENED_NODES)
        factors = found.tilts(list(sides), len(draws), rng)
        return TorusGrid.scaled(*sides, cast(TorusDensities, draws).on_grid(*sides) * factors)

    def widened_draws(self, count: int, chains: int) -> Integers:
        return spread_through(count, max(self._WIDENED_DRAWS // chains, 1) * chains)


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
