"""From a user's columns to the rows in use, and how they were rounded."""

import numbers
from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from circdens.arrays import Array
from circdens.data import cleaning, lattice
from circdens.data.lattice import Lattice
from circdens.data.piles import Pile, heaping_step, spread_piles
from circdens.data.units import Axis
from circdens.data.weekdays import WEEK, has_weekly_ripple
from circdens.errors import InputError

Resolution = float | Literal["auto"]
Search = Literal["auto", "none"]


class Source(NamedTuple):
    """The rows as they were given, before dependence was allowed for."""

    length: int
    kept: cleaning.Mask | slice
    counts: Array
    beside: dict[str, Any]
    is_automatic: bool


def _is_automatic(dependence: Search) -> bool:
    if not (isinstance(dependence, str) and dependence in ("auto", "none")):
        raise InputError(
            f'dependence must be "auto" or "none", not {dependence!r}. To name the groups of '
            "dependent rows, use blocks."
        )
    return dependence == "auto"


def sifted(
    length: int,
    reasons: Sequence[tuple[str, Any]],
    counts: Any,
    weights: Any,
    blocks: Any,
    times: Mapping[str, Array],
    dependence: Search,
) -> tuple[Source, dict[str, int]]:
    """The rows in use, and the number left out for each reason, of these and of the columns'."""
    repeats, reasons = np.broadcast_to(1.0, length), list(reasons)
    if counts is not None:
        repeats = cleaning.amounts(counts, "counts", length, whole=True)
        reasons += [("missing count", np.isnan(repeats)), ("", repeats == 0)]
    if weights is not None:
        weights = cleaning.amounts(weights, "weights", length)
        reasons += [("missing weight", np.isnan(weights)), ("zero weight", weights == 0)]
    if blocks is not None:
        blocks = cleaning.companion(blocks, "blocks", length)
        reasons.append(("missing block", cleaning.blank_labels(blocks)))
    kept, excluded = cleaning.sift(reasons, repeats)
    columns = {"weights": weights, "blocks": blocks, **times}
    beside = {name: column[kept] for name, column in columns.items() if column is not None}
    return Source(length, kept, repeats[kept], beside, _is_automatic(dependence)), excluded


def rounding(
    values: Array, counts: Array, axis: Axis, resolution: Resolution, known_step: float
) -> Lattice:
    if isinstance(resolution, str) and resolution == "auto":
        found = lattice.detect(values, counts, axis.period, known_step)
        if axis.unit.style == "year" and found.step < WEEK and has_weekly_ripple(values, counts):
            return Lattice(WEEK, heaped=True, uneven=True)
        return found
    if not (isinstance(resolution, numbers.Real) and 0 <= float(resolution) <= axis.period / 2):
        raise InputError(
            f'resolution must be "auto", or from 0 to half the period; not {resolution!r}.'
        )
    return lattice.aligned(values, float(resolution), axis.period)


def with_piles(
    values: Array, counts: Array, axis: Axis, grid: Lattice, resolution: Resolution
) -> tuple[Array, Lattice, tuple[Pile, ...]]:
    """The counts and the lattice, once any piles on single values are allowed for."""
    if resolution == 0:
        return counts, grid, ()
    sizes = grid.step, axis.period
    counts, piles = spread_piles(
        values, counts, *sizes, may_spread=resolution == "auto", is_heaped=grid.heaped
    )
    if not grid.heaped and (step := heaping_step(piles, *sizes)):
        grid = Lattice(step, heaped=any(pile.reach for pile in piles))
    return counts, grid, piles
