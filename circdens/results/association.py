"""How strongly two angles depend on each other.

A fitted density is smoother than the truth, and keeps some mass where nothing was seen. Both pull
its own figures towards independence. So the figures here are averages over the data, and the
density supplies only what the data lack.
"""

from collections.abc import Iterator
from functools import cached_property
from itertools import product
from typing import NamedTuple

import attrs
import numpy as np

from circdens.arrays import TAU, Array, Integers, wrap
from circdens.densities import TorusDensities
from circdens.densities.piecewise import quadrature_weights
from circdens.observations import Observations
from circdens.results.estimate import Estimate, check_level, estimate

_RESAMPLES, _CHECKED = 4000, 2000
_ROWS_AT_ONCE = 50_000
_LEAST_SPREAD = 1e-8
_FEWEST_PAIRS = 5
"""Fewer than this rule nothing out."""


@attrs.frozen(eq=False)
class Grid:
    """Densities at rising nodes on each axis."""

    nodes: list[Array]
    values: Array  # (..., first, second)

    @cached_property
    def masses(self) -> Array:
        masses = np.outer(*map(quadrature_weights, self.nodes)) * self.values + 1e-100
        return np.asarray(masses / masses.sum(axis=(-2, -1), keepdims=True))

    @cached_property
    def log_ratios(self) -> Array:
        """The log of the density over the product of its margins."""
        first, second = (self.masses.sum(axis=axis, keepdims=True) for axis in (-1, -2))
        return np.asarray(np.log(self.masses / first / second))

    def corners(self, points: Array) -> Iterator[tuple[Integers, Array]]:
        """The flat indices of the four nodes round each point, with their shares of it."""
        places = [
            np.interp(wrap(angles), np.append(nodes, TAU), np.arange(len(nodes) + 1))
            for angles, nodes in zip(np.moveaxis(points, -1, 0), self.nodes, strict=True)
        ]
        for steps in product((0, 1), repeat=2):
            near = [
                place.astype(np.int64) + step for place, step in zip(places, steps, strict=True)
            ]
            shares = (1 - np.abs(near[0] - places[0])) * (1 - np.abs(near[1] - places[1]))
            yield np.asarray(np.ravel_multi_index(near, self.values.shape[-2:], "wrap")), shares

    def between(self, values: Array, points: Array) -> Array:
        """Interpolate one table of values at the nodes."""
        return np.asarray(sum(values.take(nodes) * share for nodes, share in self.corners(points)))


class _Part(NamedTuple):
    """Some of the data, with a few points to stand for each count's cell."""

    counts: Array
    centres: Array
    widths: Array
    points: Array  # (count, point, axis)
    shares: Array  # of the estimate's mass in the cell

    def average(self, at_points: Array) -> Array:
        return np.asarray((self.shares * at_points).sum(axis=1))

    @property
    def waves(self) -> Array:
        """Real and imaginary parts at the pair's difference and sum, then at twice each angle.

        Sheppard's correction undoes the rounding of the first two, even for a ridge that the fit
        blurs. It fails for the others on coarse cells, but the estimate knows the margins well.
        """
        shrinkage = np.sinc(self.widths / TAU).prod(axis=1, keepdims=True)
        crossed = np.exp(1j * (self.centres @ [[1, 1], [-1, 1]])) / shrinkage
        doubled = [self.average(np.exp(2j * self.points[..., axis])) for axis in range(2)]
        return np.column_stack([crossed, *doubled]).view(np.float64)


def _on_z_scale(value: float, error: float, reach: float) -> Estimate:
    """A correlation's interval, so many standard errors each way in Fisher's z."""
    limit = 1 - min(max(error, 1e-9), 0.1)
    near = min(max(value, -limit), limit)
    lower, upper = np.tanh(np.arctanh(near) + np.array([-reach, reach]) * error / (1 - near**2))
    return Estimate(value, min(float(lower), value), max(float(upper), value))


