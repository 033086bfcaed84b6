"""Find round values on which a sample piles up. Positions here are fractions of a turn."""

import math

import numpy as np

from circdens.arrays import TAU, Array, centred
from circdens.dependence.copies import draining

EXACT = 2e-7
"""Positions this close are the same. It allows for float32, and radians saved to six decimals."""
_LIKELY, _CLEAR = 2.5, 4.5
_CLEAR_DRAIN, _REACH = 3.5, 1.0
_COMMON_MULTIPLE = 7200  # of the lattice sizes that people round to
USUAL_SIZES = np.array([8, 12, 16, 24])
_FINEST_PEAKS = 144
_COMBS = np.array([16, 24, 36, 72])
_CLOSE, _FEWEST_IN_COMB, _MOST_COMBED = 0.6, 10, 500
_LEAST_TEETH, _LEAST_SHARE_IN_TEETH = 5, 0.3


def _is_on(turns: Array, size: Array | int) -> Array:
    """Whether they lie on the lattice of this size through zero."""
    return np.asarray(np.abs(centred(turns * size, 1)) < size * EXACT)


def _scores(on: Array, beside: Array) -> Array:
    """Terms that sum to a z-score. No one point counts for much, as it may be a real spike."""
    seen = on + beside > 0
    variance = (on + 2 * beside) / 2 + (0.05 * on) ** 2
    scores = (on - beside)[seen] / np.sqrt(variance[seen])
    return np.asarray(scores.clip(-3, 3) / math.sqrt(len(scores)))


def _least_score(tried: int) -> float:
    return min(math.sqrt(_LIKELY**2 + 4 * math.log(max(tried, 1))), _CLEAR)


def _heap_score(on: Array, beside: Array, beyond: Array, tried: int) -> float:
    """How far a lattice's points stand above their neighbours; 0 if not clearly.

    Where few lattices are `tried` a lower score will do, if it does not rest on the tallest points.
    """
    occupied = on > 0
    has_neighbour = occupied & (np.roll(occupied, 1) | np.roll(occupied, -1))
    if has_neighbour.sum() < max(3, occupied.sum() / 3):
        return 0.0
    scores = _scores(on, beside)
    if _scores(beside, beyond).sum() > scores.sum() / 3:  # Real peaks lift their neighbours too.
        return 0.0
    # Of only four points, two may well be real spikes, such as noon and midnight.
    widespread = np.minimum(scores, np.quantile(scores, 0.6 if len(on) > 4 else 1 / 3)).sum()
    return float(scores.sum() * (scores.sum() > _CLEAR or widespread > _least_score(tried)))


def _about_points(
    turns: Array, counts: Array, size: int, fine_size: int
) -> tuple[Array, Array, Array]:
    """The counts on a lattice's points, and the mean counts one and two fine steps away."""
    places = turns * size
    point, error = np.round(places).astype(np.int64) % size, np.abs(centred(places, 1))
    on = np.bincount(point, counts * (error < size * EXACT), size)
    if not fine_size:
        return on, 0 * on, 0 * on
    is_beside, is_beyond = (np.abs(error - k * size / fine_size) < size * EXACT for k in (1, 2))
    beside, beyond = (np.bincount(point, counts * at, size) / 2 for at in (is_beside, is_beyond))
    if fine_size == 2 * size:  # One neighbour serves two points.
        beside = np.bincount(places.astype(np.int64) % size, counts * is_beside, size) / 2
        beside += np.roll(beside, 1)
    # On a finer lattice, what lifts the neighbours is readings that are a little late.
    return on, beside, beyond if 4 * size < fine_size <= _FINEST_PEAKS else beside


