"""The copula prior, which is fitted in two stages."""

from collections.abc import Callable, Iterator, Mapping
from typing import ClassVar

import attrs
import numpy as np

import circdens as cd
from circdens.arrays import Array, Seed
from circdens.compute.programs import interpreted
from circdens.registry import resolve
from circdens_builtin.copula.distribution import as_wave_weights
from circdens_builtin.copula.field import fill_matrix, new_field
from circdens_builtin.validators import between

TYPICAL_STRENGTH, STRENGTH_SPREAD, MAX_STRENGTH = 0.3, 1.5, 1.5


@attrs.frozen(kw_only=True)
class Copula(cd.Prior):
    """Each margin has the prior `margins`. The copula's matrix is a balanced exp(field).

    The field is a sum of products of waves, of orders p and q up to `harmonics`, with normal
    coefficients of deviation strength * (2 / (p^2 + q^2)). The strength is log-normal, up to
    a limit, so data that show no dependence shrink the whole field away.
    """

    fits_torus: ClassVar[bool] = True

    margins: cd.Prior | str = "adaptive"
    degree: int = attrs.field(default=20, validator=between(1, 60, whole=True))
    harmonics: int = attrs.field(default=4, validator=between(1, 12, whole=True))
    fitted_margins: tuple[cd.Result, ...] = attrs.field(default=(), repr=False)
    """Set by the first stage."""

    @property
    def deviations(self) -> Array:
        """The prior deviation of each coefficient, at strength 1."""
        orders = np.arange(1, self.harmonics + 1).repeat(2)
        return np.asarray(2 / np.add.outer(orders**2, orders**2))

    def objection(self, basis: cd.Basis, observations: cd.Observations) -> str | None:
        return None if len(observations.axes) == 2 else "it needs two columns of angles"

    def prepared(
        self,
        observations: cd.Observations,
        fit: Callable[[cd.Prior | str, cd.Observations], cd.Result],
    ) -> "Copula":
        if self.fitted_margins or len(observations.axes) != 2:
            return self
        margins = tuple(fit(self.margins, observations.margin(axis)) for axis in (0, 1))
        return attrs.evolve(self, fitted_margins=margins)

    def sample(self, count: int, *, basis: cd.Basis | str = "dvp", rng: Seed = None) -> cd.Copulas:
        rng, field = np.random.default_rng(rng), new_field(self.degree, self.harmonics)
        matrices: list[Array] = []
        while len(matrices) < count:
            strength = TYPICAL_STRENGTH * rng.lognormal(0, STRENGTH_SPREAD)
            coefficients = rng.normal(0, strength * self.deviations)
            if strength < MAX_STRENGTH and interpreted(fill_matrix)(field, coefficients):
                matrices.append(np.array(field.matrix))
        prior: cd.Prior = resolve(cd.Prior, self.margins)
        first, second = (prior.sample(count, basis=basis, rng=rng) for _ in range(2))
        return cd.Copulas(first, second, as_wave_weights(np.array(matrices)))

    def estimate(self, draws: cd.Densities) -> cd.Densities:
        first, second = (margin.density() for margin in self.fitted_margins)
        assert isinstance(draws, cd.Copulas)
        return cd.Copulas(first, second, draws.weights.mean(axis=0)[None])

    def warnings(self, traces: Mapping[str, Array]) -> Iterator[str]:
        for axis, margin in enumerate(self.fitted_margins):
            yield from (f"Margin {axis}: {warning}" for warning in margin.warnings)
            if margin.diagnostics and not margin.diagnostics.converged:
                yield f"The chains of margin {axis} did not converge. Ask for a higher ess."
