"""Each kind of covariate: how its values are read, and the columns that stand for them."""

import re
from abc import ABC, abstractmethod
from typing import Any, ClassVar

import attrs
import numpy as np

from circdens.arrays import TAU, Array, Integers, wrap
from circdens.data.angles import Angles
from circdens.data.columns import as_column
from circdens.data.groups import blanks_as_nan, label_numbers, tidy_label
from circdens.data.parsing import parse
from circdens.data.times import on_cycle, read_stamps
from circdens.data.units import Axis
from circdens.errors import BadValueError, InputError
from circdens.framework.regressors import DETAIL, MAIN, WINDING

MAX_LEVELS = 60
_KNOTS, _CURVES, _HARMONICS = 65, 6, 4


@attrs.frozen(eq=False)
class Covariate(ABC):
    """Values are held as floats: a level's number, a quantity, or radians. NaN is missing."""

    kind: ClassVar[str]
    name: str

    @abstractmethod
    def read(self, values: Any) -> Array:
        """A user's values."""

    @abstractmethod
    def columns(self, values: Array) -> Array: ...

    @property
    @abstractmethod
    def roles(self) -> list[int]: ...

    @abstractmethod
    def grid(self, count: int) -> list[Any]:
        """Values as a user would give them, across the range of the data."""

    @property
    def is_discrete(self) -> bool:
        """Whether it has only the values of its grid."""
        return len(self.grid(3)) == len(self.grid(4))

    def beyond(self, value: float) -> str | None:
        """What to say of a value that the data do not reach."""
        return None

    def groups(self, values: Array, count: int) -> Integers:
        """Rows whose values are close enough to share a density."""
        return values.astype(np.int64)


@attrs.frozen(eq=False)
class Factor(Covariate):
    kind: ClassVar[str] = "factor"
    levels: list[str]

    def read(self, values: Any) -> Array:
        numbers, labels = label_numbers(as_column(values))
        places = {label: place for place, label in enumerate(self.levels)} | {"": np.nan}
        for label in set(labels) - places.keys():
            known = ", ".join(self.levels[:12])
            raise InputError(f"{self.name} has no level {label!r}. Its levels include: {known}.")
        return np.asarray(np.array([places[label] for label in labels], float)[numbers])

    def columns(self, values: Array) -> Array:
        from scipy.linalg import helmert

        count = len(self.levels)
        return np.asarray(helmert(count).T[values.astype(int)] * np.sqrt(count / (count - 1)))

    @property
    def roles(self) -> list[int]:
        return [MAIN] * (len(self.levels) - 1)

    def grid(self, count: int) -> list[Any]:
        return list(self.levels)


