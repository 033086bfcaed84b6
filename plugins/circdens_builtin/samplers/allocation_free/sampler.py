"""Set up a chain of the allocation-free sampler to suit the prior and the size of the sample."""

from typing import ClassVar, cast

import attrs
import numpy as np

import circdens as cd
from circdens.compute import Record, specialised
from circdens_builtin.priors.mixture import MixturePrior
from circdens_builtin.priors.weights import DirichletProcess
from circdens_builtin.samplers.allocation_free.flight import new_flight
from circdens_builtin.samplers.allocation_free.plan import (
    FLY,
    plan_for_own_degrees,
    plan_for_shared_degree,
)
from circdens_builtin.samplers.allocation_free.refit import new_refits
from circdens_builtin.samplers.allocation_free.sweep import advance
from circdens_builtin.samplers.allocation_free.tempering import replicate
from circdens_builtin.samplers.families.choice import family_for
from circdens_builtin.samplers.mixture.chain import MixtureChain
from circdens_builtin.samplers.mixture.start import new_mixture


@attrs.frozen
class AllocationFree(cd.Sampler):
    """Metropolis-Hastings moves on the atoms of a Dirichlet process mixture."""

    speed: ClassVar[float] = 10
    handles_exposure: ClassVar[bool] = True

    def objection(self, prior: cd.Prior, observations: cd.Observations) -> str | None:
        if not isinstance(prior, MixturePrior):
            return "it is for mixture priors"
        if not prior.dirichlet_process:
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
        family, size = family_for(prior, observations), observations.size
        mixture = new_mixture(prior, ladder, family, observations, rng)
        state: Record = mixture.state
        # Dust stands in well for the small atoms only if they too are uniform on average.
        state["dust"] = (
            floor * min(process.concentration, 1) / (1 if state["prior"]["flat_base"] else 20)
        )
        plan = (
            plan_for_shared_degree(
                size, learns_concentration=process.spread > 0, snaps=bool(ladder.members.any())
            )
            if state["prior"]["shares_degree"]
            else plan_for_own_degrees(size, family.axes, family.tilts, roughness)
        )
        # A sweep costs in proportion to the sites, and the cap should not.
        patience = plan.pace.patience * 400 // max(len(mixture.counts), 400)
        extras = (
            replicate(mixture, observations, plan.powers, rng, roughness),
            new_flight(mixture, family.levels, used=FLY in plan.moves),
            new_refits(mixture, plan.refits),
            np.array(plan.moves),
            plan.warming,
        )
        program = specialised(advance, REFITS=True) if any(plan.refits) else advance
        pace = plan.pace._replace(patience=patience)
        return MixtureChain(program, family, mixture, extras, ladder, backend, pace)
