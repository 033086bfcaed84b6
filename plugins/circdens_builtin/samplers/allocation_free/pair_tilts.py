"""What a move on two atoms does to their tilts, so that it keeps their joint covariance too.

That covariance is linear in each tilt. With the difference of the two tilts held, its slope is
their `leverage`, which is thus the Jacobian of the map from tilts to covariance and difference.
"""

import math

from circdens.compute import Record, portable
from circdens_builtin.priors.tilt import CORRELATION_PER_TILT
from circdens_builtin.samplers.allocation_free.proposal import information
from circdens_builtin.samplers.mixture.atoms import separation
from circdens_builtin.samplers.mixture.state import TILT


@portable
def leverage(state: Record, atom: int) -> float:
    """The atom's mass times the covariance that it has for each unit of tilt."""
    widths = 2 * math.exp(-(state.level[atom, 0] + state.level[atom, 1]) / 2)
    return float(state.mass[atom] * widths * CORRELATION_PER_TILT)


@portable
def pair_leverage(state: Record, first: int, second: int) -> float:
    return leverage(state, first) + leverage(state, second)


@portable
def pair_covariance(state: Record, first: int, second: int) -> float:
    """The pair's mass times its covariance: that within each atom, and that between them.

    The second fades out for a pair that holds under about 30 observations, whose tilts answer to
    the prior. The fading depends on the joint mass alone, which these moves keep.
    """
    mass = state.mass[first] + state.mass[second]
    between = state.mass[first] * state.mass[second] / mass
    between *= separation(state, first, second, 0) * separation(state, first, second, 1)
    within = leverage(state, first) * state.level[first, TILT]
    within += leverage(state, second) * state.level[second, TILT]
    return float(within + between / (1 + 30 / information(state, mass)))


@portable
def tilt_pair(state: Record, first: int, second: int, covariance: float, contrast: float) -> None:
    """Give two atoms tilts that differ by `contrast`, and that make up this covariance."""
    state.level[first, TILT], state.level[second, TILT] = contrast, 0.0
    shortfall = covariance - pair_covariance(state, first, second)
    state.level[second, TILT] = shortfall / pair_leverage(state, first, second)
    state.level[first, TILT] += state.level[second, TILT]
