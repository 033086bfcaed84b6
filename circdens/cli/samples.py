"""From a file and the flags to one `Angles` for each group."""

import argparse
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, get_args

import numpy as np
import pyarrow as pa

from circdens.arrays import Array, Integers
from circdens.cli.bins import bin_maker
from circdens.cli.columns import Columns, blanked, columns_beside, listed_codes, number_or_text
from circdens.cli.flags import picked
from circdens.data import forms
from circdens.data.angles import Angles
from circdens.data.cleaning import clean_table
from circdens.data.parsing import is_blank, parse
from circdens.data.stamps import date_order_of
from circdens.data.times import read_stamps
from circdens.data.units import as_unit
from circdens.errors import BadValueError, InputError, NothingLeftError
from circdens.io import Table, read
from circdens.io.groups import Selector, holds_dates
from circdens.io.header import is_value
from circdens.system.progress import announce

Rows = Integers | slice
_WORTH_SAYING = ("summary row", "note below the table", "comment")


def _one_or_each(values: list[Any], default: Any) -> Any:
    return values if len(values) > 1 else next(iter(values), default)


class Name(str):
    """A group's name as it is printed, with the labels that make it."""

    parts: tuple[str, ...]

    @classmethod
    def of(cls, parts: tuple[str, ...]) -> "Name":
        name = cls(" / ".join(f'"{p}"' if " / " in p and len(parts) > 1 else p for p in parts))
        name.parts = parts
        return name


def open_table(file: str, flags: argparse.Namespace, columns: list[str]) -> Table:
    options = picked(flags, "sheet delimiter decimal summary_rows")
    codes = [code for _, code in listed_codes(flags.missing)]
    table = read(file, columns=columns, missing=codes, **options)
    if said := [f"{table.skipped[why]:,} {why}" for why in _WORTH_SAYING if why in table.skipped]:
        announce(f"lines left out: {', '.join(said)}.")
    if not columns and (notes := table.skipped.get("note above the table")):
        announce(f"taking {notes:,} lines above the table as notes.")
    if flags.on and not flags.join:
        raise InputError("--on names the columns that match, and needs --join.")
    return table.join(read(flags.join), flags.on) if flags.join else table


def open_columns(file: str, flags: argparse.Namespace) -> tuple[Columns, dict[Name | None, Rows]]:
    """And each group's places among the chosen rows."""
    _check_flags(flags)
    table = open_table(file, flags, flags.column)
    selector = Selector(table, flags.case, flags.tz, flags.date_order)
    rows, groups = selector.divided(flags.where, flags.by)
    columns = Columns(selector, flags, flags.column or [_only_column(table, flags)], rows)
    named: dict[Name | None, Rows] = {Name.of(parts): own for parts, own in groups.items()}
    return columns, named or {None: slice(None)}


def samples_in(
    columns: Columns, groups: dict[Name | None, Rows]
) -> Iterator[tuple[Name | None, Angles | None]]:
    """One at a time, with None for a group that has no values."""
    flags, skipped = columns.flags, columns.table.skipped
    with located(columns, slice(None), None):
        make = bin_maker(columns) if flags.edges or "months" in flags.unit else _maker(columns)
    for label, rows in groups.items():
        angles = None
        with located(columns, rows, label):
            angles = make(rows)
        if angles and label is None and "summary row" in skipped:
            excluded = {**angles.excluded, "summary row": skipped["summary row"]}
            angles = angles.replace(excluded=excluded)
        yield label, angles


@contextmanager
def located(columns: Columns, rows: Rows, label: str | None) -> Iterator[None]:
    """Name an error's line or group. A group with nothing left is only announced."""
    try:
        yield
    except BadValueError as error:

        def place(row: int) -> str:
            return columns.place(row if isinstance(rows, slice) else rows[row])

        raise InputError(error.describe(place)) from None
    except InputError as error:
        if label is None:
            raise
        if not isinstance(error, NothingLeftError):
            raise InputError(f"In group {label}: {error}") from None
        announce(f"leaving out group {label!r}. {error}")


def read_samples(file: str, flags: argparse.Namespace) -> dict[Name | None, Angles]:
    found = {label: angles for label, angles in samples_in(*open_columns(file, flags)) if angles}
    if not found:
        raise nothing_left(flags)
    return found


def nothing_left(flags: argparse.Namespace) -> InputError:
    return InputError(f"No group of {' and '.join(flags.by)} has any values left to fit.")


def _is_timed(flags: argparse.Namespace) -> bool:
    has_time_form = flags.form in get_args(forms.TimeForm) and flags.form != "hhmm"
    return has_time_form or any(picked(flags, "cycle tz latitude longitude gap").values())


