"""Densities that are mixtures of tabulated kernels."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Self

import attrs
import numpy as np

from circdens.arrays import TAU, AnyArray, Array, Complex, Integers, like, to_numpy
from circdens.compute.backend import Backend
from circdens.compute.kernels import CUMULATIVE, DENSITY, SPANS, Table, accumulate, look_up
from circdens.compute.programs import Task, portable
from circdens.densities.base import CircleDensities, Densities
from circdens.densities.kernel_table import KernelTable
from circdens.densities.tabulated import Tabulated

MASS, MEAN_WEIGHT, ROW, CENTRE = range(4)
"""The columns of `Mixtures.atoms`. On the torus, ROW and CENTRE repeat for the second axis."""
_LOOK_UPS_PER_TASK = 4_000_000


@portable
def _sum_atoms(
    out: Array, angles: Array, table: Table, kind: int, atoms: Array, starts: Integers, work: Array
) -> None:
    for density in range(len(out)):
        for atom in range(starts[density], starts[density + 1]):
            look_up(work[0], angles, table, kind, atoms[atom, ROW], atoms[atom, CENTRE], work[1])
            accumulate(out[density], atoms[atom, MASS], work[0])


@attrs.frozen(eq=False)
class Atoms(Densities):
    """Each density is a run of atoms, and a uniform part that holds whatever mass they leave.

    An atom's MEAN_WEIGHT stands in for its MASS in the average of the batch. A sampler may set it
    to a conditional expectation of the mass, which makes the average less noisy.
    """

    columns: ClassVar[int]

    table: KernelTable
    atoms: Array
    starts: Integers  # density i owns atoms[starts[i] : starts[i + 1]]
    backend: Backend

    def __len__(self) -> int:
        return len(self.starts) - 1

    def parts(self) -> dict[str, Any]:
        # Rows above the highest in use are dropped.
        rows = slice(int(np.ceil(self.atoms[:, ROW::2].max(initial=0))) + 1)
        table = {"curves": self.table.curves[:, rows], "knees": self.table.knees[rows]}
        return table | {"atoms": self.atoms, "starts": self.starts}

    @classmethod
    def from_parts(cls, parts: Mapping[str, Any], backend: Backend) -> Self:
        curves, knees, atoms = (
            np.ascontiguousarray(parts[p], float) for p in ("curves", "knees", "atoms")
        )
        starts = np.ascontiguousarray(parts["starts"], np.int64)
        (mixtures := cls(KernelTable(curves, knees), atoms, starts, backend))._check()
        return mixtures

    def _check(self) -> None:
        """Compiled code trusts these arrays, so any that come from outside are checked first."""
        curves, knees, rows = self.table.curves, self.table.knees, self.atoms[:, ROW::2]
        if not (
            curves.shape[:3] == (2, len(knees), SPANS + 2)
            and self.atoms.shape[1] == self.columns
            and np.isfinite(self.atoms).all()
            and (np.abs(self.atoms[:, CENTRE::2]) < 2 * TAU).all()
            and ((knees > 1e-9) & (knees < 1e9)).all()
            and ((rows >= 0) & (rows <= len(knees) - 1)).all()
            and curves.shape[3] >= 1 + (rows % 1 > 0).any()
            and (np.diff(self.starts, prepend=0, append=len(self.atoms)) >= 0).all()
        ):
            raise ValueError("The atoms do not match the table of kernels.")

    @property
    def owners(self) -> Integers:
        """The density that each atom belongs to."""
        return np.repeat(np.arange(len(self)), np.diff(self.starts))

    def totals(self, per_atom: Array) -> Array:
        """Sum a value over each density's atoms."""
        return np.bincount(self.owners, per_atom, len(self)).astype(np.float64)

    @property
    def uniform_mass(self) -> Array:
        return np.asarray(np.maximum(1 - self.totals(self.atoms[:, MASS]), 0))

    def take(self, indices: Integers) -> Self:
        sizes = np.diff(self.starts)[indices]
        starts = np.append(0, sizes.cumsum())
        atoms = np.repeat(self.starts[indices] - starts[:-1], sizes) + np.arange(starts[-1])
        return attrs.evolve(self, atoms=self.atoms[atoms], starts=starts)

    @classmethod
    def concatenate(cls, batches: Sequence[Self]) -> Self:
        sizes = np.concatenate([np.diff(batch.starts) for batch in batches])
        atoms = np.concatenate([batch.atoms for batch in batches])
        return attrs.evolve(batches[0], atoms=atoms, starts=np.append(0, sizes.cumsum()))


