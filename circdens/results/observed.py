"""The sample's own figures, with no smoothing."""

import math
from functools import cached_property

import attrs
import numpy as np

from circdens.arrays import TAU, Array, wrap
from circdens.data.angles import Angles
from circdens.observations import Observations

_FINE_CELLS = 2**16


@attrs.frozen(eq=False)
class Observed:
    """Rows count as in the fit: by their weights, a visit once, and per unit of exposure."""

    data: Angles

    @cached_property
    def _sample(self) -> Observations:
        sample = self.data.observations.evened()
        return sample.in_cells(_FINE_CELLS) if len(sample.counts) > 16 * _FINE_CELLS else sample

    @property
    def size(self) -> float:
        return self._sample.size

    @cached_property
    def moment(self) -> complex:
        sample = self._sample
        return complex(sample.counts @ np.exp(1j * sample.sites.centres) / sample.size)

    @property
    def mean_direction(self) -> float:
        axis = self.data.axes[0]
        return float(axis.wrap(axis.from_radians(np.angle(self.moment))))

    @property
    def resultant_length(self) -> float:
        return min(abs(self.moment), 1.0)

    def longest_resultant(self, level: float) -> float:
        """An upper limit for the resultant length, taking the sample's spread as chi-square."""
        from scipy.special import chdtri

        sample = self._sample
        size = sample.size * self.data.cautious_n / self.data.counts.sum()
        blur = np.sinc(sample.sites.widths / TAU)
        spreads = 1 - blur * np.cos(sample.sites.centres - np.angle(self.moment))
        mean = np.average(spreads, weights=sample.counts)
        variance = np.average((spreads - mean) ** 2, weights=sample.counts)
        if size < 2 or variance <= 0:
            return 1.0 if size < 2 else float(1 - mean)
        # A small sample understates its own tails, so they count as no lighter than normal.
        freedom = min(2 * mean**2 / variance, 1 + 3 * mean) * (size - 1)
        least = mean * size / (size - 1) * freedom / chdtri(freedom, (1 - level) / 2)
        return float(np.clip(1 - least, 0, 1)) if math.isfinite(least) else 1.0

    def shares(self, edges: Array) -> Array:
        """Between rising edges in radians. A rounded value is spread evenly over its cell."""
        sites, counts = self._sample.sites, self._sample.counts
        start = sites.nodes[0] if sites.binned else 0.0
        turns, within = np.divmod(edges - start, TAU)
        if sites.binned:
            below = np.interp(within, sites.nodes - start, np.append(0, counts.cumsum()))
        else:
            order = sites.nodes.argsort()
            passed = wrap(sites.nodes[order]).searchsorted(within)
            below = np.append(0, counts[order].cumsum())[passed]
        return np.asarray(np.diff(turns + below / counts.sum()).clip(0, 1))
