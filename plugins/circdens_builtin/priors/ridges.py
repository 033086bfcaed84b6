"""Whether pairs of angles run along diagonals, so that tilted atoms are worth their cost."""

import numpy as np

import circdens as cd

MOST_TILTED = 3000
"""More pairs than this support enough upright atoms, and those mix far faster."""
_CONCENTRATIONS = (5, 20, 80, 320)
_CLEAR_SCORE = 2.5


def shows_ridges(observations: cd.Observations) -> bool:
    """Whether, at some scale, near neighbours lie along one diagonal more than along the other.

    Each pair of points scores the product of their offsets on the two axes, faded with distance.
    The mean score is compared with its standard error as a U-statistic.
    """
    table, size = np.zeros([len(sites) for sites in observations.axes]), observations.size
    np.add.at(table, tuple(np.asarray(observations.members)), observations.counts)
    offsets = [sites.centres[:, None] - sites.centres for sites in observations.axes]
    for concentration in _CONCENTRATIONS:
        first, second = (np.sin(d) * np.exp(concentration * (np.cos(d) - 1)) for d in offsets)
        by_point, squares = first @ table @ second.T, first**2 @ table @ second.T**2
        total = (table * by_point).sum()
        variance = (table * (4 * (by_point - total / size) ** 2 + 2 * squares)).sum()
        if abs(total) > _CLEAR_SCORE * np.sqrt(variance) + 1e-9:
            return True
    return False
