"""Data as estimators see it: radians, with no units, labels or missing values."""

from collections.abc import Sequence
from typing import Self, cast

import attrs
import numpy as np

from circdens.arrays import TAU, Array, Integers, wrap
from circdens.densities import CircleDensities, Densities

_ROWS_AT_ONCE = 2**20


@attrs.frozen(eq=False)
class Sites:
    """Where observations can lie along one axis: at exact points, or in cells."""

    nodes: Array
    """The points, or the rising edges of cells that go once round the circle."""
    binned: bool = False
    resolution: float = 0.0
    """The step to which the values were rounded. Cells may be wider, if they were merged."""

    def __len__(self) -> int:
        return len(self.nodes) - self.binned

    @property
    def centres(self) -> Array:
        return wrap((self.nodes[1:] + self.nodes[:-1]) / 2) if self.binned else self.nodes

    @property
    def widths(self) -> Array:
        return np.diff(self.nodes) if self.binned else np.zeros(len(self))

    @property
    def uniform(self) -> Array:
        """The likelihood of each site under the uniform density."""
        return self.widths / TAU if self.binned else np.full(len(self), 1 / TAU)

    def likelihood(self, densities: Densities) -> Array:
        """The density at each point or the mass in each cell, one row for each density."""
        if self.binned:
            return np.maximum(np.diff(cast(CircleDensities, densities).cdf(self.nodes)), 0)
        return np.asarray(densities.pdf(self.nodes))


@attrs.frozen(eq=False)
class Observations:
    """Counts at sites. Counts may be zero, and are fractional where the data had weights."""

    axes: tuple[Sites, ...]
    counts: Array
    members: Integers | None = None
    """On the torus, the site on each axis (rows) of each count. On the circle, counts and sites
    go together in order."""
    effort: Array | None = None
    """For cells that were not watched equally, each one's exposure per radian, with mean 1. The
    chance of a cell is then its mass times its effort, over the sum of all such products."""
    power: float = 1.0
    """The power to which the likelihood has been raised. The counts already include it."""

    @classmethod
    def from_points(cls, radians: Array) -> Self:
        """Exact points on the circle, each seen once."""
        return cls((Sites(wrap(np.asarray(radians, dtype=np.float64))),), np.ones(len(radians)))

    @classmethod
    def from_pairs(
        cls, axes: tuple[Sites, ...], members: Sequence[Integers], counts: Array
    ) -> Self:
        """Data on the torus, with the counts at each pair of sites added up."""
        shape = [len(sites) for sites in axes]
        pairs, inverse = np.unique(np.ravel_multi_index(members, shape), return_inverse=True)
        return cls(axes, np.bincount(inverse, counts), np.array(np.unravel_index(pairs, shape)))

    @property
    def sites(self) -> Sites:
        """The only axis of data on the circle."""
        (sites,) = self.axes
        return sites

    @property
    def size(self) -> float:
        """The number of independent observations that the data are worth."""
        return float(self.counts.sum())

    def along(self, axis: int, values: Array) -> Array:
        """A value for each site of an axis, repeated to go with `counts`."""
        return values if self.members is None else values[..., self.members[axis]]

    @property
    def centres(self) -> Array:
        """The angles that go with `counts`, one column for each axis."""
        return np.stack([self.along(i, sites.centres) for i, sites in enumerate(self.axes)], 1)

    @property
    def uniform(self) -> Array:
        """The likelihood that goes with each count under the uniform density."""
        factors = [self.along(i, sites.uniform) for i, sites in enumerate(self.axes)]
        return np.asarray(np.prod(factors, axis=0))

    def margin(self, axis: int) -> "Observations":
        """The data on one axis."""
        if self.members is None:
            return self
        sites = self.axes[axis]
        counts = np.bincount(self.along(axis, np.arange(len(sites))), self.counts, len(sites))
        return Observations((sites,), counts, power=self.power)

    def in_cells(self, count: int) -> "Observations":
        """Points on the circle gathered into so many equal cells. Cells stay as they are."""
        if (sites := self.sites).binned:
            return self
        counts = np.zeros(count)
        for at in range(0, len(sites), _ROWS_AT_ONCE):
            rows = slice(at, at + _ROWS_AT_ONCE)
            cell = (sites.nodes[rows] * (count / TAU)).astype(np.int64) % count
            counts += np.bincount(cell, self.counts[rows], count)
        if (reach := round(sites.resolution * count / TAU / 2)) > 0:
            # Each value stands for its whole step, or some cells would get more steps than others.
            running = np.pad(counts, (reach + 1, reach), "wrap").cumsum()
            counts = (running[2 * reach + 1 :] - running[:count]).clip(0) / (2 * reach + 1)
        cells = Sites(np.linspace(0, TAU, count + 1), True, sites.resolution)
        return attrs.evolve(self, axes=(cells,), counts=counts)

    def merged(self, cuts: Integers) -> Self:
        """Cells on the circle joined up. `cuts` rise from 0, and name the edges that stay."""
        sites = self.sites
        joined = attrs.evolve(sites, nodes=sites.nodes[np.append(cuts, len(sites))])
        effort = self.effort
        if effort is not None:
            effort = np.add.reduceat(effort * sites.widths, cuts) / joined.widths
        counts = np.add.reduceat(self.counts, cuts)
        return attrs.evolve(self, axes=(joined,), counts=counts, effort=effort)

    def expected(self, densities: Densities) -> Array:
        """The counts that each density expects in these cells on the circle."""
        masses = self.sites.likelihood(densities) * (1 if self.effort is None else self.effort)
        return np.asarray(masses * (self.size / masses.sum(axis=1, keepdims=True)))

    def with_counts(self, counts: Array) -> Self:
        return attrs.evolve(self, counts=counts)

    def tempered(self, power: float) -> Self:
        return attrs.evolve(self, counts=self.counts * power, power=self.power * power)

    def evened(self) -> Self:
        """Counts weighted to undo unequal effort, for estimators that cannot model it."""
        if self.effort is None:
            return self
        weights = np.divide(1, self.effort, out=np.zeros(len(self.effort)), where=self.effort > 0)
        scale = (self.counts @ weights) / (self.counts @ weights**2)
        return attrs.evolve(self, counts=self.counts * weights * scale, effort=None)

    def log_ratios(self, densities: Densities) -> Array:
        """Each count's log-likelihood, less the uniform density's; one row for each density."""
        if len(self.axes) > 1:
            likelihood = densities.pdf(self.centres) * TAU**2
        else:
            masses = self.sites.likelihood(densities)
            likelihood = masses / self.uniform
            if self.effort is not None:
                likelihood /= (masses @ self.effort)[:, None]
        return np.asarray(np.log(np.maximum(likelihood, 1e-300)))
