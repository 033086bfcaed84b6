"""Cut a sequence of rows into stretches that sorting cannot have made alike."""

import numpy as np

from circdens.arrays import Array, Integers, wrap

_SORTED_STEPS, _SORTED_MOVES = 7, 4
_CLEAR = 3.5  # standard errors
_NEIGHBOURS = 5
_LONGEST_TALLY, _SAMPLE = 100_000, 1000


def numbered(is_first: Array) -> Integers:
    """Number the stretches from 0, given whether each row after the first begins one."""
    return np.append(False, is_first).cumsum(dtype=np.int32)


def rises(values: Array) -> Array:
    """The steps between rows, turned round if most of them fall."""
    steps = np.subtract(values[1:], values[:-1], out=np.empty(len(values) - 1, np.float32))
    return steps if np.count_nonzero(steps > 0) >= np.count_nonzero(steps < 0) else -steps


def _in_long_runs(is_onward: Array, is_moving: Array, trust: float) -> Array:
    """Which steps lie in an onward run that is long, and is not all ties."""
    starts, stops = np.flatnonzero(np.diff(is_onward, prepend=False, append=False)).reshape(-1, 2).T
    starts, stops = (ends[stops - starts >= _SORTED_STEPS] for ends in (starts, stops))
    moves = numbered(is_moving)
    # Two values are in order by chance more often than many are.
    kept = (moves[stops] - moves[starts]) * (
        stops - starts
    ) * trust >= _SORTED_STEPS * _SORTED_MOVES
    marks = np.zeros(len(moves), np.int8)
    marks[starts[kept]], marks[stops[kept]] = 1, -1
    return np.asarray(marks.cumsum(dtype=np.int8)[:-1] > 0)


def _mostly_rise(steps: Array) -> bool:
    up, down = np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)
    return bool(up - down > _CLEAR * np.sqrt((up + down + 1) / 3))


def sorted_steps(values: Array) -> Array:
    """Whether each step from a row to the next lies within a sorted group."""
    steps = rises(values)
    # Where most rows have one value, long runs come by chance.
    counts = np.unique(values[:: len(values) // _SAMPLE + 1], return_counts=True)[1]
    trust = min(2 - 2 * (counts @ counts) / counts.sum() ** 2, 1) ** 2
    # Groups too short to stand out one by one still tip the balance of rises and falls.
    is_sorted = steps >= 0 if _mostly_rise(steps) else _in_long_runs(steps >= 0, steps > 0, trust)
    is_free = ~(is_sorted | np.roll(is_sorted, 1) | np.roll(is_sorted, -1))
    return np.asarray(is_sorted | _in_long_runs(is_free & (steps <= 0), steps < 0, trust))


def passes(seconds: Array) -> Integers | None:
    """Number the passes through time, if the file makes several, as with one for each camera."""
    steps = rises(seconds)
    return numbered(steps < 0) if _mostly_rise(steps) else None


def is_one_sweep(radians: Array) -> bool:
    """Whether the rows go round the circle once, as when sorted from some other zero."""
    starts = (radians[:count] for count in (_LONGEST_TALLY, None))
    return all((np.diff(wrap(start - radians[0])) >= 0).all() for start in starts)


def is_tally(radians: Array) -> bool:
    """Whether equal values were simply put together, as in a frequency table in any order.

    Visits to values on so coarse a grid would by chance have come back to some of them.
    """
    is_first = np.append(True, radians[1:] != radians[:-1])
    if is_first.sum() > _LONGEST_TALLY:
        return False
    runs = radians[is_first]
    gaps, apart = np.diff(np.sort(runs)), np.abs(np.diff(runs.argsort())) > 1
    if not len(gaps) or gaps.min() == 0:
        return not len(gaps)
    touch = gaps < 1.01 * gaps.min()
    return bool((apart & touch).sum() >= min(_NEIGHBOURS, len(runs) / 3) or touch.mean() > 0.8)
