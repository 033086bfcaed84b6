"""Notice the week's rhythm in days of the year, where it would put a ripple on the seasons."""

import numpy as np

from circdens.arrays import TAU, Array

WEEK = 7.0
_CLEAR = 12.0


def has_weekly_ripple(days: Array, counts: Array) -> bool:
    """Whether a wave of a week stands above both chance and the waves of nearly that length."""
    totals = np.bincount((days % 365.25).astype(int), counts)
    waves = np.outer(1 / WEEK + np.arange(-8, 9) / 365, np.arange(len(totals)))
    power = np.abs(np.exp(1j * TAU * waves) @ totals) ** 2
    return bool(power[8] > _CLEAR * max(np.median(power), totals.sum()))
