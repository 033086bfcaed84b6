"""Notice that values were rounded, and to what step.

Fitted as exact points, rounded values would each get a spike of their own.
"""

import math
from typing import NamedTuple

import numpy as np

from circdens.arrays import TAU, Array, Integers, centred, wrap
from circdens.observations import Sites

_SAMPLE = 20_000
_MOST_CELLS = 3600
"""Values on a finer lattice than this are as good as exact."""
_EXACT = 2e-7  # of a period: allows for float32, and for radians saved to six decimals
_LOOSE = 0.1  # of a step: allows for rounded values that were converted and rounded again
_HEAP_SCORE = 4.5


class Lattice(NamedTuple):
    """Values lie at `offset` plus multiples of `step`: all of them, or most if `heaped`."""

    step: float = 0.0
    offset: float = 0.0
    heaped: bool = False


def _survivors(turns: Array, sizes: Integers, slack: Array) -> Integers:
    """The lattice sizes on which every value lies, to within that size's slack, in steps."""
    for value in turns[np.linspace(1, len(turns) - 1, min(len(turns) - 1, 8)).astype(int)]:
        fits = np.abs(centred((value - turns[0]) * sizes, 1)) <= slack
        sizes, slack = sizes[fits], slack[fits]
    fits = np.abs(centred(np.outer(sizes, turns[:200] - turns[0]), 1)).max(axis=1) <= slack
    return np.asarray(sizes[fits])


def _log_chance(turns: Array, size: int, least_error: float) -> float:
    """Roughly how likely it is that unrounded values fit a lattice of this size so well."""
    places = (turns - turns[0]) * size
    error = max(np.abs(centred(places, 1)).max(), least_error * size)
    occupied = len(np.unique(np.round(places) % size))
    if error > _LOOSE or occupied < min(len(turns) - 1, 0.85 * len(turns)):
        return math.inf
    return (occupied - 1) * math.log(2 * error) + 2 * math.log(size)


def _exact_size(turns: Array) -> int:
    """The size of the coarsest lattice that divides the circle and holds every value, or 0."""
    if len(turns) == 2:
        # Any two values lie on some lattice, so ask for a fine one that passes through zero.
        sizes, turns = np.arange(12, _MOST_CELLS + 1), np.append(0.0, turns)
        return next(iter(_survivors(turns, sizes, sizes * 1e-9).tolist()), 0)
    sizes = np.append(np.arange(4, _MOST_CELLS + 1), [8640, 36_000, 86_400])
    for size in _survivors(turns, sizes, sizes * _EXACT).tolist():
        error = np.abs(centred((turns - turns[0]) * size, 1)).max()
        if error <= size * _EXACT and _log_chance(turns, size, 1e-15) < math.log(1e-3):
            return int(size)
    return 0


def _decimal_step(values: Array, period: float) -> float:
    """The last decimal place in use, as for radians written to two places; or 0."""
    first = math.floor(math.log10(period / 6))
    for step in 10.0 ** np.arange(first, first - 4, -1):
        if (
            np.abs(centred(values[:8] / step, 1)).max()
            < 1e-4
            > np.abs(centred(values / step, 1)).max()
        ):
            return float(step)
    return 0.0


def _loose_size(turns: Array, fine_step: float) -> int:
    """The size of a lattice that values nearly lie on, such as 22.5 degrees written as 23; or 0."""
    sizes = np.arange(8, min(720, round(1 / max(3 * fine_step, 1e-9))) + 1)
    if len(turns) < 4 or len(turns) > 850:
        return 0
    near = _survivors(turns, sizes, np.full(len(sizes), _LOOSE)).tolist()
    chance, size = min(
        ((_log_chance(turns, s, fine_step / 2 + 1e-15), s) for s in near), default=(0, 0)
    )
    return int(size) if chance < math.log(1e-4) else 0


def _heap_score(turns: Array, counts: Array, size: int, fine_size: int) -> float:
    """How far the points of a lattice stand above their neighbours, as a z-score.

    No one point counts for much, so that a few real spikes are not taken for heaps.
    """
    places = turns * size
    point, error = np.round(places).astype(np.int64) % size, np.abs(centred(places, 1))
    on = np.bincount(point, counts * (error < size * _EXACT), size)
    beside = np.zeros(size)
    if fine_size:
        is_beside = np.abs(error - size / fine_size) < size * _EXACT
        beside += np.bincount(point, counts * is_beside, size) / 2
        if fine_size == 2 * size:  # One neighbour serves two points.
            beside = np.bincount(places.astype(np.int64) % size, counts * is_beside, size) / 2
            beside += np.roll(beside, 1)
    occupied, seen = on > 0, on + beside > 0
    if (occupied & (np.roll(occupied, 1) | np.roll(occupied, -1))).sum() < max(
        3, occupied.sum() / 3
    ):
        return 0.0
    variance = (on + 2 * beside) / 2 + (0.05 * on) ** 2
    scores = (on - beside)[seen] / np.sqrt(variance[seen])
    return float(scores.clip(-3, 3).sum() / math.sqrt(len(scores)))


def _heap_size(turns: Array, counts: Array, fine_size: int) -> int:
    """The size of the coarsest lattice through zero on which values pile up, or 0."""
    whole = fine_size or 7200
    sizes = [size for size in range(8, min(whole // 2, 1440) + 1) if whole % size == 0]
    if not fine_size and (np.abs(centred(turns * whole, 1)) < whole * _EXACT).sum() < 3:
        return 0
    score, size = max(
        ((_heap_score(turns, counts, s, fine_size), s) for s in sizes), default=(0, 0)
    )
    if score < _HEAP_SCORE:
        return 0
    on = np.abs(centred(turns * size, 1)) < size * _EXACT
    return _heap_size(turns[on], counts[on], size) or size


def detect(values: Array, counts: Array, period: float) -> Lattice:
    """The lattice that the values were rounded to. Its step is 0 if they show no sign of one."""
    rows: slice | Integers = slice(None)
    if len(values) > _SAMPLE:
        rows = np.random.default_rng(0).integers(len(values), size=_SAMPLE)
    raw, counts = values[rows], counts[rows]
    turns, inverse = np.unique(wrap(np.round(raw / period, 12), 1), return_inverse=True)
    is_new = np.diff(turns, prepend=turns[-1] - 1) > _EXACT
    if is_new.sum() < 2:
        return Lattice()
    turns, counts = (
        turns[is_new],
        np.bincount((is_new.cumsum() - 1)[inverse] % is_new.sum(), counts),
    )
    size = _exact_size(turns)
    step = period / size if size else _decimal_step(raw, period)
    if loose := _loose_size(turns, step / period):
        return aligned(raw, period / loose, period)
    if heaps := _heap_size(turns, counts, size):
        return Lattice(period / heaps, 0.0, heaped=True)
    return aligned(raw, step, period)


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
    if step == 0 or period / step > _MOST_CELLS + 0.5:
        return Sites(wrap((values - origin) * scale), resolution=step * scale), None
    size, start = round(period / step), lattice.offset - step / 2
    places = wrap(values - start + 1e-9 * step, period) / step
    cell = np.minimum(places.astype(np.int64), size - 1)
    if lattice.heaped:
        # Values halfway between two heaps all go to the upper one, so move the cells to match.
        start += step * float(np.average(places - cell - 0.5, weights=counts))
    edges = start - origin + np.append(np.arange(size) * step, period)
    return Sites(edges * scale, binned=True, resolution=step * scale), cell
