"""Read timestamps: typed, as text in any common layout, as numbers, or as a date and a time."""

import datetime as dt
import re
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import numpy as np

from circdens.arrays import Array
from circdens.data import forms
from circdens.data.columns import as_arrow, as_column, is_text
from circdens.data.parsing import BLANKS, clock_time, is_blank, parse
from circdens.data.units import UNITS
from circdens.errors import BadValueError, InputError, refuse_any

DAY = 86_400.0
DateOrder = Literal["dmy", "mdy", "ymd"]
_SERIAL_OF_1970 = 25_569
_NOON = r" ?[ap]\.? ?m\.?"
_TIMED = (
    r"(?i)^(?P<date>.+?)(?:"
    rf"(?:t|[ ,]+)(?P<time>\d\d?(?:(?:[:h]\d\d){{1,2}}(?:[.,]\d+)?(?:{_NOON})?|{_NOON}))"
    r"|t(?P<packed>\d\d(?:\d\d){0,2}(?:\.\d+)?)"
    r") ?(?P<zone>z|utc|gmt|(?:utc|gmt)?[+-]\d\d(?::?\d\d)?)?$"
)
_NUMERIC_DATE = re.compile(r"(\d\d?)[-/. ](\d\d?)[-/. ](\d{4}|\d\d)")
_NOT_A_STAMP = "is not a timestamp; write it as 2021-07-31 or 2021-07-31T06:30"


class Read(NamedTuple):
    """Seconds since 1970 on the stamps' own clocks, and ahead of UTC; NaN where unknown."""

    clock: Array
    offsets: Array
    zone: Any = None
    """That of a column which has one."""
    unmarked_utc: int | None = None
    """A row with a literal Z among others with local offsets, which is likely a local time too."""


def _each_distinct(text: Any, convert: Callable[[str], float | str], written: Any) -> Array:
    """Convert each distinct text once. A string that comes back says what is wrong."""
    encoded = text.dictionary_encode()
    codes, results = np.asarray(encoded.indices), list(map(convert, encoded.dictionary.to_pylist()))
    for code, result in enumerate(results):
        if isinstance(result, str):
            row = int((codes == code).argmax())
            raise BadValueError(written[row].as_py(), row, result)
    return np.asarray(np.array(results, float)[codes])


def _text(column: Any) -> Any:
    """Arrow text, with "" for blanks."""
    import pyarrow as pa
    import pyarrow.compute as pc

    if (text := as_arrow(column)) is None or not is_text(text.type):
        values = as_column(column).tolist()
        cells = ["" if is_blank(value) else str(value).removesuffix(".0") for value in values]
        text = pa.chunked_array([cells], pa.string())
    text = pc.utf8_trim_whitespace(text.cast(pa.string()).combine_chunks().fill_null(""))
    return pc.if_else(pc.is_in(pc.utf8_lower(text), pa.array(BLANKS)), "", text)


def date_order_of(column: Any) -> DateOrder | None:
    """The order that a column's dates such as 13/02/2021 show, if any does. They must agree."""
    arrow = as_arrow(column)
    if not (is_text(arrow.type) if arrow is not None else as_column(column).dtype.kind in "OU"):
        return None
    import pyarrow.compute as pc

    text, witnesses = _text(column), dict[DateOrder, int]()
    for order, pattern in (("dmy", r"^{0}[-/. ]\d\d?"), ("mdy", r"^\d\d?[-/. ]{0}")):
        shows = pc.match_substring_regex(text, pattern.format(r"(1[3-9]|[23]\d)") + r"[-/. ]\d{4}")
        if (row := pc.index(shows, True).as_py()) >= 0:
            witnesses[order] = row  # type: ignore[index]
    if len(witnesses) > 1:
        day_first, month_first = witnesses["dmy"], witnesses["mdy"]
        other = text[month_first].as_py()
        problem = f"has the day first, but {other!r} ({{}}) has the month first. Write them alike"
        raise BadValueError(text[day_first].as_py(), day_first, problem, month_first)
    return next(iter(witnesses), None)


def _day(date: str, order: DateOrder | None, needs_date: bool) -> float | str:
    """Days since 1970."""
    from dateutil import parser

    if not date:
        return np.nan
    if (numeric := _NUMERIC_DATE.fullmatch(date)) and order is None and needs_date:
        third = ', or date_order="ymd"' * (len(numeric[3]) == 2)
        return (
            f'may have the day or the month first. Give date_order="dmy" or date_order="mdy"{third}'
        )
    is_day_first = bool(numeric) and order in ("dmy", None)
    date = re.sub(r"^(\d{4}):(\d\d):", r"\1-\2-", date)  # as cameras write it
    if not re.fullmatch(r"\d{8}|[^:]*\w\W+\w[^:]*", date):
        return _NOT_A_STAMP
    try:
        first, second = (
            parser.parse(date, default=default, dayfirst=is_day_first, yearfirst=order == "ymd")
            for default in (dt.datetime(2000, 1, 1), dt.datetime(2004, 2, 1))
        )
    except (ValueError, OverflowError):
        return _NOT_A_STAMP
    # dateutil fills in what is missing, and swaps a day and month that do not fit.
    is_swapped = numeric and order and first.month != int(numeric[1 if order == "mdy" else 2])
    if first != second or first.time() != dt.time() or (is_swapped and needs_date):
        return f'does not fit date_order="{order}"' if is_swapped else _NOT_A_STAMP
    return float(first.toordinal() - dt.date(1970, 1, 1).toordinal())


