"""Write values the way their unit is read: degrees, clock times, weekdays and dates."""

import bisect
import math

import numpy as np

from circdens.arrays import Array
from circdens.data.units import MONTH_STARTS, Axis, Unit

WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
COMPASS_POINTS = tuple("N NNE NE ENE E ESE SE SSE S SSW SW WSW W WNW NW NNW".split())


def per(unit: Unit) -> str:
    """What a density in this unit is per."""
    if unit.style == "clock":
        return {1: "day", 24: "hour"}.get(int(unit.period), "unit")
    angles = {"radians": "radian", "degrees": "degree", "compass": "degree"}
    return "day" if unit.is_time else angles.get(unit.style, "unit")


def _clock(hours: float, *, seconds: bool = False) -> str:
    if seconds:
        minutes, second = divmod(round(hours * 3600) % 86_400, 60)
        return f"{minutes // 60:02}:{minutes % 60:02}:{second:02}"
    hour, minute = divmod(round(hours * 60) % 1440, 60)
    return f"{hour:02}:{minute:02}"


def position(axis: Axis, value: float, precision: float = math.inf) -> str:
    """A place on the circle, wrapped, with enough digits to show a difference of `precision`."""
    value, style = float(axis.wrap(value)), axis.unit.style
    if style == "clock":
        hours = 24 / axis.unit.period
        return _clock(value * hours, seconds=precision * hours < 1 / 30)
    if style == "week":
        day, minutes = divmod(round(value * 1440), 1440)
        return f"{WEEKDAYS[day % 7]} {_clock(minutes / 60)}"
    if style == "year":
        value %= MONTH_STARTS[-1]
        month = bisect.bisect_right(MONTH_STARTS, value) - 1
        return f"{int(value - MONTH_STARTS[month]) + 1} {MONTHS[month]}"
    finest = max(min(axis.unit.period / 1000, precision / 3), axis.unit.period * 1e-7)
    digits = max(0, math.ceil(-math.log10(finest)))
    rounded = axis.wrap(round(value, digits)) + 0.0
    return f"{rounded:.{digits}f}{'°' if style in ('degrees', 'compass') else ''}"


def sectors(axis: Axis, count: int) -> list[str]:
    if axis.unit.style == "compass" and not axis.axial and 16 % count == 0:
        return list(COMPASS_POINTS[:: 16 // count])
    if axis.unit.style == "week" and count == 7:
        return list(WEEKDAYS)
    middles = axis.sector_middles(count)
    if axis.unit.style in ("compass", "degrees"):
        return [f"{middle:.5g}°" for middle in axis.wrap(middles)]
    return [position(axis, middle) for middle in middles]


def length(unit: Unit, span: float) -> str:
    """A distance round the circle."""
    if unit.style in ("degrees", "compass"):
        return f"{span:.4g}°"
    if unit.style == "clock":
        seconds = span / unit.period * 86_400
        size, name = (3600, "h") if seconds > 3599 else (60, "min") if seconds > 59 else (1, "s")
        return f"{seconds / size:.3g} {name}"
    suffix = {"radians": " rad", "week": " d", "year": " d"}.get(unit.style, "")
    return f"{span:.4g}{suffix}"


def offset(unit: Unit, span: float) -> str:
    """The same with its sign, to three figures."""
    return "+-"[span < 0] + length(unit, float(f"{abs(span):.3g}"))


def _multiple_of_pi(quarters: int) -> str:
    top, bottom = (quarters / 4).as_integer_ratio()
    return {0: "0", 1: "π", -1: "-π"}.get(top, f"{top}π") + f"/{bottom}" * (bottom > 1)


def ticks(unit: Unit, start: float, stop: float) -> tuple[Array, list[str]]:
    """Round positions from `start` to `stop`, both included, and their labels."""
    if unit.style == "year":
        days = np.add.outer(np.arange(-2, 3) * unit.period, MONTH_STARTS[:-1]).ravel()
        shown = np.flatnonzero((start <= days) & (days <= stop))
        return days[shown], [MONTHS[month] for month in shown % 12]
    is_round = unit.period % 12 == 0 and unit.style == "number"
    parts = 7 if unit.style == "week" or unit.period == 7 else 12 if is_round else 8
    step = unit.period / parts
    numbers = range(math.ceil(start / step - 1e-9), math.floor(stop / step + 1e-9) + 1)

    def label(number: int) -> str:
        if unit.style == "compass":
            return COMPASS_POINTS[2 * number % 16]
        if unit.style == "clock":
            return _clock(number * 3)
        if unit.style == "week":
            return WEEKDAYS[number % 7]
        if math.isclose(unit.period, 2 * math.pi):
            return _multiple_of_pi(number)
        return f"{number * step:.4g}{'°' if unit.style == 'degrees' else ''}"

    return np.array(numbers) * step, [label(number) for number in numbers]
