"""How sharp a kernel rounded data can support.

A ripple two steps long is invisible in the counts, so narrow kernels can fit a flat stretch with a
comb. They are allowed only if the counts show a peak that wider ones could not make.
"""

import math

import numpy as np

import circdens as cd

NARROWEST_KERNEL, NARROWEST_IF_PEAKED = 0.7, 0.35
"""The least standard deviation of a kernel, as a share of the rounding step."""
_FLANK_SHARES = {1: 0.46, 2: 0.15}
"""For a peak this many cells wide, the share of the two cells beside it at the wider limit."""


def _is_peaked(observations: cd.Observations) -> bool:
    sites = observations.sites
    counts = observations.evened().counts / observations.power * sites.resolution / sites.widths
    for cells, share in _FLANK_SHARES.items():
        flanks = np.roll(counts, 1) + np.roll(counts, -cells)
        total = flanks + sum(np.roll(counts, -shift) for shift in range(cells))
        if (share * total - flanks > 2 * np.sqrt(share * (1 - share) * total)).any():
            return True
    return False


def top_level(observations: cd.Observations) -> float:
    """The highest log sharpness for data on one axis."""
    sites = observations.sites
    share = NARROWEST_IF_PEAKED if sites.binned and _is_peaked(observations) else NARROWEST_KERNEL
    return math.log(2 / max(share * sites.resolution, 1e-9) ** 2)
