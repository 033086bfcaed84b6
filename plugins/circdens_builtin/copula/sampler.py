"""Start a chain for the copula, and join its draws to the margins'."""

from typing import ClassVar, cast

import attrs
import numpy as np

import circdens as cd
from circdens.arrays import Array
from circdens.compute import Task, new_record, scratch
from circdens.compute.random import new_stream
from circdens_builtin.copula.distribution import as_wave_weights
from circdens_builtin.copula.field import new_field
from circdens_builtin.copula.hamiltonian import (
    CURRENT,
    DEVIATION,
    INFORMATION,
    STATE,
    Walker,
    advance,
)
from circdens_builtin.copula.likelihood import uniform_data
from circdens_builtin.copula.prior import Copula
from circdens_builtin.toolkit.mixture import kernel_moments


@attrs.define
class _Chain(cd.Chain):
    walker: Walker
    margins: list[cd.Densities]
    rng: np.random.Generator
    pace: cd.Pace = attrs.field(default=cd.Pace(thin=1, patience=15))
    _output: tuple[Array, Array] = attrs.field(init=False)

    def task(self, draws: int, thin: int) -> Task:
        self._output = np.zeros((draws, *self.walker.slopes.shape)), np.zeros(draws)
        return Task(advance, (self.walker, *self._output, thin))

    def collect(self) -> cd.Block:
        """Each copula is joined to a random draw of each margin."""
        matrices, strengths = self._output
        picks = zip(self.margins, self.rng.random((len(matrices), 2)).T, strict=True)
        first, second = (drawn.take((pick * len(drawn)).astype(np.int64)) for drawn, pick in picks)
        return cd.Block(
            cd.Copulas(first, second, as_wave_weights(matrices)), {"strength": strengths}
        )


@attrs.frozen
class Hamiltonian(cd.Sampler):
    """Each sweep is a trajectory in the field's coefficients, and steps in its strength."""

    speed: ClassVar[float] = 10

    def objection(self, prior: cd.Prior, observations: cd.Observations) -> str | None:
        return None if isinstance(prior, Copula) else "it is for the copula prior"

    def start(
        self,
        prior: cd.Prior,
        basis: cd.Basis,
        observations: cd.Observations,
        backend: cd.Backend,
        rng: np.random.Generator,
        roughness: float,
    ) -> cd.Chain:
        prior = cast(Copula, prior)
        strength, planes = 0.05 * 10**roughness, np.zeros((8, *prior.deviations.shape))
        moments = np.pad(kernel_moments(prior.degree), (0, prior.harmonics))
        shrinkage = moments[1 : prior.harmonics + 1].repeat(2)
        planes[INFORMATION] = observations.size / 4 * np.outer(shrinkage, shrinkage) ** 2
        planes[DEVIATION], planes[CURRENT] = (
            prior.deviations,
            rng.normal(0, strength * prior.deviations),
        )
        # So low a likelihood has the first proposal accepted, which sets the gradient.
        state = new_record(
            STATE, random=new_stream(rng), strength=strength, log_likelihood=-1e300, step=0.4
        )
        field = new_field(prior.degree, prior.harmonics)
        walker = Walker(
            state, field, uniform_data(prior, observations), scratch(*field.matrix.shape), planes
        )
        return _Chain(walker, [(m.draws or m.density)() for m in prior.fitted_margins], rng)
