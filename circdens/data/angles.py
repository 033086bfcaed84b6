"""A checked sample of angles, with its unit."""

import math
import numbers
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, Literal, Self, TypeVar

import attrs
import numpy as np
from numpy.typing import ArrayLike

from circdens.arrays import Array, Integers
from circdens.data import cleaning, dependence, lattice
from circdens.data.lattice import Lattice
from circdens.data.parsing import as_column, parse
from circdens.data.sun import SUN_TIME, sun_hours
from circdens.data.times import Cycle, Stamps, Zone, comes_in_bursts, on_cycle, read_stamps
from circdens.data.units import MONTH_STARTS, Axis, Unit, UnitLike, as_unit
from circdens.errors import InputError, NothingLeftError
from circdens.observations import Observations, Sites

T = TypeVar("T")
Resolution = float | Literal["auto"]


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
        wrap: Whether values more than a period from zero are real angles.
        origin: Results lie in [origin, origin + period).
        blocks: A label for each row. Rows with the same label may depend on each other.

    On the torus, `unit`, `axial`, `resolution` and `origin` may be pairs, and `missing` a pair
    of lists.
    """

    values: Array
    """The values in use, wrapped. For binned data, the middles of the bins."""
    counts: Array
    """How many independent observations each value is worth."""
    n: int
    """The number of observations in use."""
    excluded: Mapping[str, int]
    """The number left out, for each reason."""
    axes: tuple[Axis, ...]
    lattices: tuple[Lattice, ...]
    edges: Array | None = None
    """For binned data, the edges of the bins."""
    exposure: Array | None = None
    looks_serial: bool = False
    """Whether the rows look like a correlated series, though no blocks were given."""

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
    ) -> None:
        table = cleaning.as_table(values)
        rows, width = table.shape
        settings = zip(*(_each(value, width) for value in (unit, axial, origin)), strict=True)
        axes = tuple(_axis(*setting) for setting in settings)
        cleaned = cleaning.clean_table(table, [axis.unit for axis in axes], missing, wrap=wrap)
        reasons = [reason for _, left_out in cleaned for reason in left_out.items()]

        repeats = np.broadcast_to(1.0, rows)
        if counts is not None:
            repeats = cleaning.amounts(counts, "counts", rows, whole=True)
            reasons += [("missing count", np.isnan(repeats)), ("", repeats == 0)]
        if weights is not None:
            weights = cleaning.amounts(weights, "weights", rows)
            reasons += [("missing weight", np.isnan(weights)), ("zero weight", weights == 0)]
        if blocks is not None:
            blocks = cleaning.companion(blocks, "blocks", rows)
            reasons.append(("missing block", cleaning.blank_labels(blocks)))
        kept, excluded = cleaning.sift(reasons, repeats)

        repeats, columns = repeats[kept], [column[kept] for column, _ in cleaned]
        lattices = tuple(
            _lattice(column, repeats, axis, step)
            for column, axis, step in zip(columns, axes, _each(resolution, width), strict=True)
        )
        wrapped = [axis.wrap(column) for axis, column in zip(axes, columns, strict=True)]
        worth = repeats if weights is None else dependence.with_weights(repeats, weights[kept])
        head = slice(None) if blocks is not None else slice(50_000)
        radians = np.array([a.to_radians(c[head]) for a, c in zip(axes, wrapped, strict=True)])
        if blocks is not None:
            worth = worth / dependence.design_effect(radians.T, worth, blocks[kept])
        self.__attrs_init__(
            values=wrapped[0] if width == 1 else np.column_stack(wrapped),
            counts=worth,
            n=int(repeats.sum()),
            excluded=excluded,
            axes=axes,
            lattices=lattices,
            looks_serial=blocks is None and any(map(dependence.looks_like_a_series, radians)),
        )

    @classmethod
    def assemble(cls, **fields: Any) -> Self:
        """An instance from fields that are already checked."""
        angles = object.__new__(cls)
        angles.__attrs_init__(**fields)
        return angles

    @classmethod
    def from_times(
        cls, timestamps: Any, cycle: Cycle = "day", *, tz: Zone = None, **options: Any
    ) -> Self:
        """Hours into the day, days from Monday, or days from 1 January.

        Each stamp is read on its own clock, unless `tz` names a zone to convert it to. Other
        options are those of `Angles`.
        """
        stamps = read_stamps(timestamps, tz)
        positions, unit, step = on_cycle(stamps, cycle)
        angles = cls(positions, unit, **options)._with_bursts_noted(stamps, options)
        if step and options.get("resolution", "auto") == "auto":
            found = lattice.detect(angles.values, angles.counts, angles.axes[0].period, step)
            return angles.replace(lattices=(found,))
        return angles

    @classmethod
    def from_sun_times(
        cls,
        timestamps: Any,
        latitude: ArrayLike,
        longitude: ArrayLike,
        *,
        tz: Zone = None,
        **options: Any,
    ) -> Self:
        """Hours on a clock where the sun rises at 06:00 and sets at 18:00, whatever the season."""
        stamps = read_stamps(timestamps, tz)
        angles = cls(sun_hours(stamps, latitude, longitude), SUN_TIME, **options)
        return angles._with_bursts_noted(stamps, options)

    def _with_bursts_noted(self, stamps: Stamps, options: Mapping[str, Any]) -> Self:
        is_unblocked_burst = options.get("blocks") is None and comes_in_bursts(stamps)
        return self.replace(looks_serial=True) if is_unblocked_burst else self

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
        """
        axis = _axis(unit, axial, origin)
        edges = parse(as_column(edges), axis.unit)
        is_full_turn = (
            math.isclose(edges[-1] - edges[0], axis.period, rel_tol=1e-3) if edges.size else False
        )
        if edges.ndim != 1 or not (len(edges) > 2 and (np.diff(edges) > 0).all() and is_full_turn):
            raise InputError(
                f"The edges must rise through one period ({axis.period:g}), with at least two "
                "bins. For a stretch with no data, add a bin with a count or an exposure of 0."
            )
        edges = np.append(edges[:-1], edges[0] + axis.period)
        if as_column(counts).shape != (len(edges) - 1,):
            raise InputError(f"{len(edges)} edges need {len(edges) - 1} counts, one for each bin.")
        counts = cleaning.amounts(counts, "counts", len(edges) - 1, whole=True)
        if exposure is not None:
            exposure = cleaning.amounts(exposure, "exposure", len(counts))
            if np.isnan(exposure).any() or counts[exposure == 0].any():
                raise InputError("Every bin needs an exposure, above 0 if it has any count.")
        if np.isnan(counts).any() or not counts.any():
            raise (InputError if counts.any() else NothingLeftError)(
                "The counts must not be missing or all 0. For a bin that was not watched, give a "
                "count of 0 and an exposure of 0."
            )
        return cls.assemble(
            values=axis.wrap((edges[1:] + edges[:-1]) / 2),
            counts=counts,
            n=int(counts.sum()),
            excluded={},
            axes=(axis,),
            lattices=(Lattice(float(np.diff(edges).min())),),
            edges=edges,
            exposure=exposure,
        )

    @classmethod
    def from_months(cls, counts: Any, *, exposure: Any = None) -> Self:
        """Twelve counts, January first. The months' unequal lengths are allowed for."""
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
        """The number of independent observations that the data are worth."""
        return float(self.counts.sum())

    def column(self, axis: int) -> Self:
        """One axis of data on the torus."""
        one = slice(axis, axis + 1)
        return self.replace(
            values=self.values[:, axis], axes=self.axes[one], lattices=self.lattices[one]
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


def _each(setting: Any, width: int) -> list[Any]:
    """A setting for each axis."""
    settings = list(setting) if isinstance(setting, list | tuple) else [setting] * width
    if len(settings) != width:
        raise InputError(f"{setting!r} has {len(settings)} entries, for {width} column of angles.")
    return settings


def _one_or_all(values: list[T]) -> T | tuple[T, ...]:
    return values[0] if len(values) == 1 else tuple(values)


def _axis(unit: UnitLike, axial: bool, origin: float) -> Axis:
    if not (isinstance(origin, numbers.Real) and math.isfinite(origin)):
        raise InputError(f"origin must be a finite number, not {origin!r}.")
    return Axis(as_unit(unit), bool(axial), float(origin))


def _lattice(values: Array, counts: Array, axis: Axis, resolution: Resolution) -> Lattice:
    if isinstance(resolution, str) and resolution == "auto":
        return lattice.detect(values, counts, axis.period)
    if not (isinstance(resolution, numbers.Real) and 0 <= float(resolution) <= axis.period / 2):
        raise InputError(
            f'resolution must be "auto", or from 0 to half the period; not {resolution!r}.'
        )
    return lattice.aligned(values, float(resolution), axis.period)
