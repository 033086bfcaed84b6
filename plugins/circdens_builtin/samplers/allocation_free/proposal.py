"""Stage a change to some atoms, then accept or reject it. Every move goes through here.

A move is a function of the state. It stages its change, and returns the log of its Hastings ratio
and Jacobian, or IMPOSSIBLE. The caller adds the prior's and the likelihood's terms. A move that
changes hyperparameters does so in place, and includes the prior's terms itself.
"""

import math
from typing import TypeAlias

from circdens.compute import inlined, portable
from circdens.compute.kernels import accumulate, assign, dot, log_likelihood
from circdens.compute.random import accepts, uniform
from circdens.kit import Array
from circdens_builtin.priors.mixture import MAX_ATOMS
from circdens_builtin.samplers.families.circle import AXES
from circdens_builtin.samplers.mixture.atoms import (
    copy_atom,
    fill_column,
    log_level_scale,
    log_shape_prior,
    place,
    same_kernel,
)
from circdens_builtin.samplers.mixture.state import Mixture, State

IMPOSSIBLE = -math.inf
_ByLevel: TypeAlias = tuple[float, float, float]
_Hyperparameters: TypeAlias = tuple[int, float, _ByLevel, _ByLevel]
_BLIND_GUESSES, _OVERSTATEMENT = 0.1, 1.5
_ANCHORS_WORTH = 400.0
"""However large the sample, it holds anchors no more tightly than so many observations would."""


@portable
def mass_floor(state: State) -> float:
    return 1e-300 if state.anchored else float(state.dust / state.concentration)


@portable
def information(state: State, mass: float) -> float:
    """The number of observations that speak about an atom of this mass."""
    seen = _ANCHORS_WORTH if state.anchored else state.tempering.power * state.sample.observed
    return float(seen * mass)


@portable
def guess_information(state: State, mass: float) -> float:
    """A random guess at what the data know of an atom: less, the more other atoms hide it.

    Now and then it is nothing, which is right for an atom beyond either end of the ladder.
    """
    if uniform(state) < _BLIND_GUESSES:
        return 0.0
    in_view = math.exp(math.log(mass) * uniform(state) / AXES)
    return information(state, mass) * in_view / _OVERSTATEMENT


@portable
def begin(state: State) -> None:
    state.proposal.leaving_count = state.proposal.staged_count = 0


@portable
def hyperparameters(state: State) -> _Hyperparameters:
    means = state.level_mean[0], state.level_mean[1], state.level_mean[2]
    deviations = state.level_deviation[0], state.level_deviation[1], state.level_deviation[2]
    return state.rung, state.concentration, means, deviations


@portable
def restore(state: State, kept: _Hyperparameters) -> None:
    state.rung, state.concentration, means, deviations = kept
    for which in range(state.prior.own_levels):
        state.level_mean[which], state.level_deviation[which] = means[which], deviations[which]


@portable
def withdraw(state: State, atom: int) -> None:
    """Mark an atom to leave."""
    state.proposal.leaving[state.proposal.leaving_count] = atom
    state.proposal.leaving_count += 1


@portable
def stage(state: State, model: int) -> int:
    """A new atom, copied from another, for the move to change."""
    staged: int = state.atoms + state.proposal.staged_count
    state.proposal.copied_from[staged] = model
    state.proposal.staged_count += 1
    copy_atom(state, staged, model)
    return staged


@portable
def revise(state: State, atom: int) -> int:
    """A copy of an atom that is to take its place."""
    withdraw(state, atom)
    return stage(state, atom)


