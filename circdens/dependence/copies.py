"""Find rows that copy one observation, wherever they lie in the file.

A row for each animal of a herd does that, and so does a join that repeats rows. Values then tie far
more often than their rounding explains, and at places that are not round. Positions are in turns.
"""

import math
from functools import reduce

import numpy as np

from circdens.arrays import Array, centred
from circdens.dependence.roughness import roughness

_MINUTES, _MUCH_FINER, _SAMPLE = 1440, 10, 20_000
_NEIGHBOURS, _NEAR = 6, 3.5  # values on each side, and steps
_CROWDED, _LEAST_CLEAR = 0.7, 0.25
"""Where more of the possible values occur than the first, any of them may tie by chance."""
_FEWEST_TIES, _LEAST_EXCESS = 12, 0.15
_FALSE_ALARM = 1e-5
_CUSTOMARY = np.array([72, 96])
"""Lattices that hold multiples of 5 degrees, compass points, and quarter hours."""
_FINEST_HEAPS, _ALIGNED = 3600, 0.65
_ALL_WAVES, _MIDDLE_WAVES = slice(1, _FINEST_HEAPS), slice(16, 64)
_LEAST_DRAIN, _MAY_DRAIN = 0.15, 2.6
_FEWEST_CELLS = 64
"""On a coarser lattice, two or three sharp peaks look as rough as herds."""
_LEAST_HIDDEN, _MOST_HIDDEN = 2, 6
_PILE = 20
"""So many times the usual number of rows make a pile that the density must show."""
_MOST_WORTH = 2.0
"""More observations than this at one value would get a spike of their own."""


def _around(values: Array) -> Array:
    shifts = np.arange(1 - _NEIGHBOURS, 1 + _NEIGHBOURS)[:, None]
    return values.take(np.arange(len(values)) - shifts, mode="wrap")


def _occupancy(places: Array, step: float) -> Array:
    """About each of the distinct values, the share of the possible values that occur.

    No one gap counts for much, and values a few steps apart share the highest figure. Otherwise the
    edge of a crowded arc would seem sparse.
    """
    gaps = _around(np.diff(places, append=places[0] + 1))
    shares = step / np.minimum(gaps, 5 * np.median(gaps, axis=0)).mean(axis=0)
    is_near = np.abs(centred(_around(places) - places, 1)) < _NEAR * step
    return np.asarray((_around(shares) * is_near).max(axis=0))


def _waves(places: Array, sizes: Array) -> Array:
    slots = 16 * _FINEST_HEAPS
    return np.abs(np.fft.rfft(np.bincount((places * slots).astype(int) % slots, sizes, slots)))


def _noise(places: Array, rows: Array, orders: slice = _ALL_WAVES) -> float:
    """The power of most waves, for each row. Rounding to any mix of lattices leaves it at 1."""
    quartile = np.quantile(_waves(places, rows)[orders], 0.25)
    return float(quartile**2 / math.log(4 / 3) / rows.sum())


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
    waves = _waves(places, sizes)
    # Longer waves are the density's own.
    most = min(0.5 / (step + 1e-9), _FINEST_HEAPS)
    fewest = math.ceil(min(0.6 / np.median(np.diff(places)), most / 4))
    by_chance = math.sqrt(sizes @ sizes * math.log(200 * most))
    stands_out = waves[fewest : round(most) + 1] > min(by_chance, _ALIGNED * np.abs(sizes).sum())
    return float(stands_out.any() / (fewest + stands_out.argmax()))


def _with_excess_ties(places: Array, rows: Array, step: float) -> tuple[Array, Array] | None:
    """Which values can be judged, and the occupancy, if those tie more often than by chance."""
    from scipy.special import gammainc

    occupancy = _occupancy(places, step).clip(1e-9, 1 - 1e-9)
    used = (occupancy < _CROWDED) & (rows <= _PILE * np.median(rows[rows > 1]))
    tied = places[used & (rows > 1)]
    by_chance = (1 + np.log1p(-occupancy) * (1 / occupancy - 1))[used].sum()
    is_clear = (
        len(tied) >= by_chance + _LEAST_EXCESS * used.sum()
        and gammainc(len(tied), by_chance) < _FALSE_ALARM
        and used.mean() >= _LEAST_CLEAR
    )
    return (used, occupancy) if is_clear else None


