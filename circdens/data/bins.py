"""Counts in bins, checked and added up."""

import math
from typing import Any

import numpy as np

from circdens.arrays import Array, Integers, wrap
from circdens.data import cleaning
from circdens.data.columns import as_column
from circdens.data.lattice import Lattice
from circdens.data.parsing import parse
from circdens.data.units import Axis
from circdens.dependence import Rows, search
from circdens.errors import InputError, NothingLeftError


def checked_edges(edges: Any, axis: Axis) -> Array:
    edges = parse(edges, axis.unit)
    is_rising = edges.ndim == 1 and len(edges) > 2 and (np.diff(edges) > 0).all()
    if not (is_rising and math.isclose(edges[-1] - edges[0], axis.period, rel_tol=1e-3)):
        raise InputError(
            f"The edges must rise through one period ({axis.period:g}), with at least two "
            "bins. For a stretch with no data, add a bin with a count or an exposure of 0."
        )
    return np.append(edges[:-1], edges[0] + axis.period)


def checked_table(counts: Any, exposure: Any, bins: int) -> tuple[Array, Array | None]:
    """Counts and exposures as flat arrays, one row of the table after another."""
    table = as_column(counts)
    if table.ndim > 2 or table.shape[-1] != bins:
        raise InputError(
            f"{bins + 1} edges need {bins} counts, one for each bin; or a table with a row of "
            "as many for each year or other block."
        )
    counts = cleaning.amounts(table.ravel(), "counts", table.size, whole=True)
    if exposure is not None:
        exposure = as_column(exposure)
        exposure = np.resize(exposure, table.size) if exposure.shape == (bins,) else exposure
        exposure = cleaning.amounts(exposure.ravel(), "exposure", table.size)
        if np.isnan(exposure).any() or counts[exposure == 0].any():
            raise InputError("Every bin needs an exposure, above 0 if it has any count.")
    if np.isnan(counts).any() or not counts.any():
        raise (InputError if counts.any() else NothingLeftError)(
            "The counts must not be missing or all 0. For a bin that was not watched, give a "
            "count of 0 and an exposure of 0."
        )
    return counts, exposure


def binned_fields(
    axis: Axis,
    edges: Array,
    bins: Integers,
    counts: Array,
    exposure: Array | None,
    blocks: Any,
    is_automatic: bool,
) -> dict[str, Any]:
    """The fields of an `Angles`, from rows that each add a count and an exposure to a bin."""
    middles = (edges[1:] + edges[:-1]) / 2
    radians = wrap(axis.to_radians(middles))[None, bins]
    rows = Rows(radians, bins[None], counts, blocks=blocks, exposure=exposure, is_binned=True)
    worth, dependence = search(rows, is_automatic=is_automatic)
    return {
        "values": axis.wrap(middles),
        "counts": np.bincount(bins, worth, len(middles)),
        "n": int(counts.sum()),
        "excluded": {},
        "axes": (axis,),
        "lattices": (Lattice(float(np.diff(edges).min())),),
        "edges": edges,
        "exposure": None if exposure is None else np.bincount(bins, exposure, len(middles)),
        "dependence": dependence,
    }