@inlined
def log_prior_change(chain: Mixture) -> float:
    """The log prior of the staged atoms, less that of the atoms that leave."""
    state, change, mass_ratio = chain.state, 0.0, 1.0
    if state.atoms + state.proposal.staged_count - state.proposal.leaving_count > MAX_ATOMS:
        return IMPOSSIBLE
    for index in range(max(state.proposal.staged_count, state.proposal.leaving_count)):
        if index < state.proposal.staged_count:
            if not state.mass[state.atoms + index] >= mass_floor(state):
                return IMPOSSIBLE
            mass_ratio *= state.concentration / state.mass[state.atoms + index]
            change += log_shape_prior(chain, state.atoms + index)
        if index < state.proposal.leaving_count:
            mass_ratio *= state.mass[state.proposal.leaving[index]] / state.concentration
            change -= log_shape_prior(chain, state.proposal.leaving[index])
    if state.proposal.staged_count != state.proposal.leaving_count:
        change += (state.proposal.staged_count - state.proposal.leaving_count) * log_level_scale(
            state
        )
    return change + math.log(mass_ratio)


@inlined
def _log_likelihood(chain: Mixture, density: Array) -> float:
    total = log_likelihood(density, chain.counts)
    if len(chain.effort):
        total -= chain.state.sample.observed * math.log(dot(chain.effort, density))
    return total


@inlined
def fill_staged(chain: Mixture) -> None:
    state = chain.state
    for atom in range(state.atoms, state.atoms + state.proposal.staged_count):
        place(chain, atom)
        if same_kernel(state, atom, state.proposal.copied_from[atom]):
            assign(chain.columns[atom], 1.0, chain.columns[state.proposal.copied_from[atom]])
        else:
            fill_column(chain, atom)


@inlined
def _try_out(chain: Mixture) -> float:
    """The log-likelihood that the proposal would have. Its density is left in `trial`."""
    state = chain.state
    fill_staged(chain)
    assign(chain.trial, 1.0, chain.density)
    for index in range(state.proposal.leaving_count):
        atom = state.proposal.leaving[index]
        accumulate(chain.trial, -state.mass[atom], chain.columns[atom])
    for atom in range(state.atoms, state.atoms + state.proposal.staged_count):
        accumulate(chain.trial, state.mass[atom], chain.columns[atom])
    return _log_likelihood(chain, chain.trial)


@inlined
def commit(chain: Mixture, new_log_likelihood: float) -> None:
    """Make a proposal that was tried out the current state.

    Staged atoms take the places of those that leave. Any places left over must be in rising order.
    """
    state, count = chain.state, chain.state.atoms
    for index in range(max(state.proposal.staged_count, state.proposal.leaving_count)):
        if index >= state.proposal.staged_count:
            count -= 1
            source = count
            target = state.proposal.leaving[
                state.proposal.leaving_count - 1 - index + state.proposal.staged_count
            ]
        elif index < state.proposal.leaving_count:
            source, target = state.atoms + index, state.proposal.leaving[index]
        else:
            source, target = state.atoms + index, count
            count += 1
        copy_atom(state, target, source)
        state.odds[target] = state.odds[source]
        assign(chain.columns[target], 1.0, chain.columns[source])
    assign(chain.density, 1.0, chain.trial)
    state.atoms, state.tempering.log_likelihood = count, new_log_likelihood


@inlined
def decide(chain: Mixture, log_ratio: float) -> bool:
    """Accept or reject, given every term of the log acceptance ratio but the likelihood's."""
    state = chain.state
    if log_ratio == IMPOSSIBLE:
        return False
    proposed = _try_out(chain)
    accepted = accepts(
        state, log_ratio + state.tempering.power * (proposed - state.tempering.log_likelihood)
    )
    if accepted:
        commit(chain, proposed)
    return accepted


@portable
def refresh(chain: Mixture) -> None:
    """Sum the mixture afresh, before the rounding error of many updates can build up."""
    state, total = chain.state, 0.0
    for atom in range(state.atoms):
        total += state.mass[atom]
    assign(chain.density, state.dust, chain.uniform)
    for atom in range(state.atoms):
        state.mass[atom] *= (1 - state.dust) / total
        accumulate(chain.density, state.mass[atom], chain.columns[atom])
    state.tempering.log_likelihood = _log_likelihood(chain, chain.density)
