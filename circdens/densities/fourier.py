"""Densities that are short trigonometric polynomials."""

from collections.abc import Sequence
from typing import ClassVar, Self

import attrs
import numpy as np
from numpy.typing import ArrayLike

from circdens.arrays import TAU, AnyArray, Array, Complex, Integers, like, namespace
from circdens.densities.base import CircleDensities


def _as_rows(moments: ArrayLike) -> Complex:
    return np.atleast_2d(np.asarray(moments, dtype=np.complex128))


def _series(coefficients: Complex, angles: AnyArray) -> AnyArray:
    """The real part of the sum over p >= 1 of coefficient_p exp(-i p angle), for each row."""
    xp = namespace(angles)
    rotation = xp.exp(xp.astype(angles, xp.complex128) * -1j)
    terms = like(coefficients, angles)
    if len(coefficients) > 1:
        orders = like(np.arange(1.0, coefficients.shape[1] + 1, dtype=np.complex128), angles)
        return xp.real(terms @ rotation ** orders[:, None])
    total = xp.zeros_like(rotation)
    for order in reversed(range(coefficients.shape[1])):
        total = (total + terms[0, order]) * rotation
    return xp.real(total)[None, :]


@attrs.frozen(eq=False)
class FourierSeries(CircleDensities):
    """Densities given by their trigonometric moments of order 1, 2, ..., one density to a row."""

    kind: ClassVar[str] = "fourier"

    moments: Complex = attrs.field(converter=_as_rows)

    def __len__(self) -> int:
        return len(self.moments)

    def pdf(self, angles: AnyArray) -> AnyArray:
        # Where a density touches zero, rounding can carry the sum below it.
        return namespace(angles).clip((1 + 2 * _series(self.moments, angles)) / TAU, 0.0, None)

    def cdf(self, angles: Array) -> Array:
        integrated = 1j * self.moments / np.arange(1, self.moments.shape[1] + 1)
        swing = _series(integrated, angles) - _series(integrated, np.zeros(1))
        return np.asarray((angles + 2 * swing) / TAU)

    def moment(self, order: int) -> Complex:
        if not 0 < abs(order) <= self.moments.shape[1]:
            return np.full(len(self), order == 0, dtype=np.complex128)
        moment = self.moments[:, abs(order) - 1]
        return moment if order > 0 else moment.conj()

    def mean(self) -> "FourierSeries":
        return FourierSeries(self.moments.mean(axis=0))

    def take(self, indices: Integers) -> Self:
        return type(self)(self.moments[indices])

    @classmethod
    def concatenate(cls, batches: Sequence[Self]) -> Self:
        width = max(batch.moments.shape[1] for batch in batches)
        padded = [np.pad(b.moments, [(0, 0), (0, width - b.moments.shape[1])]) for b in batches]
        return cls(np.concatenate(padded))