def _check_flags(flags: argparse.Namespace) -> None:
    place, width = (flags.latitude, flags.longitude), len(flags.column)
    is_timed, is_binned = _is_timed(flags), flags.edges or "months" in flags.unit
    time_units = ["hours"], ["day"], [flags.cycle or "week"], [flags.cycle or "year"]
    if not (flags.unit or is_timed or flags.form):
        raise InputError(
            "Give --unit (radians, degrees, compass, hours, day, months or the period), or --cycle "
            "for timestamps."
        )
    if width > 2:
        raise InputError(
            "Give --column once, or twice for the torus. Three or more are not supported."
        )
    if max(map(len, (flags.unit, flags.origin, flags.resolution))) > max(width, 1):
        raise InputError("Give --unit, --origin and --resolution once, or once for each column.")
    if is_timed and flags.unit and flags.unit not in time_units:
        raise InputError("Timestamps need no --unit but their cycle's. Choose it with --cycle.")
    if place != (None, None) and (None in place or flags.cycle in ("week", "year")):
        raise InputError("Sun time needs --latitude and --longitude, and a daily cycle.")
    if flags.within and not flags.gap:
        raise InputError("--within needs --gap, such as --gap 30min.")
    if is_binned and width > 1:
        raise InputError("Bins are for one column.")
    if flags.exposure and not is_binned:
        raise InputError("--exposure needs --edges, or --unit months.")
    if is_binned and (flags.weights or flags.resolution or is_timed):
        raise InputError("Bins take no --weights, --resolution or --cycle.")


def _first_cells(table: Table, index: int) -> list[str]:
    cells = map(str, next(table.cells(index))[:200].to_pylist())
    return [cell for cell in cells if not is_blank(cell)]


def _only_column(table: Table, flags: argparse.Namespace) -> str:
    """The one named column that could hold the angles."""
    taken = {*columns_beside(flags), *flags.by}
    free = [i for i, name in enumerate(table.names) if name and name not in taken]
    if len(free) > 1:
        samples = {i: _first_cells(table, i) for i in free[:40]}
        free = [i for i, cells in samples.items() if sum(map(is_value, cells)) > len(cells) / 3]
    if len(free) != 1:
        raise InputError(f"Choose the angles with --column. The columns are: {table.listing}.")
    return table.names[free[0]]


def _maker(columns: Columns) -> Callable[[Rows], Angles]:
    """Read the columns once, and give a function that makes a sample of some of their rows."""
    flags = columns.flags
    beside = {
        "counts": columns.amounts(flags.counts, whole=True),
        "weights": columns.amounts(flags.weights),
        "blocks": columns.blocks(),
        "within": columns.labels(flags.within) if flags.within else None,
    }
    shared = {
        "axial": flags.axial,
        "resolution": _one_or_each(list(map(number_or_text, flags.resolution)), "auto"),
        "dependence": flags.dependence,
        "origin": _one_or_each(flags.origin, 0),
    } | ({"gap": flags.gap} if flags.gap else {})

    def options(rows: Rows) -> dict[str, Any]:
        own = {name: column[rows] for name, column in beside.items() if column is not None}
        # A rare species may have come to one camera alone, which must not stop the others.
        if flags.by and "blocks" in own and len(np.unique(own["blocks"])) == 1:
            announce(f"a group has one {flags.blocks}, so its intervals are for that one alone.")
            del own["blocks"]
        return shared | own

    values = [columns.values(name) for name in columns.names]
    has_time_unit = flags.unit in (["hours"], ["week"], ["year"])
    if _is_timed(flags) or (has_time_unit and holds_dates(values[0])):
        return _timed_maker(columns, values, options)
    implied = "hours" if flags.form == "hhmm" else "compass"
    unit = _one_or_each([number_or_text(unit) for unit in flags.unit], implied)
    codes = [columns.codes(name) for name in columns.names]
    missing = codes if any("=" in listing for listing in flags.missing) else codes[0]
    table = pa.table(values, names=[name + " " * i for i, name in enumerate(columns.names)])
    form = flags.form
    if form is None:
        forms.check_not_components(columns.names)
    if form is None and flags.by:
        units = [as_unit(one) for one in (unit if isinstance(unit, list) else [unit] * len(values))]
        clean_table(values, units, missing, wrap=flags.wrap, form=None)
        form = "plain"

    def make(rows: Rows) -> Angles:
        own = table if isinstance(rows, slice) else table.take(rows)
        return Angles(own, unit, missing=missing, wrap=flags.wrap, form=form, **options(rows))

    return make


def _timed_maker(
    columns: Columns, values: list[Any], options: Callable[[Rows], dict[str, Any]]
) -> Callable[[Rows], Angles]:
    flags = columns.flags
    cycle: Any = flags.cycle or next((u for u in flags.unit if u in ("week", "year")), "day")
    # On the clock alone, it makes no difference which of day and month comes first.
    needs_date, order = bool(flags.latitude or flags.tz or cycle != "day"), flags.date_order
    if order is None and needs_date and columns.rows is not None:
        try:
            order = date_order_of(columns.table.written(columns.names[0]))
        except BadValueError as error:
            raise InputError(error.describe(columns.table.place)) from None
    values = list(map(blanked, values, map(columns.codes, columns.names)))
    table = pa.table(values, names=["date", "time"][: len(values)])
    stamps = read_stamps(table, flags.tz, flags.form, order, needs_date=needs_date)
    if flags.latitude is None:
        return lambda rows: Angles.from_times(stamps.take(rows), cycle, **options(rows))
    north = _coordinate(columns, flags.latitude, len(table))
    east = _coordinate(columns, flags.longitude, len(table))
    return lambda rows: Angles.from_sun_times(
        stamps.take(rows), north[rows], east[rows], **options(rows)
    )


def _coordinate(columns: Columns, given: str, rows: int) -> Array:
    if isinstance(number := number_or_text(given), float):
        return np.broadcast_to(number, rows)
    return parse(columns.details(given), as_unit("degrees"))
