"""Mixtures on the torus, whose atoms are products of one kernel on each axis."""

from typing import ClassVar, Self

import attrs
import numpy as np

from circdens.arrays import TAU, AnyArray, Array, Integers, like, to_numpy, wrap
from circdens.compute.kernels import (
    CUMULATIVE,
    DENSITY,
    Table,
    accumulate,
    look_up,
    multiply,
    node_offsets,
)
from circdens.compute.programs import Task, portable
from circdens.densities.base import TorusDensities
from circdens.densities.mixtures import CENTRE, MASS, MEAN_WEIGHT, ROW, Atoms, Mixtures

_ATOMS_IN_MEAN = 10_000
_POINTS_PER_TASK, _LOOK_UPS_AT_ONCE = 1024, 300_000


@portable
def _sum_products(
    out: Array, points: Array, table: Table, atoms: Array, starts: Integers, work: Array
) -> None:
    for density in range(len(out)):
        for atom in range(starts[density], starts[density + 1]):
            for axis in range(2):
                row, centre = atoms[atom, ROW + 2 * axis], atoms[atom, CENTRE + 2 * axis]
                look_up(work[axis], points[axis], table, DENSITY, row, centre, work[2])
            multiply(work[2], work[0], work[1])
            accumulate(out[density], atoms[atom, MASS], work[2])


@attrs.frozen(eq=False)
class TorusMixtures(Atoms, TorusDensities):
    kind: ClassVar[str] = "torus mixtures"
    columns: ClassVar[int] = 6

    def pdf(self, angles: AnyArray) -> AnyArray:
        points, tasks = to_numpy(angles), []
        for at in range(0, max(len(points), 1), _POINTS_PER_TASK):
            part = np.array(points[at : at + _POINTS_PER_TASK].T, order="C")
            out, work = np.zeros((len(self), part.shape[1])), np.empty((3, part.shape[1]))
            arguments = (out, part, self.table.portable, self.atoms, self.starts, work)
            tasks.append(Task(_sum_products, arguments))
        self.backend.host.run(tasks)
        values = np.concatenate([task.arguments[0] for task in tasks], axis=1)
        return like(values + self.uniform_mass[:, None] / TAU**2, angles)

    def marginal(self, axis: int) -> Mixtures:
        columns = [MASS, MEAN_WEIGHT, ROW + 2 * axis, CENTRE + 2 * axis]
        return Mixtures(
            self.table, np.ascontiguousarray(self.atoms[:, columns]), self.starts, self.backend
        )

    def _kernels(self, axis: int) -> Mixtures:
        """Each atom's kernel on one axis, as a density of its own."""
        marginal = self.marginal(axis)
        marginal.atoms[:, MASS] = 1
        return attrs.evolve(marginal, starts=np.arange(len(self.atoms) + 1))

    def conditional(self, axis: int, angle: float) -> Mixtures:
        heights, other = self._kernels(axis).pdf(np.array([angle]))[:, 0], self.marginal(1 - axis)
        masses = other.atoms[:, MASS] * heights
        masses /= (self.totals(masses) + self.uniform_mass / TAU)[self.owners]
        other.atoms[:, MASS] = other.atoms[:, MEAN_WEIGHT] = masses
        return other

    def _joined(self, kind: int, first: Array, second: Array, uniform: Array | float) -> Array:
        """The axes are kept apart, and meet only in a matrix product."""
        is_binned = kind == CUMULATIVE
        out = np.empty((len(self), len(first) - is_binned, len(second) - is_binned))

        def fill(rows: Integers) -> None:
            part = self.take(rows)
            left, right = (
                part._kernels(i).summed(kind, at) for i, at in enumerate([first, second])
            )
            if is_binned:
                left, right = np.diff(left).clip(0), np.diff(right).clip(0)
            left *= part.atoms[:, [MASS]]
            runs = map(slice, part.starts[:-1], part.starts[1:])
            for row, run, rest in zip(rows, runs, part.uniform_mass / TAU**2, strict=True):
                np.matmul(left[run].T, right[run], out=out[row])
                out[row] += rest * uniform

        parts = min(
            len(self.atoms) * (len(first) + len(second)) // _LOOK_UPS_AT_ONCE + 1, len(self)
        )
        self.backend.host.map(fill, np.array_split(np.arange(len(self)), parts))
        return out

    def on_grid(self, first: Array, second: Array) -> Array:
        return self._joined(DENSITY, first, second, 1)

    def in_cells(self, first: Array, second: Array) -> Array:
        """The masses between these edges on each axis."""
        return self._joined(CUMULATIVE, first, second, np.outer(np.diff(first), np.diff(second)))

    def mean(self) -> Self:
        """One mixture of atoms from all the draws, thinned evenly if they are many."""
        weights = self.atoms[:, MEAN_WEIGHT] / len(self)
        if len(weights) > _ATOMS_IN_MEAN:
            # In order of place, so that the thinning keeps each region's share.
            sectors = np.floor(self.atoms[:, CENTRE] * 4)
            order = np.lexsort([self.atoms[:, CENTRE + 2], sectors])
            # A sharp atom would show as a bump, so more of those are kept, each with less weight.
            levels = self.table.levels[self.atoms[order][:, ROW::2].astype(np.int64)]
            total, urgency = weights.sum(), np.exp(levels.sum(axis=1) / 4)
            cumulative = (weights[order] * urgency).cumsum()
            picks = np.diff(np.round(cumulative * (_ATOMS_IN_MEAN / cumulative[-1])), prepend=0)
            weights[order] = picks / urgency * (total / (picks / urgency).sum())
        atoms = self.atoms[weights > 0]
        atoms[:, MASS] = atoms[:, MEAN_WEIGHT] = weights[weights > 0]
        return attrs.evolve(self, atoms=atoms, starts=np.array([0, len(atoms)]))

    def sample(self, count: int, rng: np.random.Generator) -> Array:
        totals = self.totals(self.atoms[:, MASS])[:, None]
        quantiles, points = rng.random((len(self), count)), rng.random((len(self), count, 2)) * TAU
        from_atom = quantiles < totals
        places = (quantiles + totals.cumsum()[:, None] - totals)[from_atom]
        chosen = self.atoms[
            self.atoms[:, MASS].cumsum().searchsorted(places).clip(max=len(self.atoms) - 1)
        ]
        rows = (chosen[:, ROW::2] + rng.random((len(chosen), 2))).astype(np.int64)
        offsets = rng.random(rows.shape)
        for row in np.flatnonzero(np.bincount(rows.ravel())):
            cumulative = self.table.curves[CUMULATIVE, row, :-1, 0]
            offsets[rows == row] = np.interp(
                offsets[rows == row], cumulative, node_offsets(self.table.knees[row])
            )
        points[from_atom] = wrap(chosen[:, CENTRE::2] + offsets)
        return points
