"""Find visits: runs of rows that repeat one observation, as a camera's images do.

A step from one row to the next is measured against the steps that independent rows would take
there. Chance alone then makes short steps equally often all round the circle, so joining them
does not change the density's shape. Positions are in turns.
"""

import math

import numpy as np

from circdens.arrays import TAU, Array, Integers, centred
from circdens.dependence.order import numbered

_SHORT_STEPS = (0.04, 0.15)
"""The shares of independent steps that may be taken for repeats; the second suits loose bursts."""
_LONGEST_REPEAT = 0.3
_CLEAR_GAIN = 15  # repeats
_TIGHT = 0.012  # of the variance between visits
MEDIAN_SQUARE = 0.455  # of a standard normal
_TIGHT_GROUPS = 3
_ROUNDS = 5
_MOST_KNOTS = 1024
_SAMPLE = 20_000
_FIRST_LOOK = 2.0  # standard errors
_FALSE_ALARM = 3e-4


def unrounded(turns: Array) -> Array:
    """Spread rounded values over their step, since a tie need not be a repeat."""
    gaps = np.diff(np.unique(turns[:_SAMPLE]))
    step = gaps[gaps > 1e-12].min(initial=1)
    return turns + np.random.default_rng(0).uniform(-step / 2, step / 2, len(turns))


def _ranks(turns: Array, among: Array) -> Array:
    """A smooth cumulative share of `among`, which gains 1 with every turn."""
    if not len(among):
        return turns
    count = min(len(among), math.ceil(len(among) ** 0.6), _MOST_KNOTS)
    knots = np.sort(among % 1)[np.arange(count) * len(among) // count]
    laps, within = np.divmod(turns - knots[0], 1)
    return np.asarray(
        laps + np.interp(within, [*knots - knots[0], 1], np.linspace(0, 1, count + 1))
    )


def _hands(steps: Array, laps: Integers, short: float) -> Integers:
    """Deal the rows into three hands, without cutting through a lap or what might be a burst."""
    crowding = np.maximum(np.bincount(laps), 2)[laps[1:]]
    pieces = numbered((np.diff(laps) > 0) & (np.abs(steps) * crowding > short))
    return np.asarray(pieces * min(pieces[-1] + 1, 24) // (pieces[-1] + 1) % 3)


def _shares(turns: Array, steps: Array, hands: Integers, is_new: Array) -> Array:
    """Each step as a share of the visits.

    A burst must not pass for a peak of the density, which would show in both the other hands.
    """
    shares = np.full(len(steps), np.inf)
    for hand in range(hands.max() + 1):
        others = hands[:-1] != hand
        ends = _ranks(
            turns[:-1][others] + steps[others] * [[0], [1]], turns[is_new & (hands == hand)]
        )
        shares[others] = np.minimum(shares[others], np.abs(ends[1] - ends[0]))
    return shares


def _crowding(shares: Array, laps: Integers, is_new: Array) -> Array:
    """The number of visits in each lap, since chance puts many closer together than few.

    A long burst can pass for many visits, but it cannot hide the long steps in the rest of its lap.
    """
    squares = np.minimum(shares, 0.5) ** 2 / 2
    spread = sum(np.bincount(side, squares, laps[-1] + 1) for side in (laps[:-1], laps[1:]))
    return np.asarray(np.maximum(np.minimum(np.bincount(laps, is_new), 3 / (spread + 1e-30)), 2))


def _longest_repeat(lengths: Array, least: float) -> float:
    """Steps count as repeats for as long as they are three times commoner than by chance."""
    limits = np.geomspace(_SHORT_STEPS[0], _LONGEST_REPEAT, 12)
    shorter = np.sort(lengths).searchsorted(limits)
    gains = shorter - 3 * limits * (len(lengths) - shorter[-1])
    is_loose = gains.max() > gains[0] + _CLEAR_GAIN
    return max(float(limits[gains.argmax()]), least) if is_loose else least


def _are_bursts(lengths: Array, visit: Integers, short: float, ignored: int) -> bool:
    """Whether repeats stand apart from other steps. A series has no such gap in its steps."""
    from scipy.special import bdtrc

    sizes, limits = np.bincount(visit), [0, short, 3 * short, np.inf]
    is_ordinary = (-sizes).argsort().argsort() >= ignored
    repeats, middling, _ = np.histogram(lengths[is_ordinary[visit[1:]]], limits)[0]
    is_end = (np.diff(visit) > 0) & (sizes[visit[:-1]] > 1)
    _, creeping, leaping = np.histogram(lengths[is_end], limits)[0]
    has_gap = repeats > 2.5 * middling and leaping > creeping
    return bool(has_gap and bdtrc(repeats - 1, repeats + middling, 0.35) < _FALSE_ALARM)


def _visits(turns: Array, laps: Integers, is_timed: bool, short: float) -> Integers | None:
    steps = np.diff(turns) if is_timed else centred(np.diff(turns), 1)
    hands, is_new = _hands(steps, laps, short), np.ones(len(turns), bool)
    if not hands.any():
        return None
    for _ in range(_ROUNDS):
        shares = _shares(turns, steps, hands, is_new)
        lengths = np.maximum(shares, np.abs(steps)) * _crowding(shares, laps, is_new)[laps[1:]]
        is_new[1:] = lengths >= _longest_repeat(lengths, short)
    visit = numbered(is_new[1:])
    # Without times, a few long visits could be tight groups that were put in one file.
    are_bursts = _are_bursts(lengths, visit, short, 0 if is_timed else _TIGHT_GROUPS)
    return visit if are_bursts and are_tight(TAU * turns, visit) else None


def are_tight(radians: Array, group: Integers) -> bool:
    """Whether groups hold repeats of one value: far closer together than the groups are."""
    sizes, waves = np.bincount(group), np.exp(1j * radians)
    means = (np.bincount(group, waves.real) + 1j * np.bincount(group, waves.imag)) / sizes
    own = sizes[group]
    squares = (np.abs(waves - means[group]) ** 2 * own / np.maximum(own - 1, 1))[own > 1]
    return bool(len(squares) and np.median(squares) / MEDIAN_SQUARE <= _TIGHT * means.var())


def follow_closely(radians: Array) -> bool:
    """A quick first look: whether rows are nearer in rank to the one before than by chance."""
    ranks = radians[:_SAMPLE].argsort().argsort()
    steps = np.diff(ranks) * (TAU / len(ranks))
    nearness = np.cos(np.arange(1, 5)[:, None] * steps).sum()
    return bool(nearness > _FIRST_LOOK * math.sqrt(2 * len(steps)))


def find_visits(turns: Array, laps: Integers, *, is_timed: bool) -> Integers | None:
    """Each row's visit, if there are bursts. A lap is a day, or else a run of rising values."""
    tight, loose = (_visits(turns, laps, is_timed, short) for short in _SHORT_STEPS)
    return loose if tight is None or (loose is not None and loose[-1] < 0.7 * tight[-1]) else tight
