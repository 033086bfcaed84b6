"""What fits on the circle and on the torus have in common."""

import os
from abc import abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import Any

import attrs
import numpy as np

from circdens.arrays import AnyArray, Array, like, namespace, to_numpy
from circdens.data.angles import Angles
from circdens.densities import Densities
from circdens.errors import InputError
from circdens.framework.diagnostics import Diagnostics
from circdens.framework.result import Result
from circdens.observations import Observations
from circdens.observations.binning import compressed
from circdens.results.estimate import Uniformity, check_level, interval
from circdens.results.summary import Reporting

MAX_DRAWN_VALUES = 250_000_000
_POINTS_AT_ONCE = 2048


@attrs.frozen(eq=False, repr=False)
class BaseFit(Reporting):
    data: Angles
    result: Result

    @abstractmethod
    def points(self, x: Any) -> tuple[AnyArray, tuple[int, ...]]:
        """Places in the data's unit as a flat array of radians, and the shape of the answer."""

    @cached_property
    def density(self) -> Densities:
        """The estimate in radians."""
        return self.result.density()

    @cached_property
    def drawn(self) -> Densities:
        """The draws in radians, one chain after another."""
        if self.result.draws is None:
            raise InputError(f"This fit ({self.result.method}) has no draws, so no intervals.")
        return self.result.draws()

    @cached_property
    def observations(self) -> Observations:
        """The data in radians, binned if they are many."""
        return compressed(self.data.observations)

    @property
    def _scale(self) -> float:
        return float(np.prod([axis.scale for axis in self.data.axes]))

    @property
    def diagnostics(self) -> Diagnostics | None:
        """Convergence of the chains; None for a fit that has none."""
        return self.result.diagnostics

    @property
    def chains(self) -> int:
        return self.diagnostics.chains if self.diagnostics else 1

    def pdf(self, x: Any) -> AnyArray:
        """The estimated density, per unit of the data."""
        return self._answer(x, lambda points: self.density.pdf(points)[0, :] * self._scale)

    def _answer(self, x: Any, function: Callable[[AnyArray], AnyArray]) -> AnyArray:
        """A function of radians, shaped like the question, with NaN at any place not finite."""
        points, shape = self.points(x)
        xp = namespace(points)
        finite = xp.isfinite(points)
        values = function(xp.where(finite, points, xp.zeros_like(points)))
        finite = finite if points.ndim == 1 else xp.all(finite, axis=1)
        values = xp.reshape(xp.where(finite, values, xp.full_like(values, xp.nan)), shape)
        return values[()] if xp is np else values

    def logpdf(self, x: Any) -> AnyArray:
        density = self.pdf(x)
        with np.errstate(divide="ignore"):
            return namespace(density).log(density)

    def draws(self, x: Any) -> AnyArray:
        """Draws of the density, shaped (chain, draw, len(x))."""
        points, shape = self.points(x)
        if len(self.drawn) * points.shape[0] > MAX_DRAWN_VALUES:
            raise InputError(
                f"{len(self.drawn):,} draws at {points.shape[0]:,} points pass the limit of "
                f"{MAX_DRAWN_VALUES:,} values. Ask for fewer points at a time."
            )
        values = self.drawn.pdf(self._finite(points)) * self._scale
        chains_and_draws = self.chains, len(values) // self.chains
        return like(values.reshape(*chains_and_draws, *(shape or (1,))), points)

    @staticmethod
    def _finite(points: AnyArray) -> Array:
        if not np.isfinite(on_host := to_numpy(points)).all():
            raise InputError("Draws and bands need finite angles, not NaN or infinity.")
        return on_host

    def band(
        self, x: Any, level: float = 0.95, simultaneous: bool = False
    ) -> tuple[AnyArray, AnyArray]:
        """Lower and upper limits for the density: at each point, or for the whole curve at once."""
        check_level(level)
        points, shape = self.points(x)
        lower, upper = self._limits(self._finite(points), level, simultaneous) * self._scale
        return like(lower.reshape(shape)[()], points), like(upper.reshape(shape)[()], points)

    def _limits(self, points: Array, level: float, simultaneous: bool) -> Array:
        if simultaneous:
            raise InputError("Simultaneous bands are for one angle. Take a marginal first.")
        parts = np.array_split(points, len(points) // _POINTS_AT_ONCE + 1)
        limits = [interval(self.density.pdf(p)[0], self.drawn.pdf(p), level) for p in parts]
        return np.hstack(limits)

    @cached_property
    def _uniformity(self) -> Uniformity:
        if self.result.log_bayes_factor is None:
            raise InputError(f"This fit ({self.result.method}) has no Bayes factor.")
        return Uniformity(*self.result.log_bayes_factor())

    def uniformity(self) -> Uniformity:
        """The Bayes factor against the uniform density. The first call runs further chains."""
        return self._uniformity

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the whole fit to one file, for `load`."""
        from circdens.results.storage import save

        save(self, path)

    def to_arviz(self) -> Any:
        """The draws as a DataTree, with the pointwise log-likelihoods that ArviZ's LOO needs."""
        from circdens.results.arviz import to_datatree

        return to_datatree(self)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {self.data.n:,} observations: {self.result.method}>"