def _seconds(time: str) -> float | str:
    if not time:
        return np.nan
    if ":" not in time and time[-1].isdigit() and "h" not in time:
        time = re.sub(r"^(\d\d)(\d\d)?(\d\d)?", lambda m: ":".join(m.groups("00")), time)
    hours = clock_time(" ".join(time.lower().replace(",", ".").split()))
    return _NOT_A_STAMP if hours is None else round(hours * 3600, 6)


def _offset(zone: str) -> float:
    if not (found := re.search(r"([+-])(\d\d):?(\d\d)?", zone)):
        return 0.0 if zone else np.nan
    return float(f"{found[1]}1") * (int(found[2]) * 3600 + int(found[3] or 0) * 60)


def _check_bare_dates(seconds: Array, is_bare: Array, text: Any) -> None:
    """Some programs leave the time off at midnight. Otherwise it is a time that is not known."""
    times = seconds[~np.isnan(seconds)]
    if len(times) and (bare := is_bare.sum()):
        most = max(0.25, (bare > 3) * 1.5 / (len(np.unique(times)) + 1))
        if not times.all() or bare > most * (bare + len(times)):
            row, problem = int(is_bare.argmax()), "has no time of day, though others do"
            raise BadValueError(text[row].as_py(), row, f"{problem}; add it, or blank the value")


def _from_text(column: Any, order: DateOrder | None, needs_date: bool) -> Read:
    import pyarrow.compute as pc

    text = _text(column)
    parts = pc.extract_regex(text, _TIMED)
    dates = pc.coalesce(pc.struct_field(parts, "date"), text)
    time, packed, zones = (
        pc.struct_field(parts, name).fill_null("") for name in ("time", "packed", "zone")
    )
    if order is None and needs_date:
        order = date_order_of(text)
    days = _each_distinct(dates, lambda date: _day(date, order, needs_date), text)
    seconds = _each_distinct(pc.binary_join_element_wise(time, packed, ""), _seconds, text)
    offsets = _each_distinct(zones, _offset, text)
    _check_bare_dates(seconds, np.isnan(seconds) & ~np.isnan(days), text)
    literal = pc.index(pc.match_substring_regex(zones, "^[a-zA-Z]+$"), True).as_py()
    is_mixed = literal >= 0 and np.nan_to_num(offsets).any()
    return Read(days * DAY + np.nan_to_num(seconds), offsets, None, literal if is_mixed else None)


def _from_numbers(values: Array, form: str | None) -> Read:
    if form in ("epoch", "epoch-ms"):
        return Read(values / (1000 if form == "epoch-ms" else 1), np.zeros(len(values)))
    if form == "serial":
        return Read(np.round((values - _SERIAL_OF_1970) * DAY, 2), np.full(len(values), np.nan))
    row, advice = int(np.isfinite(values).argmax()), 'For a time of day, use the unit "hours"'
    if likely := forms.time_form_of(values[np.isfinite(values)]):
        advice = f'If it is one, give form="{likely}"'
    problem = f"is a number, and not plainly a timestamp. {advice}"
    raise BadValueError(float(values[row]), row, problem)


def read_column(column: Any, form: str | None, order: DateOrder | None, needs_date: bool) -> Read:
    arrow = as_arrow(column)
    dtype = getattr(column, "dtype", None) if arrow is None else arrow.type
    if arrow is not None and is_text(dtype) and form is None:
        return _from_text(arrow, order, needs_date)
    # pandas and Arrow both give a zoned column's instants in UTC.
    zone = getattr(dtype, "tz", None)
    values = np.asarray(column if arrow is None else arrow, "M8[us]") if zone else as_column(column)
    if values.dtype.kind == "M":
        clock = (values - np.datetime64(0, "s")) / np.timedelta64(1, "s")
        return Read(clock, np.full(len(clock), 0.0 if zone else np.nan), zone)
    if form in ("epoch", "epoch-ms", "serial") or values.dtype.kind in "iuf":
        numbers = parse(values)
        known = numbers[np.isfinite(numbers)]
        if form or not ((known > 1e7) & (known < 3e7) & (known % 1 == 0)).all():
            return _from_numbers(numbers, form)
    return _from_text(values, order, needs_date)


def with_times(dates: Read, column: Any, form: str | None) -> Read:
    """Dates, and times of day from a column of their own."""
    if np.nan_to_num(dates.clock % DAY).any():
        raise InputError("Of two columns, the first must be dates alone and the second times.")
    hours = parse(column, UNITS["hours"])
    hours = forms.from_hhmm(hours) if form == "hhmm" else hours * (24 if form == "serial" else 1)
    problem = 'is no time of day. If it is HHMM, give form="hhmm"'
    refuse_any((hours < 0) | (hours > 24), hours, problem)
    return dates._replace(clock=dates.clock + np.round(hours * 3600, 6))