def _sparse_effects(places: Array, rows: Array, step: float, crowded: float) -> Array | None:
    """Where most possible values do not occur, each that does is about one observation."""
    is_round = np.abs(centred(np.outer(_CUSTOMARY, places), 1)).min(axis=0) < 1e-6
    if (~is_round).mean() < _LEAST_CLEAR and step < 0.01:  # a mix of roundings
        return None
    heaps = (_heaping_step(at, np.ones(len(at)), step) for at in (places[rows > 1], places))
    # Heaps only explain more ties, and are costly to look for.
    found = _with_excess_ties(places, rows, step) and _with_excess_ties(
        places, rows, max(step, *heaps)
    )
    if not found:
        return None
    used, occupancy = found
    # The ties of one narrow peak lie side by side.
    if 1 + (np.diff(places[used & (rows > 1)]) > _NEAR / 2 * step).sum() < _FEWEST_TIES:
        return None
    rate = -np.log1p(-occupancy)  # of observations to a possible value, in a Poisson process
    sizes = rows[used]
    copies = sizes.sum() / (rate / occupancy)[used].sum()
    # Kish's effect, less the pairs of rows that rounding put together.
    pairs = sizes @ sizes - copies**2 * (rate**2 / occupancy)[used].sum()
    effect = max(copies, pairs / sizes.sum())
    if min(_noise(places[used], sizes), _noise(places, rows)) < max(math.sqrt(effect), effect / 2):
        return None
    # A figure from the crowded values rests on more of the sample, and allows for heaps.
    effect = crowded if crowded > 1 else effect
    return np.asarray(np.maximum(effect, used * rows / (_MOST_WORTH + rate)))


def _crowded_effect(places: Array, rows: Array, step: float) -> float:
    """Where most do occur, copies make the counts vary too much from one to the next."""
    if not 1e-5 < step < 1 / _FEWEST_CELLS:
        return 1.0
    cells = round(1 / step)
    cell = np.round((places - centred(places[0], step)) / step).astype(int) % cells
    counts = np.bincount(cell, rows, cells)
    used = np.flatnonzero(_around(counts > 0).mean(axis=0) > _CROWDED)
    if len(used) < max(_FEWEST_TIES, len(places) / 2):
        return 1.0
    if not (found := roughness(counts, used)):
        return 1.0
    effect, residuals = found
    return effect if effect < _PILE and not _heaping_step(used / cells, residuals, step) else 1.0


def _effects(turns: Array, counts: Array) -> Array | float:
    places, place = np.unique(turns, return_inverse=True)
    rows = np.bincount(place, counts).astype(int)
    gaps = np.diff(places)
    if len(rows) <= _FEWEST_TIES or (np.ptp(rows) == 0 and np.ptp(gaps) < 1e-6):  # a design
        return 1
    # However coarse the values are, chance gives no common factor to so many counts.
    repeats = int(np.gcd.reduce(rows))
    rows = rows / repeats
    has_ties = (rows > 1).sum() >= max(_FEWEST_TIES, _LEAST_EXCESS * len(rows))
    # However values were gathered, some are left single.
    if not has_ties or (rows.min() == 1 and draining(places, rows) > _MAY_DRAIN):
        return repeats
    crowded = _crowded_effect(places, rows, gaps.min())
    if (effects := _sparse_effects(places, rows, gaps.min(), crowded)) is None:
        effects = np.full(len(rows), crowded)
    if effects.max() == 1:
        return repeats
    # Long visits and the largest herds add noise that the ties alone do not show.
    rest = _noise(places, rows / effects, _MIDDLE_WAVES)
    if min(rest, effects.min()) > _LEAST_HIDDEN and 2 * _MIDDLE_WAVES.stop * gaps.min() < 1:
        effects *= min(rest, _MOST_HIDDEN)
    return np.asarray(repeats * effects[place])


def _has_fine_ties(turns: Array) -> bool:
    gaps = np.diff(np.sort(turns[:_SAMPLE].round(9)))
    is_fine = gaps[gaps > 0].min(initial=1) * _MINUTES * _MUCH_FINER < 1
    return bool(is_fine and (gaps == 0).sum() >= _FEWEST_TIES)


def copying_effects(turns: Array, counts: Array) -> Array | float:
    """How many rows like each make one observation. On the torus both axes must tie.

    Values keep their shares of the rows, as those may be choices among fixed bearings.
    """

    def least(rounded: Array) -> Array | float:
        return reduce(np.minimum, (_effects(along, counts) for along in rounded))

    if np.max(effects := least(turns.round(9) % 1)) > 1 or not all(map(_has_fine_ties, turns)):
        return effects
    # The images of one visit are near copies, which tie once they are rounded to the minute.
    return least(np.round(turns * _MINUTES) % _MINUTES / _MINUTES)
