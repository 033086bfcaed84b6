"""Fit two angles that nearly agree, or nearly mirror each other, by one of them and their gap.

The map from (x, y) to (x, y - slope * x) takes the torus onto itself and keeps areas. A thin ridge
that would need a hundred atoms then needs one.
"""

import math
from collections.abc import Sequence
from typing import ClassVar, Self, cast

import attrs
import numpy as np

import circdens as cd
from circdens.kit import (
    TAU,
    AnyArray,
    Array,
    Integers,
    Shape,
    circle_grid,
    in_parts,
    joined_knots,
    like,
    quadrature_weights,
    some,
    to_numpy,
    wrap,
)

_FEWEST, _MOST_JUDGED = 20, 400
_BANDWIDTHS = np.geomspace(0.004, 2, 10, dtype=np.float32)
_CLEAR_GAIN, _CLEAR_SCORE = 0.03, 1.5  # nats for each pair, and standard errors
_HARMLESS_BLUR, _BLUR_OF_ONE_STEP = 0.025, 0.06
_SEED = 0x51EA7
"""Not a common one, which could repeat the very numbers behind a simulated sample."""
_GAP_NODES = 192
_MOST_CELLS = 2**16


def _kernels(angles: Array) -> Array:
    """Shaped (point, bandwidth, other point)."""
    from scipy.special import i0e

    squares = (2 * np.sin((angles[:, None] - angles) / 2) ** 2).astype(np.float32)
    np.fill_diagonal(squares, np.inf)
    sharpness = _BANDWIDTHS[:, None] ** -2
    return np.asarray(np.exp(-(squares[:, None] * sharpness).clip(max=40)) / (TAU * i0e(sharpness)))


def _held_out(sums: Array) -> Array:
    """Each point's log density from the others (rows), at the best of the bandwidths."""
    logs = np.log((sums.reshape(len(sums), -1) + 1e-2) / len(sums))
    return np.asarray(logs[:, logs.mean(axis=0).argmax()])


def best_slope(observations: cd.Observations) -> int:
    """1 or -1, if products of kernels then predict the pairs clearly better; or else 0."""
    if (count := min(round(size := observations.size), _MOST_JUDGED)) < _FEWEST:
        return 0
    rows = observations.counts.cumsum().searchsorted((np.arange(count) + 0.5) * size / count)
    widths = np.array(
        [observations.along(i, s.widths)[rows] for i, s in enumerate(observations.axes)]
    )
    within = widths * np.random.default_rng(_SEED).uniform(-0.5, 0.5, (2, count))
    x, y = observations.centres[rows].T + within
    first = _kernels(x)
    upright, best = _held_out(first @ _kernels(y).mT), (_CLEAR_GAIN, 0)
    for slope in (1, -1):
        # Each choice of angles has cells that are square in its own terms.
        gains = _held_out(first @ _kernels(y - slope * (x - within[0])).mT) - upright
        # Both roundings blur the gap, and the fit undoes only one. That is harmless on a wide
        # ridge, and on one thinner than a step it is less than the blur of upright atoms.
        variance = math.exp(-2 * _held_out(_kernels(y - slope * x).sum(axis=2)).mean()) / (
            TAU * math.e
        )
        blur = widths.max() ** 2 / 12 / variance
        is_worse = max(_HARMLESS_BLUR, math.sqrt(2 / size)) < blur < _BLUR_OF_ONE_STEP
        if not is_worse and gains.mean() > _CLEAR_SCORE * gains.std() / math.sqrt(count):
            best = max(best, (float(gains.mean()), slope))
    return best[1]


def sheared(observations: cd.Observations, slope: int) -> cd.Observations:
    """The first angle, and the gap. Values on one lattice have their gaps on it too."""
    gaps, firsts = wrap(observations.centres @ [-slope, 1]), np.asarray(observations.members)[0]
    step = min(sites.resolution for sites in observations.axes)
    sites, seconds = cd.Sites(gaps, resolution=step), np.arange(len(gaps))
    if all(own.binned for own in observations.axes) and step > TAU / _MOST_CELLS:
        count, start = round(TAU / step), gaps[observations.counts.argmax()] % step - step / 2
        sites = cd.Sites(start + np.linspace(0, TAU, count + 1), True, step)
        seconds = (wrap(gaps - start) * (count / TAU)).astype(np.int64) % count
    return attrs.evolve(
        observations, axes=(observations.axes[0], sites), members=np.array([firsts, seconds])
    )


