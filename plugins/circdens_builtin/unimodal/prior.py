"""The unimodal prior, its densities and its point estimate."""

import math

import attrs
import numpy as np

import circdens as cd
from circdens.kit import TAU, Array, Integers, Seed, circle_grid
from circdens_builtin.bases.dvp import DVP
from circdens_builtin.priors.ladder import Ladder, graded_ladder
from circdens_builtin.toolkit.mixture import kernel_moments
from circdens_builtin.validators import between

ARCS = 8
WEIGHT_SHAPE, UNIFORM_SHAPE = 1.5, 0.15
"""The Dirichlet parameters of each arc's weight, and of the uniform density's."""
SIDE_MEAN, SIDE_DEVIATION, REACH_DEVIATION = -0.8, 2.2, 1.0
DUST = 1e-9
"""A uniform share that keeps every density positive."""


def smoothed_arcs(
    degrees: Integers, weights: Array, starts: Array, ends: Array
) -> cd.FourierSeries:
    """One density for each row of arcs. Weight that the arcs leave is uniform."""
    top = int(degrees.max())
    orders = np.arange(1, min(top, math.ceil(6.3 * math.sqrt(top))) + 1)
    moments = np.zeros((len(degrees), len(orders)), np.complex128)
    for weight, start, end in zip(weights.T, starts.T, ends.T, strict=True):
        turns = np.exp(0.5j * (start + end))[:, None].repeat(len(orders), axis=1).cumprod(axis=1)
        moments += weight[:, None] * turns * np.sinc(np.outer(end - start, orders) / TAU)
    for degree in np.unique(degrees).tolist():
        shrinkage = kernel_moments(degree)[1 : len(orders) + 1]
        moments[degrees == degree] *= np.pad(shrinkage, (0, len(orders) - len(shrinkage)))
    return cd.FourierSeries(moments)


_TOP_DEGREE = 50_000


@attrs.frozen(kw_only=True)
class Unimodal(cd.Prior):
    """Eight arcs through a uniform mode, and the uniform density, with Dirichlet weights.

    The kernel's log sharpness is `typical` plus `scale` times a Student t(4). An arc's reach to
    each side, in kernel widths, is log-normal about a mean for that side. It stops at the
    antimode.
    """

    typical: float = attrs.field(default=2.2, validator=between(-5, 12))
    scale: float = attrs.field(default=1.5, validator=between(0.01, 10))

    def objection(self, basis: cd.Basis, observations: cd.Observations) -> str | None:
        if not isinstance(basis, DVP):
            return "only the dvp basis is known to keep a density unimodal"
        return super().objection(basis, observations)

    @property
    def ladder(self) -> Ladder:
        return graded_ladder(DVP(), _TOP_DEGREE)

    def rung_probabilities(self) -> Array:
        from scipy.special import stdtr

        levels = self.ladder.table.levels
        below = stdtr(4, ((levels[1:] + levels[:-1]) / 2 - self.typical) / self.scale)
        return np.asarray(np.diff(below, prepend=0, append=1))

    def sample(
        self, count: int, *, basis: cd.Basis | str = "dvp", rng: Seed = None
    ) -> cd.Densities:
        rng, ladder = np.random.default_rng(rng), self.ladder
        rungs = rng.choice(len(ladder.degrees), count, p=self.rung_probabilities())
        widths = np.sqrt(2 * np.exp(-ladder.table.levels[rungs]))[:, None]
        sides = rng.normal(SIDE_MEAN, SIDE_DEVIATION, (2, count, 1))
        left, right = widths * rng.lognormal(sides, REACH_DEVIATION, (2, count, ARCS))
        mode, room = TAU * rng.random((count, 1)), TAU * rng.beta(2, 2, (count, 1))
        weights = (1 - DUST) * rng.dirichlet([WEIGHT_SHAPE] * ARCS + [UNIFORM_SHAPE], count)
        starts, ends = mode - left.clip(max=TAU - room), mode + right.clip(max=room)
        return smoothed_arcs(ladder.degrees[rungs], weights[:, :ARCS], starts, ends)

    def estimate(self, draws: cd.Densities) -> cd.Densities:
        """A mean of unimodal densities may have two peaks, so take the nearest that has one."""
        from scipy.optimize import isotonic_regression

        values = draws.mean().pdf(circle_grid(2**14))[0]
        trough = int(values.argmin())
        values = np.roll(values, -trough)
        peak = int(values.argmax())
        values[: peak + 1] = isotonic_regression(values[: peak + 1]).x
        values[peak:] = isotonic_regression(values[peak:], increasing=False).x
        return cd.Tabulated(np.roll(values, trough))
