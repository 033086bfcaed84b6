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
from circdens.observations import Observations
from circdens.results.estimate import Estimate, check_level, estimate
from circdens.results.profile import quadrature_weights

_ORDERS = np.array([(1, -1), (1, 1), (2, 0), (0, 2)])
_RESAMPLES = 4000
_ROWS_AT_ONCE = 50_000
_LEAST_SPREAD, _NEARLY_ONE = 1e-8, 1 - 1e-6
_FEWEST_PAIRS = 5
"""Fewer than this cannot rule out any correlation."""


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

    @property
    def moments(self) -> Array:
        first, second = (
            np.exp(1j * np.outer(k, x)) for k, x in zip(_ORDERS.T, self.nodes, strict=True)
        )
        return np.asarray((first @ self.masses * second).sum(axis=-1)).view(np.float64)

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


def _spreads(moments: Array) -> Array:
    """For each axis, 0 if its angles all lie on one diameter."""
    return np.asarray(1 - moments[..., 4::2] ** 2 - moments[..., 5::2] ** 2)


def _fisher_lee(moments: Array) -> Array:
    covariance = moments[..., :4] ** 2 @ [1, 1, -1, -1]
    scale = np.sqrt(np.maximum(_spreads(moments), _LEAST_SPREAD).prod(axis=-1))
    return np.asarray(np.clip(covariance / scale, -1, 1))


class _Sample(NamedTuple):
    """The data, each observation spread over its cell. Moments are real and imaginary parts."""

    moments: Array
    covariance: Array  # of one observation's moments
    hidden: Array  # the part of that which is within cells
    masses: Array  # at the nodes of the draws' grid


@attrs.frozen(eq=False)
class Association:
    observations: Observations
    fitted: Grid
    drawn: Grid

    def _unrounded(self) -> Iterator[tuple[Array, Array, Array]]:
        """In parts: counts, a few points in each count's cell, and the estimate's share of each."""
        data = self.observations
        data = Observations.from_pairs(data.axes, list(np.asarray(data.members)), data.counts)
        rules = [np.polynomial.legendre.leggauss(4 if sites.binned else 1) for sites in data.axes]
        offsets = np.array(list(product(*(nodes for nodes, _ in rules)))) / 2
        weights, centres = np.outer(*(weights for _, weights in rules)).ravel(), data.centres
        widths = np.stack([data.along(i, sites.widths) for i, sites in enumerate(data.axes)], 1)
        for start in range(0, len(centres), _ROWS_AT_ONCE):
            rows = slice(start, start + _ROWS_AT_ONCE)
            points = centres[rows, None] + widths[rows, None] * offsets
            heights = sum(
                self.fitted.values.take(at) * share for at, share in self.fitted.corners(points)
            )
            shares = weights * (heights + 1e-100)
            yield data.counts[rows], points, shares / shares.sum(axis=1, keepdims=True)

    @cached_property
    def _sample(self) -> _Sample:
        size, nodes, width = self.observations.size, self.drawn.values[0].size, 2 * len(_ORDERS)
        moments, masses = np.zeros(width), np.zeros(nodes)
        squares, seen_squares = np.zeros((2, width, width))
        for counts, points, shares in self._unrounded():
            waves = np.exp(1j * (points @ _ORDERS.T)).view(np.float64)
            weights, seen = counts[:, None] * shares / size, (shares[:, None] @ waves)[:, 0]
            moments += counts @ seen / size
            squares += np.tensordot(weights[..., None] * waves, waves, ((0, 1), (0, 1)))
            seen_squares += seen.T * counts @ seen / size
            for at, share in self.drawn.corners(points):
                masses += np.bincount(at.ravel(), (weights * share).ravel(), nodes)
        return _Sample(
            moments, squares - np.outer(moments, moments), squares - seen_squares, masses
        )

    def correlation(self, level: float) -> Estimate:
        """The sample's coefficient, with a delta-method interval on Fisher's z scale.

        The share of its variance that rounding hides is as uncertain as the posterior says.
        """
        from scipy.special import stdtrit

        check_level(level)
        sample, size = self._sample, self.observations.size
        value, steps = float(_fisher_lee(sample.moments)), 1e-9 * np.eye(len(sample.moments))
        slopes = (_fisher_lee(sample.moments + steps) - _fisher_lee(sample.moments - steps)) / 2e-9
        variance, hidden = (slopes @ part @ slopes for part in (sample.covariance, sample.hidden))
        if size < _FEWEST_PAIRS or _spreads(sample.moments).min() < _LEAST_SPREAD:
            return Estimate(value, -1.0, 1.0)
        hidden_share = hidden / max(variance, 1e-12)
        variance = variance / (size - 3) + hidden_share * _fisher_lee(self.drawn.moments).var()
        near = min(max(value, -_NEARLY_ONE), _NEARLY_ONE)
        reach = stdtrit(size - 3, (1 + level) / 2) * np.sqrt(max(variance, 0)) / (1 - near**2)
        lower, upper = np.tanh(np.arctanh(near) + np.array([-reach, reach]))
        return Estimate(value, min(float(lower), value), max(float(upper), value))

    def mutual_information(self, level: float) -> Estimate:
        """A draw's log ratio, averaged over the data, with that average's standard error.

        A draw that fits badly can only understate it, so none counts for less than the median.
        """
        masses = self._sample.masses
        log_ratios = self.drawn.log_ratios.reshape(-1, len(masses))
        means = log_ratios @ masses
        variances = (log_ratios**2 @ masses - means**2).clip(0) / self.observations.size
        value, rng = float(np.median(means)), np.random.default_rng(0)
        centres, errors = (np.resize(x, _RESAMPLES) for x in (means.clip(value), variances**0.5))
        draws = rng.normal(centres, errors)
        return estimate(max(value, 0), draws.clip(0), level)