def heap_size(turns: Array, counts: Array, fine_size: int, fewest: int = 8) -> int:
    """The size of the coarsest lattice through zero on which values pile up, or 0."""
    whole = fine_size or _COMMON_MULTIPLE
    by_chance = 2 * whole * EXACT * len(turns)
    if not fine_size and _is_on(turns, whole).sum() < 3 + 2 * by_chance:
        return 0
    low = np.arange(1, math.isqrt(whole) + 1)
    sizes = np.union1d(low := low[whole % low == 0], whole // low)
    sizes = sizes[(sizes >= fewest) & (sizes <= whole // 2)]
    # A score is at most the root of twice the count on its lattice, which rules most sizes out.
    held = _is_on(turns, sizes[:, None]) @ counts
    hopeful = sizes[2 * held >= _least_score(len(sizes)) ** 2].tolist()
    scores = [
        (_heap_score(*_about_points(turns, counts, size, fine_size), len(sizes)), size)
        for size in hopeful
    ]
    score, size = max(scores, default=(0, 0))
    if not score:
        return 0
    on = _is_on(turns, size)
    return heap_size(turns[on], counts[on], size, fewest) or size


def ring(turns: Array, counts: Array, step: float) -> tuple[int, Array]:
    """For values read at this step: a coarser lattice that they favour, and each one's excess.

    One tall count may be a peak, but a ring of them is not. The size is 0 if there is none.
    """
    laps, running = np.concatenate([turns - 1, turns, turns + 1]), np.tile(counts, 3).cumsum()
    sizes = [size for size in (4, *USUAL_SIZES.tolist()) if size * step < 0.45]
    best, found = 0.0, (0, np.zeros(len(turns)))
    for size in sizes:
        edges = np.arange(size)[:, None] / size + step * np.arange(-2.5, 3) + EXACT
        cells = np.diff(np.append(0, running)[laps.searchsorted(edges)]).T
        beside, beyond = cells[[1, 3]].mean(axis=0), cells[[0, 4]].mean(axis=0)
        is_on = _is_on(turns, size)
        if is_on.any() and (score := _heap_score(cells[2], beside, beyond, len(sizes))) > best:
            excess = (cells[2] - beside)[np.round(turns * size).astype(int) % size]
            best, found = score, (size, excess.clip(0, counts) * is_on)
    return found


def gathered_width(turns: Array, counts: Array) -> float:
    """For heaps of all sizes that have drained their surroundings, how far the largest reach."""
    if (counts > 1).sum() < _LEAST_TEETH or draining(turns, counts) < _CLEAR_DRAIN:
        return 0.0
    largest, laps = counts.argsort()[-_LEAST_TEETH:], np.concatenate([turns - 1, turns, turns + 1])
    running = np.tile(counts, 3).cumsum()
    # The arc about each that holds twice its own rows.
    middles = running[largest + len(turns)] - counts[largest] / 2
    ends = np.interp(middles + _REACH * counts[largest] * [[-1], [1]], running, laps)
    return float(np.median(ends[1] - ends[0]))


def comb_size(turns: Array, counts: Array) -> int:
    """The size of a lattice that tied values keep close to, as after small corrections; or 0."""
    if not _LEAST_TEETH < len(turns) <= min(_MOST_COMBED, counts.sum() / 1.5):
        return 0
    waves = np.abs(np.exp(1j * TAU * np.outer(_COMBS, turns)).mean(axis=1))
    for size in _COMBS[waves > _CLOSE]:
        phase = np.angle(np.exp(1j * TAU * size * turns).sum()) / TAU
        points = np.unique(np.round(turns * size - phase) % size)
        if (np.diff(points) == 1).sum() >= _FEWEST_IN_COMB and len(points) < len(turns) / 1.5:
            return int(size)
    return 0


def teeth(turns: Array, counts: Array, step: float) -> Array:
    """Where the counts form a comb: many narrow piles, about evenly spaced. Empty if they do not.

    This asks for no lattice, so it also finds heaps that were shifted, converted or mixed.
    """
    if step:
        size = round(1 / step)
        cell = np.round((turns - turns[0]) * size).astype(np.int64) % size
        turns, counts = turns[0] + np.arange(size) / size, np.bincount(cell, counts, size)
    if counts.max() < 3:
        return np.asarray(turns[:0])
    near = np.array(
        [[np.roll(counts, side * by) * bool(step) for by in range(1, 5)] for side in (1, -1)]
    )
    dip = near[:, :2].min(axis=1).max(axis=0)
    after, before = near[:, 0]
    is_narrow = (counts > after) & (counts >= before) & (6 * np.minimum(after, before) <= counts)
    towers = (counts - dip >= 3 * np.sqrt(counts + dip)) & (counts >= 3 * dip)
    stands_alone = (counts >= 3) & (3 * near.sum(axis=(0, 1)) <= counts)
    is_tooth = is_narrow & (towers | stands_alone)
    found = turns[is_tooth]
    if len(found) < _LEAST_TEETH or counts[is_tooth].sum() < _LEAST_SHARE_IN_TEETH * counts.sum():
        return np.asarray(found[:0])
    narrow, wide = np.quantile(np.diff(found), [0.25, 0.6])
    return np.asarray(found if wide <= 2.1 * narrow else found[:0])