@attrs.frozen(eq=False)
class Mixtures(Atoms, CircleDensities):
    """Mixtures of kernels on the circle."""

    kind: ClassVar[str] = "mixtures"
    columns: ClassVar[int] = 4

    @staticmethod
    def typical_task() -> Task:
        """An empty one with the types of those that evaluate mixtures, to compile ahead of need."""
        row, rows = np.empty(0), np.empty((0, 0))
        table = Table(np.empty((0, 0, 0, 0)), row)
        return Task(_sum_atoms, (rows, row, table, DENSITY, rows, np.empty(0, np.int64), rows))

    def summed(self, kind: int, angles: Array) -> Array:
        """The atoms' DENSITY or CUMULATIVE curves, without the uniform part."""
        out, angles = np.zeros((len(self), len(angles))), np.array(angles, dtype=np.float64)
        work = len(self.atoms) * len(angles)
        step = max(1, len(self) * _LOOK_UPS_PER_TASK // max(work, 1))
        shared: tuple[Any, ...] = (angles, self.table.portable, kind, self.atoms)
        tasks = []
        for at in range(0, len(self), step):
            arguments = out[at : at + step], *shared, self.starts[at:], np.empty((2, len(angles)))
            tasks.append(Task(_sum_atoms, arguments))
        self.backend.host.run(tasks)
        return out

    def pdf(self, angles: AnyArray) -> AnyArray:
        values = self.summed(DENSITY, to_numpy(angles))
        values += self.uniform_mass[:, None] / TAU
        return like(values, angles)

    def cdf(self, angles: Array) -> Array:
        from_zero = self.summed(CUMULATIVE, np.append(0.0, angles))
        uniform = self.uniform_mass[:, None] * angles / TAU
        return np.asarray(from_zero[:, 1:] - from_zero[:, :1] + uniform)

    def moment(self, order: int) -> Complex:
        if order == 0:
            return np.ones(len(self), dtype=np.complex128)
        rows, shares = self.table.shares(self.atoms[:, ROW])
        about_centre = shares * self.table.moments(order, rows.ravel()).reshape(rows.shape)
        parts = about_centre.sum(axis=0) * np.exp(1j * order * self.atoms[:, CENTRE])
        parts *= self.atoms[:, MASS]
        return self.totals(parts.real) + 1j * self.totals(parts.imag)

    def mean(self) -> Tabulated:
        """Spread each row's atoms on a grid, and convolve them with that row's kernel."""
        rows, shares = self.table.shares(self.atoms[:, ROW])
        weights = shares * self.atoms[:, MEAN_WEIGHT] / len(self)
        row_weights = np.bincount(rows.ravel(), weights.ravel(), len(self.table.knees))
        nodes = self._nodes_for(row_weights)
        node, part = np.divmod(self.atoms[:, CENTRE] * (nodes / TAU), 1)
        used = np.flatnonzero(row_weights)
        first = np.searchsorted(used, rows).clip(max=len(used) - 1) * nodes
        spread = sum(
            np.bincount(
                (first + (node.astype(np.int64) + shift) % nodes).ravel(),
                (weights * nearness).ravel(),
                len(used) * nodes,
            )
            for shift, nearness in enumerate([1 - part, part])
        )
        spectra = np.fft.rfft(np.reshape(spread, (-1, nodes)))
        for row, spectrum in zip(used.tolist(), spectra, strict=True):
            spectrum *= self.table.spectrum(row, nodes)
        kernels = np.maximum(np.fft.irfft(spectra.sum(axis=0)), 0)
        return Tabulated(kernels + max(1 - row_weights.sum(), 0) / nodes)

    def _nodes_for(self, row_weights: Array) -> int:
        """A grid fine enough to blur the mean by about one part in ten thousand."""
        sharpness = row_weights @ np.exp(self.table.levels)
        return int(2 ** np.clip(math.ceil(math.log2(200 * math.sqrt(sharpness + 1))), 11, 16))
