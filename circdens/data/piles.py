"""Single values that hold far more rows than those beside them. Positions are in turns."""

from typing import NamedTuple

import numpy as np

from circdens.arrays import Array, centred, wrap
from circdens.data.heaps import EXACT, USUAL_SIZES, ring
from circdens.errors import InputError

_FALSE_ALARM = 1e-3
_NEAREST_ROWS, _NEAREST_STEPS = 10, 3
_ROUND_LATTICES = np.array([4, 8, 12, 16, 24, 36, 72, 96, 144, 288])
_LIKELY_HEAP = 0.05
_FINE_STEP, _COARSE_STEP = 1 / 144, 1 / 16
_WIDEST_REACH = 1 / 16
_LEAST_ROWS, _LEAST_SHARE = 5, 0.01
_NARROWEST_SPIKE = 1 / 1440
_MUCH = 0.1
_CROWDED_NORTH = 1.8
_SAMPLE = 200_000


class Pile(NamedTuple):
    value: float
    """In the data's unit."""
    share: float
    reach: float
    """How far each way its excess was spread, as a heap of rounded values; 0 if it stayed."""


def _distinct(turns: Array, counts: Array) -> tuple[Array, Array]:
    every = len(turns) // _SAMPLE + 1
    places, inverse = np.unique(wrap(turns[::every].round(9), 1), return_inverse=True)
    return places, np.bincount(inverse, counts[::every])


def _excesses(places: Array, counts: Array, step: float) -> Array:
    """What each value holds beyond its neighbours' level, or 0 if that could be chance."""
    from scipy.special import gammainc

    excesses, tied = np.zeros(len(places)), np.flatnonzero(counts >= 2)
    laps = np.concatenate([places - 1, places, places + 1])
    running, at = np.append(0, np.tile(counts, 3).cumsum()), tied + len(places)

    def beside(side: int, reach: Array | float) -> Array:
        far = running[laps.searchsorted(places[tied] + side * np.minimum(reach, 0.5))]
        return np.asarray(side * (far - running[at + (side > 0)]))

    level = np.zeros(len(tied))
    for side in (-1, 1):
        rows = running[at + (side > 0)] + side * _NEAREST_ROWS / 2
        reach = np.abs(laps[(running.searchsorted(rows) - 1).clip(0, len(laps) - 1)] - places[tied])
        reach = np.maximum(reach, _NEAREST_STEPS * step) + step / 2 + EXACT
        wide = beside(side, reach) * max(step, EXACT) / (reach - step / 2)
        level += np.maximum(wide, beside(side, 1.5 * step)) / 2
    # A real peak, however narrow, lifts the values next to it above those beyond.
    within = [beside(-1, steps * step) + beside(1, steps * step) for steps in (0.5, 1.5, 2.5)]
    shoulders, beyond = np.diff(within, axis=0).clip(0)
    is_peak = shoulders > 1.5 * beyond + 3 * np.sqrt(shoulders + beyond)
    # The level is itself an estimate, and real densities are lumpy.
    chances = np.where(is_peak, 1, gammainc(counts[tied], 1.3 * level))
    is_pile = (chances * len(places) < _FALSE_ALARM) & (counts[tied] > 2.5 * level)
    # One heap on a round value makes others on its lattice likely.
    if is_pile.any() and step <= _FINE_STEP:
        is_on = np.abs(centred(np.outer(USUAL_SIZES, places[tied]), 1)) < 24 * EXACT
        for on_lattice in is_on[is_on[:, is_pile].all(axis=1)][:1]:
            is_pile |= on_lattice & (chances < _LIKELY_HEAP)
    excesses[tied[is_pile]] = (counts[tied] - level)[is_pile]
    return excesses


def _is_round(place: float, step: float) -> bool:
    sizes = _ROUND_LATTICES[_ROUND_LATTICES * step < 0.4]
    return step <= _FINE_STEP and bool((np.abs(centred(place * sizes, 1)) < sizes * EXACT).any())


