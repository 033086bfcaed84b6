"""The second stage on the torus, on the busy cells of a grid. The rest count as one."""

from functools import cached_property
from itertools import product
from typing import NamedTuple

import attrs
import numpy as np

import circdens as cd
from circdens.kit import Array, Integers, Reweighted, TorusGrid, some, wrap
from circdens_builtin.refinement.process import Kernel, Process, matern

_MOST_CELLS = 800
_SIDES = (128, 96, 72, 56, 44, 36, 32, 28)
_FINE_CELLS = 4096
_BUSY = 3  # observations in a cell and the eight round it
_TYPICAL_DRAWS, _SHARPENINGS = 20, 3
_LENGTHS = (0.6, 0.15, 0.0)


class Cells(NamedTuple):
    edges: tuple[Array, ...]
    counts: Array
    is_busy: Array


def _edges(margin: cd.Observations, count: int) -> Array:
    """Half by angle and half by mass."""
    fine = margin.in_cells(_FINE_CELLS)
    ruler = np.append(0, (fine.sites.uniform + fine.counts / fine.size).cumsum()[:-1]) / 2
    return np.asarray(
        fine.merged(np.flatnonzero(np.diff(ruler * count // 1, prepend=-1))).sites.nodes
    )


def choose_grid(observations: cd.Observations) -> Cells:
    """The finest with few enough busy cells, so that a thin ridge gets narrow ones."""
    from scipy.ndimage import uniform_filter

    margins = [observations.margin(axis) for axis in (0, 1)]
    for side in (side for side in _SIDES if side**2 < observations.size or side == _SIDES[-1]):
        edges = tuple(_edges(margin, side) for margin in margins)
        first, second = (
            observations.along(
                axis, own.searchsorted(own[0] + wrap(sites.centres - own[0]), "right") - 1
            )
            for axis, (own, sites) in enumerate(zip(edges, observations.axes, strict=True))
        )
        shape = len(edges[0]) - 1, len(edges[1]) - 1
        cell = np.ravel_multi_index((first, second), shape, "wrap")
        counts = np.bincount(cell, observations.counts, shape[0] * shape[1]).reshape(shape)
        if (
            is_busy := 9 * uniform_filter(counts, 3, mode="wrap") > _BUSY - 0.5
        ).sum() <= _MOST_CELLS:
            break
    return Cells(edges, counts, is_busy)


def _quartered(edges: Array) -> tuple[Array, list[tuple[Integers, Array]]]:
    """Finer edges. For each part, its own cell and the nearest other, with their shares in it."""
    widths = np.diff(edges)
    own, quarter = np.divmod(np.arange(4 * len(widths)), 4)
    other = (own + np.where(quarter < 2, -1, 1)) % len(widths)
    share = np.abs(quarter - 1.5) / 2 * widths[own] / (widths[own] + widths[other])
    finer = np.append(edges[own] + widths[own] * quarter / 4, edges[-1])
    return finer, [(own, 1 - share), (other, share)]


@attrs.frozen(eq=False)
class TorusProcess(Process):
    cells: Cells
    unseen: float
    mixture: cd.TorusMixtures

    def _gathered(self, grids: Array) -> Array:
        busy = self.cells.is_busy
        return np.concatenate([grids[..., busy], grids[..., ~busy].sum(-1, keepdims=True)], axis=-1)

    @property
    def _counts(self) -> Array:
        return self.unseen * self._gathered(self.cells.counts)

    @cached_property
    def _log_masses(self) -> Array:
        return np.log(self._gathered(self.mixture.in_cells(*self.cells.edges)) + 1e-20)

    @cached_property
    def _kernels(self) -> list[Kernel]:
        places: list[Integers] = list(np.nonzero(self.cells.is_busy))
        sides, kernels = self.cells.counts.shape, []
        for length in _LENGTHS:
            first, second = (
                matern(np.ones(side), length)[np.ix_(at, at)]
                for side, at in zip(sides, places, strict=True)
            )
            correlation = np.pad(first * second, (0, 1))
            correlation[-1, -1] = 1
            kernels.append(Kernel(correlation, 4 * len(correlation) ** 2 / correlation.sum()))
        return kernels

    @cached_property
    def _numbers(self) -> Integers:
        """Each cell's place among the gathered ones."""
        busy = self.cells.is_busy
        return np.asarray(np.where(busy, busy.cumsum().reshape(busy.shape) - 1, busy.sum()))

    def _blur(self) -> Array:
        """From factors at the middles of cells, joined by straight lines, to their means."""
        (first, across), (second, up) = map(_quartered, self.cells.edges)
        masses = some(self.mixture, _TYPICAL_DRAWS).in_cells(first, second).sum(axis=0) + 1e-30
        count = len(self._counts)
        rows = self._numbers[np.ix_(across[0][0], up[0][0])] * count
        parts = [
            np.bincount(
                (rows + self._numbers[np.ix_(i, j)]).ravel(),
                (masses * np.outer(left, right)).ravel(),
                count**2,
            )
            for (i, left), (j, right) in product(across, up)
        ]
        blur = np.sum(parts, axis=0).reshape(count, count) + 1e-40 * np.eye(count)
        return np.asarray(blur / blur.sum(axis=1, keepdims=True))

    def draws(self, rng: np.random.Generator) -> Reweighted:
        factors = wanted = np.exp(self._corrections(rng))
        blur = self._blur().T
        for _ in range(_SHARPENINGS):
            factors = factors * wanted / (factors @ blur)
        factors /= np.vecdot(np.exp(self._log_masses), factors @ blur)[:, None]
        first, second = (wrap((edges[1:] + edges[:-1]) / 2) for edges in self.cells.edges)
        values = factors.astype(np.float32)[:, self._numbers]
        return Reweighted(self.mixture, TorusGrid(first, second, np.ascontiguousarray(values)))
