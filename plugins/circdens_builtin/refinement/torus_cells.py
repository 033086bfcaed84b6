"""Cut the torus into a grid of cells that suits a sample."""

from typing import NamedTuple

import numpy as np

import circdens as cd
from circdens.kit import Array, Integers, wrap

_MOST_CELLS = 800
_SIDES = (128, 96, 72, 56, 44, 36, 32, 28)
_FINE_CELLS = 4096
_BUSY = 3  # observations in a cell and the eight round it


class Cells(NamedTuple):
    edges: tuple[Array, ...]
    counts: Array
    is_busy: Array


def edges_for(margin: cd.Observations, count: int) -> Array:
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
        edges = tuple(edges_for(margin, side) for margin in margins)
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


def quartered(edges: Array) -> tuple[Array, list[tuple[Integers, Array]]]:
    """Finer edges. For each part, its own cell and the nearest other, with their shares in it."""
    widths = np.diff(edges)
    own, quarter = np.divmod(np.arange(4 * len(widths)), 4)
    other = (own + np.where(quarter < 2, -1, 1)) % len(widths)
    share = np.abs(quarter - 1.5) / 2 * widths[own] / (widths[own] + widths[other])
    finer = np.append(edges[own] + widths[own] * quarter / 4, edges[-1])
    return finer, [(own, 1 - share), (other, share)]


def middles(edges: Array) -> Array:
    return np.asarray(wrap((edges[1:] + edges[:-1]) / 2))
