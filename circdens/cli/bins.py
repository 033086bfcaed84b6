"""Add rows up into calendar months, or into the bins that --edges gives."""

from collections.abc import Callable

import numpy as np

from circdens.arrays import Array, Integers, wrap
from circdens.cli.columns import Columns, blanked, number_or_text
from circdens.data import cleaning
from circdens.data.angles import Angles, make_axis
from circdens.data.bins import binned_fields, checked_edges, checked_table
from circdens.data.columns import as_column
from circdens.data.parsing import is_date, month_number, parse
from circdens.data.times import months_since_1970, read_stamps
from circdens.data.units import MONTH_STARTS, Unit, as_unit
from circdens.errors import BadValueError, InputError, refuse_any


def _edges(listed: str, unit: Unit) -> Array:
    try:
        edges = parse(listed.split(","), unit)
    except BadValueError as error:
        raise InputError(error.describe(lambda _: "in --edges")) from None
    if not (len(edges) > 2 and (np.diff(edges) > 0).all() and np.isfinite(edges).all()):
        raise InputError("--edges must list three or more rising values.")
    return edges


def _in_months(columns: Columns) -> cleaning.Cleaned:
    (name,) = columns.names
    column, codes = columns.values(name), columns.codes(name)
    cells = as_column(column)
    if cells.dtype.kind == "M" or any(is_date(str(cell)) for cell in cells[:20]):
        seconds = read_stamps(blanked(column, codes), date_order=columns.flags.date_order).clock
        return months_since_1970(seconds) % 12, {"missing": np.isnan(seconds)}
    if cells.dtype.kind == "O":
        cells = np.array([month_number(cell or "") or cell for cell in cells], object)
    codes = [month_number(str(code)) or code for code in codes]
    numbers, left_out = cleaning.left_out_of(cells, None, codes)
    is_stray = ~np.logical_or.reduce([*left_out.values(), np.isin(numbers, range(1, 13))])
    refuse_any(is_stray, numbers, "is not a month from 1 to 12")
    return numbers - 1, left_out


def _in_bins(columns: Columns, unit: Unit, edges: Array) -> cleaning.Cleaned:
    flags, (name,) = columns.flags, columns.names
    cells, codes = as_column(columns.values(name)), columns.codes(name)
    values, left_out = cleaning.clean(cells, unit, codes, flags.wrap, flags.form)
    within = edges[0] + wrap(values - edges[0], edges[-1] - edges[0])
    return edges.searchsorted(within, "right") - 1, left_out


def bin_maker(columns: Columns) -> Callable[[Integers | slice], Angles]:
    """A function of some rows, each of which adds its count and exposure to its value's bin."""
    flags, is_monthly = columns.flags, columns.flags.unit == ["months"]
    unit = as_unit("year" if is_monthly else number_or_text((flags.unit or ["compass"])[0]))
    axis = make_axis(unit, flags.axial, (flags.origin or [0])[0])
    edges = checked_edges(MONTH_STARTS if is_monthly else _edges(flags.edges, unit), axis)
    bins, left_out = _in_months(columns) if is_monthly else _in_bins(columns, unit, edges)

    def amounts(name: str | None, what: str, whole: bool) -> Array:
        if not name:
            return np.ones(len(bins))
        return cleaning.amounts(columns.amounts(name, whole=whole), what, len(bins), whole=whole)

    counts = amounts(flags.counts, "counts", True)
    watched = amounts(flags.exposure, "exposure", False)
    left_out |= {"missing count": np.isnan(counts), "missing exposure": np.isnan(watched)}
    if (blocks := columns.blocks()) is not None:
        left_out["missing block"] = cleaning.blank_labels(blocks)
    unseen = (counts > 0) & (watched == 0) & ~np.logical_or.reduce(list(left_out.values()))
    refuse_any(unseen, counts, "has no exposure")

    def make(rows: Integers | slice) -> Angles:
        reasons = [(why, own[rows]) for why, own in left_out.items()]
        kept, excluded = cleaning.sift(reasons, counts[rows])
        used = np.arange(len(bins))[rows][kept]
        own, size = bins[used].astype(np.int64), len(edges) - 1
        if flags.counts and not flags.exposure and np.ptp(np.bincount(own, minlength=size)):
            raise InputError(
                "Some bins have more rows of counts than others, so they may not have been "
                "watched equally. Give --exposure, or as many rows for each bin."
            )
        checked_table(np.bincount(own, counts[used], size), None, size)
        exposure = watched[used] if flags.exposure else None
        labels = blocks if blocks is None else blocks[used]
        is_automatic = flags.dependence == "auto"
        fields = binned_fields(axis, edges, own, counts[used], exposure, labels, is_automatic)
        return Angles.assemble(**fields | {"excluded": excluded})

    return make
