"""Set up a chain of the allocation-free sampler to suit the prior and the size of the sample."""

from typing import ClassVar, NamedTuple, cast

import attrs
import numpy as np

import circdens as cd
from circdens.arrays import Array
from circdens_builtin.priors.mixture import MixturePrior
from circdens_builtin.priors.weights import DirichletProcess
from circdens_builtin.samplers.allocation_free.flight import new_flight
from circdens_builtin.samplers.allocation_free.sweep import Schedule, advance
from circdens_builtin.samplers.allocation_free.tempering import powers_for, replicate
from circdens_builtin.samplers.mixture.chain import MixtureChain, scatter_atoms
from circdens_builtin.samplers.mixture.state import new_mixture

_SMALL_SAMPLE = 150
"""Up to this size a chain moves freely over the whole posterior."""
_LARGE_SAMPLE = 50_000
"""From this size, flights repay their cost."""


class _Plan(NamedTuple):
    powers: Array  # of the likelihood, for each replica at the start
    schedule: Schedule
    pace: cd.Pace


def _plan(size: float, shares_degree: bool, roughness: float) -> _Plan:
    if size <= _SMALL_SAMPLE:
        return _Plan(np.ones(1), Schedule(1, 0.0, 1.0), cd.Pace(thin=3, patience=150))
    if shares_degree:
        return _Plan(powers_for(size), Schedule(1, 0.15, 1.0), cd.Pace(thin=2, patience=40))
    # The warm-up brings the data in gradually, which keeps a chain out of poor local modes.
    faint = np.array([min(_SMALL_SAMPLE * 20**roughness / size, 1)])
    if size < _LARGE_SAMPLE:
        schedule = Schedule(1 if size < 3000 else 3, 0.0, 1.005)
        return _Plan(faint, schedule, cd.Pace(thin=3, patience=150))
    return _Plan(faint, Schedule(4, 1.0, 1.03), cd.Pace(thin=1, patience=200))


@attrs.frozen
class AllocationFree(cd.Sampler):
    """Metropolis-Hastings moves on the atoms of a Dirichlet process mixture."""

    speed: ClassVar[float] = 10

    def objection(self, prior: cd.Prior, observations: cd.Observations) -> str | None:
        if not isinstance(prior, MixturePrior):
            return "it is for mixture priors"
        if not isinstance(prior.weight_process, DirichletProcess):
            return "it needs the weights of a Dirichlet process"
        return None

    def start(
        self,
        prior: cd.Prior,
        basis: cd.Basis,
        observations: cd.Observations,
        backend: cd.Backend,
        rng: np.random.Generator,
        roughness: float,
    ) -> cd.Chain:
        prior = cast(MixturePrior, prior)
        process, ladder = cast(DirichletProcess, prior.weight_process), prior.ladder(basis)
        # An atom on the floor holds an observation one time in twenty, and two almost never.
        floor = 0.05 / max(observations.size / observations.power, 100)
        mixture = new_mixture(prior, ladder, observations, rng)
        state, size = mixture.state, observations.size
        # Dust stands in well for the small atoms only if they too are uniform on average.
        state["dust"] = floor * min(process.concentration, 1) / (1 if state["flat_base"] else 20)
        scatter_atoms(mixture, observations, rng, roughness)

        powers, schedule, pace = _plan(size, bool(state["shares_degree"]), roughness)
        # A sweep costs in proportion to the sites, and the cap should not.
        pace = pace._replace(patience=pace.patience * 400 // max(len(mixture.counts), 400))
        flight = new_flight(mixture, used=schedule.flight_chance > 0)
        extras = (replicate(mixture, powers, rng), flight, schedule)
        return MixtureChain(advance, mixture, extras, ladder, backend, pace)
