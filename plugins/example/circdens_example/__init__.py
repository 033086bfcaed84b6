"""A plugin as a third party would write it: the basis "von-mises" and the prior "pitman-yor"."""

import attrs
import numpy as np
from numpy.typing import NDArray

import circdens as cd
from circdens_builtin import Adaptive, WeightProcess


@attrs.frozen
class VonMises(cd.Basis):
    """Von Mises kernels, about as wide as the De la Vallée Poussin kernels of the same degree."""

    def size(self, degree: int) -> int:
        return 2 * degree + 1

    def log_kernel(self, offset: NDArray[np.float64], degree: int) -> NDArray[np.float64]:
        return degree / 2 * np.cos(offset)


@attrs.frozen
class PitmanYorProcess(WeightProcess):
    """The higher the discount, the more small atoms. With none it is the Dirichlet process."""

    concentration: float = attrs.field(default=1.0, validator=attrs.validators.gt(0))
    discount: float = attrs.field(
        default=0.25, validator=[attrs.validators.ge(0), attrs.validators.lt(1)]
    )

    def join(self, size: NDArray[np.int64]) -> NDArray[np.float64]:
        return np.asarray(size - self.discount)

    def open(self, clusters: NDArray[np.int64], seated: int) -> NDArray[np.float64]:
        return self.concentration + self.discount * clusters


@attrs.frozen(kw_only=True)
class PitmanYor(Adaptive):
    """The default prior, with Pitman-Yor weights."""

    weights: WeightProcess = attrs.field(factory=PitmanYorProcess)


@cd.hookimpl
def circdens_bases() -> dict[str, type[cd.Basis]]:
    return {"von-mises": VonMises}


@cd.hookimpl
def circdens_priors() -> dict[str, type[cd.Prior]]:
    return {"pitman-yor": PitmanYor}
