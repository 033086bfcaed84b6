"""The likelihood of a copula's matrix, for data that the fitted margins have made uniform."""

import math
from typing import NamedTuple

import numpy as np

import circdens as cd
from circdens.arrays import TAU, Array, Integers
from circdens.compute import array_form, portable, scratch
from circdens.compute.kernels import accumulate, dot, fill
from circdens.densities.copulas import waves
from circdens_builtin.copula.distribution import member_waves
from circdens_builtin.copula.prior import Copula

_CELLS = 64


class CellData(NamedTuple):
    first: Array  # (cell, member): each member's mean over the cell
    second: Array
    cells: Integers  # (axis, count)
    counts: Array
    mixed: Array  # first @ matrix
    pulled: Array


def _uniform_cells(sites: cd.Sites, margin: cd.Densities, degree: int) -> tuple[Array, Integers]:
    """Cells on the copula's scale: each member's mean over them, and each site's cell."""
    places = margin.cdf(sites.nodes)[0]
    if sites.binned:
        edges, cell = TAU * places, np.arange(len(sites))
    else:
        edges, cell = np.linspace(0, TAU, _CELLS + 1), (places * _CELLS).astype(np.int64) % _CELLS
    orders = (np.arange(2 * degree + 1) + 1) // 2
    means = waves((edges[1:] + edges[:-1]) / 2, len(orders)) * np.sinc(
        np.outer(np.diff(edges), orders) / TAU
    )
    return (means @ member_waves(degree).T / math.sqrt(len(orders))).clip(0), cell


def uniform_data(prior: Copula, observations: cd.Observations) -> CellData:
    (first, rows), (second, columns) = (
        _uniform_cells(sites, margin.density(), prior.degree)
        for sites, margin in zip(observations.axes, prior.fitted_margins, strict=True)
    )
    cells = [observations.along(0, rows), observations.along(1, columns)]
    pairs, inverse = np.unique(cells, axis=1, return_inverse=True)
    counts = np.bincount(inverse, observations.counts)
    return CellData(
        first,
        second,
        np.ascontiguousarray(pairs),
        counts,
        scratch(*first.shape),
        scratch(*first.shape),
    )


@portable
def score_cells(data: CellData) -> float:
    """The log-likelihood, and in `pulled` its gradient in `mixed`."""
    total = 0.0
    for row in range(len(data.pulled)):
        fill(data.pulled[row], 0.0)
    for i in range(len(data.counts)):
        row, members = data.cells[0, i], data.second[data.cells[1, i]]
        density = max(dot(data.mixed[row], members), 1e-100)
        total += data.counts[i] * math.log(density)
        accumulate(data.pulled[row], data.counts[i] / density, members)
    return total


@array_form(score_cells)
def _score_cells_at_once(data: CellData) -> float:
    grid = data.mixed @ data.second.T
    density = np.maximum(grid[data.cells[0], data.cells[1]], 1e-100)
    grid[:] = 0
    grid[data.cells[0], data.cells[1]] = data.counts / density
    np.matmul(grid, data.second, out=data.pulled)
    return float(data.counts @ np.log(density))
