"""The peaks of an estimate, how sure each is, and where it lies."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from circdens.arrays import TAU, Array, Integers
from circdens.data.units import Axis
from circdens.results.estimate import Mode, location
from circdens.results.flatness import ODDS_OF_A_SHAPE
from circdens.results.profile import Shape

LEAST_DIP = 0.02
"""A peak with a shallower dip beside it than this share of its height is only a ripple."""
LEAST_EXCESS = 0.002
"""Or one with less mass than this above that dip."""
LEAST_PROBABILITY = 0.15
"""Or, unless it is the highest, one that is less likely than this."""
REAL_RISE = 1.05
"""A draw has the mode if it is this many times higher at the peak than in the troughs
that part it from higher peaks."""
_CREST = 0.98


def peaks_and_troughs(values: Array) -> tuple[Integers, Integers]:
    """Peaks, and one more trough around them, as rising indices that may pass a full turn."""
    start = int(values.argmin())
    closed = np.append(np.roll(values, -start), values[start])
    slope = np.diff(np.round(closed / values.max(), 7))
    moving = np.flatnonzero(slope)
    turns = moving[1:][np.diff(slope[moving] > 0)]
    peaks, troughs = list(turns[::2]), [0, *turns[1::2], len(values)]

    def weakness(index: int) -> float:
        sill = max(closed[troughs[index]], closed[troughs[index + 1]])
        above = np.maximum(closed[troughs[index] : troughs[index + 1]] - sill, 0)
        excess = above.sum() * TAU / len(values)
        return float(min((1 - sill / closed[peaks[index]]) / LEAST_DIP, excess / LEAST_EXCESS))

    scores = [weakness(index) for index in range(len(peaks))]
    while scores and min(scores) < 1:
        index = int(np.argmin(scores))
        if len(peaks) == 1:
            return np.array([], np.int64), np.array([], np.int64)
        # Fill in the shallower trough, and keep the higher of the two peaks that it parted.
        inner = [t for t in (index, index + 1) if 0 < t < len(peaks)]
        sill = max(inner, key=lambda t: closed[troughs[t]])
        del troughs[sill], scores[sill], peaks[min(sill - 1, sill, key=lambda p: closed[peaks[p]])]
        scores[sill - 1] = weakness(sill - 1)
    return np.array(peaks, np.int64) + start, np.array(troughs, np.int64) + start


def summits(nodes: Array, values: Array) -> Array:
    """Each row's highest point, from the parabola through its best node and the two beside it."""
    best = values[:, 1:-1].argmax(axis=1) + 1
    x0, x1, x2 = (nodes[best + shift] for shift in (-1, 0, 1))
    y0, y1, y2 = (values[np.arange(len(values)), best + shift] for shift in (-1, 0, 1))
    rise, fall = (y1 - y0) / (x1 - x0), (y2 - y1) / (x2 - x1)
    is_peak = (rise > 0) & (fall <= 0)
    share = np.divide(rise, rise - fall, out=np.full(len(rise), 0.5), where=is_peak)
    return np.asarray((x0 + x1) / 2 + share * (x2 - x0) / 2)


def _way_up(heights: Array, depths: Array, mode: int, side: int) -> tuple[int, int]:
    """The lowest trough on one side before a higher peak, and that peak, as unwrapped numbers."""
    count, ranks = len(heights), heights.argsort().argsort()
    others = mode + side * np.arange(1, count + 1)
    way = others[: (ranks[others % count] >= ranks[mode]).argmax() + 1]
    troughs = way + (side < 0)
    return int(troughs[depths[troughs % count].argmin()]), int(way[-1])


def _valley(shape: Shape, peak: int) -> tuple[float, float]:
    """The arc around a peak up to the feet of higher ones, in radians."""
    around = np.roll(shape.values, -peak)
    before, after = 0, len(around)
    if len(higher := np.flatnonzero(around > around[0] + 1e-6 * around.max())):
        sides = around[: higher[0]], around[: higher[-1] : -1]
        after, back = (np.flatnonzero(s <= (around[0] + s.min()) / 2)[-1] for s in sides)
        before = -back
    return (peak + before) * shape.step, (peak + after) * shape.step


def find_modes(shape: Shape, measure: Callable[[Integers, Integers], list[Mode]]) -> list[Mode]:
    """The highest first. Unlikely peaks are dropped, and the rest are measured again."""
    peaks, troughs = peaks_and_troughs(shape.values)
    if not len(peaks):
        return []
    modes = measure(peaks, troughs)
    is_kept = np.array([mode.probability >= LEAST_PROBABILITY for mode in modes])
    is_kept[np.argmax([mode.density for mode in modes])] = True
    if not is_kept.all():
        depths = shape.values.take(troughs, mode="wrap")
        between = pairwise(np.flatnonzero(is_kept) + 1)
        inner = [first + depths[first:second].argmin() for first, second in between]
        modes = measure(peaks[is_kept], troughs[np.array([0, *inner, -1])])
    return sorted(modes, key=lambda mode: -mode.density)


def measure_modes(
    shape: Shape,
    nodes: Array,
    draws: Array,
    axis: Axis,
    level: float,
    chance_of_a_shape: Callable[[float, float], float],
    peaks: Integers,
    troughs: Integers,
) -> list[Mode]:
    """One for each peak. `draws` holds the draws' values at the nodes."""
    heights, depths = (shape.values.take(places, mode="wrap") for places in (peaks, troughs[:-1]))
    laps = np.concatenate([nodes + lap * TAU for lap in range(-1, 3)])
    masses = np.diff(shape.density.cdf(troughs * shape.step)[0])

    def node(index: int) -> int:
        return int(np.abs(laps - index * shape.step).argmin())

    def drawn_at(index: int) -> Array:
        return np.asarray(draws[:, node(index) % len(nodes)])

    modes = []
    for number, (peak, (left, right)) in enumerate(zip(peaks, pairwise(troughs), strict=True)):
        ways = [_way_up(heights, depths, number, side) for side in (-1, 1)]
        sills = [drawn_at(troughs[trough % len(peaks)]) for trough, _ in ways]
        has_mode = drawn_at(peak) > REAL_RISE * np.maximum(*sills)
        # The peak was picked for standing out, so ask too whether the counts could be level: on the
        # way to the next higher peak, as on a flat top, or all round, as on a flat floor.
        _, next_peak = max(ways, key=lambda way: depths[way[0] % len(peaks)])
        turns, higher = divmod(next_peak, len(peaks))
        start, end = sorted([peak * shape.step, peaks[higher] * shape.step + turns * TAU])
        all_round = chance_of_a_shape(*_valley(shape, peak))
        against_a_floor = all_round / max(1 - all_round, 1e-9) / ODDS_OF_A_SHAPE
        chance = min(chance_of_a_shape(start, end), against_a_floor)

        # On a flat top the highest point is anywhere, so this takes the middle of the top.
        around = np.arange(left, right + 1)
        crest = shape.values.take(around, mode="wrap") - _CREST * heights[number]
        summit = float(np.average(around, weights=crest.clip(0))) * shape.step
        basin = np.arange(node(left) - 1, node(right) + 2)
        values = draws.take(basin, axis=1, mode="wrap")
        drawn = summits(laps[basin], values)
        found = location(axis, summit, drawn[has_mode] if has_mode.sum() >= 20 else drawn, level)
        found.with_draws(location(axis, summit, drawn, level).draws)
        height, mass = float(heights[number] * axis.scale), float(masses[number])
        modes.append(Mode(found, float(has_mode.mean()) * chance, height, mass))
    return modes
