"""A fitted density on the circle, and the questions it answers."""

import math
import numbers
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, NamedTuple

import attrs
import numpy as np

from circdens.arrays import (
    TAU,
    AnyArray,
    Array,
    Seed,
    as_floats,
    circle_grid,
    like,
    namespace,
    to_numpy,
    wrap,
)
from circdens.data.places import read_places
from circdens.data.units import Axis
from circdens.densities import CircleDensities
from circdens.errors import InputError
from circdens.plots import plot
from circdens.plots.frame import as_html
from circdens.results.base import BaseFit
from circdens.results.estimate import (
    Direction,
    Estimate,
    Mode,
    Sector,
    as_sectors,
    check_level,
    estimate,
    location,
)
from circdens.results.extremes import sure_extremes
from circdens.results.flatness import Flatness, least_size
from circdens.results.heading import Heading, heading
from circdens.results.modes import find_modes, measure_modes, peaks_and_troughs, summits
from circdens.results.observed import Observed
from circdens.results.profile import Shape, simultaneous_band, some
from circdens.results.summary import DAY_PARTS, Report, describe

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_PROFILE_NODES, _NODES_PER_MODE = 320, 16
_EXACT_BAND_POINTS = 4096


class Arc(NamedTuple):
    """It runs from `start` upwards to `end`, across the origin if need be."""

    start: float
    end: float


def check_count(count: int, name: str, least: int, most: int) -> None:
    if not (isinstance(count, numbers.Integral) and least <= count <= most):
        raise InputError(f"{name} must be a whole number from {least} to {most:,}, not {count!r}.")


