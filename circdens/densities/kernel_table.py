"""Turn kernels written in NumPy into the table that compiled code reads."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Self

import attrs
import numpy as np

from circdens.arrays import TAU, Array, Complex, Integers, circle_grid
from circdens.compute.kernels import CUMULATIVE, DENSITY, SPANS, Table, look_up, node_offsets
from circdens.compute.programs import interpreted
from circdens.errors import PluginError

LogKernel = Callable[[Array], Array]
EVEN_KNEE = 1e3
"""A knee so large that the nodes are evenly spaced."""


def _curves(log_values: Array, offsets: Array) -> Array:
    """The density and cumulative curves of kernels known up to a constant, one to a row."""
    peak = log_values.max(axis=-1, keepdims=True)
    if not np.isfinite(peak).all():
        raise PluginError(
            "The basis gave a log density that is NaN, +inf, or -inf everywhere. "
            "It must be finite wherever the density is positive, and -inf elsewhere."
        )
    curves = np.zeros((2, *log_values.shape[:-1], SPANS + 2))
    values = curves[DENSITY, ..., :-1] = np.exp(log_values - peak)
    areas = (values[..., 1:] + values[..., :-1]) / 2 * np.diff(offsets)
    curves[CUMULATIVE, ..., 1:-1] = areas.cumsum(axis=-1)
    curves[..., -1] = curves[..., -2]
    return np.asarray(curves / curves[CUMULATIVE, ..., -1:])


def _on_nodes(log_kernel: LogKernel, knee: float) -> Array:
    offsets = node_offsets(knee)
    with np.errstate(divide="ignore"):
        return _curves(np.broadcast_to(log_kernel(offsets), offsets.shape), offsets)


def fitted_row(log_kernel: LogKernel, knee: float) -> tuple[Array, float]:
    """A kernel's curves and knee. The knee starts from a guess, and ends near its width."""
    curves = _on_nodes(log_kernel, knee)
    width = float(1 / curves[DENSITY].max())
    if 0.7 < width / knee < 1.4 or knee < 1e-5:
        return curves, knee
    return fitted_row(log_kernel, width)


@attrs.frozen(eq=False)
class KernelTable:
    """Tabulated kernels, and what is derived from them on the host."""

    curves: Array
    knees: Array
    _spectra: dict[tuple[int, int], Complex] = attrs.field(factory=dict, init=False, repr=False)

    @classmethod
    def from_kernels(cls, log_kernels: Sequence[LogKernel], *, blended: bool) -> Self:
        """One row for each kernel. With `blended`, fractional rows mix neighbouring kernels."""
        curves = np.empty((2, len(log_kernels), SPANS + 2, 1 + blended))
        knees, knee = np.empty(len(log_kernels)), TAU
        for row, log_kernel in enumerate(log_kernels):
            curves[:, row, :, 0], knee = fitted_row(log_kernel, knee)
            knees[row] = knee
            if blended:
                following = log_kernels[min(row + 1, len(log_kernels) - 1)]
                curves[:, row, :, 1] = _on_nodes(following, knee)
        return cls(curves, knees)

    @classmethod
    def from_members(cls, log_members: Sequence[Callable[[Array], Array]]) -> Self:
        """One row for each row that the functions return, on evenly spaced nodes."""
        offsets = node_offsets(EVEN_KNEE)
        with np.errstate(divide="ignore"):
            groups = [_curves(members(offsets % TAU), offsets) for members in log_members]
        curves = np.concatenate(groups, axis=1)[..., None]
        return cls(curves, np.full(curves.shape[1], EVEN_KNEE))

    @cached_property
    def portable(self) -> Table:
        return Table(self.curves, self.knees)

    @cached_property
    def levels(self) -> Array:
        """Each row's log sharpness: log(2 / variance) for the normal curve of the same height."""
        return np.asarray(np.log(4 * math.pi * self.curves[DENSITY, :, :, 0].max(axis=1) ** 2))

    def spectrum(self, row: int, nodes: int) -> Complex:
        """The real FFT of a row's mass in the cells around an even grid."""
        if (row, nodes) not in self._spectra:
            edges = np.append(circle_grid(nodes), TAU) - math.pi / nodes
            cumulative = np.empty_like(edges)
            interpreted(look_up)(cumulative, edges, self.portable, CUMULATIVE, row, 0.0, edges)
            self._spectra[row, nodes] = np.fft.rfft(np.diff(cumulative))
        return self._spectra[row, nodes]

    def moments(self, order: int, rows: Integers) -> Complex:
        """The trigonometric moment of the kernel in each of these rows."""
        moments = np.zeros(len(self.knees), dtype=np.complex128)
        nodes = max(2048, 2 ** (8 * abs(order)).bit_length())
        for row in np.flatnonzero(np.bincount(rows)):
            moments[row] = self.spectrum(int(row), nodes)[abs(order)]
        return moments[rows].conj() if order > 0 else moments[rows]

    def shares(self, rows: Array) -> tuple[Integers, Array]:
        """The whole rows below and above fractional ones, and the share of each; (2, n) both."""
        below = rows.astype(np.int64)
        blend = rows - below
        return np.stack([below, below + (blend > 0)]), np.stack([1 - blend, blend])
