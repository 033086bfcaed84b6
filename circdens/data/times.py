"""Timestamps as positions in a day, a week or a year."""

import datetime as dt
import re
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple, Self, get_args
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import attrs
import numpy as np
from numpy.typing import NDArray

from circdens.arrays import Array, Integers
from circdens.data.columns import as_column, split_columns
from circdens.data.forms import TimeForm, check_form
from circdens.data.stamps import DAY, DateOrder, read_column, with_times
from circdens.data.units import MONTH_STARTS, UNITS, Unit
from circdens.errors import BadValueError, InputError

Cycle = Literal["day", "week", "year"]
Zone = str | dt.tzinfo | None
_EPOCH = dt.datetime(1970, 1, 1)
_QUARTER_HOUR = 900
_FEWEST_MONTHS = 4


class Stamps(NamedTuple):
    """Seconds since 1970 as the local clock shows them, NaN if missing."""

    clock: Array
    offsets: Array | None
    """Seconds ahead of UTC, if known."""
    zone_name: str

    def take(self, rows: Any) -> Self:
        offsets = None if self.offsets is None else self.offsets[rows]
        return self._replace(clock=self.clock[rows], offsets=offsets)


class Timed(NamedTuple):
    """Positions in a cycle, with the times that they came from."""

    positions: Array
    seconds: Array
    cycles: Array
    """The number of the day, week or year."""
    step: float = 0
    """The positions' resolution, if it is known."""
    left_out: Mapping[str, NDArray[np.bool_]] = {}


def _as_zone(tz: Zone) -> dt.tzinfo | None:
    if tz is None or isinstance(tz, dt.tzinfo):
        return tz
    tz = str(tz)
    try:
        if re.fullmatch(r"[+-]\d\d:?\d\d", tz):
            return dt.datetime.strptime(tz, "%z").tzinfo
        return ZoneInfo(tz)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise InputError(
            f'There is no time zone {tz!r}. Use a name such as "Europe/Brussels", or "+02:00".'
        ) from None


def _offsets_in(zone: dt.tzinfo, seconds: Array, *, local: bool) -> Array:
    """A zone's offsets at UTC instants or at its own clock times; they change on quarter hours."""
    quarters, inverse = np.unique(np.nan_to_num(seconds) // _QUARTER_HOUR, return_inverse=True)

    def offset(quarter: float) -> float:
        moment = _EPOCH + dt.timedelta(seconds=quarter * _QUARTER_HOUR)
        moment = moment.replace(tzinfo=zone if local else dt.UTC).astimezone(zone)
        return (moment.utcoffset() or dt.timedelta()).total_seconds()

    return np.array([offset(quarter) for quarter in quarters.tolist()])[inverse]


def read_stamps(
    timestamps: Any,
    tz: Zone = None,
    form: TimeForm | None = None,
    date_order: DateOrder | None = None,
    *,
    needs_date: bool = True,
) -> Stamps:
    """Stamps with an offset are converted to `tz`; those without are taken to be in it already."""
    if isinstance(timestamps, Stamps):
        return timestamps
    check_form(form, TimeForm, "timestamps")
    if date_order not in (None, *get_args(DateOrder)):
        raise InputError(f'date_order must be "dmy", "mdy" or "ymd", not {date_order!r}.')
    first, *others = split_columns(timestamps) or [[]]
    if len(others) > 1:
        raise InputError("Timestamps must be a single column, or a date and a time in two.")
    if form == "hhmm" and not others:
        raise InputError(
            'Times as HHMM need their dates in another column, or else the unit "hours".'
        )
    found = read_column(first, None if form == "hhmm" else form, date_order, needs_date or bool(tz))
    clock, offsets, own_zone, unmarked = with_times(found, others[0], form) if others else found
    if unmarked is not None and tz is None:
        problem = "is in UTC, though others have local offsets; give their zone as tz=ZONE"
        raise BadValueError(as_column(first)[unmarked], unmarked, problem)
    present, naive = ~np.isnan(clock), np.isnan(offsets)
    if zone := _as_zone(tz) or _as_zone(own_zone):
        offsets[naive] = _offsets_in(zone, clock[naive], local=True)
        instants = clock - offsets
        offsets[~naive] = _offsets_in(zone, instants[~naive], local=False)
        return Stamps(instants + offsets, offsets, str(zone))
    if naive[present].all():
        return Stamps(clock, None, "")
    if naive[present].any():
        row = int(np.flatnonzero(naive & present)[0])
        problem = "has no UTC offset, though others do; give tz=ZONE"
        raise BadValueError(as_column(first)[row], row, problem)
    return Stamps(clock, offsets, "local" if offsets[present].any() else "UTC")


def has_only_dates(stamps: Stamps) -> bool:
    present = stamps.clock[~np.isnan(stamps.clock)]
    return bool(len(present) and not (present % DAY).any())


def months_of(stamps: Stamps) -> Array | None:
    """Months since 1970, if the dates only name months: all one day of theirs, or all the last."""
    days = np.unique(stamps.clock[~np.isnan(stamps.clock)] // DAY).astype("M8[D]")
    if not has_only_dates(stamps) or len(days) < _FEWEST_MONTHS:
        return None
    if all(np.ptp(d - d.astype("M8[M]")) for d in (days, days + np.timedelta64(1, "D"))):
        return None
    return np.asarray(days.astype("M8[M]").astype(np.int64))


def months_since_1970(clock: Array) -> Integers:
    """A missing time gives 0."""
    days: Array = (np.nan_to_num(clock) // DAY).astype("M8[D]")
    return days.astype("M8[M]").astype(np.int64)


def _days_into_year(clock: Array) -> Array:
    months, starts = months_since_1970(clock), np.array(MONTH_STARTS)
    first, following = np.array([months, months + 1], "M8[M]").astype("M8[D]").astype(np.int64)
    number = months % 12
    through = (clock / DAY - first) / (following - first)
    return np.asarray(starts[number] + through * np.diff(starts)[number])


def on_cycle(stamps: Stamps, cycle: Cycle) -> tuple[Timed, Unit]:
    if cycle not in get_args(Cycle):
        raise InputError(f'cycle must be "day", "week" or "year", not {cycle!r}.')
    unit, dates = UNITS["hours" if cycle == "day" else cycle], has_only_dates(stamps)
    if cycle == "day" and dates and len(np.unique(stamps.clock)) > 1:
        raise InputError('These dates have no time of day. Use cycle="week" or cycle="year".')
    if stamps.zone_name and not dates:
        unit = attrs.evolve(unit, name=f"{unit.name} ({stamps.zone_name})", clock=stamps.zone_name)
    if cycle == "day":
        return Timed(stamps.clock % DAY / 3600, stamps.clock, stamps.clock // DAY), unit
    # A date stands for its whole day, whose middle is noon. 1970 began on a Thursday.
    clock = stamps.clock + dates * DAY / 2
    days: NDArray[Any] = (clock / DAY + 3) % 7 if cycle == "week" else _days_into_year(clock)
    cycles = np.round((clock / DAY + 3 * (cycle == "week") - days) / unit.period)
    # Within a year, the rhythm of the day is noise: it would put a ripple on every date.
    return Timed(days, stamps.clock, cycles, float(dates or cycle == "year")), unit