def spread_piles(
    values: Array, worth: Array, step: float, period: float, *, may_spread: bool, is_heaped: bool
) -> tuple[Array, tuple[Pile, ...]]:
    """Rows' worth once heaps on round values have gone back to the rows around; and large piles.

    A pile that is not round, or that its surroundings could not have supplied, stays as it is.
    """
    turns, step = values / period, step / period
    places, counts = _distinct(turns, worth)
    size, excesses = 0, np.zeros(len(places))
    if may_spread and (is_heaped or step > _FINE_STEP):
        size, excesses = ring(places, counts, step)
    if not (is_heaped or size or step > _COARSE_STEP):
        excesses = _excesses(places, counts, step)
    if not 0 < excesses.sum() < counts.sum() / 2:  # Otherwise it is the rest that are the strays.
        return worth, ()
    piles, found, rest = [], np.flatnonzero(excesses), counts - excesses
    gaps = np.diff(places[found], append=places[found[0]] + 1)
    factors, kept = np.ones(len(places)), np.ones(len(places))
    for index, gap in zip(found, np.minimum(gaps, np.roll(gaps, 1)), strict=True):
        reach = 0.5 / size if size else min(gap / 2, _WIDEST_REACH)
        share = counts[index] / counts.sum()
        around = np.abs(centred(places - places[index], 1)) <= reach + EXACT
        supply = rest[around].sum()
        is_heap = size or (may_spread and _is_round(places[index], step))
        if is_heap and excesses[index] < supply:
            factors[around] += excesses[index] / supply
            kept[index] = rest[index] / counts[index]
        else:
            reach = 0
        if counts[index] >= _LEAST_ROWS and share >= _LEAST_SHARE:
            piles.append(Pile(float(places[index] * period), float(share), float(reach * period)))
    if (kept < 1).any():
        nearest = places.searchsorted(wrap(turns.round(9), 1)).clip(max=len(places) - 1)
        is_there = np.abs(centred(turns - places[nearest], 1)) < EXACT
        spread = worth * factors[nearest] * np.where(is_there, kept[nearest], 1)
        worth = spread * (worth.sum() / spread.sum())
    return worth, tuple(sorted(piles, key=lambda pile: -pile.share))


def heaping_step(piles: tuple[Pile, ...], step: float, period: float) -> float:
    """If much of the sample was in heaps, the rest is unlikely to be true to its last digit.

    The step to read it at is then the finest round one that holds the heaps. A pile that stays
    needs a cell that a density can fill. Otherwise this is 0.
    """
    heaps = [pile for pile in piles if pile.reach]
    if sum(pile.share for pile in heaps) >= _MUCH and step <= period * _FINE_STEP:
        finest = 96 if period in (1, 24) else 72  # a quarter of an hour, or 5 degrees
        for coarse in period / _ROUND_LATTICES[finest >= _ROUND_LATTICES][::-1]:
            lengths = np.append([pile.value / coarse for pile in heaps], coarse / (step or coarse))
            if coarse > 3 * step and np.abs(centred(lengths, 1)).max() < 1e-3:
                return float(coarse)
    stays = len(heaps) < len(piles)
    return period * _NARROWEST_SPIKE if stays and step < period * _NARROWEST_SPIKE * 0.99 else 0.0


def check_zero_is_a_direction(values: Array, counts: Array, step: float, period: float) -> None:
    """Where both 0 and a full turn are written, one of them is often a code for calm."""
    from scipy.special import betainc

    zero, full = (float(counts[values == end].sum()) for end in (0, period))
    if not (zero and full):
        return
    step = step or period / 360
    is_near = (values < 3 * step) | (values > period - 3 * step)
    offsets = np.abs(centred(values[is_near], period)) / step
    near, far = (counts[is_near][np.abs(offsets - k) < 0.5].sum() / 2 for k in (1, 2))
    if (
        zero + full < max(_CROWDED_NORTH * near, _LEAST_SHARE * counts.sum())
        or betainc(zero + full, 2 * near + 1, 1 / 3) > _FALSE_ALARM
    ):
        return
    # Rounding splits a cell evenly between the two. That cell may be a peak, or one heap of many.
    quarters = counts[np.isin(values, period * np.arange(1, 4) / 4)].sum()
    is_even = max(zero, full) < 2 * min(zero, full) + 3 * np.sqrt(zero + full)
    is_heap = step <= period * _FINE_STEP and 4 * quarters > zero + full
    if is_even and (near > 1.5 * far or is_heap or zero + full > counts.sum() / 2):
        return
    code = 0 if zero >= full else period
    raise InputError(
        f"Both 0 ({zero:,.0f} rows) and {period:g} ({full:,.0f}) occur, and together they hold far "
        f"more than the values beside them ({near:,.0f} each). Is {code:g} a code for calm, or for "
        f"no data? If so, give missing=[{code:g}]. If both are real, give wrap=True."
    )
