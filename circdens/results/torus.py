"""A fitted density of two angles, and the questions it answers."""

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np

from circdens.arrays import TAU, AnyArray, Array, Seed, as_floats, namespace
from circdens.data.places import read_places
from circdens.densities import Densities, TorusDensities
from circdens.densities.piecewise import quadrature_weights
from circdens.errors import InputError
from circdens.framework.result import ready
from circdens.results.association import Association, Grid
from circdens.results.base import BaseFit
from circdens.results.estimate import Estimate, check_level, spread_through
from circdens.results.fit import Fit, check_count
from circdens.results.profile import Shape, some
from circdens.results.summary import Report, begin_report
from circdens.results.torus_modes import TorusMode, find_torus_modes

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_ESTIMATE_NODES, _DRAW_NODES, _GRIDDED_DRAWS = 256, 96, 400
_REDUCED_DRAWS = 600
_THIN_INFORMATION = 1.5
"""Above this many nats a ridge is too thin for the usual grid, so fewer draws get a finer one."""


@attrs.frozen(eq=False, repr=False)
class TorusFit(BaseFit):
    """Points are rows of two values, each in its own axis's unit. Axes are numbered 0 and 1."""

    if TYPE_CHECKING:

        @cached_property
        def density(self) -> TorusDensities: ...

        @cached_property
        def drawn(self) -> TorusDensities: ...

    def points(self, x: Any) -> tuple[AnyArray, tuple[int, ...]]:
        points = as_floats(x)
        if points.ndim == 0 or points.shape[-1] != 2:
            raise InputError(f"Points on the torus have the shape (n, 2), not {points.shape}.")
        xp = namespace(points)
        flat = xp.reshape(points, (-1, 2))
        columns = [axis.to_radians(flat[:, i]) for i, axis in enumerate(self.data.axes)]
        return xp.stack(columns, axis=1), points.shape[:-1]

    def sample(self, n: int, rng: Seed = None) -> Array:
        """Random pairs from the estimate."""
        check_count(n, "n", 0, 10**7)
        radians = self.density.sample(n, np.random.default_rng(rng))[0]
        return np.column_stack(
            [a.wrap(a.from_radians(r)) for a, r in zip(self.data.axes, radians.T, strict=True)]
        )

    def _circular(
        self, axis: int, reduce: Callable[[TorusDensities], Densities], method: str
    ) -> Fit:
        each = min(len(self.drawn), _REDUCED_DRAWS) // self.chains or 1
        kept, diagnostics = spread_through(len(self.drawn), each * self.chains), self.diagnostics
        density, draws = reduce(self.density), reduce(self.drawn.take(kept))
        result = attrs.evolve(
            self.result,
            density=density.mean,
            draws=ready(draws),
            traces={name: trace[kept] for name, trace in self.result.traces.items()},
            diagnostics=diagnostics and attrs.evolve(diagnostics, draws=each),
            method=f"{method} of a fit on the torus ({self.result.method})",
            shows_data=method == "margin",
        )
        return Fit(self.data.column(axis), result)

    def marginal(self, axis: int) -> Fit:
        """The density of one axis, whatever the other's value."""
        check_count(axis, "axis", 0, 1)
        return self._circular(axis, lambda joint: joint.marginal(axis), "margin")

    def conditional(self, axis: int, value: float | str) -> Fit:
        """The density of the other axis, given that `axis` has this value."""
        check_count(axis, "axis", 0, 1)
        given = self.data.axes[axis]
        angle = float(self._finite(given.to_radians(read_places(value, given))))
        return self._circular(
            1 - axis, lambda joint: joint.conditional(axis, angle), f"conditional at {value}"
        )

    def _gridded(self, densities: TorusDensities, count: int) -> tuple[list[Array], Array]:
        nodes = [Shape(self.density.marginal(axis).mean()).nodes(count) for axis in (0, 1)]
        return nodes, densities.on_grid(*nodes)

    @cached_property
    def grid(self) -> tuple[list[Array], Array]:
        """Nodes in radians for each axis, and the estimate on them."""
        nodes, values = self._gridded(self.density, _ESTIMATE_NODES)
        return nodes, values[0]

    @cached_property
    def _drawn_grids(self) -> tuple[list[Array], Array]:
        return self._gridded(some(self.drawn, _GRIDDED_DRAWS), _DRAW_NODES)

    @cached_property
    def _mass_below(self) -> tuple[Array, Array]:
        """Rising values of the estimate, and its mass where it is no higher than each."""
        nodes, values = self.grid
        order = values.argsort(axis=None)
        masses = (np.outer(*map(quadrature_weights, nodes)) * values).ravel()[order].cumsum()
        return values.ravel()[order] * self._scale, masses / masses[-1]

    def contour_height(self, level: float) -> float:
        """The density at the edge of the smallest region that holds `level` of the mass."""
        check_level(level)
        heights, masses = self._mass_below
        return float(np.interp(1 - level, masses, heights))

    def percentile(self, x: Any = None) -> Array:
        """The percentage of the mass that lies where the density is lower than at each point.

        Outliers have percentiles near 0. By default the points are the data's.
        """
        density = self.pdf(self.data.values if x is None else x)
        return np.asarray(100 * np.interp(density, *self._mass_below, left=0))

    def modes(self, level: float = 0.95) -> list[TorusMode]:
        """The peaks of the estimate, the highest first."""
        return find_torus_modes(self.grid, self._drawn_grids, self.data.axes, level)

    @cached_property
    def _association(self) -> Association:
        fitted, drawn = Grid(*self.grid), self._drawn_grids
        if (fitted.masses * fitted.log_ratios).sum() > _THIN_INFORMATION:
            drawn = self._gridded(some(self.drawn, 60), 4 * _DRAW_NODES)
        found = self.data.dependence
        worth = self.data.observations.tempered(1 / found.with_allowance(found.joint_effect))
        return Association(worth, self.density, fitted, Grid(*drawn))

    def correlation(self, level: float = 0.95) -> Estimate:
        """The circular correlation of Fisher and Lee (1983), which needs no mean direction.

        It is the sample's coefficient, corrected for rounding, with a confidence interval.
        """
        return self._association.correlation(level)

    def mutual_information(self, level: float = 0.95) -> Estimate:
        """In nats; 0 if the two angles are independent."""
        return self._association.mutual_information(level)

    def table(self, points: int = 72, level: float = 0.95) -> dict[str, Array]:
        """Columns of both angles, density, lower and upper, on a grid of so many points a side."""
        check_count(points, "points", 1, 720)
        sides = [axis.from_radians(np.arange(points) * TAU / points) for axis in self.data.axes]
        grid = np.stack(np.meshgrid(*sides, indexing="ij"), axis=-1).reshape(-1, 2)
        lower, upper = self.band(grid, level)
        columns = {"angle_0": grid[:, 0], "angle_1": grid[:, 1], "density": self.pdf(grid)}
        return columns | {"lower": lower, "upper": upper}

    def report(self, level: float = 0.95) -> Report:
        report, modes = begin_report(self, level), self.modes(level)
        correlation, information = self.correlation(level), self.mutual_information(level)
        directions = [self.marginal(axis).mean_direction(level) for axis in (0, 1)]
        report.figures |= {
            "mean_direction": [attrs.asdict(direction) for direction in directions],
            "correlation": attrs.asdict(correlation),
            "mutual_information": attrs.asdict(information),
            "modes": [attrs.asdict(mode) for mode in modes],
        }
        report.add_number(
            "Circular correlation", correlation, "of the sample; a confidence interval"
        )
        report.add_number("Mutual information", information, "nats")
        for number, mode in enumerate(modes[:8], 1):
            remark = f"real with probability {mode.probability:.2f}; {mode.mass:.0%} of the mass"
            report.add_location(
                f"Mode {number}, first angle", self.data.axes[0], mode.location[0], remark
            )
            report.add_location("        second angle", self.data.axes[1], mode.location[1])
        return report

    def plot(self, ax: "Axes | None" = None, **options: Any) -> "Axes":
        """Draw highest-density contours, the data and the margins; see `plots.torus.plot_torus`."""
        from circdens.plots.torus import plot_torus

        return plot_torus(self, ax, **options)
