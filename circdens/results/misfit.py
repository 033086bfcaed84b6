"""Compare a fit with the counts that it came from, and say what a user should know."""

from collections.abc import Iterator

import numpy as np

from circdens.arrays import TAU
from circdens.data import labels
from circdens.data.angles import Angles
from circdens.densities import CircleDensities

_FINE_CELLS, _MOST_EDGES = 2**16, 4096
_CLEAR_DEVIANCE = 30.0
"""Passed by chance, on any of the arcs, in under one fit of a thousand."""
_LEAST_MASS, _LEAST_RATIO = 0.002, 1.05
_PILES_NAMED = 3


def _worst_arc(data: Angles, density: CircleDensities) -> tuple[float, float, float, float] | None:
    """The ends of the arc, of any length, whose count is clearly off; its count, and the fit's."""
    from scipy.special import xlogy

    most = int(min(_MOST_EDGES, 64 + data.counts.sum() / 2))
    cells = data.observations.in_cells(_FINE_CELLS if len(data.counts) > 2000 else 4096)
    ruler = np.append(0, (cells.counts / cells.size + cells.sites.uniform).cumsum()[:-1])
    cells = cells.merged(np.flatnonzero(np.diff((ruler * (most / 2)).astype(int), prepend=-1)))
    count, size = len(cells.counts), cells.size
    shares = np.tile([cells.counts, cells.expected(density)[0]], 2) / size
    running = np.pad(shares.cumsum(axis=1), [(0, 0), (1, 0)])
    lengths = 2 ** np.arange(max(count.bit_length() - 1, 1))[:, None]
    in_arcs = running[:, np.arange(count) + lengths] - running[:, None, :count]
    seen, due = in_arcs.clip(1e-15, 1 - 1e-15)
    deviance = 2 * size * (xlogy(seen, seen / due) + xlogy(1 - seen, (1 - seen) / (1 - due)))
    deviance *= np.abs(seen - due) > _LEAST_MASS
    deviance *= np.abs(np.log(seen / due)) > np.log(_LEAST_RATIO)
    level, start = np.unravel_index(deviance.argmax(), deviance.shape)
    if deviance[level, start] < _CLEAR_DEVIANCE:
        return None
    laps, end = divmod(start + lengths[level, 0], count)
    edges = cells.sites.nodes
    return float(edges[start]), edges[end] + laps * TAU, seen[level, start], due[level, start]


def misfit(data: Angles, density: CircleDensities) -> Iterator[str]:
    if data.lattices[0].uneven or not (arc := _worst_arc(data, density)):
        return
    axis = data.axes[0]
    width = (arc[1] - arc[0]) / axis.scale
    start, end = (labels.position(axis, axis.from_radians(at), width) for at in arc[:2])
    yield (
        f"The fit does not agree with the counts: {arc[2]:.1%} of the data lie from {start} to "
        f"{end}, where it puts {arc[3]:.1%}. Its intervals do not allow for that."
    )


def piles(data: Angles) -> Iterator[str]:
    if not data.piles:
        return
    axis, named = data.axes[0], data.piles[:_PILES_NAMED]
    listed = ", ".join(f"{labels.position(axis, p.value)} ({p.share:.1%})" for p in named)
    others = len(data.piles) - len(named)
    treatment = (
        "Heaps on round values were read as rounded, and spread over the values around them."
        if any(pile.reach for pile in data.piles)
        else "They were fitted as they stand."
    )
    yield (
        f"Far more rows are exactly {listed}{f' and {others} more' * bool(others)} than are near "
        f"it. {treatment} If such a value stands for no data, leave it out with missing= "
        "(--missing)."
    )
