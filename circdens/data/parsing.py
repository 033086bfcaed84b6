"""Turn a column of numbers, text or objects into floats, with NaN where a value is missing."""

import datetime as dt
import math
import numbers
import re
from collections.abc import Iterable
from decimal import Decimal
from typing import Any

import numpy as np

from circdens.arrays import Array
from circdens.data.columns import as_column
from circdens.data.labels import COMPASS_POINTS
from circdens.data.units import Unit
from circdens.errors import BadValueError

BLANKS = frozenset({"", "na", "n/a", "nan", "null", "none", "#n/a", "<na>", "nat", "-", "--", "."})
"""Text that stands for a missing value, in lower case."""
TWO_MARKS = 'may have a decimal mark or a thousands mark. Give decimal="point" or decimal="comma"'

_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?|[+-]?inf(inity)?", re.ASCII)
_CLOCK = re.compile(r"(\d{1,2})(?:[:h](\d\d)(?::(\d\d(?:\.\d+)?))?)? ?(?:([ap])\.? ?m\.?)?")
_DATE_START = re.compile(
    r"\s*(\d{1,4}[-/.]\d\d?[-/.]\d|\d{4}:\d\d:"
    r"|\d\d?[ -][A-Za-z]{3,9}[ -]\d|[A-Za-z]{3,9}\.? \d\d?, \d{4}|\d{4}-\d\d$)"
)
_PART = r"(\d+\.?\d*|\.\d+) ?"
_DEGREES = re.compile(
    rf"([+-]?){_PART}(?:°|º|˚|d|deg|degrees)(?: ?{_PART}['\u2032\u2019m]"
    rf"(?: ?{_PART}(?:''|[\"\u2033\u201ds])?)?)?"
)
_QUADRANT = re.compile(r"([ns]) ?(\d.*?) ?([ew])")
_MONTHS = (
    "january february march april may june july august september october november december".split()
)
_BEARINGS = {name.lower(): number / 16 for number, name in enumerate(COMPASS_POINTS)}


def is_blank(value: object) -> bool:
    if isinstance(value, str):
        return value.strip().lower() in BLANKS
    return value is None or str(value).lower() in BLANKS


def is_date(text: str) -> bool:
    """Whether the text starts like 2021-07-31, 31/7/21 or 31 Jul 2021."""
    return bool(_DATE_START.match(text))


def clock_time(text: str) -> float | None:
    if not (match := _CLOCK.fullmatch(text)):
        return None
    hour, minute, second = (float(part or 0) for part in match.groups()[:3])
    if match[4]:
        if not 1 <= hour <= 12:
            return None
        hour = hour % 12 + 12 * (match[4] == "p")
    hours = hour + minute / 60 + second / 3600
    return hours if minute < 60 and second < 61 and hours <= 24 else None


def month_number(text: str) -> int | None:
    """From 1 to 12, for an English month's name or its first letters."""
    stem = text.strip().lower().removesuffix(".")
    found = (n for n, name in enumerate(_MONTHS, 1) if len(stem) >= 3 and name.startswith(stem))
    return next(found, None)


def _degrees(text: str) -> float | None:
    """With a sign of degrees, and perhaps minutes and seconds."""
    if not (match := _DEGREES.fullmatch(text)):
        return None
    degrees, minutes, seconds = (float(part or 0) for part in match.groups()[1:])
    size = degrees + minutes / 60 + seconds / 3600
    return (-size if match[1] == "-" else size) if max(minutes, seconds) < 60 else None


def bearing(text: str) -> float | None:
    """A compass point, short or spelled out, or a quadrant bearing; as a fraction of a turn."""
    if match := _QUADRANT.fullmatch(text):
        offset = float(match[2]) if _NUMBER.fullmatch(match[2]) else _degrees(match[2])
        if offset is None or not 0 <= offset <= 90:
            return None
        offset = offset if (match[1] == "n") == (match[3] == "e") else -offset
        return (offset + 180 * (match[1] == "s")) % 360 / 360
    return _BEARINGS.get(re.sub(r"[ -]|(?<=n)orth|(?<=s)outh|(?<=e)ast|(?<=w)est", "", text))


