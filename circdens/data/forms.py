"""Numbers that stand for something else, which the user has to name; and signs that they do."""

import re
from typing import Any, Literal, get_args

import numpy as np

from circdens.arrays import Array
from circdens.data.units import ZERO_DIRECTIONS, Unit
from circdens.errors import InputError, refuse_any

Form = Literal["plain", "tens", "hhmm", "uv", "uv-towards"]
TimeForm = Literal["epoch", "epoch-ms", "serial", "hhmm"]
_FEWEST_TENS = 30


def check_form(form: str | None, forms: Any, where: str) -> None:
    if form is not None and form not in get_args(forms):
        raise InputError(f"For {where}, form is one of {', '.join(get_args(forms))}; not {form!r}.")


def from_hhmm(values: Array) -> Array:
    """Hours, from hours and minutes run together."""
    hours, minutes = np.divmod(values, 100)
    problem = "is no time as HHMM. If it is a code, declare it with missing=[{:.15g}]"
    refuse_any((minutes >= 60) | (values < 0) | (values > 2400), values, problem)
    return np.asarray(hours + minutes / 60)


def converted(values: Array, form: Form, unit: Unit) -> Array:
    if form != "hhmm":
        return values * 10 if form == "tens" else values
    if unit.style != "clock":
        raise InputError('form="hhmm" is for the unit "hours".')
    return from_hhmm(values) * (unit.period / 24)


def from_components(east: Array, north: Array, form: Form, unit: Unit) -> Array:
    """Wind is named for where it comes from, and a current for where it goes."""
    turns = np.arctan2(north, east) / (2 * np.pi) + 0.5 * (form == "uv")
    turns -= ZERO_DIRECTIONS.index(unit.zero) / 4
    return np.asarray((-turns if unit.clockwise else turns) % 1 * unit.period)


def time_form_of(values: Array) -> str | None:
    """The form that numbers of this size would have, if they were timestamps of recent decades."""
    ranges = {"serial": (15_000, 75_000), "epoch": (2e8, 4e9), "epoch-ms": (2e11, 4e12)}
    middle = np.median(values)
    return next((form for form, (low, high) in ranges.items() if low < middle < high), None)


def suggestion(values: Array, unit: Unit) -> str | None:
    """What numbers that are too large for their unit may be."""
    is_whole, top = not (values % 1).any(), np.abs(values).max()
    if unit.style == "radians" and top <= 360:
        hours = ', or unit="hours" for times' * bool(top <= 24)
        return f'For degrees use unit="degrees"{hours}; for radians, wrap=True'
    if unit.style == "clock" and is_whole and (values % 100 < 60).all() and 100 <= top <= 2400:
        return 'If it is hours and minutes run together, give form="hhmm"'
    if unit.is_time and (form := time_form_of(values)):
        return f'If it is a timestamp, use Angles.from_times with form="{form}"'
    if unit.style == "year" and top == 366:
        return "Days are counted from 0, so take 1 from a day of the year"
    return None


def check_not_tens(values: Array, unit: Unit) -> None:
    if unit.style != "compass" or len(values) < _FEWEST_TENS:
        return
    if 0 <= values.min() < values.max() <= 36 and not (values % 1).any():
        raise InputError(
            "The bearings are all whole numbers from 0 to 36, so they may be tens of degrees. If "
            'so, give form="tens"; if they are degrees, form="plain".'
        )


def check_not_components(names: list[str]) -> None:
    pair = " ".join(names).lower()
    if len(names) == 2 and re.fullmatch(r"(\w*_)?u(\d|_|wnd|wind|comp|\b)\S* (\w*_)?v\S*", pair):
        raise InputError(
            f"{names[0]} and {names[1]} look like the components of a vector. For the direction it "
            'comes from, as of wind, give form="uv"; for where it goes, form="uv-towards"; and '
            'for two angles, form="plain".'
        )
