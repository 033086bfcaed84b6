"""Maximise NNTS likelihoods in batches on the array API, and prove that each maximum is global.

The objective is the log-likelihood less N |c|^2, whose maximum has |c| = 1. The log-likelihood is
concave in the density, and its gradient there is a Toeplitz matrix T acting on c. If the slack
N - T, plus some epsilon, is positive definite, no density of this degree is better by more than
epsilon. Damped Newton steps go on until that holds.

A point is the real and imaginary parts of each coefficient in turn.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

import circdens as cd
from circdens.kit import AnyArray, Array, like, times, total

_MOST_STEPS = 1000
_FLOOR = 1e-13  # keeps the density positive where it touches zero
_STALLED = 1e-3  # of the tolerance
_MOST_PRODUCTS = 2**22


class Samples(NamedTuple):
    """Each array has a row for each start, or one row that serves them all."""

    features: AnyArray  # (start, feature, site)
    counts: AnyArray  # (start, site)

    def only(self, chosen: AnyArray) -> "Samples":
        return Samples._make(part if part.shape[0] == 1 else part[chosen] for part in self)


class Maxima(NamedTuple):
    points: AnyArray
    moments: AnyArray
    log_ratios: AnyArray
    """The log-likelihood, less the uniform density's."""
    gaps: AnyArray
    """A bound on the shortfall from the global maximum; inf if none was proved."""


@cache
def _forms(degree: int) -> Array:
    """Each moment, in the order of the features, is a quadratic form in the point."""
    forms = [np.eye(2 * degree + 2)]
    for order in range(1, degree + 1):
        for parts in (np.eye(2), np.array([[0, -1], [1, 0]])):
            form = np.kron(np.eye(degree + 1, k=order), parts)
            forms.append((form + form.T) / 2)
    return np.array(forms)


def _through(rows: AnyArray, matrices: AnyArray) -> AnyArray:
    if matrices.shape[0] == 1:
        return rows @ matrices[0, ...]
    return (rows[:, None, :] @ matrices)[:, 0, :]


class _Ascent:
    def __init__(self, samples: Samples) -> None:
        self.xp, (own, count, sites) = cd.namespace(samples.counts), samples.features.shape
        forms = like(_forms(count // 2), samples.counts)
        self.by_moment = self.xp.reshape(forms, (count, -1))
        self.by_point = self.xp.reshape(forms, (-1, count + 1)).T
        self.identity = forms[0, ...]
        self.quarter_turn = like(np.kron(np.eye(count // 2 + 1), [[0.0, 1], [-1, 0]]), forms)
        self.floor, self.products = _FLOOR * self.identity[0, :count], None
        if own < samples.counts.shape[0] and count**2 * sites < _MOST_PRODUCTS:
            products = samples.features[0, :, None, :] * samples.features
            self.products = self.xp.reshape(products, (-1, sites)).T

    def half_jacobians(self, points: AnyArray) -> AnyArray:
        return self.xp.reshape(points @ self.by_point, (points.shape[0], -1, points.shape[1]))

    def moments(self, points: AnyArray) -> AnyArray:
        return times(self.half_jacobians(points), points)

    def evaluated(self, points: AnyArray, samples: Samples) -> tuple[AnyArray, AnyArray]:
        """The log-likelihood ratio, and its gradient in the moments."""
        density = _through(self.moments(points) + self.floor, samples.features)
        slopes = _through(samples.counts / density, samples.features.mT)
        return self.xp.vecdot(self.xp.log(density), samples.counts), slopes

    def stiffness(self, points: AnyArray, samples: Samples, size: AnyArray) -> AnyArray:
        """The part of the curvature that is never negative. It also pins the idle phase."""
        (features, counts), half = samples, self.half_jacobians(points)
        weights = counts * 4 / _through(times(half, points) + self.floor, features) ** 2
        if self.products is None:
            curvature = features * weights[:, None, :] @ features.mT
        else:
            curvature = self.xp.reshape(weights @ self.products, (-1, *half.shape[1:2] * 2))
        turned = points @ self.quarter_turn
        return half.mT @ curvature @ half + size * turned[:, :, None] * turned[:, None, :]


def maximise(samples: Samples, starts: AnyArray, coarse: Samples | None = None) -> Maxima:
    """Each start's degree is kept: the coefficients that are 0 stay so.

    The curvature may be taken from a `coarse` copy of the samples, which is quicker.
    """
    ascent = _Ascent(coarse or samples)
    xp, identity = ascent.xp, ascent.identity
    is_free = xp.astype(starts**2 + (starts @ ascent.quarter_turn) ** 2 > 0, starts.dtype)
    points = starts / xp.sqrt(total(starts**2))
    values, slopes = ascent.evaluated(points, samples)
    sizes = total(samples.counts)[:, 0] + 0 * values
    tolerances, gaps, dampings = 1e-6 + 1e-10 * sizes, 0 * sizes + xp.inf, 0 * sizes
    going = gaps > 0
    for _ in range(_MOST_STEPS):
        if not xp.any(going):
            break
        point, free, size = points[going], is_free[going], sizes[going][:, None, None]
        tolerance, damping, value = tolerances[going], dampings[going], values[going]
        mask = free[:, :, None] * free[:, None, :]
        slack = size * identity - mask * xp.reshape(slopes[going] @ ascent.by_moment, mask.shape)
        own = samples.only(going)
        stiffness = ascent.stiffness(point, coarse.only(going) if coarse else own, size)
        hessian = mask * stiffness + 2 * slack
        pull = -2 * times(slack, point)
        shift = damping[:, None, None] + 1e-12 * size
        step = xp.linalg.solve(hessian + shift * identity, pull[..., None])[..., 0]
        gain = xp.vecdot(step, pull)
        is_near, is_proved = xp.abs(gain) < tolerance, gain > xp.inf
        if xp.any(is_near):
            is_proved[is_near] = xp.linalg.eigvalsh(slack[is_near])[:, 0] > -tolerance[is_near]
        # At a saddle the gradient has no part along the way out.
        if xp.any(is_bent := ~is_proved & (gain < _STALLED * tolerance)):
            step[is_bent] = _turned_out(hessian[is_bent], pull[is_bent], shift[is_bent][:, 0, :])
        trial = (point + step) * free
        trial = trial / xp.sqrt(total(trial**2))
        reached, slope = ascent.evaluated(trial, own)
        is_better = reached >= value - 1e-13 * size[:, 0, 0]
        points[going] = xp.where(is_better[:, None], trial, point)
        slopes[going] = xp.where(is_better[:, None], slope, slopes[going])
        values[going] = xp.where(is_better, reached, value)
        dampings[going] = xp.where(is_better, damping / 8, 4 * damping + 0.03 * size[:, 0, 0])
        gaps[going] = xp.where(is_proved, tolerance, xp.inf)
        going = gaps == xp.inf
    return Maxima(points, ascent.moments(points), values, gaps)


def _turned_out(hessian: AnyArray, pull: AnyArray, shift: AnyArray) -> AnyArray:
    """A step that climbs in every direction, and leaves a saddle by the most bent."""
    xp = cd.namespace(pull)
    bends, ways = xp.linalg.eigh(hessian)
    along = times(ways.mT, pull)
    shove = xp.where(along < 0, -1.0, 1.0 + 0 * along) * 0.1 * xp.clip(-bends, 0.0, None)
    return times(ways, (along + shove) / (xp.abs(bends) + shift))
