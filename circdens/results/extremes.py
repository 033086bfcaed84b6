"""What the counts alone say of a density's peak and trough.

A density is somewhere at least as high as its mean over any arc, and somewhere as low. That
holds for flat tops too, on which every smooth fit, and every draw, has bumps that the truth lacks.
"""

import numpy as np

from circdens.arrays import TAU, Array
from circdens.densities import CircleDensities
from circdens.results.observed import Observed

_LENGTHS = 24
_TRIES = 2.0
"""Arcs that overlap count as this many times more tries than those that fit side by side."""


def sure_extremes(
    observed: Observed, draws: CircleDensities, nodes: Array, reach: float
) -> tuple[float, float]:
    """The least that the peak can be and the most that the trough can, over the uniform density.

    Arcs of all lengths between nodes are tried. Each one's share may be off by `reach` standard
    errors, and by more for being one of many.
    """
    edges, size = np.concatenate([nodes, nodes + TAU]), observed.size
    starts = np.arange(len(nodes))
    stops = starts + np.unique(np.geomspace(1, len(nodes) - 1, _LENGTHS).astype(int))[:, None]
    below, drawn = np.append(0, observed.shares(edges).cumsum()), np.cov(draws.cdf(edges).T)
    spread = drawn[starts, starts] + drawn[stops, stops] - 2 * drawn[starts, stops]
    shares, widths = (below[stops] - below[starts]).clip(0, 1), (edges[stops] - edges[starts]) / TAU
    variances = shares * (1 - shares) + 1 / size
    # The arcsine of a share's root has one variance for all shares. Dependence can add to it.
    errors = np.sqrt(np.maximum(1 / size, spread / variances)) / 2
    limits = []
    for side, spans in [(-1, shares), (1, widths)]:
        tries = _TRIES / (2 * spans * (1 - spans).clip(0) + 1 / size).clip(max=1) ** 2
        allowed = np.sqrt(reach**2 + 2 * np.log(tries))
        angles = np.arcsin(np.sqrt((shares + side / size).clip(0, 1))) + side * allowed * errors
        limits.append(np.sin(angles.clip(0, TAU / 4)) ** 2 / widths)
    return max(float(limits[0].max()), 1.0), min(float(limits[1].min()), 1.0)
