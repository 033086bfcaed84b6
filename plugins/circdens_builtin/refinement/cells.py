"""Choose a few hundred cells that hold all the detail which the counts show."""

import attrs
import numpy as np

import circdens as cd
from circdens.kit import TAU, Array, Integers

MOST_CELLS = 640
_OWN_CELLS = 400
_FINEST = 4096
_LONGEST_LOST = 2.5  # radians of a wave's phase, across one gap
_CLEAR = 4.0  # standard errors


def _ruler(fine: cd.Observations, expected: Array) -> Array:
    """At each edge, a share of the circle that counts for more where it is dense or steep."""
    widths, shares = fine.sites.widths, expected / expected.sum()
    steepness = np.abs(np.gradient(np.log(shares / widths + 1e-3 / TAU)))
    parts = 0.4 * widths / TAU + 0.2 * (fine.counts / fine.size + shares)
    ruler = np.append(0, (parts + 0.2 * steepness / max(steepness.sum(), 10)).cumsum())
    return np.asarray(ruler / ruler[-1])


def _cuts(ruler: Array, count: int) -> Integers:
    return np.unique(ruler.searchsorted(np.arange(count) / count, "right") - 1)


def choose_cells(fine: cd.Observations, guide: cd.Densities, least: int) -> cd.Observations:
    """At least so many cells, halved further wherever the halves disagree with the guide.

    One cell may show that by itself, as at an edge, or all of them together, as with a ripple.
    """
    if len(fine.counts) <= _OWN_CELLS:
        return fine
    expected = fine.expected(guide)[0] + 1e-9 * fine.sites.uniform
    ruler, count = _ruler(fine, expected), least
    chosen = parents = _cuts(ruler, count)
    while (count := 2 * count) <= _FINEST:
        halves = _cuts(ruler, count)
        parent = parents.searchsorted(halves, "right") - 1
        seen, due = (np.add.reduceat(values, halves) for values in (fine.counts, expected))
        due *= (np.bincount(parent, seen) / np.bincount(parent, due))[parent]
        misfit = np.bincount(parent, (seen - due) ** 2 / (due + 0.5))
        freedom = max(len(halves) - len(parents), 1)
        is_rippled = misfit.sum() > freedom + _CLEAR * np.sqrt(2 * freedom)
        worst = np.argsort(-misfit)
        split = worst[: len(worst) if is_rippled else (misfit > _CLEAR**2).sum()]
        room = (MOST_CELLS - len(chosen)) // (1 if np.isin(parents, chosen).all() else 3)
        is_split = np.isin(parent, split[: max(room, 0)])
        chosen, parents = np.union1d(chosen, halves[is_split | np.roll(is_split, 1)]), halves
    return fine.merged(chosen)


def without_heaps(points: cd.Observations) -> cd.Observations:
    """Uneven heaps as fine cells, less the waves that are as short as the gaps between heaps."""
    exact = attrs.evolve(points, axes=(cd.Sites(points.sites.nodes),))
    cells = exact.in_cells(_FINEST)
    orders = np.arange(_FINEST // 2 + 1) * points.sites.resolution
    # A fourth power leaves long waves as they are, where a Gaussian would shorten the resultant.
    kept = np.fft.rfft(cells.counts) * np.exp(-((orders / _LONGEST_LOST) ** 4))
    counts = np.fft.irfft(kept).clip(0)
    return cells.with_counts(counts * (points.size / counts.sum()))


def knots_in(sites: cd.Sites, count: int) -> Array:
    """So many in each cell (rows), from just inside one edge to just inside the other."""
    return np.asarray(sites.nodes[:-1, None] + sites.widths[:, None] * places(count))


def places(count: int) -> Array:
    return np.linspace(1e-4, 1 - 1e-4, count)
