"""What the default fit does to pairs of angles before the mixture sees them, and after."""

from functools import cached_property

import attrs
import numpy as np

import circdens as cd
from circdens_builtin.refinement.margins import raked
from circdens_builtin.refinement.refine import can_refine
from circdens_builtin.refinement.shear import best_slope, sheared, unsheared


@attrs.frozen(eq=False)
class Pairs:
    observations: cd.Observations

    @cached_property
    def _slope(self) -> int:
        return best_slope(self.observations)

    @property
    def as_fitted(self) -> cd.Observations:
        return sheared(self.observations, self._slope) if self._slope else self.observations

    def finished(self, result: cd.Result, rng: np.random.Generator) -> cd.Result:
        result = unsheared(result, self._slope) if self._slope else result
        return raked(result, self.observations, rng) if can_refine(self.observations) else result
