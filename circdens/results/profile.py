"""The estimate and its draws on one grid, for answers that depend on a density's whole shape."""

from functools import cached_property

import attrs
import numpy as np

from circdens.arrays import TAU, Array, circle_grid
from circdens.densities import Densities

FINE = 2**14
_MOST_DRAWS = 2000


@attrs.frozen(eq=False)
class Shape:
    """An estimate on a fine even grid."""

    density: Densities

    @cached_property
    def values(self) -> Array:
        return np.asarray(self.density.pdf(circle_grid(FINE))[0])

    @cached_property
    def _closed_cdf(self) -> Array:
        return np.maximum.accumulate(self.density.cdf(np.linspace(0, TAU, FINE + 1))[0])

    def quantiles(self, probabilities: Array) -> Array:
        """Interpolate in the tabulated cdf, then take a Newton step that stays in the cell."""
        step = TAU / FINE
        angles = np.interp(probabilities, self._closed_cdf, np.linspace(0, TAU, FINE + 1))
        slope = np.maximum(self.density.pdf(angles)[0], 1e-300)
        correction = ((probabilities - self.density.cdf(angles)[0]) / slope).clip(-step, step)
        inside = (probabilities > 0) & (probabilities < 1)
        return np.where(inside, (angles + correction).clip(0, TAU), probabilities * TAU)

    def nodes(self, count: int) -> Array:
        """Rising angles from zero, closer together where the density is high or steep."""
        log_values = np.log(self.values + 1e-3 / TAU)
        steepness = np.abs(np.roll(log_values, -1) - log_values)
        effort = 1 / FINE + self.values / self.values.sum() + steepness / max(steepness.sum(), 2)
        cumulative = np.append(0, effort.cumsum())
        places = np.arange(count) * cumulative[-1] / count
        return np.asarray(np.interp(places, cumulative, np.linspace(0, TAU, FINE + 1)))

    def highest_arcs(self, level: float) -> list[tuple[float, float]]:
        """The shortest set of arcs that holds this much mass, the one with the top peak first."""
        descending = np.sort(self.values)[::-1]
        cut = descending[min(descending.cumsum().searchsorted(level * descending.sum()), FINE - 1)]
        inside = self.values >= cut
        if inside.all():
            return [(0.0, TAU)]
        starts, ends = (np.flatnonzero(inside & ~np.roll(inside, by)) for by in (1, -1))
        ends = np.roll(ends, -1) if ends[0] < starts[0] else ends
        arcs = sorted(
            zip(starts, ends + FINE * (ends < starts), strict=True),
            key=lambda arc: -self.values.take(range(arc[0], arc[1] + 1), mode="wrap").max(),
        )
        return [((start - 0.5) * TAU / FINE, (end + 0.5) * TAU / FINE) for start, end in arcs]


def some(draws: Densities, most: int = _MOST_DRAWS) -> Densities:
    """At most so many of the draws, evenly spread."""
    return draws if len(draws) <= most else draws.take(np.arange(most) * len(draws) // most)


def quadrature_weights(nodes: Array) -> Array:
    """The trapezoid rule round the circle."""
    gaps = np.diff(nodes, append=nodes[0] + TAU)
    return np.asarray((gaps + np.roll(gaps, 1)) / 2)


def simultaneous_band(at_nodes: Array, at_angles: Array, level: float) -> tuple[Array, Array]:
    """Limits at some angles, of the band that holds whole draws with probability `level`.

    The pointwise band is stretched about its median until it does. That is done on the root of
    the density, where the noise is much the same everywhere.
    """

    def centre_and_reach(draws: Array) -> tuple[Array, Array]:
        low, middle, high = np.quantile(np.sqrt(draws), [0.025, 0.5, 0.975], axis=0)
        return middle, np.array([middle - low, high - middle])

    middle, reach = centre_and_reach(at_nodes)
    # Without a floor, rare bumps in an empty stretch would set the stretch for the whole circle.
    least = 0.5 * np.quantile(reach.max(axis=0), 0.75) + 1e-300
    gaps, reach = np.sqrt(at_nodes) - middle, np.maximum(reach, least)
    stretch = np.quantile(np.maximum(-gaps / reach[0], gaps / reach[1]).max(axis=1), level)
    middle, reach = centre_and_reach(at_angles)
    below, above = stretch * np.maximum(reach, least)
    return np.maximum(middle - below, 0) ** 2, (middle + above) ** 2
