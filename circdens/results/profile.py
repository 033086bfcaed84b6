"""The estimate and its draws on one grid, for answers that depend on a density's whole shape."""

from collections.abc import Iterator
from functools import cached_property
from typing import TypeVar

import attrs
import numpy as np

from circdens.arrays import TAU, Array, circle_grid
from circdens.densities import CircleDensities, Densities
from circdens.results.estimate import MOST_DRAWS, spread_through

D = TypeVar("D", bound=Densities)
_LEAST_NODES, _MOST_NODES = 2**14, 2**18
_NODES_PER_PEAK = 64


@attrs.frozen(eq=False)
class Shape:
    """An estimate on a fine even grid."""

    density: CircleDensities

    @cached_property
    def values(self) -> Array:
        """The grid is the finer, the sharper the highest peak."""
        values = np.asarray(self.density.pdf(circle_grid(_LEAST_NODES))[0])
        wanted = min(2 ** int(_NODES_PER_PEAK * TAU * values.max()).bit_length(), _MOST_NODES)
        return values if wanted <= len(values) else self.density.pdf(circle_grid(wanted))[0]

    @property
    def step(self) -> float:
        return TAU / len(self.values)

    @property
    def _edges(self) -> Array:
        return np.linspace(0, TAU, len(self.values) + 1)

    @cached_property
    def _closed_cdf(self) -> Array:
        return np.maximum.accumulate(self.density.cdf(self._edges)[0])

    def quantiles(self, probabilities: Array) -> Array:
        """Interpolate in the tabulated cdf, then take a Newton step that stays in the cell."""
        step = self.step
        angles = np.interp(probabilities, self._closed_cdf, self._edges)
        slope = np.maximum(self.density.pdf(angles)[0], 1e-300)
        correction = ((probabilities - self.density.cdf(angles)[0]) / slope).clip(-step, step)
        inside = (probabilities > 0) & (probabilities < 1)
        return np.where(inside, (angles + correction).clip(0, TAU), probabilities * TAU)

    def nodes(self, count: int) -> Array:
        """Rising angles from zero, closer together where the density is high or steep."""
        log_values = np.log(self.values + 1e-3 / TAU)
        steepness = np.abs(np.roll(log_values, -1) - log_values)
        effort = self.values / self.values.sum() + steepness / max(steepness.sum(), 2)
        effort += 1 / len(effort)
        cumulative = np.append(0, effort.cumsum())
        places = np.arange(count) * cumulative[-1] / count
        return np.asarray(np.interp(places, cumulative, self._edges))

    def highest_arcs(self, level: float) -> list[tuple[float, float]]:
        """The shortest set of arcs that holds this much mass, the one with the top peak first."""
        descending, size = np.sort(self.values)[::-1], len(self.values)
        cut = descending[min(descending.cumsum().searchsorted(level * descending.sum()), size - 1)]
        inside = self.values >= cut
        if inside.all():
            return [(0.0, TAU)]
        starts, ends = (np.flatnonzero(inside & ~np.roll(inside, by)) for by in (1, -1))
        ends = np.roll(ends, -1) if ends[0] < starts[0] else ends
        arcs = sorted(
            zip(starts, ends + size * (ends < starts), strict=True),
            key=lambda arc: -self.values.take(range(arc[0], arc[1] + 1), mode="wrap").max(),
        )
        return [((start - 0.5) * self.step, (end + 0.5) * self.step) for start, end in arcs]


def in_parts(draws: D, most: int) -> Iterator[D]:
    return map(draws.take, np.array_split(np.arange(len(draws)), -(-len(draws) // most)))


def some(draws: D, most: int = MOST_DRAWS) -> D:
    """At most so many of the draws, evenly spread."""
    return draws if len(draws) <= most else draws.take(spread_through(len(draws), most))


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
