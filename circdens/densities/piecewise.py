"""Densities given by their values at uneven knots."""

from collections.abc import Sequence
from functools import cached_property
from typing import ClassVar, Self

import attrs
import numpy as np

from circdens.arrays import TAU, AnyArray, Array, Complex, Integers, like, to_numpy, wrap
from circdens.densities.base import CircleDensities

SPARE_BITS = 12


def _rounded(values: Array) -> Array:
    """Draws are single precision, and are kept to a part in 4,000, so that saved fits are small."""
    if values.dtype != np.float32:
        return values
    bits = np.ascontiguousarray(values).view(np.int32) + 2 ** (SPARE_BITS - 1)
    return np.asarray(np.bitwise_and(bits, -(2**SPARE_BITS), out=bits).view(np.float32))


def _rolled(values: Array, shift: int) -> Array:
    """Along the last axis. On short rows this is five times quicker than `np.roll`."""
    return np.concatenate([values[..., -shift:], values[..., :-shift]], axis=-1)


def _gaps(knots: Array) -> Array:
    return np.asarray(np.concatenate([knots[..., 1:], knots[..., :1] + TAU], axis=-1) - knots)


def quadrature_weights(nodes: Array) -> Array:
    """The trapezoid rule round the circle."""
    gaps = _gaps(nodes)
    return np.asarray((gaps + _rolled(gaps, 1)) / 2)


def moment_weights(knots: Array, order: int) -> Array:
    """The mean cosine and sine of order times the angle, under each knot's triangle."""
    half = _gaps(knots) / 2
    reach = order * half
    level, is_small = np.sinc(reach / np.pi), np.abs(reach) < 1e-3
    slope = np.where(is_small, reach / 3, (level - np.cos(reach)) / np.where(is_small, 1, reach))
    phase = half * np.exp(1j * order * (knots + half))
    weights = phase * (level - 1j * slope) + _rolled(phase * (level + 1j * slope), 1)
    weights /= half + _rolled(half, 1)
    return np.stack([weights.real, weights.imag], axis=-1)


@attrs.frozen(eq=False)
class Piecewise(CircleDensities):
    """Straight lines between knots, which rise through less than a turn from anywhere.

    Two knots close together make a step. Each row is scaled to integrate to 1.
    """

    kind: ClassVar[str] = "piecewise"

    knots: Array
    values: Array = attrs.field(converter=_rounded)

    def __attrs_post_init__(self) -> None:
        if not (
            self.values.shape[1:] == self.knots.shape
            and (self._gaps > 0).all()
            and self.values.min() >= 0
            and ((self._totals > 0) & np.isfinite(self._totals)).all()
        ):
            raise ValueError("The knots must rise, and each needs a finite value from 0.")

    @cached_property
    def _gaps(self) -> Array:
        return _gaps(self.knots)

    @cached_property
    def _totals(self) -> Array:
        return np.asarray(self.values @ quadrature_weights(self.knots))[:, None]

    def __len__(self) -> int:
        return len(self.values)

    def _locate(self, angles: Array) -> tuple[Integers, Array, Array, Array]:
        """Each angle's knot, how far it is towards the next, and the values at both."""
        offsets, knots = wrap(angles - self.knots[0]), self.knots - self.knots[0]
        knot = knots.searchsorted(offsets, "right") - 1
        left, right = (self.values.take(k, axis=1, mode="wrap") for k in (knot, knot + 1))
        return knot, ((offsets - knots[knot]) / self._gaps[knot]).clip(0, 1), left, right

    def pdf(self, angles: AnyArray) -> AnyArray:
        _, part, left, right = self._locate(to_numpy(angles))
        return like((left * (1 - part) + right * part) / self._totals, angles)

    def cdf(self, angles: Array) -> Array:
        angles = np.append(0.0, angles)
        knot, part, left, right = self._locate(angles)
        areas = self.values * (self._gaps / 2) + _rolled(self.values, -1) * (self._gaps / 2)
        within = self._gaps[knot] * part * (left * (1 - part / 2) + right * (part / 2))
        turns = np.round((angles - self.knots[0] - wrap(angles - self.knots[0])) / TAU)
        masses = turns + ((areas.cumsum(axis=1) - areas)[:, knot] + within) / self._totals
        return np.asarray(masses[:, 1:] - masses[:, :1])

    def moment(self, order: int) -> Complex:
        weights = moment_weights(self.knots, order) * quadrature_weights(self.knots)[:, None]
        parts = self.values @ weights
        return np.asarray(parts / self._totals @ [1, 1j])

    def mean(self) -> "Piecewise":
        return Piecewise(self.knots, (1 / self._totals.T) @ self.values / len(self))

    def smoothed(self) -> "Piecewise":
        """With a knot between each two, on a cubic in the logarithm. Gaps must change smoothly."""
        gaps, logs = self._gaps, np.log(self.values + 1e-300)
        lean = (_rolled(gaps, 1) - _rolled(gaps, -1)) / (16 * gaps)
        before, after, beyond = (_rolled(logs, shift) for shift in (1, -1, -2))
        middles = (logs + after) / 2 + ((logs + after - before - beyond) / 16).clip(-0.2, 0.2)
        knots = np.column_stack([self.knots, self.knots + gaps * (0.5 + lean.clip(-0.25, 0.25))])
        return Piecewise(knots.ravel(), np.exp(np.dstack([logs, middles]).reshape(len(self), -1)))

    def take(self, indices: Integers) -> Self:
        return type(self)(self.knots, self.values[indices])

    @classmethod
    def concatenate(cls, batches: Sequence[Self]) -> Self:
        knots = joined_knots([batch.knots for batch in batches])
        return cls(knots, np.concatenate([b.pdf(knots).astype(np.float32) for b in batches]))


def joined_knots(groups: Sequence[Array]) -> Array:
    """All of these angles, rising from zero, without those that differ only by rounding."""
    knots = np.sort(wrap(np.concatenate(groups)))
    return np.asarray(knots[_gaps(knots) > 1e-13])
