"""The paper's two priors, in which all atoms share one degree."""

from collections.abc import Callable, Iterator, Mapping

import attrs
import numpy as np
from numpy.typing import ArrayLike

import circdens as cd
from circdens.arrays import Array, Integers
from circdens_builtin.priors.ladder import Ladder, full_ladder
from circdens_builtin.priors.mixture import MixturePrior, positive_weights
from circdens_builtin.validators import between

MAX_SHARED_DEGREE = 2000


def _papers_degree_law(degree: Array) -> Array:
    return np.exp(-(degree - degree[0]) / 5)


@attrs.frozen(kw_only=True)
class DPM(MixturePrior):
    """The paper's pc, equation (3.8): a Dirichlet process mixture with atoms anywhere."""

    degree_law: Callable[[Array], ArrayLike] = _papers_degree_law
    """Weights for an array of degrees. The paper's are exp(-degree / 5)."""
    min_degree: int = attrs.field(default=1, validator=between(0, MAX_SHARED_DEGREE, whole=True))
    max_degree: int = attrs.field(default=60, validator=between(0, MAX_SHARED_DEGREE, whole=True))

    def __attrs_post_init__(self) -> None:
        super().__attrs_post_init__()
        if self.min_degree > self.max_degree:
            raise cd.InputError("min_degree must not be above max_degree.")

    def _support(self) -> tuple[Integers, Array]:
        degrees = np.arange(self.min_degree, self.max_degree + 1)
        weights = positive_weights(self.degree_law, degrees.astype(np.float64), "degree_law")
        return degrees[weights > 0], weights[weights > 0]

    def ladder(self, basis: cd.Basis) -> Ladder:
        return full_ladder(basis, tuple(self._support()[0].tolist()), isinstance(self, Sieve))

    def degrees(self) -> Array:
        return self._support()[1]

    def warnings(self, traces: Mapping[str, Array]) -> Iterator[str]:
        degrees, weights = self._support()
        near_top = 0.95 * degrees[-1]
        share = float(np.mean(traces["degree"] >= near_top))
        if share > max(0.1, 3 * weights[degrees >= near_top].sum()):
            yield (
                f"The posterior presses on the top degree, {degrees[-1]}, so the data are sharper "
                'than this prior can fit. Use the default prior, "adaptive", or raise max_degree.'
            )


@attrs.frozen(kw_only=True)
class Sieve(DPM):
    """The paper's pd, equation (3.1): a mixture of one degree's members, with Dirichlet weights."""

    def objection(self, basis: cd.Basis, observations: cd.Observations) -> str | None:
        return cd.Prior.objection(self, basis, observations)
