"""Notice that values were rounded, and to what step.

Fitted as exact points, rounded values would each get a spike of their own.
"""

import math
from typing import NamedTuple

import numpy as np

from circdens.arrays import TAU, Array, Integers, centred, wrap
from circdens.data.heaps import EXACT, comb_size, gathered_width, heap_size, ring, teeth
from circdens.observations import Sites

_SAMPLE = 20_000
_MOST_CELLS = 3600
"""Values on a finer lattice than this are as good as exact."""
_LOOSE = 0.1  # of a step: allows for rounded values that were converted and rounded again
_LEAST_ALIGNMENT = 0.6  # of heaps with a lattice: 1 on its points, and near 0 by chance
_MOST_LOOSE_CELLS, _FEWEST_FINE = 720, 180
_MOSTLY, _MANY_TEETH = 0.8, 8
_LEAST_ALONE = 0.85  # the share of distinct values that need a lattice point to themselves
_FEWEST_HEAPS, _LEAST_HEAPED = 20, 0.3
"""With fewer heaps, and less of the sample in them, reading it all at their step loses too much."""


class Lattice(NamedTuple):
    """Values lie at `offset` plus multiples of `step`: all of them, or most if `heaped`."""

    step: float = 0.0
    offset: float = 0.0
    heaped: bool = False
    uneven: bool = False
    """Whether the heaps lie on no one lattice. They then stay points, `step` apart or so."""


def _survivors(turns: Array, sizes: Integers, slack: Array) -> Integers:
    """The lattice sizes on which every value lies, to within that size's slack, in steps."""
    for value in turns[np.linspace(1, len(turns) - 1, min(len(turns) - 1, 8)).astype(int)]:
        fits = np.abs((places := (value - turns[0]) * sizes) - np.rint(places)) <= slack
        sizes, slack = sizes[fits], slack[fits]
    fits = np.abs(centred(np.outer(sizes, turns[:200] - turns[0]), 1)).max(axis=1) <= slack
    return np.asarray(sizes[fits])


def _log_chance(turns: Array, size: int, least_error: float) -> float:
    """Roughly how likely it is that unrounded values fit a lattice of this size so well."""
    places = (turns - turns[0]) * size
    error = max(np.abs(centred(places, 1)).max(), least_error * size)
    occupied = len(np.unique(np.round(places) % size))
    if error > _LOOSE or occupied < min(len(turns) - 1, _LEAST_ALONE * len(turns)):
        return math.inf
    return (occupied - 1) * math.log(2 * error) + 2 * math.log(size)


def _exact_size(turns: Array) -> int:
    """The size of the coarsest lattice that divides the circle and holds every value, or 0."""
    if len(turns) == 2:
        # Any two values lie on some lattice, so ask for a usual one through zero.
        sizes, turns = np.r_[8, 12 : _MOST_CELLS + 1], np.append(0.0, turns)
        return next(iter(_survivors(turns, sizes, sizes * 1e-9).tolist()), 0)
    sizes = np.append(np.arange(4, _MOST_CELLS + 1), [8640, 36_000, 86_400])
    for size in _survivors(turns, sizes, sizes * EXACT).tolist():
        error = np.abs(centred((turns - turns[0]) * size, 1)).max()
        if error <= size * EXACT and _log_chance(turns, size, 1e-15) < math.log(1e-3):
            return int(size)
    return 0


def _decimal_step(values: Array, period: float) -> float:
    """The last decimal place in use, as for radians written to two places; or 0."""
    first = math.floor(math.log10(period / 6))
    for step in 10.0 ** np.arange(first, first - 4, -1):
        if all(np.abs(centred(some / step, 1)).max() < 1e-4 for some in (values[:8], values)):
            return float(step)
    return 0.0


def _loose_size(turns: Array, fine_step: float) -> int:
    """The size of a lattice that values nearly lie on, such as 22.5 degrees written as 23; or 0."""
    sizes = np.arange(8, min(_MOST_LOOSE_CELLS, round(1 / max(3 * fine_step, 1e-9))) + 1)
    if len(turns) < 4 or len(turns) > _MOST_LOOSE_CELLS / _LEAST_ALONE:
        return 0
    near = _survivors(turns, sizes, np.full(len(sizes), _LOOSE)).tolist()
    chances = [(_log_chance(turns, size, fine_step / 2 + 1e-15), size) for size in near]
    chance, size = min(chances, default=(0, 0))
    return int(size) if chance < math.log(1e-4) else 0


def _round_heaps(
    turns: Array, counts: Array, step: float, period: float, fewest: int = 8
) -> Lattice | None:
    fine_size = round(period / step) if step and abs(centred(period / step, 1)) < 1e-6 else 0
    size = heap_size(turns, counts, fine_size, fewest)
    return Lattice(period / size, heaped=True) if size else None