@attrs.frozen(eq=False, repr=False)
class Fit(BaseFit):
    """Angles go in and come out in the data's unit, and densities are per that unit.

    An `Estimate`'s value is that of the estimated density. Its interval holds `level` of the draws,
    and reaches further where the truth could lie at the edge of its range, as draws never do.
    """

    if TYPE_CHECKING:

        @cached_property
        def density(self) -> CircleDensities: ...

        @cached_property
        def drawn(self) -> CircleDensities: ...

    @property
    def axis(self) -> Axis:
        return self.data.axes[0]

    @cached_property
    def shape(self) -> Shape:
        return Shape(self.density)

    @cached_property
    def observed(self) -> Observed:
        """The sample's own `mean_direction` and `resultant_length`, to check the estimates by."""
        return Observed(self.data)

    @cached_property
    def _flatness(self) -> Flatness:
        return Flatness(self.data)

    @cached_property
    def _profile(self) -> tuple[Array, Array]:
        """Angles that resolve the density's features, and some draws at them."""
        peaks = len(peaks_and_troughs(self.shape.values)[0])
        nodes = self.shape.nodes(max(_PROFILE_NODES, _NODES_PER_MODE * peaks))
        return nodes, some(self.drawn).pdf(nodes)

    def points(self, x: Any) -> tuple[AnyArray, tuple[int, ...]]:
        places = read_places(x, self.axis)
        return self.axis.to_radians(namespace(places).reshape(places, (-1,))), places.shape

    def cdf(self, x: Any) -> AnyArray:
        """The probability from the origin up to x. It gains 1 with every period."""
        return self._answer(x, lambda p: like(self.density.cdf(to_numpy(p))[0], p))

    def sf(self, x: Any) -> AnyArray:
        """The probability from x up to the end of the period."""
        return 1 - self.cdf(x)

    def rvs(self, size: int | tuple[int, ...] | None = None, random_state: Seed = None) -> Any:
        """`sample`, as scipy.stats has it."""
        shape = np.empty(() if size is None else size, bool).shape
        return self.sample(math.prod(shape), random_state).reshape(shape)[()]

    def ppf(self, q: Any) -> AnyArray:
        """The inverse of `cdf`, for q from 0 to 1."""
        q = as_floats(q)
        flat = to_numpy(q).ravel()
        valid = (flat >= 0) & (flat <= 1)
        places = self.axis.from_radians(self.shape.quantiles(np.where(valid, flat, 0)))
        return like(np.where(valid, places, np.nan).reshape(q.shape)[()], q)

    def sample(self, n: int, rng: Seed = None) -> Array:
        """Random angles from the estimate."""
        check_count(n, "n", 0, 10**8)
        return np.asarray(self.axis.wrap(self.ppf(np.random.default_rng(rng).random(n))))

    def trigonometric_moment(self, p: int) -> complex:
        """The mean of exp(2 pi i p x / period)."""
        check_count(p, "p", -100_000, 100_000)
        turn = np.exp(1j * p * self.axis.origin * self.axis.scale)
        return complex(self.density.moment(int(p))[0] * turn)

    def _limits(self, points: Array, level: float, simultaneous: bool) -> Array:
        if len(points) > _EXACT_BAND_POINTS:
            nodes = self.shape.nodes(_EXACT_BAND_POINTS // 2)
            at_nodes = self._limits(nodes, level, simultaneous)
            limits = [np.interp(points, nodes, row, period=TAU) for row in at_nodes]
        elif simultaneous:
            limits = list(simultaneous_band(self._profile[1], some(self.drawn).pdf(points), level))
        else:
            return super()._limits(points, level, simultaneous)
        middle = self.density.pdf(points)[0]
        return np.array([np.minimum(limits[0], middle), np.maximum(limits[1], middle)])

    @cached_property
    def _first_moments(self) -> tuple[complex, Any]:
        return self.density.moment(1)[0], self.drawn.moment(1)

    def mean_direction(self, level: float = 0.95) -> Direction:
        """The direction of the first moment. It is `defined` if 99% of draws point its way."""
        moment, drawn = self._first_moments
        # A flat draw has no direction, which leaves every one open.
        angles = np.where(np.abs(drawn) > 1e-12, np.angle(drawn), circle_grid(len(drawn)))
        found = location(self.axis, float(np.angle(moment)), angles, level)
        defined = np.mean((drawn * np.conj(moment)).real > 1e-12) >= 0.99
        return found.extended(Direction, bool(defined))

    def resultant_length(self, level: float = 0.95) -> Estimate:
        """The length of the first moment: 0 if there is no mean direction, 1 for a single point."""
        moment, drawn = self._first_moments
        found = estimate(abs(moment), np.abs(drawn), level)
        least = least_size(np.abs, np.array(moment), drawn, level)
        # The prior expects strays, which a small and tight sample cannot rule out.
        most = self.observed.longest_resultant(level) if self.result.shows_data else least
        return found.reaching(least, most)

    def _arc_masses(self, edges: Array, level: float, parts: Array | None = None) -> list[Estimate]:
        """Of the arcs between edges; or of their unions, which are the columns of `parts`."""

        def joined(masses: Array) -> Array:
            return (masses if parts is None else masses @ parts).clip(0, 1)

        values, drawn = (joined(np.diff(d.cdf(edges))) for d in (self.density, self.drawn))
        found = [estimate(v, column, level) for v, column in zip(values[0], drawn.T, strict=True)]
        if not self.result.shows_data:
            return found
        # No draw is ever empty anywhere, but an arc in which nothing was seen may be.
        return [
            mass.reaching(round(share)) if min(share, 1 - share) < 1e-12 else mass
            for mass, share in zip(found, joined(self.observed.shares(edges)).tolist(), strict=True)
        ]

    def arc_edges(self, start: float | str, end: float | str) -> Array:
        """In radians, rising by at most one turn."""
        first, last = self._finite(self.points([start, end])[0])
        is_full = abs(last - first) >= TAU * (1 - 1e-12)
        return np.array([first, first + (TAU if is_full else wrap(last - first))])

    def probability(self, start: float | str, end: float | str, level: float = 0.95) -> Estimate:
        """The mass from `start` upwards to `end`, across zero if need be. A full turn gives 1."""
        edges = self.arc_edges(start, end)
        is_full = np.ptp(edges) >= TAU * (1 - 1e-12)
        found = self._arc_masses(edges, level)[0]
        return Estimate(1.0, 1.0, 1.0).with_draws(found.draws) if is_full else found

    def sectors(self, count: int, level: float = 0.95) -> list[Sector]:
        """The mass in equal sectors. The first is centred on zero, or starts a week or a year."""
        check_count(count, "count", 1, 3600)
        return as_sectors(self.axis, self._arc_masses(self.axis.sector_edges(count), level))

    def day_and_night(
        self,
        twilight: float = 1.0,
        sun: tuple[float | str, float | str] | None = None,
        level: float = 0.95,
    ) -> dict[str, Estimate]:
        """The shares of "day", "twilight" and "night".

        Args:
            twilight: How many hours it lasts on each side of sunrise, and of sunset.
            sun: The times of sunrise and sunset. A fit in sun time knows them.
        """
        if self.axis.unit.style != "clock" or (sun is None and self.axis.unit.clock != "sun"):
            raise InputError(
                'Day and night need sun time, or times of day and sun=("06:30", "20:15").'
            )
        rise, fall = self.arc_edges(*(sun or (6, 18)))
        if not 0 < (reach := twilight * TAU / 24) < min(fall - rise, rise + TAU - fall) / 2:
            raise InputError("twilight must be above 0, and leave some day and some night.")
        edges = [rise - reach, rise + reach, fall - reach, fall + reach, rise + TAU - reach]
        parts = np.array([[0, 1, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1]])
        return dict(zip(DAY_PARTS, self._arc_masses(np.array(edges), level, parts), strict=True))

    def towards(self, direction: float | str, level: float = 0.95) -> Heading:
        """The evidence that the sample points this way, and is not uniform: the V test."""
        (radians,) = self._finite(self.points(direction)[0])
        value, drawn = ((m * np.exp(-1j * radians)).real for m in self._first_moments)
        if not self.result.shows_data:
            raise InputError("That test needs a fit of one sample. Use mean_direction's interval.")
        return heading(self.observed, radians, estimate(value, drawn, level))

    def modes(self, level: float = 0.95) -> list[Mode]:
        """The peaks of the estimate, the highest first."""
        known = self.shape, *self._profile, self.axis, level, self._chance_of_a_shape
        return find_modes(self.shape, partial(measure_modes, *known))

    def peak(self, level: float = 0.95) -> Estimate:
        """Where the density is highest. If that may be at another mode, the interval reaches it."""
        nodes, drawn = self._profile
        closed = np.concatenate([nodes[-1:] - TAU, nodes, nodes[:1] + TAU])
        tops = summits(closed, np.pad(drawn, [(0, 0), (1, 1)], "wrap"))
        highest = self.axis.from_radians(self.shape.values.argmax() * self.shape.step)
        place = next((mode.location.value for mode in self.modes(level)), highest)
        return location(self.axis, float(self.axis.to_radians(place)), tops, level)

    def _chance_of_a_shape(self, start: float, end: float) -> float:
        return self._flatness.chance_of_a_shape(start, end) if self.result.shows_data else 1.0

    def hdr(self, level: float = 0.95) -> list[Arc]:
        """The shortest arcs that together hold `level` of the estimate's mass."""
        check_level(level)
        ends = self.axis.from_radians(np.array(self.shape.highest_arcs(level)))
        return [
            Arc(*(a if a[1] - a[0] >= self.axis.period else self.axis.wrap(a)).tolist())
            for a in ends
        ]

    def _sure_extremes(self, level: float) -> tuple[float, float]:
        from scipy.special import ndtri

        if not self.result.shows_data:
            return math.inf, 1e-100
        if self._chance_of_a_shape(0, TAU) < 2 * level - 1:
            return 1.0, 1.0
        reach = ndtri((1 + level) / 2)
        return sure_extremes(self.observed, some(self.drawn, 400), self._profile[0][::2], reach)

    def activity_level(self, level: float = 0.95) -> Estimate:
        """The mean density over its peak: the share of time active, if all are at the peak."""
        peaks = np.maximum(TAU * self._profile[1].max(axis=1), 1)
        found = estimate(1 / max(TAU * self.shape.values.max(), 1), 1 / peaks, level)
        return found.reaching(max(1 / self._sure_extremes(level)[0], found.value))

    def peak_to_trough(self, level: float = 0.95) -> Estimate:
        """The density's highest value over its lowest."""
        value, drawn = (
            v.max(axis=-1) / np.maximum(v.min(axis=-1), 1e-100)
            for v in (self.shape.values, self._profile[1])
        )
        found, (peak, trough) = estimate(value, drawn, level), self._sure_extremes(level)
        top = TAU * self.shape.values.max()
        # The two are unlikely both to be at their limits, unless the density is flat.
        gaps = np.log([max(top / peak, 1), max(trough * value / top, 1)])
        least = 1.0 if peak == trough else value * math.exp(-math.hypot(*gaps))
        return found.reaching(max(least, 1))

    def table(self, points: int = 360, level: float = 0.95) -> dict[str, Array]:
        """Columns of angle, density, lower and upper, ready for a DataFrame."""
        check_count(points, "points", 1, 10**7)
        angles = self.axis.origin + np.arange(points) * self.axis.period / points
        lower, upper = self.band(angles, level) if self.result.draws else (angles * math.nan,) * 2
        return {"angle": angles, "density": self.pdf(angles), "lower": lower, "upper": upper}

    @property
    def degree_probabilities(self) -> dict[int, float]:
        """The posterior of the degree, where the prior has just one."""
        if "degree" not in self.result.traces:
            raise AttributeError(
                f"This fit ({self.result.method}) has no posterior for one degree."
            )
        degrees, counts = np.unique(self.result.traces["degree"], return_counts=True)
        shares = (counts / counts.sum()).tolist()
        return dict(zip(degrees.astype(int).tolist(), shares, strict=True))

    def _detail(self, name: str) -> Any:
        if name not in self.result.details:
            raise AttributeError(f"This fit ({self.result.method}) has no {name}.")
        return self.result.details[name]

    @property
    def degree(self) -> int:
        """The degree of a maximum likelihood fit."""
        return int(self._detail("degree"))

    @property
    def log_likelihood(self) -> float:
        """The maximised log-likelihood: per radian for exact points, or of the rounded cells."""
        return float(self._detail("log_likelihood"))

    @property
    def criteria(self) -> dict[str, list[float]]:
        """Columns of degree, log_likelihood, aic and bic for a maximum likelihood fit."""
        return dict(self._detail("criteria"))

    def report(self, level: float = 0.95) -> Report:
        return describe(self, level)

    def plot(self, ax: "Axes | None" = None, **options: Any) -> "Axes":
        """Draw the estimate, its band and the data. The options are those of `circdens.plot`."""
        return plot(self, ax, **options)

    def _repr_html_(self) -> str:
        return self.report().html() + as_html(lambda ax: self.plot(ax))
