"""How an atom on the torus leans along a diagonal, though it is made of upright kernels.

The atom is five beads on a line, each a product of one kernel for each axis. As it tilts they move
apart and sharpen, so it keeps the variances that its levels give and gains a correlation.
"""

import math

from circdens.compute import portable

BEAD_SHARES = tuple(share / 12 for share in (1, 3, 4, 3, 1))
BEAD_PLACES = tuple(place * math.sqrt(12 / 14) for place in range(-2, 3))
"""Along the line, with mean 0 and variance 1."""
BEADS = len(BEAD_SHARES)
CORRELATION_PER_TILT = 1 / 3
"""In this unit the data say about as much of a tilt as of a level, so the same steps suit both."""
MAX_CORRELATION = 0.72
"""Beyond this the beads would show as bumps, which catch on the data and hold a chain still."""


@portable
def correlation(tilt: float) -> float:
    return max(min(tilt * CORRELATION_PER_TILT, MAX_CORRELATION), -MAX_CORRELATION)


@portable
def sharpening(tilt: float) -> float:
    """How far a bead's levels are above its atom's."""
    return -math.log1p(-abs(correlation(tilt)))


@portable
def reach(tilt: float, axis: int) -> float:
    """The standard deviation of the beads' centres, as a signed share of the atom's width."""
    return math.sqrt(abs(correlation(tilt))) * (-1 if axis and tilt < 0 else 1)
