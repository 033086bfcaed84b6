"""A checked sample of angles, with its unit."""

import math
import numbers
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, Self, TypeVar

import attrs
import numpy as np
from numpy.typing import ArrayLike

from circdens.arrays import Array, Integers
from circdens.data import bins, cleaning, forms, lattice
from circdens.data.columns import frame_columns
from circdens.data.intake import Resolution, Search, Source, rounding, sifted, with_piles
from circdens.data.lattice import Lattice
from circdens.data.month_days import spread_within_months
from circdens.data.piles import Pile, check_zero_is_a_direction
from circdens.data.stamps import DAY, DateOrder
from circdens.data.sun import SUN_TIME, sun_hours
from circdens.data.times import Cycle, Timed, Zone, months_of, on_cycle, read_stamps
from circdens.data.units import MONTH_STARTS, Axis, Unit, UnitLike, as_unit
from circdens.data.visits import Gap, repeats_in
from circdens.dependence import Dependence, Rows, search
from circdens.errors import InputError
from circdens.observations import Observations, Sites

T = TypeVar("T")
_MOSTLY = 0.4
"""With so much of a sample in heaps, its dates are true only to the month."""


@attrs.frozen(eq=False, init=False, repr=False)
class Angles:
    """Directions, times or orientations: one column of them, or two for the torus.

    Args:
        values: A list, array or column of numbers, compass points or clock times.
        unit: "radians", "degrees", "compass", "hours", a period, or a `Unit`.
        axial: Whether opposite directions are the same, as for the axis of a crystal.
        resolution: The step to which values were rounded. "auto" detects it; 0 is exact.
        counts: How many times each value was seen.
        weights: Relative weights. They never make the sample count for more than it is.
        missing: Codes that stand for no data. These, and NaN, are left out and counted.
        wrap: Whether values more than a period from zero are real angles, and whether 0
            and a full turn both are, where one of them looks like a code for calm.
        origin: Results lie in [origin, origin + period).
        blocks: A label for each row. Rows with the same label may depend on each other.
        dependence: "auto" looks for bursts and series in the order or the times of the rows.
            With "none" they are independent, except as `blocks` says.
        form: What numbers stand for, if not plain angles: "tens" of degrees, "hhmm", or two
            columns of components, "uv" for where wind comes from and "uv-towards" for currents.

    On the torus, `unit`, `axial`, `resolution` and `origin` may be pairs, and `missing` a pair
    of lists.
    """

    values: Array
    """The values in use, wrapped. For binned data, the middles of the bins."""
    counts: Array
    """How many independent observations each value is worth, for the density's finest detail."""
    n: int
    """The number of observations in use."""
    excluded: Mapping[str, int]
    """The number left out, for each reason."""
    axes: tuple[Axis, ...]
    lattices: tuple[Lattice, ...]
    edges: Array | None = None
    """For binned data, the edges of the bins."""
    exposure: Array | None = None
    dependence: Dependence = attrs.field(factory=Dependence)
    """How the rows were found to depend on each other."""
    piles: tuple[Pile, ...] = ()
    """Values that hold far more rows than those beside them."""
    given: Source | None = None

    def __init__(
        self,
        values: Any,
        unit: UnitLike | Sequence[UnitLike] = "radians",
        *,
        axial: bool | Sequence[bool] = False,
        resolution: Resolution | Sequence[Resolution] = "auto",
        counts: Any = None,
        weights: Any = None,
        missing: Any = (),
        wrap: bool = False,
        origin: float | Sequence[float] = 0,
        blocks: Any = None,
        dependence: Search = "auto",
        form: forms.Form | None = None,
    ) -> None:
        timed = values if isinstance(values, Timed) else None
        table = cleaning.angle_columns(timed.positions if timed else values)
        forms.check_form(form, forms.Form, "angles")
        if form is None:
            forms.check_not_components([name for name, _ in frame_columns(values)])
        width = 1 if form in ("uv", "uv-towards") else len(table)
        settings = zip(*(_each(value, width) for value in (unit, axial, origin)), strict=True)
        axes = tuple(make_axis(*setting) for setting in settings)
        cleaned = cleaning.clean_table(table, [a.unit for a in axes], missing, wrap=wrap, form=form)
        reasons = [reason for _, left_out in cleaned for reason in left_out.items()]
        reasons += timed.left_out.items() if timed else []
        times = {"seconds": timed.seconds, "cycles": timed.cycles} if timed else {}
        length = len(cleaned[0][0])
        given, excluded = sifted(length, reasons, counts, weights, blocks, times, dependence)

        columns = _stacked([column[given.kept] for column, _ in cleaned])
        radians = _stacked([a.to_radians(a.wrap(c)) for a, c in zip(axes, columns, strict=True)])
        worth, found = search(
            Rows(radians, columns, given.counts, **given.beside), is_automatic=given.is_automatic
        )
        del radians  # Large samples need the room.

        # A burst's many equal values are no heap.
        seen, steps = worth if found.visits else given.counts, _each(resolution, width)
        lattices, piles = list[Lattice](), tuple[Pile, ...]()
        if timed and axes[0].unit.style == "year" and resolution == "auto":
            factors, piles = spread_within_months(columns[0], seen)
            seen, worth = seen * factors, worth * factors
        for column, axis, step in zip(columns, axes, steps, strict=True):
            lattices.append(rounding(column, seen, axis, step, timed.step if timed else 0))
            if not (wrap or timed):
                check_zero_is_a_direction(column, seen, lattices[-1].step, axis.unit.period)
        if width == 1:
            worth, lattices[0], more = with_piles(columns[0], worth, axes[0], lattices[0], steps[0])
            piles += more
        wrapped = [axis.wrap(column) for axis, column in zip(axes, columns, strict=True)]
        self.__attrs_init__(
            values=wrapped[0] if width == 1 else np.column_stack(wrapped),
            counts=worth,
            n=int(given.counts.sum()),
            excluded=excluded,
            axes=axes,
            lattices=tuple(lattices),
            dependence=found,
            piles=piles,
            given=given,
        )

    @classmethod
    def assemble(cls, **fields: Any) -> Self:
        """An instance from fields that are already checked."""
        angles = object.__new__(cls)
        angles.__attrs_init__(**fields)
        return angles

    @classmethod
    def from_times(
        cls,
        timestamps: Any,
        cycle: Cycle = "day",
        *,
        tz: Zone = None,
        form: forms.TimeForm | None = None,
        date_order: DateOrder | None = None,
        gap: Gap | None = None,
        within: Any = None,
        **options: Any,
    ) -> Self:
        """Hours into the day, days from Monday, or days from 1 January.

        The stamps are one column, or a table of dates and times. Each is read on its own clock,
        unless `tz` names a zone to convert it to. Numbers need a `form`, and dates such as
        01/02/2024 may need a `date_order`. With a `gap`, such as "30min", only the first row of
        each visit is kept; `within` has each row's camera. Other options are those of `Angles`.
        """
        stamps = read_stamps(timestamps, tz, form, date_order, needs_date=cycle != "day")
        timed, unit = on_cycle(stamps, cycle)
        angles = cls(timed._replace(left_out=repeats_in(stamps, gap, within)), unit, **options)
        may_be_months = cycle == "year" and options.get("resolution", "auto") == "auto"
        if may_be_months and (months := months_of(stamps)) is not None:
            return angles._by_month(months, options.get("counts") is not None)
        if may_be_months and sum(pile.share for pile in angles.piles if pile.reach) > _MOSTLY:
            return angles._by_month(np.zeros(1, int), has_counts=False)
        return angles

    def _by_month(self, months: Integers, has_counts: bool) -> Self:
        """Dates that only name their months, in bins. A table counts each month it spans."""
        edges = np.array(MONTH_STARTS)
        month = edges.searchsorted(self.values % edges[-1], "right") - 1
        visits = np.bincount(np.arange(months.min(), months.max() + 1) % 12, minlength=12)
        return self.replace(
            values=self.axes[0].wrap((edges[1:] + edges[:-1]) / 2),
            counts=np.bincount(month, self.counts, 12),
            lattices=(Lattice(float(np.diff(edges).min())),),
            edges=edges,
            exposure=visits * np.diff(edges) if has_counts and np.ptp(visits) else None,
            piles=(),
            given=None,
        )

    @classmethod
    def from_sun_times(
        cls,
        timestamps: Any,
        latitude: ArrayLike,
        longitude: ArrayLike,
        *,
        tz: Zone = None,
        form: forms.TimeForm | None = None,
        date_order: DateOrder | None = None,
        gap: Gap | None = None,
        within: Any = None,
        **options: Any,
    ) -> Self:
        """Hours on a clock where the sun rises at 06:00 and sets at 18:00, whatever the season."""
        stamps = read_stamps(timestamps, tz, form, date_order)
        hours = sun_hours(stamps, latitude, longitude)
        timed = Timed(hours, stamps.clock, stamps.clock // DAY, 0, repeats_in(stamps, gap, within))
        return cls(timed, SUN_TIME, **options)

    @classmethod
    def from_bins(
        cls,
        counts: Any,
        edges: Any,
        unit: UnitLike = "radians",
        *,
        exposure: Any = None,
        axial: bool = False,
        origin: float = 0,
    ) -> Self:
        """Counts in bins whose rising `edges` go once round the circle.

        `exposure` is how long each bin was watched in all, such as its days or camera-hours. A
        bin's expected count is its mean density times its exposure, which by default is its width.
        Both may be tables with a row for each block, such as a year. Intervals then allow for how
        much the blocks differ.
        """
        axis = make_axis(unit, axial, origin)
        edges = bins.checked_edges(edges, axis)
        counts, exposure = bins.checked_table(counts, exposure, len(edges) - 1)
        block, number = np.divmod(np.arange(len(counts)), len(edges) - 1)
        rows = (number, counts, exposure, block if block[-1] else None)
        return cls.assemble(**bins.binned_fields(axis, edges, *rows, is_automatic=False))

    @classmethod
    def from_months(cls, counts: Any, *, exposure: Any = None) -> Self:
        """Twelve counts, January first, or a table with such a row for each year.

        The months' unequal lengths are allowed for.
        """
        return cls.from_bins(counts, MONTH_STARTS, "year", exposure=exposure)

    @property
    def unit(self) -> Unit | tuple[Unit, ...]:
        return _one_or_all([axis.unit for axis in self.axes])

    @property
    def period(self) -> float | tuple[float, ...]:
        return _one_or_all([axis.period for axis in self.axes])

    @property
    def resolution(self) -> float | tuple[float, ...]:
        """The step to which the values are taken to be rounded, or 0."""
        return _one_or_all([found.step for found in self.lattices])

    @property
    def effective_n(self) -> float:
        """The number of independent observations that the data are worth, for broad features."""
        return float(self.counts.sum() / self.dependence.effect)

    @property
    def cautious_n(self) -> float:
        """The same, less an allowance for the error in that figure. Tests of uniformity use it."""
        return float(self.counts.sum() / self.dependence.with_allowance(self.dependence.effect))

    @property
    def source(self) -> Source:
        if self.given is None:
            raise InputError(
                "These angles are bins, or from a saved fit, and have no rows. Give a value for "
                "each row, with counts if it stands for several."
            )
        return self.given

    def rows(self) -> Rows:
        """Those in use, on the circle."""
        radians = self.axes[0].to_radians(self.values)[None]
        return Rows(radians, radians, self.source.counts, **self.source.beside)

    def in_all_rows(self, values: Array) -> Array:
        """A value for each row in use, spread out with NaN for the rows that were left out."""
        spread = np.full(self.source.length, np.nan)
        spread[self.source.kept] = values
        return spread

    def column(self, axis: int) -> Self:
        """One axis of data on the torus."""
        one = slice(axis, axis + 1)
        return self.replace(
            values=self.values[:, axis],
            axes=self.axes[one],
            lattices=self.lattices[one],
            dependence=attrs.evolve(self.dependence, knots=(), errors=None),
        )

    def replace(self, **fields: Any) -> Self:
        """A copy with some fields changed, unchecked."""
        return self.assemble(**attrs.asdict(self, recurse=False) | fields)

    @cached_property
    def observations(self) -> Observations:
        """The data in radians, as estimators see them."""
        if self.edges is not None:
            axis, effort = self.axes[0], None
            sites = Sites(axis.to_radians(self.edges), True, self.lattices[0].step * axis.scale)
            if self.exposure is not None:
                effort = self.exposure / self.exposure.sum() / sites.uniform
            return Observations((sites,), self.counts, effort=effort)
        placed = self._placed()
        if len(placed) == 1:
            ((sites, cell),) = placed
            counts = self.counts if cell is None else np.bincount(cell, self.counts, len(sites))
            return Observations((sites,), counts)
        members = [np.arange(len(self.values)) if cell is None else cell for _, cell in placed]
        return Observations(tuple(sites for sites, _ in placed), self.counts, np.array(members))

    def _placed(self) -> list[tuple[Sites, Integers | None]]:
        columns = self.values.reshape(len(self.values), -1).T
        return [
            lattice.cells(column, self.counts, found, axis.period, axis.origin)
            for column, found, axis in zip(columns, self.lattices, self.axes, strict=True)
        ]

    def site_of_rows(self) -> Integers:
        """For each value, the count in `observations` that holds it."""
        cell = None if self.edges is not None or len(self.axes) > 1 else self._placed()[0][1]
        return np.arange(len(self.values)) if cell is None else cell

    def __repr__(self) -> str:
        names = " and ".join(axis.unit.name or f"period {axis.period:g}" for axis in self.axes)
        return f"<Angles: {self.n:,} of {names}>"


def _stacked(rows: list[Array]) -> Array:
    return rows[0][None] if len(rows) == 1 else np.array(rows)


def _each(setting: Any, width: int) -> list[Any]:
    """A setting for each axis."""
    settings = list(setting) if isinstance(setting, list | tuple) else [setting] * width
    if len(settings) != width:
        raise InputError(f"{setting!r} has {len(settings)} entries, for {width} column of angles.")
    return settings


def _one_or_all(values: list[T]) -> T | tuple[T, ...]:
    return values[0] if len(values) == 1 else tuple(values)


def make_axis(unit: UnitLike, axial: bool, origin: float) -> Axis:
    if not (isinstance(origin, numbers.Real) and math.isfinite(origin)):
        raise InputError(f"origin must be a finite number, not {origin!r}.")
    return Axis(as_unit(unit), bool(axial), float(origin))
