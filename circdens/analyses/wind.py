"""The wind rose: the share of time in each sector and speed class."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np

from circdens import api
from circdens.arrays import Array, Integers, Seed, wrap
from circdens.data import cleaning, labels
from circdens.data.angles import Angles
from circdens.data.columns import as_column
from circdens.data.parsing import parse
from circdens.data.units import Axis
from circdens.dependence import Dependence, share_effects, stretches
from circdens.errors import BadValueError, InputError, NothingLeftError, refuse_any
from circdens.framework.interfaces import Estimator
from circdens.framework.registry import resolve
from circdens.plots.wind import plot_roses
from circdens.results.estimate import Estimate, Sector, as_sectors, check_level
from circdens.results.fit import check_count
from circdens.results.observed import Observed
from circdens.results.summary import Report, Reporting, as_rows, data_lines

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAX_CLASSES, MAX_SECTORS = 16, 72
_FIT_OPTIONS = ("estimator", "prior", "basis", "sampler", "backend", "ess", "progress")
_FAR_BEYOND = 12
"""No wind blows this many times as fast as that of one hour in ten."""


def rose(
    direction: Any,
    speed: Any,
    classes: Sequence[float] | None = None,
    sectors: int = 12,
    *,
    unit: Any = "compass",
    missing_speed: Sequence[float | str] = (),
    rng: Seed = None,
    **options: Any,
) -> "Rose":
    """Estimate the share of observations in each sector and speed class, with intervals.

    Args:
        direction: A value for each observation, in order of time. A calm's is not read.
        classes: Rising lower bounds of speed. Slower than the first is calm. By default they are
            round numbers, and only a speed of 0 is calm.
        missing_speed: Codes that stand for no speed. `missing` has those for no direction.
        options: Those of `fit` and `Angles`, such as `missing`, `blocks` or `dependence`.
    """
    check_count(sectors, "sectors", 2, MAX_SECTORS)
    if isinstance(direction, Angles) or options.keys() & {"counts", "weights"}:
        raise InputError("A rose takes plain directions, a row for each observation.")
    speeds = checked_speeds(speed, missing_speed)
    bounds = _checked_classes(round_classes(speeds) if classes is None else classes)
    kind = np.where(np.isnan(speeds), -2, bounds.searchsorted(speeds * (1 + 1e-12), "right") - 1)
    directions = as_column(direction)
    if len(directions) != len(speeds):
        raise InputError(f"There are {len(directions):,} directions, but {len(speeds):,} speeds.")
    if (kind < 0).all():
        raise NothingLeftError(f"Every speed is missing, or is calm (under {bounds[0]:g}).")
    method = {name: options.pop(name) for name in _FIT_OPTIONS if name in options}
    if method.get("estimator", "bayes") == "bayes":  # Only the estimates are used.
        method["estimator"] = resolve(Estimator, "bayes").configured(ess=100, r_hat=1.1)
    blowing, blocks = np.flatnonzero(kind >= 0), options.pop("blocks", None)
    if blocks is not None:
        options["blocks"] = cleaning.companion(blocks, "blocks", len(speeds))[blowing]
    try:
        data = api.as_angles(directions[blowing], unit, options)
    except BadValueError as error:
        raise BadValueError(error.value, int(blowing[error.row]), error.problem) from None
    if len(data.axes) > 1:
        raise InputError("A rose takes one column of directions.")
    rows, calms = blowing[data.source.kept], np.flatnonzero(kind == -1)
    excluded = {**data.excluded, "missing speed": int((kind == -2).sum())}
    data = data.replace(excluded={why: count for why, count in excluded.items() if count})

    axis, total, kind = data.axes[0], len(rows) + len(calms), kind[rows]
    edges, shape = axis.sector_edges(sectors), (sectors, len(bounds))
    sector = (wrap(axis.to_radians(data.values) - edges[0] + 1e-9) // np.diff(edges)[0]).astype(int)
    cell = sector % sectors * len(bounds) + kind
    counted = np.bincount(cell, minlength=math.prod(shape)).reshape(shape) / total
    samples = {n: _of_class(data, kind == n) for n in np.unique(kind).tolist()}
    spread, shares = np.zeros((2, *shape))
    for n, fit in api.fit_many(samples, rng=rng, **method).items():
        spread[:, n] = Observed(fit.data).shares(edges) * counted[:, n].sum()
        shares[:, n] = np.diff(fit.density.cdf(edges))[0].clip(0) * counted[:, n].sum()
    effects = _effects(data, speeds[rows], cell, rows.searchsorted(calms), shape)
    return Rose(data, bounds, total, counted, spread, shares, total / effects)


def checked_speeds(speed: Any, missing: Sequence[float | str] = ()) -> Array:
    codes = np.ravel(np.array(missing, object)).tolist()
    speeds = parse(speed, None, [code for code in codes if isinstance(code, str)])
    speeds = np.where(np.isin(speeds, [c for c in codes if not isinstance(c, str)]), np.nan, speeds)
    moving = speeds[np.isfinite(speeds) & (speeds > 0)]
    most = _FAR_BEYOND * np.quantile(moving, 0.9) if len(moving) else 0
    problem = "is no speed. If it is a code for no data, give missing_speed=[{:g}]"
    refuse_any((speeds < 0) | (speeds > most), speeds, problem)
    return speeds


def round_classes(speeds: Array) -> list[float]:
    """About five, from the least speed above 0."""
    if not len(moving := speeds[speeds > 0]):
        return [1.0]
    rough = np.quantile(moving, 0.98) / 5
    steps = 10 ** math.floor(math.log10(rough)) * np.array([1, 2, 2.5, 5, 10])
    step, least = float(steps[np.abs(np.log(steps / rough)).argmin()]), float(moving.min())
    return [least, *(float(f"{b:.6g}") for b in step * np.arange(1, 6) if least < b < 5.5 * rough)]


def _checked_classes(classes: Sequence[float]) -> Array:
    bounds = parse(classes)
    if not (0 < len(bounds) <= MAX_CLASSES and (np.diff(bounds, prepend=-1e-300) > 0).all()):
        raise InputError(f"classes must be from 1 to {MAX_CLASSES} rising speeds, from 0 up.")
    return np.asarray(bounds[np.isfinite(bounds)])


def _of_class(data: Angles, rows: Any) -> Angles:
    """Only its estimate is used, which dependence does not change."""
    values, counts = data.values[rows], data.counts[rows]
    return data.replace(
        values=values, counts=counts, n=len(values), dependence=Dependence(), piles=(), given=None
    )


def _unions(shape: tuple[int, int]) -> Array:
    """Columns for each class, each sector, the calms and each cell. The calms are the last row."""
    sectors, classes = np.eye(shape[0]), np.eye(shape[1])
    sums = np.hstack([np.tile(classes, (shape[0], 1)), sectors.repeat(shape[1], axis=0)])
    return np.hstack([np.pad(sums, [(0, 1), (0, 0)]), np.roll(np.eye(len(sums) + 1), 1, axis=1)])


def _kind_starts(shape: tuple[int, ...]) -> list[int]:
    return [shape[1], sum(shape), sum(shape) + 1]


def _effects(
    data: Angles, speeds: Array, cell: Integers, calms: Integers, shape: tuple[int, int]
) -> Array:
    """`calms` has the number of the row that follows each."""
    members, stretch = _unions(shape), stretches(data.rows(), data.dependence)
    steps = np.diff(speeds)
    is_sorted = not data.dependence.blocks and steps.any() and min(steps.max(), -steps.min()) <= 0
    if stretch is None or is_sorted:
        return np.ones(members.shape[1])
    cell = np.append(cell, np.full(len(calms), len(members) - 1))
    stretch = np.append(stretch, stretch[calms.clip(max=len(stretch) - 1)])
    return share_effects(cell, stretch, np.split(members, _kind_starts(shape), axis=1))


@attrs.frozen(eq=False, repr=False)
class Rose(Reporting):
    """Shares are of all valid observations, calms included. Tables are shaped (sector, class)."""

    data: Angles
    """The directions of the observations that are not calm."""
    classes: Array
    n: int
    observed: Array
    """As counted. A direction on the edge between two sectors goes to the second."""
    spread: Array
    """The same, with each rounded direction spread over the step that it stands for."""
    shares: Array
    """From a density fitted to each class."""
    sizes: Array
    """How many independent observations the data are worth, for each share."""

    @property
    def axis(self) -> Axis:
        return self.data.axes[0]

    @property
    def class_names(self) -> list[str]:
        names = [f"{low:.3g} to {high:.3g}" for low, high in pairwise(self.classes)]
        return [*names, f"{self.classes[-1]:.3g} or more"]

    def _estimates(self, level: float) -> list[list[Estimate]]:
        """Of the classes, the sectors, the calms and the cells: Clopper and Pearson's limits."""
        from scipy.special import betaincinv

        check_level(level)
        sectors, classes = self.shares.shape
        calm, members = max(1 - self.observed.sum(), 0), _unions((sectors, classes))
        values = (np.append(self.shares, calm) @ members).clip(0, 1)
        seen = (np.append(self.spread, calm) @ members).clip(0, 1)
        hits, misses = seen * self.sizes, (1 - seen) * self.sizes
        lower = np.where(hits > 1e-9, betaincinv(hits, misses + 1, (1 - level) / 2), 0)
        upper = np.where(misses > 1e-9, betaincinv(hits + 1, misses, (1 + level) / 2), 1)
        rows = np.transpose([values, lower, upper]).tolist()
        found = [Estimate(*row).reaching(row[0]) for row in rows]
        ends = [0, *_kind_starts(self.shares.shape), len(found)]
        return [found[start:stop] for start, stop in pairwise(ends)]

    def speeds(self, level: float = 0.95) -> list[Estimate]:
        """The share of each class."""
        return self._estimates(level)[0]

    def sectors(self, level: float = 0.95) -> list[Sector]:
        """The share of each sector."""
        return as_sectors(self.axis, self._estimates(level)[1])

    def calm(self, level: float = 0.95) -> Estimate:
        return self._estimates(level)[2][0]

    def table(self, level: float = 0.95) -> dict[str, list[Any]]:
        """Columns with a row for each sector and class, ready for a DataFrame."""
        count, cells = len(self.shares), self._estimates(level)[3]
        return {
            "sector": [name for name in labels.sectors(self.axis, count) for _ in self.classes],
            "from": self.classes.tolist() * count,
            "to": [*self.classes[1:].tolist(), math.inf] * count,
            "observed": self.observed.ravel().tolist(),
            "probability": [cell.value for cell in cells],
            "lower": [cell.lower for cell in cells],
            "upper": [cell.upper for cell in cells],
        }

    def report(self, level: float = 0.95) -> Report:
        calm, table = self.calm(level), self.table(level)
        table["to"] = [high if math.isfinite(high) else None for high in table["to"]]
        figures = {"n": self.n, "excluded": dict(self.data.excluded), "level": level}
        sectors = self.sectors(level)
        figures |= {"calm": attrs.asdict(calm), "sectors": list(map(attrs.asdict, sectors))}
        figures["table"] = as_rows(table)
        heading = data_lines(self.data)
        heading[0] = f"{self.n - self.data.n:,} calms, and {heading[0]}"
        report = Report(heading, f"{level * 100:g}% confidence interval", figures, [])
        report.add_number("Calm", calm, f"slower than {self.classes[0]:g}", ".1%", calm.value)
        for name, share in zip(self.class_names, self.speeds(level), strict=True):
            report.add_number(f"Speed {name}", share, form=".1%", observed=share.value)
        for sector, seen in zip(sectors, self.observed.sum(axis=1), strict=True):
            report.add_number(f"Sector {sector.label}", sector, form=".1%", observed=seen)
        return report

    def plot(self, ax: "Axes | None" = None, **options: Any) -> "Axes":
        """Stacked petals, with each sector's interval and count. `plot_roses` has the options."""
        return plot_roses({"": self}, ax, **options)

    def __repr__(self) -> str:
        sectors, classes = self.shares.shape
        return f"<Rose of {self.n:,} observations: {sectors} sectors, {classes} classes>"
