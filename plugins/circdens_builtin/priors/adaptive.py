"""The default prior, in which every atom has its own degree."""

from typing import ClassVar

import attrs

import circdens as cd
from circdens_builtin.priors.ladder import Ladder, graded_ladder
from circdens_builtin.priors.mixture import MixturePrior, SharpnessLaw
from circdens_builtin.priors.weights import DirichletProcess, WeightProcess
from circdens_builtin.validators import between


def _or_usual(tilt: float | None) -> float:
    return 0.25 if tilt is None else tilt


@attrs.frozen(kw_only=True)
class Adaptive(MixturePrior):
    """A Dirichlet process mixture of kernels, broad and sharp together.

    An atom's log sharpness, about log(degree + 1/4), is Normal(mean, deviation), where

        mean ~ typical + scale * Student t(4),
        log deviation ~ Normal(log variety, variety_spread).

    The concentration is log-normal, with median 1.5, and at most 5.
    Between two degrees an atom blends their kernels. Below degree 0 it is uniform, and it is never
    sharper than degree 5,000,000 or than the rounding of the data allows.

    On the torus an atom also has a correlation, typically of size `tilt`, 0.25 by default.
    At 0 atoms are upright.
    """

    fits_torus: ClassVar[bool] = True

    weights: WeightProcess = attrs.field(default=DirichletProcess(1.5, spread=1.1, most=5))
    typical: float = attrs.field(default=2.2, validator=between(-5, 12))
    scale: float = attrs.field(default=1.0, validator=between(0.01, 10))
    variety: float = attrs.field(default=1.0, validator=between(0.01, 10))
    variety_spread: float = attrs.field(default=0.5, validator=between(0.01, 3))
    tilt: float = attrs.field(default=None, converter=_or_usual, validator=between(0, 1))

    def ladder(self, basis: cd.Basis) -> Ladder:
        return graded_ladder(basis)

    def degrees(self) -> SharpnessLaw:
        return SharpnessLaw(self.typical, self.scale, self.variety, self.variety_spread, self.tilt)