@attrs.frozen(eq=False)
class Sheared(cd.TorusDensities):
    kind: ClassVar[str] = "sheared"

    gaps: cd.TorusDensities
    """The densities of the first angle and the gap."""
    slope: int = attrs.field(converter=int)
    nodes: Array
    """Gaps at which to tabulate them, rising from zero."""

    def __len__(self) -> int:
        return len(self.gaps)

    @property
    def _first(self) -> Shape:
        return Shape(some(self.gaps, 50).marginal(0).mean())

    def pdf(self, angles: AnyArray) -> AnyArray:
        return like(self.gaps.pdf(wrap(to_numpy(angles) @ [[1, -self.slope], [0, 1]])), angles)

    def on_grid(self, first: Array, second: Array) -> Array:
        nodes = self.nodes
        wanted = wrap(second - self.slope * first[:, None])
        below, part = np.divmod(np.interp(wanted, [*nodes, TAU], np.arange(len(nodes) + 1)), 1)
        low, high = (
            np.arange(len(first))[:, None] * len(nodes) + (below.astype(int) + i) % len(nodes)
            for i in (0, 1)
        )
        tables = (
            own.on_grid(first, nodes).reshape(len(own), -1) for own in in_parts(self.gaps, 50)
        )
        return np.concatenate(
            [table[:, low] * (1 - part) + table[:, high] * part for table in tables]
        )

    def marginal(self, axis: int) -> cd.CircleDensities:
        """The second angle's is a sum over the gaps of the first's, each turned by its gap."""
        if axis == 0:
            return self.gaps.marginal(0)
        count = 2 ** int(np.clip(math.log2(32 * TAU * self._first.values.max()), 8, 13))
        nodes, places = self.nodes[::2], wrap(self.slope * circle_grid(count))
        turns = np.exp(-1j * np.outer(np.arange(count // 2 + 1), nodes)) * quadrature_weights(nodes)
        spectra = [
            np.einsum("dkn,kn->dk", np.fft.rfft(own.on_grid(places, nodes), axis=1), turns)
            for own in in_parts(self.gaps, 50)
        ]
        return cd.Tabulated(np.fft.irfft(np.concatenate(spectra)).clip(1e-12))

    def conditional(self, axis: int, angle: float) -> cd.Piecewise:
        gaps, firsts = self.nodes, self._first.nodes(_GAP_NODES)
        on_ridge = wrap(self.slope * (angle - gaps) if axis else self.slope * angle + gaps)
        knots = joined_knots([on_ridge, firsts])
        points = np.column_stack([np.full(len(knots), angle), knots][:: 1 - 2 * axis])
        return cd.Piecewise(knots, self.pdf(points) + 1e-30)

    def sample(self, count: int, rng: np.random.Generator) -> Array:
        return np.asarray(wrap(self.gaps.sample(count, rng) @ [[1, self.slope], [0, 1]]))

    def mean(self) -> Self:
        return attrs.evolve(self, gaps=cast(cd.TorusDensities, self.gaps.mean()))

    def take(self, indices: Integers) -> Self:
        return attrs.evolve(self, gaps=self.gaps.take(indices))

    @classmethod
    def concatenate(cls, batches: Sequence[Self]) -> Self:
        gaps = batches[0].gaps.concatenate([batch.gaps for batch in batches])
        return attrs.evolve(batches[0], gaps=gaps)


def unsheared(result: cd.Result, slope: int) -> cd.Result:
    nodes = Shape(cast(cd.TorusDensities, estimate := result.density()).marginal(1).mean()).nodes(
        _GAP_NODES
    )

    def back(densities: cd.Densities) -> cd.Densities:
        return Sheared(cast(cd.TorusDensities, densities), slope, nodes)

    return attrs.evolve(
        result,
        density=cd.ready(back(estimate)),
        draws=result.draws and cd.ready(back(result.draws())),
        method=f"{result.method}, along the {'rising' if slope > 0 else 'falling'} diagonal",
    )
