"""Densities given by their values on an even grid."""

from collections.abc import Sequence
from functools import cached_property
from typing import ClassVar, Self

import attrs
import numpy as np
from numpy.typing import ArrayLike

from circdens.arrays import TAU, AnyArray, Array, Complex, Integers, circle_grid, like, namespace
from circdens.densities.base import CircleDensities
from circdens.errors import InputError


def _as_rows(values: ArrayLike) -> Array:
    rows = np.atleast_2d(np.asarray(values, dtype=np.float64))
    if not (np.isfinite(rows).all() and (rows >= 0).all() and rows.any(axis=1).all()):
        raise InputError("A density must be finite, never negative, and positive somewhere.")
    return rows


@attrs.frozen(eq=False)
class Tabulated(CircleDensities):
    """Straight lines between values at evenly spaced angles from zero, scaled to integrate to 1."""

    kind: ClassVar[str] = "tabulated"

    values: Array = attrs.field(converter=_as_rows)

    @cached_property
    def _closed(self) -> Array:
        """Normalised values, with the first repeated at 2 pi."""
        scaled = self.values / (TAU * self.values.mean(axis=1, keepdims=True))
        return np.concatenate([scaled, scaled[:, :1]], axis=1)

    @property
    def _nodes(self) -> int:
        return int(self.values.shape[1])

    def __len__(self) -> int:
        return len(self.values)

    def pdf(self, angles: AnyArray) -> AnyArray:
        xp = namespace(angles)
        position = angles * (self._nodes / TAU)
        whole = xp.floor(position)
        node = xp.astype(whole, xp.int64) % self._nodes
        closed = like(self._closed, angles)
        left = xp.take(closed, node, axis=1)
        return left + (position - whole) * (xp.take(closed, node + 1, axis=1) - left)

    def cdf(self, angles: Array) -> Array:
        step, closed = TAU / self._nodes, self._closed
        whole, part = np.divmod(angles / step, 1)
        turns, node = np.divmod(whole.astype(np.int64), self._nodes)
        at_nodes = closed.cumsum(axis=1) - (closed + closed[:, :1]) / 2
        left, right = closed[:, node], closed[:, node + 1]
        within = part * (left + part * (right - left) / 2)
        return np.asarray(turns + step * (at_nodes[:, node] + within))

    def moment(self, order: int) -> Complex:
        at_nodes = self._closed[:, :-1] @ np.exp(1j * order * circle_grid(self._nodes))
        return np.asarray(at_nodes * (TAU / self._nodes) * np.sinc(order / self._nodes) ** 2)

    def mean(self) -> "Tabulated":
        return Tabulated(self._closed[:, :-1].mean(axis=0))

    def take(self, indices: Integers) -> Self:
        return type(self)(self.values[indices])

    @classmethod
    def concatenate(cls, batches: Sequence[Self]) -> Self:
        return cls(np.concatenate([batch.values for batch in batches]))
