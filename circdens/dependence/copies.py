"""Find rows that copy one observation, wherever they lie in the file.

A row for each animal of a herd does that, and so does a join that repeats rows. Values then tie far
more often than their rounding explains, and at places that are not round. Positions are in turns.
"""

import math

import numpy as np

from circdens.arrays import Array, centred
from circdens.dependence.bursts import MEDIAN_SQUARE

_NEIGHBOURS = 6  # on each side
_CROWDED, _LEAST_CLEAR = 0.7, 0.25
"""Where more of the possible values occur than the first, any of them may tie by chance."""
_FEWEST_TIES, _LEAST_EXCESS = 12, 0.15
_FALSE_ALARM, _CLEAR = 1e-5, 12.0
_FINEST_HEAPS, _ALIGNED, _ALIKE = 3600, 0.65, 0.4
_LEAST_DRAIN, _MAY_DRAIN = 0.15, 1.7
_FEWEST_CELLS = 100
"""On a coarser lattice, the density itself may change much from one value to the next."""
_MOST_COPIES = 20
"""Beyond this, or so many times the usual number, rows make a pile that the density must show."""


def _step(gaps: Array) -> float:
    """The least gap between values, if it divides others as a rounding's does; or 0."""
    least = gaps.min()
    is_even = np.abs(centred(np.sort(gaps)[:_FEWEST_TIES] / least, 1)) < 0.01
    return float(least * (is_even.mean() > 0.3))


def _around(values: Array) -> Array:
    return np.array([np.roll(values, by) for by in range(1 - _NEIGHBOURS, 1 + _NEIGHBOURS)])


def _occupancy(places: Array, step: float) -> Array:
    """About each of the distinct values, the share of the possible values that occur.

    No one gap counts for much, or the edge of a crowded arc would seem sparse.
    """
    gaps = _around(np.diff(places, append=places[0] + 1))
    return np.asarray(step / np.minimum(gaps, 5 * np.median(gaps, axis=0)).mean(axis=0))


def _follow_the_density(rows: Array) -> bool:
    """Heaps are large where their neighbours are. The number of copies is each value's own."""
    logs = np.log(rows) - np.log(rows).mean()
    others = _around(logs).sum(axis=0) - logs
    return bool(logs @ others > _ALIKE * math.sqrt((logs @ logs) * (others @ others)) + 1e-6)


def draining(places: Array, rows: Array) -> float:
    """How clearly the values with most rows have room around them, as a z-score; 0 if slightly.

    That is so where rounding gathered the rows, as for directions from rounded components.
    """
    gaps = np.diff(places, append=places[0] + 1)
    room, sizes = np.log(np.minimum(gaps, np.roll(gaps, 1))), np.log(rows)
    room, sizes = room - np.median(_around(room), axis=0), sizes - _around(sizes).mean(axis=0)
    correlation = (room - room.mean()) @ sizes / (room.std() * sizes.std() + 1e-9) / len(rows)
    return float(correlation * math.sqrt(len(rows)) * (correlation > _LEAST_DRAIN))


def _heaping_step(places: Array, sizes: Array, step: float) -> float:
    """That of a coarser lattice which they favour, wherever its zero lies; or 0."""
    slots = 16 * _FINEST_HEAPS
    waves = np.abs(np.fft.rfft(np.bincount((places * slots).astype(int) % slots, sizes, slots)))
    # Longer waves are the density's own.
    most = min(0.5 / (step + 1e-9), _FINEST_HEAPS)
    fewest = math.ceil(min(0.6 / np.median(np.diff(places)), most / 4))
    by_chance = math.sqrt(sizes @ sizes * math.log(200 * most))
    stands_out = waves[fewest : round(most) + 1] > min(by_chance, _ALIGNED * np.abs(sizes).sum())
    return float(stands_out.any() / (fewest + stands_out.argmax()))


def _sparse_worth(places: Array, rows: Array, step: float) -> Array | None:
    """Where most possible values do not occur, each that does is about one observation."""
    from scipy.special import gammainc

    heaps = (_heaping_step(at, np.ones(len(at)), step) for at in (places[rows > 1], places))
    occupancy = _occupancy(places, max(step, *heaps)).clip(1e-9, 1 - 1e-9)
    observations = -np.log1p(-occupancy) / occupancy  # to a value, in a Poisson process
    is_clear = occupancy < _CROWDED
    is_tied = is_clear & (rows > 1)
    by_chance = (1 - observations * (1 - occupancy))[is_clear].sum()
    if (
        is_tied.sum() < max(_FEWEST_TIES, by_chance + _LEAST_EXCESS * is_clear.sum())
        or gammainc(is_tied.sum(), by_chance) > _FALSE_ALARM
        or is_clear.mean() < _LEAST_CLEAR
        or (usual := np.median(rows[is_tied])) > min(len(places) / 2, _MOST_COPIES)
        or _follow_the_density(rows[is_clear])
    ):
        return None
    is_pile = rows > _MOST_COPIES * usual
    by_rows = rows * observations[is_clear & ~is_pile].sum() / rows[is_clear & ~is_pile].sum()
    blend = (1 - occupancy) * observations + occupancy * by_rows
    return np.asarray(np.where(is_pile, by_rows, blend))


def _crowded_worth(places: Array, rows: Array, step: float) -> Array | None:
    """Where most do occur, copies make the counts vary too much from one to the next."""
    if step < 1e-5:
        return None
    cells = round(1 / step)
    counts = np.bincount(np.round((places - places[0]) / step).astype(int) % cells, rows, cells)
    used = np.flatnonzero(_around(counts > 0).mean(axis=0) > _CROWDED)
    if len(used) < max(_FEWEST_CELLS, len(places) / 2):
        return None
    bends = (2 * counts - np.roll(counts, 1) - np.roll(counts, -1))[used]
    level = np.sqrt(_around(counts).mean(axis=0)[used])
    copies = np.median((bends / level) ** 2) / 6 / MEDIAN_SQUARE
    if not math.exp(_CLEAR / math.sqrt(len(used))) < copies < _MOST_COPIES:
        return None
    scores = (counts[used] - level**2) / level
    # A heap takes its rows from the values beside it.
    is_drained = scores[1:] @ scores[:-1] < -_ALIKE / 2 * (scores @ scores)
    return (
        None
        if is_drained or _heaping_step(used / cells, scores, step)
        else np.asarray(rows / copies)
    )


def _shares(turns: Array) -> Array | None:
    places, rows = np.unique(turns, return_counts=True)
    has_ties = (rows > 1).sum() >= max(_FEWEST_TIES, _LEAST_EXCESS * len(rows))
    # However values were gathered, some are left single.
    if not has_ties or (rows.min() == 1 and draining(places, rows) > _MAY_DRAIN):
        return None
    for measure in (_sparse_worth, _crowded_worth):
        if (worth := measure(places, rows, _step(np.diff(places)))) is not None:
            return np.asarray((worth / rows)[places.searchsorted(turns)])
    return None


def copy_shares(turns: Array) -> Array | None:
    """Each row's share of an observation, if there are copies. On the torus both axes must tie."""
    each_axis = []
    for along in turns:
        if (shares := _shares(along.round(9))) is None:
            return None
        each_axis.append(shares)
    return np.asarray(np.max(each_axis, axis=0).clip(max=1))