@attrs.frozen(eq=False)
class Association:
    observations: Observations
    estimate: TorusDensities
    fitted: Grid
    drawn: Grid

    def _parts(self) -> Iterator[_Part]:
        data = self.observations
        data = Observations.from_pairs(data.axes, list(np.asarray(data.members)), data.counts)
        rules = [np.polynomial.legendre.leggauss(4 if sites.binned else 1) for sites in data.axes]
        offsets = np.array(list(product(*(nodes for nodes, _ in rules)))) / 2
        weights, centres = np.outer(*(weights for _, weights in rules)).ravel(), data.centres
        widths = np.stack([data.along(i, sites.widths) for i, sites in enumerate(data.axes)], 1)
        for start in range(0, len(centres), _ROWS_AT_ONCE):
            rows = slice(start, start + _ROWS_AT_ONCE)
            points = centres[rows, None] + widths[rows, None] * offsets
            shares = weights * (self.fitted.between(self.fitted.values, points) + 1e-100)
            shares /= shares.sum(axis=1, keepdims=True)
            yield _Part(data.counts[rows], centres[rows], widths[rows], points, shares)

    @cached_property
    def _moments(self) -> tuple[Array, Array]:
        """The mean and covariance of the data's waves."""
        mean, squares = np.zeros(8), np.zeros((8, 8))
        for part in self._parts():
            waves, weights = part.waves, part.counts / self.observations.size
            mean += weights @ waves
            squares += waves.T * weights @ waves
        return mean, squares - np.outer(mean, mean)

    def correlation(self, level: float) -> Estimate:
        """The sample's coefficient, with a standard error by the delta method."""
        from scipy.special import stdtrit

        check_level(level)
        (mean, covariance), size = self._moments, self.observations.size
        along, across, *doubled = (mean**2).reshape(4, 2).sum(axis=1)
        spreads = 1 - np.array(doubled)
        places = min(len(np.unique(sites)) for sites in np.asarray(self.observations.members))
        if places < 2 or spreads.min() < _LEAST_SPREAD:
            return Estimate(0.0, -1.0, 1.0)
        scale = np.sqrt(spreads.prod())
        value = float(np.clip((along - across) / scale, -1, 1))
        if size < _FEWEST_PAIRS:
            return Estimate(value, -1.0, 1.0)
        slopes = mean * np.repeat([2 / scale, -2 / scale, *(value / spreads)], 2)
        error = np.sqrt(max(slopes @ covariance @ slopes, 0) / (size - 3))
        return _on_z_scale(value, error, float(stdtrit(size - 3, (1 + level) / 2)))

    @cached_property
    def _spread_out(self) -> tuple[Array, float]:
        """The data's mass at the draws' nodes, and the information that rounding may hide.

        Across a normal ridge the log ratio's variance is 1/2. If a share of that lies within
        cells, the true ridge may be thinner by that share three times over: for each angle's
        rounding, and for the least width that rounding leaves a kernel.
        """
        masses, moments = np.zeros(self.drawn.values[0].size), np.zeros(3)
        for part in self._parts():
            weights = part.counts / self.observations.size
            for nodes, nearness in self.drawn.corners(part.points):
                spread = weights[:, None] * part.shares * nearness
                masses += np.bincount(nodes.ravel(), spread.ravel(), len(masses))
            log_ratios = self.fitted.between(self.fitted.log_ratios, part.points)
            means = part.average(log_ratios)
            moments += np.array([means, means**2, part.average(log_ratios**2)]) @ weights
        between, whole = moments[1:] - moments[0] ** 2 + 1e-9
        return masses, float(3 * whole * np.log(whole / between))

    def _lost_between_nodes(self) -> float:
        """How far lines between the draws' nodes fall below the log density, at the data."""
        data, nodes = self.observations, self.drawn.nodes
        places = (np.arange(_CHECKED) + 0.5) * data.size / _CHECKED
        rows = data.counts.cumsum().searchsorted(places)
        widths = np.stack([data.along(i, s.widths)[rows] for i, s in enumerate(data.axes)], 1)
        points = data.centres[rows] + widths * np.random.default_rng(0).uniform(
            -0.5, 0.5, widths.shape
        )
        lines = self.drawn.between(np.log(self.estimate.on_grid(*nodes)[0] + 1e-100), points)
        return float(np.mean(np.log(self.estimate.pdf(points)[0] + 1e-100) - lines))

    def mutual_information(self, level: float) -> Estimate:
        """The draws' log ratios, averaged over the data, with the sampling error of that average.

        It falls short by the fit's own loss, so the upper limit adds two signs of blur: how much
        less the fit's own information is, and what rounding may hide.
        """
        (masses, hidden), size = self._spread_out, self.observations.size
        log_ratios, rng = self.drawn.log_ratios.reshape(-1, len(masses)), np.random.default_rng(0)
        own = np.vecdot(log_ratios, self.drawn.masses.reshape(log_ratios.shape))
        observed = log_ratios @ masses
        errors = np.sqrt((log_ratios - observed[:, None]) ** 2 @ masses / size)
        value = max(float(np.median(observed)) + self._lost_between_nodes(), 0.0)
        draws = rng.normal(value, np.resize(errors, _RESAMPLES))
        found = estimate(value, draws, level)
        blur = max(value - float(np.median(own)), 0) + hidden
        # The prior's own mass, about one pair's worth, can pass for dependence.
        lower = max(found.lower - 1 / size, 0) if size >= _FEWEST_PAIRS else 0.0
        return Estimate(value, lower, found.upper + blur)
