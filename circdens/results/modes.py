"""The peaks of an estimate, how sure each is, and where it lies."""

import numpy as np

from circdens.arrays import TAU, Array, Integers
from circdens.data.units import Axis
from circdens.results.estimate import Mode, location
from circdens.results.profile import FINE, Shape

LEAST_DIP = 0.02
"""A peak with a shallower dip beside it than this share of its height is only a ripple."""
LEAST_EXCESS = 0.002
"""Or one with less mass than this above that dip."""
REAL_RISE = 1.05
"""A draw has the mode if it is this many times higher at the peak than in both troughs."""


def _peaks_and_troughs(values: Array) -> tuple[Integers, Integers]:
    """Peaks, and one more trough around them, as rising indices that may pass a full turn."""
    start = int(values.argmin())
    closed = np.append(np.roll(values, -start), values[start])
    slope = np.diff(closed)
    moving = np.flatnonzero(np.abs(slope) > 1e-12 * values.max())
    turns = moving[1:][np.diff(slope[moving] > 0)]
    peaks, troughs = list(turns[::2]), [0, *turns[1::2], len(values)]

    def weakness(index: int) -> float:
        sill = max(closed[troughs[index]], closed[troughs[index + 1]])
        excess = (
            np.maximum(closed[troughs[index] : troughs[index + 1]] - sill, 0).sum() * TAU / FINE
        )
        return float(min((1 - sill / closed[peaks[index]]) / LEAST_DIP, excess / LEAST_EXCESS))

    scores = [weakness(index) for index in range(len(peaks))]
    while scores and min(scores) < 1:
        index = int(np.argmin(scores))
        if len(peaks) == 1:
            return np.array([], np.int64), np.array([], np.int64)
        # Fill in the shallower trough, and keep the higher of the two peaks that it parted.
        sill = max(
            [t for t in (index, index + 1) if 0 < t < len(peaks)], key=lambda t: closed[troughs[t]]
        )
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


def find_modes(shape: Shape, nodes: Array, draws: Array, axis: Axis, level: float) -> list[Mode]:
    """The highest first. `draws` holds the draws' values at the nodes."""
    peaks, troughs = _peaks_and_troughs(shape.values)
    laps = np.concatenate([nodes + lap * TAU for lap in range(-1, 3)])
    masses = np.diff(shape.density.cdf(troughs * TAU / FINE)[0])
    modes = []
    for peak, left, right, mass in zip(peaks, troughs, troughs[1:], masses, strict=False):
        first, top, last = (
            np.abs(laps - index * TAU / FINE).argmin() for index in (left, peak, right)
        )
        basin = np.arange(first - 1, last + 2)
        values = draws.take(basin, axis=1, mode="wrap")
        has_mode = values[:, top - basin[0]] > REAL_RISE * np.maximum(values[:, 1], values[:, -2])
        around = np.arange(peak - 1, peak + 2)
        summit = summits(around * TAU / FINE, shape.values.take(around, mode="wrap")[None])[0]
        drawn = summits(laps[basin], values[has_mode] if has_mode.sum() >= 20 else values)
        height = float(shape.values[peak % FINE] * axis.scale)
        modes.append(
            Mode(location(axis, summit, drawn, level), float(has_mode.mean()), height, float(mass))
        )
    return sorted(modes, key=lambda mode: -mode.density)
