"""Merge a large sample into cells, so that the cost of a fit stops growing with it.

The likelihood of a cell is its exact probability, so merging biases nothing. It only gives up
detail within cells, and cells are narrow wherever the data are dense or lumpy.
"""

import numpy as np

from circdens.arrays import TAU, Array, Integers, circle_grid
from circdens.observations import Observations, Sites

MAX_POINTS = 256
"""The most exact points that are left unbinned."""
_FINE_CELLS = 2**13
_WIDEST_CELL = TAU / 48
_FEW_CELLS = 72
_PARTS = 8
_LUMPY_CHI_SQUARE = 26  # on 6 degrees of freedom, passed by chance in 1 cell of 4,500


def _is_lumpy(cumulative: Array, edges: Array, start: int, stop: int) -> bool:
    """Whether a cell's counts stray from a straight line by more than chance."""
    total = cumulative[stop] - cumulative[start]
    if total < 5 or stop - start < 4:
        return False
    cuts = np.unique(start + np.arange(_PARTS + 1) * (stop - start) // _PARTS)
    counts, places = np.diff(cumulative[cuts]), (edges[cuts] - edges[start])
    places /= places[-1]
    line = np.diff(places[:, None] ** np.arange(1, 3), axis=0)
    fitted = line @ np.linalg.solve(line.T @ line, line.T @ counts)
    return bool(((counts - fitted) ** 2).sum() / counts.mean() > _LUMPY_CHI_SQUARE)


def _merged_cuts(counts: Array, edges: Array, axes: int) -> Integers:
    """Halve the circle until each cell is empty, or is light, narrow and smooth."""
    cumulative = np.append(0, counts.cumsum())
    # On the torus the cells of the two axes multiply, so each axis gets fewer.
    wanted = 56 if axes == 1 else 20
    heaviest, widest = max(cumulative[-1] / wanted, 1), _WIDEST_CELL * axes
    if np.count_nonzero(counts) <= _FEW_CELLS:
        heaviest = 0
    cuts, pending = [0], [(0, len(counts))]
    while pending:
        start, stop = pending.pop()
        count = cumulative[stop] - cumulative[start]
        coarse = count > heaviest or edges[stop] - edges[start] > widest
        if stop - start > 1 and count > 0 and (coarse or _is_lumpy(cumulative, edges, start, stop)):
            middle = (start + stop) // 2
            pending += [(middle, stop), (start, middle)]
        elif count == 0 and len(cuts) > 1 and cumulative[cuts[-2]] == cumulative[stop]:
            cuts[-1] = stop
        else:
            cuts.append(stop)
    return np.array(cuts)


def _totals(cells: Integers, counts: Array, size: int) -> Array:
    """What np.bincount gives, without its two full copies of the sample."""
    totals = np.zeros(size)
    np.add.at(totals, cells, counts)
    return totals


def _merge_axis(observations: Observations, axis: int) -> tuple[Sites, Integers]:
    """Fewer sites for an axis, and the new site of each count."""
    sites, axes = observations.axes[axis], len(observations.axes)
    fine: Integers
    if sites.binned:
        edges, fine = sites.nodes, np.arange(len(sites))
    elif len(sites) <= MAX_POINTS:
        points, inverse = np.unique(sites.nodes, return_inverse=True)
        return Sites(points, resolution=sites.resolution), observations.along(axis, inverse)
    else:
        edges = np.append(circle_grid(_FINE_CELLS), TAU)
        fine = (sites.nodes * (_FINE_CELLS / TAU)).astype(np.int16) % _FINE_CELLS
    fine = observations.along(axis, fine)
    cuts = _merged_cuts(_totals(fine, observations.counts, len(edges) - 1), edges, axes)
    cell_of = np.repeat(np.arange(len(cuts) - 1, dtype=np.int16), np.diff(cuts))
    return Sites(edges[cuts], binned=True, resolution=sites.resolution), cell_of[fine]


def compressed(observations: Observations) -> Observations:
    """The same data on few enough sites for a sampler."""
    if observations.effort is not None:
        return observations
    merged = [_merge_axis(observations, axis) for axis in range(len(observations.axes))]
    axes, sites = zip(*merged, strict=True)
    if len(axes) == 1:
        return Observations(axes, _totals(sites[0], observations.counts, len(axes[0])))
    shape = [len(axis) for axis in axes]
    pairs, inverse = np.unique(np.ravel_multi_index(sites, shape), return_inverse=True)
    members = np.array(np.unravel_index(pairs, shape))
    return Observations(axes, np.bincount(inverse, observations.counts), members)
