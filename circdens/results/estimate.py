"""Numbers with intervals."""

import numbers
from collections.abc import Callable
from typing import Any, Self, TypeVar

import attrs
import numpy as np

from circdens.arrays import Array, Integers, centred
from circdens.data import labels
from circdens.data.units import Axis
from circdens.errors import InputError

MOST_DRAWS = 2000


def spread_through(count: int, most: int = MOST_DRAWS) -> Integers:
    """At most so many of some draws' numbers."""
    return np.arange(min(count, most)) * count // min(count, most)


@attrs.frozen(slots=False)
class Estimate:
    """A value and its interval. For a location, the ends are left unwrapped across the seam.

    `float()` gives the value, and a format such as ".2f" gives all three numbers.
    """

    value: float
    lower: float
    upper: float

    @property
    def draws(self) -> Array:
        """For derived figures. Those of one fit's estimates go together, one for one."""
        if "_draws" not in vars(self):
            raise AttributeError("This estimate's interval does not come from draws.")
        return np.asarray(vars(self)["_draws"])

    def with_draws(self, draws: Array | None) -> Self:
        if draws is not None:
            vars(self)["_draws"] = draws[spread_through(len(draws))]
        return self

    def __float__(self) -> float:
        return float(self.value)

    def __format__(self, form: str) -> str:
        if not form:
            return repr(self)
        return f"{self.value:{form}} ({self.lower:{form}} to {self.upper:{form}})"

    def reaching(self, *values: float) -> Self:
        """The same, with an interval wide enough to hold these too."""
        lower, upper = float(min(self.lower, *values)), float(max(self.upper, *values))
        return attrs.evolve(self, lower=lower, upper=upper).with_draws(vars(self).get("_draws"))

    def extended(self, kind: Callable[..., "T"], *fields: Any) -> "T":
        """The same, as a kind that has more fields."""
        found = kind(self.value, self.lower, self.upper, *fields)
        return found.with_draws(vars(self).get("_draws"))


T = TypeVar("T", bound=Estimate)


@attrs.frozen
class Direction(Estimate):
    defined: bool
    """False if the data cannot tell the direction from its opposite."""


@attrs.frozen
class Sector(Estimate):
    label: str
    """Such as "NNE", "Mon" or "30°"."""
    centre: float


@attrs.frozen
class Mode:
    location: Estimate
    probability: float
    """The probability that the density is higher here than in the troughs on both sides,
    allowing that it may be uniform."""
    density: float
    mass: float
    """The estimate's mass between those troughs."""


@attrs.frozen
class Uniformity:
    log_bayes_factor: float
    """The natural log. Above 0 the data favour the prior, and below 0 the uniform density."""
    error: float
    """Its Monte Carlo standard error."""


def check_level(level: float) -> None:
    if not (isinstance(level, numbers.Real) and 0 < level < 1):
        raise InputError(f"level must lie between 0 and 1, such as 0.95; not {level!r}.")


def interval(value: Array | float, draws: Array, level: float) -> tuple[Array, Array]:
    """Equal-tailed limits over the first axis, widened if need be to hold the value."""
    check_level(level)
    # Sorting contiguous rows is several times quicker than np.quantile's selection.
    ordered = np.sort(np.ascontiguousarray(np.moveaxis(draws, 0, -1)))
    places = np.array([1 - level, 1 + level]) / 2 * (len(draws) - 1)
    below = ordered[..., np.floor(places).astype(int)]
    above = ordered[..., np.ceil(places).astype(int)]
    limits = below + places % 1 * (above - below)
    return np.minimum(limits[..., 0], value), np.maximum(limits[..., 1], value)


def estimate(value: float, draws: Array, level: float) -> Estimate:
    lower, upper = interval(value, draws, level)
    return Estimate(float(value), float(lower), float(upper)).with_draws(draws)


def as_sectors(axis: Axis, masses: list[Estimate]) -> list[Sector]:
    """The masses of all the equal sectors, with their names and middles."""
    names, middles = labels.sectors(axis, len(masses)), axis.sector_middles(len(masses)).tolist()
    return [mass.extended(Sector, *own) for mass, *own in zip(masses, names, middles, strict=True)]


def location(axis: Axis, radians: float, draws: Array, level: float) -> Estimate:
    """An angle in the data's unit, with an interval from the draws' offsets from it."""
    lower, upper = interval(0.0, offsets := centred(draws - radians) / axis.scale, level)
    value = float(axis.wrap(axis.from_radians(radians)))
    return Estimate(value, value + float(lower), value + float(upper)).with_draws(value + offsets)
