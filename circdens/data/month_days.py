"""Dates that heap on a day of the month, as when an unknown day is entered as the 1st."""

import numpy as np

from circdens.arrays import Array, Integers
from circdens.data.piles import Pile
from circdens.data.units import MONTH_STARTS

_STARTS = np.array(MONTH_STARTS)
_FALSE_ALARM, _LEAST_RATIO = 1e-4, 1.25
_LEAST_NAMED = 0.01


def _cells(days: Array) -> Integers:
    """Of a table of 12 months by 31 days."""
    days = days % _STARTS[-1]
    month = (_STARTS.searchsorted(days, "right") - 1).clip(max=11)
    return np.asarray(31 * month + (days - _STARTS[month]).astype(int).clip(max=30))


def _true_shares(table: Array) -> Array:
    """The share of each cell's rows that the days beside it account for; 1 if it is no heap."""
    from scipy.special import betainc

    beside = (np.roll(table, 1, axis=1) + np.roll(table, -1, axis=1)) / 2
    beside[:, 0], beside[:, 28:] = table[:, 1:3].mean(axis=1), table[:, 28:]
    # A holiday lifts one month alone, and so does 1 January where it stands for a whole year.
    others = np.arange(12)[:, None] != (table - beside).argmax(axis=0)
    others[1:, 0] |= (table > 2 * beside + 2)[:, 0].sum() > 1
    seen, due = (table * others).sum(axis=0), (beside * others).sum(axis=0)
    is_heap = betainc(seen + 1e-9, 2 * due + 1, 1 / 3) < _FALSE_ALARM
    shares = (beside + (due + 0.5) / (seen + 0.5)) / (table + 1)
    return np.where(is_heap & (seen > _LEAST_RATIO * due), shares.clip(max=1), 1)


def spread_within_months(days: Array, counts: Array) -> tuple[Array | float, tuple[Pile, ...]]:
    """Factors that give each heap's excess to the rest of its month; and the large heaps."""
    cell = _cells(days)
    table = np.bincount(cell, counts, 12 * 31).reshape(12, 31)
    if (kept := _true_shares(table)).min() == 1:
        return 1.0, ()
    factors = kept * (table.sum(axis=1) / ((table * kept).sum(axis=1) + 1e-300))[:, None]
    shares = (table * (kept < 1)).ravel() / table.sum()
    named = np.argsort(-shares)[: (shares >= _LEAST_NAMED).sum()]
    reach = _STARTS[-1] / 24
    piles = (Pile(float(days[(cell == at).argmax()]), float(shares[at]), reach) for at in named)
    return factors.ravel()[cell], tuple(piles)
