"""Units of angle and time, and the map between a unit and radians."""

import math
import numbers
from typing import Literal

import attrs
import numpy as np

from circdens.arrays import TAU, AnyArray, Array, wrap
from circdens.errors import InputError

Style = Literal["number", "radians", "degrees", "compass", "clock", "week", "year"]
ZERO_DIRECTIONS = ("east", "north", "west", "south")
MONTH_STARTS = (0, 31, *(d + 0.25 for d in (59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365)))
"""Days from 1 January, and the year's end. February has 28.25 days, so all years line up."""


@attrs.frozen
class Unit:
    """A full turn is `period`. The rest says how values are read, printed and drawn."""

    period: float = attrs.field()
    zero: Literal["east", "north", "west", "south"] = attrs.field(default="east")
    """Where zero is drawn on a polar plot."""
    clockwise: bool = False
    name: str = ""
    """The label of an axis."""
    style: Style = "number"
    clock: str = ""
    """For times, the time zone or other clock that they were read on, if it is known."""

    @property
    def is_time(self) -> bool:
        return self.style in ("clock", "week", "year")

    @period.validator
    def _is_positive(self, _: object, period: float) -> None:
        if isinstance(period, bool) or not isinstance(period, numbers.Real):
            raise InputError(f"A period must be a number, not {period!r}.")
        if not 0 < period < math.inf:
            raise InputError(f"A period must be positive and finite, not {period!r}.")

    @zero.validator
    def _is_direction(self, _: object, zero: str) -> None:
        if zero not in ZERO_DIRECTIONS:
            raise InputError(f"zero must be one of {', '.join(ZERO_DIRECTIONS)}; not {zero!r}.")


UNITS = {
    "radians": Unit(TAU, name="angle (radians)", style="radians"),
    "degrees": Unit(360.0, name="angle (degrees)", style="degrees"),
    "compass": Unit(360.0, "north", True, "bearing (degrees)", "compass"),
    "hours": Unit(24.0, "north", True, "time of day", "clock"),
    "day": Unit(1.0, "north", True, "time of day", "clock"),
    "week": Unit(7.0, "north", True, "day of the week", "week"),
    "year": Unit(MONTH_STARTS[-1], "north", True, "time of year", "year"),
}
UnitLike = Unit | str | float


def as_unit(unit: UnitLike) -> Unit:
    if isinstance(unit, Unit):
        return unit
    if not isinstance(unit, str):
        return attrs.evolve(Unit(unit), period=float(unit), name=f"value (period {unit:g})")
    if unit.lower() not in UNITS:
        raise InputError(f"There is no unit {unit!r}. Use {', '.join(UNITS)}, or the period.")
    return UNITS[unit.lower()]


@attrs.frozen
class Axis:
    """One column's unit. Inside, the origin is 0 radians and one period of the data is 2 pi."""

    unit: Unit
    axial: bool = False
    origin: float = 0.0

    @property
    def period(self) -> float:
        """The period of the data: for axial data, half a turn."""
        return self.unit.period / 2 if self.axial else self.unit.period

    @property
    def scale(self) -> float:
        """Radians to one of the unit."""
        return TAU / self.period

    def to_radians(self, values: AnyArray) -> AnyArray:
        return (values - self.origin if self.origin else values) * self.scale

    def from_radians(self, radians: AnyArray) -> AnyArray:
        return self.origin + radians / self.scale

    def wrap(self, values: AnyArray) -> AnyArray:
        """Values moved into [origin, origin + period)."""
        if not self.origin:
            return wrap(values, self.period) + 0.0
        return self.origin + wrap(values - self.origin, self.period)

    def sector_middles(self, count: int) -> Array:
        """Of equal sectors. Seven in a week are its days; other units centre one on zero."""
        shift = 0.5 if self.unit.style in ("week", "year") else 0
        return np.asarray((np.arange(count) + shift) * self.period / count)

    def sector_edges(self, count: int) -> Array:
        """In radians, rising through one turn."""
        middles = self.sector_middles(count)
        edges = np.append(middles, middles[0] + self.period) - self.period / count / 2
        return np.asarray(self.to_radians(edges))

    def same_circle(self, other: "Axis") -> bool:
        """Whether a value means the same on both."""
        mine, theirs = ((a.period, a.axial, a.unit.zero, a.unit.clockwise) for a in (self, other))
        clocks = {self.unit.clock, other.unit.clock}
        # A clock that is not known may be any zone's, but it does not follow the sun.
        return mine == theirs and len(clocks if "sun" in clocks else clocks - {"", "local"}) < 2