def _heaped(turns: Array, counts: Array, step: float, period: float) -> Lattice | None:
    """The coarser lattice of values that pile up, within a fine one whose step may be 0."""
    piles = teeth(turns, counts, step / period if step * _MOST_CELLS >= period else 0)
    if not len(piles):
        return _round_heaps(turns, counts, step, period)
    spacing = float(np.quantile(np.diff(piles), 0.6))
    if spacing < 1 / _MOST_CELLS / 2:  # In a very sharp peak, chance makes ties.
        return None
    sizes = np.arange(math.ceil(0.8 / spacing), math.floor(1.25 / spacing) + 1)
    alignment = np.abs(np.exp(1j * TAU * np.outer(sizes, piles[:200])).mean(axis=1))
    size = int(sizes[alignment.argmax()])
    found = aligned(piles * period, period / size, period)._replace(heaped=True)
    # Neighbouring heaps must get neighbouring points, or some cells would be doubled or empty.
    steps = np.diff(np.round((piles - found.offset / period) * size))
    true_steps = np.maximum(np.round(np.diff(piles) * size), 1)
    is_few = len(piles) < _MANY_TEETH
    if alignment.max() < (0.9 if is_few else _LEAST_ALIGNMENT) or (steps != true_steps).any():
        # The teeth may be only the tallest of the heaps, and then their spacing says little.
        are_all = counts[np.isin(turns.round(6), piles.round(6))].sum() > _MOSTLY * counts.sum()
        even = None if are_all else _round_heaps(turns, counts, step, period)
        if is_few and not are_all:  # They may as well be peaks.
            return even
        uneven = Lattice(spacing * period, heaped=True, uneven=True)
        return even if even and even.step < 1.2 * uneven.step else uneven
    # Halves all go up. Rounded to even, they would make heaps of their own.
    point = np.floor((turns - found.offset / period) * size + 0.55).astype(np.int64) % size
    if coarser := heap_size(np.arange(size) / size, np.bincount(point, counts, size), size):
        return found._replace(step=period / coarser)
    return found


def detect(values: Array, counts: Array, period: float, known_step: float = 0) -> Lattice:
    """The lattice that the values were rounded to, which is no finer than any known step.

    Its step is 0 if they show no sign of one.
    """
    rows: slice | Integers = slice(None)
    if len(values) > _SAMPLE:
        rows = np.random.default_rng(0).choice(len(values), _SAMPLE, replace=False)
    raw, counts = values[rows], counts[rows]
    turns, inverse = np.unique(wrap(np.round(raw / period, 12), 1), return_inverse=True)
    is_new = np.diff(turns, prepend=turns[-1] - 1) > EXACT
    if is_new.sum() < 2:
        return aligned(raw, known_step, period)
    exactly, turns = (turns, np.bincount(inverse, counts)), turns[is_new]
    counts = np.bincount((is_new.cumsum() - 1)[inverse] % is_new.sum(), counts)
    step = known_step
    if not step:
        size = _exact_size(turns)
        step = max(size and period / size, _decimal_step(raw, period))
        if loose := _loose_size(turns, step / period):
            step, turns = period / loose, turns[0] + np.round((turns - turns[0]) * loose) / loose
    # Near-ties that were merged above would pass for such heaps, in a very sharp peak.
    if step <= period / _FEWEST_FINE and (width := gathered_width(*exactly) * period) > 3 * step:
        return Lattice(width, heaped=True, uneven=True)
    heaped = _heaped(turns, counts, step, period)
    if heaped and heaped.step > period / _FEWEST_HEAPS and not heaped.uneven:
        gaps = np.abs(centred(turns * period - heaped.offset, heaped.step))
        is_on = gaps < 0.6 * step + heaped.step / 100
        if counts[is_on].sum() <= _LEAST_HEAPED * counts.sum():
            heaped = _round_heaps(turns, counts, step, period, _FEWEST_HEAPS)
    found = heaped or aligned(raw, step, period)
    if (size := comb_size(turns, counts)) and found.step < period / size / 3:
        return aligned(raw, period / size, period)._replace(heaped=True)
    size, excesses = ring(*exactly, found.step / period) if found.heaped else (0, counts)
    # They are too much to spread. If there are only four, they are more likely peaks.
    if size > 4 and excesses.sum() > _LEAST_HEAPED * counts.sum():
        return Lattice(period / size, heaped=True, uneven=True)
    return found


def aligned(values: Array, step: float, period: float) -> Lattice:
    """The lattice of this step that the values lie closest to."""
    if step == 0:
        return Lattice()
    phase = np.exp(1j * TAU / step * values[:_SAMPLE]).mean()
    offset = round(float(np.angle(phase)) / TAU, 6) * step
    if abs(centred(period / step, 1)) > 1e-6:
        # The step does not divide the circle, so one cell is odd. Put it at the values' own seam.
        offset += step * round((max(values.min(), values.max() - period) - offset) / step)
    return Lattice(step, offset)


def cells(
    values: Array, counts: Array, lattice: Lattice, period: float, origin: float
) -> tuple[Sites, Integers | None]:
    """The sites of the values, and each value's cell; None if they stay exact points."""
    scale, step = TAU / period, lattice.step
    if step == 0 or lattice.uneven or period / step > _MOST_CELLS + 0.5:
        return Sites(wrap((values - origin) * scale), resolution=step * scale), None
    size, start = round(period / step), lattice.offset - step / 2
    places = wrap(values - start + 1e-9 * step, period) / step
    cell = np.minimum(places.astype(np.int64), size - 1)
    if lattice.heaped:
        # Values halfway between two heaps all go to the upper one, so move the cells to match.
        start += step * float(np.average(places - cell - 0.5, weights=counts))
    edges = start - origin + np.append(np.arange(size) * step, period)
    return Sites(edges * scale, binned=True, resolution=step * scale), cell
