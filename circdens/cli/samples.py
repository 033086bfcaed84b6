"""From a file and the flags to one `Angles` for each group."""

import argparse
import gc
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import attrs
import numpy as np

from circdens.arrays import Array, Integers, wrap
from circdens.cli import cells, groups
from circdens.cli.header import is_value
from circdens.cli.sources import read_table
from circdens.cli.table import Table, plain_name
from circdens.data import cleaning
from circdens.data.angles import Angles
from circdens.data.parsing import as_column, is_blank, is_date, parse
from circdens.data.units import MONTH_STARTS, Unit, UnitLike, as_unit
from circdens.errors import BadValueError, InputError


def _number_or_text(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text.strip()


def _codes(listings: list[str], column: str | None) -> list[str]:
    """The codes that apply to a column, from flags such as 0,990 or DD=0,990."""
    parts = (listing.rpartition("=") for listing in listings)
    own = (
        listed
        for name, _, listed in parts
        if not (name and column) or plain_name(name) == plain_name(column)
    )
    return [code for listed in own for code in listed.split(",") if code.strip()]


def _one_or_each(values: list[Any], default: Any) -> Any:
    return values if len(values) > 1 else next(iter(values), default)


@contextmanager
def _collector_paused() -> Iterator[None]:
    """A million rows are a million lists, and scanning them for cycles would triple the time."""
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


def read_samples(file: str, flags: argparse.Namespace) -> dict[str | None, Angles]:
    _check_flags(flags)
    codes = _codes(flags.missing, flags.column[0] if flags.column else None)
    with _collector_paused():
        options = {name: getattr(flags, name) for name in ("sheet", "delimiter", "decimal")}
        table = read_table(file, flags.column, codes=codes, **options)
        names = flags.column or [_only_column(table, flags)]
        columns = _Columns(table, flags, names, [_number_or_text(code) for code in codes])
        return {
            label: columns.angles(rows, label)
            for label, rows in groups.select(table, flags.where, flags.by, flags.case).items()
        }


def _check_flags(flags: argparse.Namespace) -> None:
    uses_sun = flags.latitude is not None or flags.longitude is not None
    is_timed, is_binned = flags.cycle or flags.tz or uses_sun, flags.edges or "months" in flags.unit
    faults = {
        "Give --unit (radians, degrees, compass, hours, day, months or the period), or --cycle "
        "for timestamps.": not (flags.unit or is_timed),
        "Give --column once, or twice for the torus. Three or more are not supported.": len(
            flags.column
        )
        > 2,
        "Give --unit once for each column.": len(flags.unit) > max(len(flags.column), 1),
        "Timestamps need no --unit but hours. Choose their --cycle.": is_timed
        and flags.unit not in ([], ["hours"]),
        "Sun time needs --latitude and --longitude, and a daily cycle.": uses_sun
        and (None in (flags.latitude, flags.longitude) or flags.cycle in ("week", "year")),
        "Timestamps and bins are for one column.": (is_timed or is_binned)
        and len(flags.column) > 1,
        "--exposure needs --edges, or --unit months.": flags.exposure and not is_binned,
        "Bins take no --weights, --blocks, --resolution or --cycle.": is_binned
        and (flags.weights or flags.blocks or flags.resolution or is_timed),
    }
    for message, is_at_fault in faults.items():
        if is_at_fault:
            raise InputError(message)


def _holds_values(sample: list[str]) -> bool:
    filled = [cell for cell in sample if not is_blank(cell)]
    return sum(map(is_value, filled)) > len(filled) / 3


def _only_column(table: Table, flags: argparse.Namespace) -> str:
    """The number of the one named column that could hold the angles."""
    taken = {flags.counts, flags.weights, flags.blocks, flags.by, flags.exposure}
    free = [i for i, name in enumerate(table.names) if name and name not in taken]
    if len(free) > 1:
        free = [i for i in free if _holds_values(table.cells(i)[:200])]
    if len(free) != 1:
        raise InputError(f"Choose the angles with --column. The columns are: {table.listing}.")
    return table.names[free[0]]


@attrs.define
class _Columns:
    table: Table
    flags: argparse.Namespace
    names: list[str]
    codes: list[float | str]
    _read: dict[str, list[str]] = attrs.field(factory=dict)

    def _text(self, name: str, rows: Integers) -> list[str]:
        if name not in self._read:
            self._read[name] = self.table.column(name)
        column = self._read[name]
        return column if len(rows) == len(column) else [column[row] for row in rows.tolist()]

    def _amounts(self, name: str | None, rows: Integers, *, whole: bool = False) -> Any:
        return name and cells.numbers(self._text(name, rows), self.flags.decimal, whole=whole)

    def angles(self, rows: Integers, label: str | None) -> Angles:
        try:
            is_binned = self.flags.edges or "months" in self.flags.unit
            return self._binned(rows) if is_binned else self._listed(rows)
        except BadValueError as error:
            raise InputError(error.describe(self.table.place(int(rows[error.row])))) from None
        except InputError as error:
            raise InputError(f"In group {label}: {error}" if label else str(error)) from None

    def _listed(self, rows: Integers) -> Angles:
        flags, first = self.flags, self._text(self.names[0], rows)
        options: dict[str, Any] = {
            "axial": flags.axial,
            "resolution": _one_or_each(list(map(_number_or_text, flags.resolution)), "auto"),
            "counts": self._amounts(flags.counts, rows, whole=True),
            "weights": self._amounts(flags.weights, rows),
            "blocks": flags.blocks and [cell.strip() for cell in self._text(flags.blocks, rows)],
            "origin": _one_or_each(flags.origin, 0),
        }
        has_dates = flags.unit == ["hours"] and any(map(is_date, first[:20]))
        if not (flags.cycle or flags.tz or flags.latitude or has_dates):
            units = [_number_or_text(unit) for unit in flags.unit]
            texts = [self._angle_text(name, rows, units) for name in self.names]
            values = np.array(texts, dtype=object).T
            return Angles(
                values,
                _one_or_each(units, None),
                missing=[_codes(flags.missing, name) for name in self.names]
                if any("=" in m for m in flags.missing)
                else self.codes,
                wrap=flags.wrap,
                **options,
            )
        # On the clock alone, it makes no difference which of day and month comes first.
        needs_date = flags.latitude or flags.tz or flags.cycle in ("week", "year")
        stamps = (
            ["" if _number_or_text(cell) in self.codes else cell for cell in first]
            if self.codes
            else first
        )
        stamps = cells.iso_timestamps(stamps, flags.date_order, needs_date=bool(needs_date))
        if flags.latitude is None:
            return Angles.from_times(stamps, flags.cycle or "day", tz=flags.tz, **options)
        north, east = (self._coordinate(given, rows) for given in (flags.latitude, flags.longitude))
        return Angles.from_sun_times(stamps, north, east, tz=flags.tz, **options)

    def _angle_text(self, name: str, rows: Integers, units: list[Any]) -> list[str]:
        text = self._text(name, rows)
        if self.flags.wrap or max(as_unit(unit).period for unit in units) >= 1000:
            return cells.numbers(text, self.flags.decimal)
        return cells.with_points(text)

    def _coordinate(self, given: str, rows: Integers) -> float | Array:
        number = _number_or_text(given)
        if isinstance(number, float):
            return number
        return parse(as_column(cells.with_points(self._text(given, rows))), None)

    def _binned(self, rows: Integers) -> Angles:
        """Each row adds its count and its exposure to the bin that holds its value."""
        flags, text = self.flags, self._text(self.names[0], rows)
        if flags.unit == ["months"]:
            unit: UnitLike = "year"
            edges = np.array(MONTH_STARTS, dtype=np.float64)
            named = as_column(
                [str(cells.month_number(cell) or cell) for cell in cells.with_points(text)]
            )
            values, left_out = cleaning.clean(named, Unit(12), self.codes, wrap=True)
            bins = values - 1
        else:
            unit = as_unit(_number_or_text(flags.unit[0]))
            edges = _edges(flags.edges, unit)
            values, left_out = cleaning.clean(
                as_column(cells.with_points(text)), unit, self.codes, wrap=flags.wrap
            )
            bins = (
                edges.searchsorted(
                    edges[0] + wrap(values - edges[0], edges[-1] - edges[0]), "right"
                )
                - 1
            )
        counts = np.ones(len(rows))
        if flags.counts:
            counts = cleaning.amounts(
                self._amounts(flags.counts, rows, whole=True), "counts", len(rows), whole=True
            )
        kept, excluded = cleaning.sift(
            [*left_out.items(), ("missing count", np.isnan(counts))], counts
        )
        if len(strays := np.arange(len(rows))[kept][~np.isin(bins[kept], range(len(edges) - 1))]):
            raise BadValueError(text[strays[0]], int(strays[0]), "is not a month from 1 to 12")

        def total(amounts: Array) -> Array:
            return np.bincount(bins[kept].astype(np.int64), amounts[kept], len(edges) - 1)

        exposure = None
        if flags.exposure:
            exposure = total(
                cleaning.amounts(self._amounts(flags.exposure, rows), "exposure", len(rows))
            )
        elif flags.counts and np.ptp(total(np.ones(len(rows)))):
            raise InputError(
                "Some bins have more rows of counts than others, so they may not have been "
                "watched equally. Give --exposure, or as many rows for each bin."
            )
        origin = _one_or_each(flags.origin, 0)
        angles = Angles.from_bins(
            total(counts), edges, unit, exposure=exposure, axial=flags.axial, origin=origin
        )
        return angles.replace(excluded=excluded)


def _edges(listed: str, unit: Unit) -> Array:
    try:
        edges = parse(as_column(listed.split(",")), unit)
    except BadValueError as error:
        raise InputError(error.describe("in --edges")) from None
    if not (len(edges) > 2 and (np.diff(edges) > 0).all() and np.isfinite(edges).all()):
        raise InputError("--edges must list three or more rising values.")
    return edges
