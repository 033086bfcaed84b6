"""Multiply a mixture on the torus by a process, for the detail that its kernels miss."""

import math
from functools import cached_property
from itertools import product
from typing import ClassVar

import attrs
import numpy as np

import circdens as cd
from circdens.kit import Array, Integers, Reweighted, TorusGrid, some
from circdens_builtin.refinement.process import SIZE_RATIO, Kernel, Process, matern
from circdens_builtin.refinement.torus_cells import Cells, edges_for, middles, quartered

_TYPICAL_DRAWS, _SHARPENINGS = 20, 3
_LENGTH, _LEAN = 0.3, 2.5
_DETAIL_NODES = 14


def _faint_spread(size: float) -> float:
    """Of the log density, for detail that so many pairs cannot rule out. It was set by coverage."""
    return math.sqrt(1.2 * (size + 20) ** -0.75)


@attrs.frozen(eq=False)
class TorusProcess(Process):
    """The second stage, on the busy cells of a grid. The rest count as one."""

    cells: Cells
    unseen: float
    mixture: cd.TorusMixtures
    slack: ClassVar[float] = 2.0

    def _log_prior(self, step: int) -> float:
        """It rises about as the variance does. Pairs can hide much detail, so there is some."""
        return _LEAN * self.unseen * step * math.log(SIZE_RATIO) if step else -math.inf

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
        busy = self.cells.is_busy
        first, second = (
            matern(np.ones(side), _LENGTH)[np.ix_(at, at)]
            for side, at in zip(busy.shape, np.nonzero(busy), strict=True)
        )
        correlation = np.pad(first * second, (0, 1))
        correlation[-1, -1] = 1
        return [Kernel(correlation, 4 * len(correlation) ** 2 / correlation.sum())]

    @cached_property
    def _numbers(self) -> Integers:
        """Each cell's place among the gathered ones."""
        busy = self.cells.is_busy
        return np.asarray(np.where(busy, busy.cumsum().reshape(busy.shape) - 1, busy.sum()))

    def _blur(self) -> Array:
        """From factors at the middles of cells, joined by straight lines, to their means."""
        (first, across), (second, up) = map(quartered, self.cells.edges)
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
        changes, (kernel,) = self._corrections(rng), self._kernels
        faint = rng.standard_normal(changes.shape) @ np.linalg.cholesky(kernel.correlation).T
        # Where the process has seen little, it allows for much of this itself.
        faint *= self.unseen * _faint_spread(self.cells.counts.sum())
        factors = wanted = np.exp(changes + faint)
        blur = self._blur().T
        for _ in range(_SHARPENINGS):
            factors = factors * wanted / (factors @ blur)
        factors /= np.vecdot(np.exp(self._log_masses), factors @ blur)[:, None]
        first, second = map(middles, self.cells.edges)
        values = factors.astype(np.float32)[:, self._numbers]
        return Reweighted(self.mixture, TorusGrid(first, second, np.ascontiguousarray(values)))


def with_faint_detail(
    mixture: cd.TorusMixtures, observations: cd.Observations, rng: np.random.Generator
) -> Reweighted:
    """Where the mixture has seen every pair: random factors, for faint detail alone."""
    edges = [edges_for(observations.margin(axis), _DETAIL_NODES) for axis in (0, 1)]
    (first, across), (second, up) = map(quartered, edges)
    masses = some(mixture, _TYPICAL_DRAWS).in_cells(first, second).mean(axis=0)
    at_nodes = np.zeros([len(own) - 1 for own in edges])
    for (i, left), (j, right) in product(across, up):
        np.add.at(at_nodes, np.ix_(i, j), masses * np.outer(left, right))
    spread = 1.5 * _faint_spread(observations.size)  # Straight lines between nodes take a third.
    factors = rng.lognormal(0, spread, (len(mixture), *at_nodes.shape))
    factors /= np.tensordot(factors, at_nodes)[:, None, None]
    return Reweighted(
        mixture, TorusGrid(middles(edges[0]), middles(edges[1]), factors.astype(np.float32))
    )