@attrs.frozen(eq=False)
class Continuous(Covariate):
    """A straight line, and curves that level off beyond the data."""

    kind: ClassVar[str] = "continuous"
    mean: float
    deviation: float
    knots: Array = attrs.field(converter=np.asarray)
    curves: Array = attrs.field(converter=np.asarray)

    @classmethod
    def of(cls, name: str, values: Array) -> "Continuous":
        knots = np.unique(np.quantile(values, np.linspace(0, 1, _KNOTS), method="nearest"))
        knots = np.unique(np.append(knots, np.linspace(knots[0], knots[-1], _KNOTS)))
        ranks = np.searchsorted(np.sort(values), knots) / len(values)
        places = ranks / max(ranks[-1], 1e-9) + (knots - knots[0]) / np.ptp(knots)
        orders = np.arange(1, min(_CURVES + 1, len(np.unique(values))))
        curves = np.cos(np.pi / 2 * places[:, None] * orders) * orders**-1.5
        some = values[:: len(values) // 5000 + 1]
        seen, line = curves[knots.searchsorted(some).clip(max=len(knots) - 1)], some - values.mean()
        slopes = line @ seen / max(line @ line, 1e-300)
        curves = curves - seen.mean(axis=0) - np.outer(knots - values.mean(), slopes)
        size = np.sqrt((seen - np.outer(line, slopes)).var(axis=0).sum())
        curves = curves / size if len(orders) > 1 and size > 1e-6 else curves[:, :0]
        return cls(name, float(values.mean()), float(values.std()), knots, curves)

    def read(self, values: Any) -> Array:
        return _numbers(self.name, as_column(values))

    def columns(self, values: Array) -> Array:
        curves = [np.interp(values, self.knots, curve) for curve in self.curves.T]
        return np.column_stack([(values - self.mean) / self.deviation, *curves])

    @property
    def roles(self) -> list[int]:
        return [MAIN] + [DETAIL] * self.curves.shape[1]

    def grid(self, count: int) -> list[Any]:
        count = count if self.curves.size else 2  # Only two values occur, such as 0 and 1.
        return list(np.linspace(self.knots[0], self.knots[-1], count).tolist())

    def beyond(self, value: float) -> str | None:
        low, high = self.knots[0], self.knots[-1]
        if low - 0.02 * (high - low) <= value <= high + 0.02 * (high - low):
            return None
        return f"{self.name} = {value:g} is beyond the data, which run from {low:g} to {high:g}."

    def groups(self, values: Array, count: int) -> Integers:
        places = np.interp(values, self.knots, np.linspace(0, count, len(self.knots)))
        return np.asarray(places.astype(np.int64))


@attrs.frozen(eq=False)
class Cyclic(Covariate):
    kind: ClassVar[str] = "cyclic"
    axis: Axis
    gap: list[float]
    """The start and the length of the widest arc with no data, in radians."""

    def read(self, values: Any) -> Array:
        if isinstance(values, Angles):
            places = values.in_all_rows(values.values)
        else:
            try:
                places = parse(values, self.axis.unit)
            except BadValueError:
                cycle: Any = {"clock": "day"}.get(self.axis.unit.style, self.axis.unit.style)
                if cycle not in ("day", "week", "year"):
                    raise
                places = on_cycle(read_stamps(as_column(values)), cycle)[0].positions
        return np.asarray(wrap(self.axis.to_radians(places)))

    def columns(self, values: Array) -> Array:
        orders = np.arange(1, _HARMONICS + 1)
        waves = np.exp(1j * values[:, None] * orders) * np.append(1, 0.8 * (2 / orders[1:]) ** 2)
        return np.column_stack([waves.view(np.float64), values])

    @property
    def roles(self) -> list[int]:
        return [MAIN] * 2 + [DETAIL] * (2 * _HARMONICS - 2) + [WINDING]

    def grid(self, count: int) -> list[Any]:
        return list(self.axis.from_radians(np.linspace(0, TAU, count)).tolist())

    def beyond(self, value: float) -> str | None:
        start, length = self.gap
        if TAU / 24 < wrap(value - start) < length - TAU / 24:
            return f"That {self.name} is beyond the data, which have none near it."
        return None

    def groups(self, values: Array, count: int) -> Integers:
        return (values * (count / TAU)).astype(np.int64)


KINDS: dict[str, type[Covariate]] = {kind.kind: kind for kind in (Factor, Continuous, Cyclic)}


def _numbers(name: str, column: Array) -> Array:
    try:
        numbers = parse(column)
    except BadValueError as error:
        raise InputError(f"In {name}, {error}") from None
    if np.isinf(numbers).any():
        raise InputError(f"{name} has an infinite value. Remove it, or replace it with NaN.")
    return numbers


def raw_values(name: str, given: Any) -> tuple[Array, list[str] | Axis | None]:
    """A column as floats; and its levels if it is a factor, or its axis if it is cyclic."""
    if isinstance(given, Angles):
        if len(given.axes) > 1:
            raise InputError(f"{name} must be one column of angles.")
        return wrap(given.axes[0].to_radians(given.in_all_rows(given.values))), given.axes[0]
    column = as_column(given)
    if column.ndim > 1 or column.dtype.kind in "mM":
        raise InputError(
            f"{name} must be one column of numbers or labels. For timestamps, give "
            'Angles.from_times(stamps, "year"), or another cycle.'
        )
    is_typed_factor = re.search("(?i)categor|enum", str(getattr(given, "dtype", "")))
    objects = column.tolist() if column.dtype.kind == "O" else []
    has_words = any(isinstance(value, bool | str) and tidy_label(value) for value in objects)
    if not (is_typed_factor or has_words or column.dtype.kind in "bUS"):
        return _numbers(name, column), None
    numbers, labels = label_numbers(column)
    return blanks_as_nan(numbers, labels), labels


def covariate_of(
    name: str, values: Array, extra: list[str] | Axis | None
) -> tuple[Covariate, Array]:
    """From the rows in use. A factor's levels are numbered anew."""
    distinct, numbers = np.unique(values, return_inverse=True)
    if len(distinct) < 2:
        raise InputError(f"{name} never varies, so it can explain nothing. Leave it out.")
    if isinstance(extra, Axis):
        gaps = np.diff(distinct, append=distinct[0] + TAU)
        return Cyclic(name, extra, [float(distinct[gaps.argmax()]), float(gaps.max())]), values
    if extra is None:
        return Continuous.of(name, values), values
    if len(distinct) > MAX_LEVELS:
        raise InputError(
            f"{name} has {len(distinct):,} labels, and a factor may have {MAX_LEVELS}. If they are "
            "cameras or animals, give them as subjects; if they are numbers, give them as numbers."
        )
    return Factor(name, [extra[int(level)] for level in distinct]), numbers.astype(float)