def _tidy(text: str) -> str:
    text = " ".join(text.lower().replace("\N{MINUS SIGN}", "-").split())
    return re.sub(r"(?<=\d),(?=\d+\D*$)", ".", text) if text.count(",") == 1 else text


def is_angle(text: str) -> bool:
    """Whether the text is a number, or an angle or time in some unit."""
    text = _tidy(text)
    readings = (read(text) for read in (_NUMBER.fullmatch, _degrees, clock_time, bearing))
    return any(reading is not None for reading in readings)


def _from_text(text: str, unit: Unit | None) -> float | str:
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", text.strip()) and (unit is None or unit.period >= 1000):
        return TWO_MARKS
    if _NUMBER.fullmatch(text := _tidy(text)):
        return float(text)
    if unit is None:
        return "is not a number"
    if (degrees := _degrees(text)) is not None:
        return degrees if unit.period in (360, 180) else 'is in degrees; use the unit "degrees"'
    if (hours := clock_time(text)) is not None:
        if unit.style != "clock":
            return 'is a clock time; use the unit "hours"'
        return hours * (unit.period / 24)
    if (turns := bearing(text)) is not None:
        is_compass = unit.zero == "north" and unit.clockwise and unit.style != "clock"
        return turns * unit.period if is_compass else 'is a compass point; use the unit "compass"'
    if re.search(r"\.(csv|tsv|txt|xlsx|parquet)$", text):
        return "is the name of a file. Pass one column of it: circdens.read(FILE)[COLUMN]"
    if is_date(text):
        return "is a timestamp; use Angles.from_times"
    kinds = {"clock": "a number of hours or a clock time", "compass": "a number or a compass point"}
    kind = kinds.get(unit.style, "a number")
    return f"is not {kind}; correct it, or declare it with missing=[CODE]"


def _from_object(value: Any, unit: Unit | None) -> float | str:
    """The value as a float, or else what is wrong with it."""
    if is_blank(value):
        return math.nan
    if isinstance(value, str):
        return _from_text(value, unit)
    if isinstance(value, dt.date | np.datetime64):
        return "is a timestamp; use Angles.from_times"
    if isinstance(value, dt.time):
        return _from_text(value.replace(tzinfo=None).isoformat(), unit)
    if isinstance(value, dt.timedelta | np.timedelta64):
        if unit is None or unit.style != "clock":
            return 'is a length of time; use the unit "hours"'
        return float(np.timedelta64(value, "us") / np.timedelta64(1, "h")) * (unit.period / 24)
    if isinstance(value, numbers.Real | Decimal) and not isinstance(value, bool):
        return float(value)
    return "is not a real number"


def parse(given: Any, unit: Unit | None = None, skipped: Iterable[str] = ()) -> Array:
    """Floats in the unit, or plain numbers if there is none. Text in `skipped` gives NaN."""
    column = as_column(given)
    if column.dtype.kind in "iuf":
        return column.astype(np.float64, copy=False)
    if column.dtype.kind == "m" and unit and unit.style == "clock":
        return np.asarray(column / np.timedelta64(1, "h") * (unit.period / 24))
    values = list(column) if column.dtype.kind in "mM" else column.tolist()
    skipped = {text.strip().lower() for text in skipped}
    if not skipped and (plain := _plain_numbers(values)) is not None:
        return plain
    known: dict[str, float] = {}

    def convert(row: int, value: Any) -> float:
        is_skipped = isinstance(value, str) and value.strip().lower() in skipped
        if isinstance(result := math.nan if is_skipped else _from_object(value, unit), str):
            raise BadValueError(value, row, result)
        return known.setdefault(value, result) if isinstance(value, str) else result

    rows = enumerate(values)
    found = [known[v] if isinstance(v, str) and v in known else convert(row, v) for row, v in rows]
    return np.array(found, dtype=np.float64)


def _plain_numbers(values: list[Any]) -> Array | None:
    """The quick way, for text that holds nothing but numbers and common blanks."""
    try:
        if "_" in "".join(values):
            return None
        return np.array([v if v not in ("", "NA") else "nan" for v in values], dtype=np.float64)
    except (TypeError, ValueError):
        return None
