"""Moves on what the atoms have in common: their degree or law of levels, and the concentration."""

import math

import numpy as np

from circdens.compute import Record, portable
from circdens.compute.random import accepts, below, stride, uniform
from circdens_builtin.priors.ladder import LEVEL
from circdens_builtin.priors.weights import MAX_CONCENTRATION
from circdens_builtin.samplers.allocation_free.proposal import begin, decide, information, revise
from circdens_builtin.samplers.mixture.atoms import log_normal_density
from circdens_builtin.samplers.mixture.levels import log_hyperprior, nearby_rung
from circdens_builtin.samplers.mixture.state import Mixture

_EULER = float(np.euler_gamma)


@portable
def change_degree(chain: Mixture) -> None:
    """Every atom moves to another rung. The ratio is the degree law's times the proposal's."""
    state, old = chain.state, chain.state.rung
    rung, log_ratio = nearby_rung(state, len(chain.log_rung_prior))
    if rung < 0:
        return
    begin(state)
    for atom in range(state.atoms):
        state.level[revise(state, atom), 0] = chain.rungs[LEVEL, rung]
    state.rung = rung
    if not decide(chain, log_ratio + chain.log_rung_prior[rung] - chain.log_rung_prior[old]):
        state.rung = old


@portable
def carry_levels(chain: Mixture) -> None:
    """Step the law of levels, and carry the lighter atoms along at their standard scores.

    Light atoms are free to follow, and would otherwise hold the law in place. Their prior cancels
    with the Jacobian, which leaves the hyperprior and the prior of the atoms that stay.
    """
    state = chain.state
    axis, heaviest = below(state, state.axes), 1 / (information(state, uniform(state) ** 3) + 1e-9)
    staying, carried_information = 0, 0.0
    for atom in range(state.atoms):
        if state.mass[atom] > heaviest:
            staying += 1
        else:
            carried_information += information(state, state.mass[atom])
    if uniform(state) < 0.25:
        carried_information = 0.0  # Atoms beyond either end of the ladder move unnoticed.
    mean, deviation = state.level_mean[axis], state.level_deviation[axis]
    new_mean, new_deviation = mean, deviation
    if uniform(state) < 0.5:
        precision = staying / deviation**2 + carried_information / 4 + state.scale**-2
        new_mean += 2 * stride(state) / math.sqrt(precision)
    else:
        precision = 2 * staying + carried_information / 16 + state.variety_spread**-2
        new_deviation *= math.exp(2 * stride(state) / math.sqrt(precision))
    log_ratio = log_hyperprior(state, new_mean, new_deviation)
    log_ratio -= log_hyperprior(state, mean, deviation)
    begin(state)
    for atom in range(state.atoms):
        level = state.level[atom, axis]
        if state.mass[atom] > heaviest:
            log_ratio += log_normal_density(level, new_mean, new_deviation)
            log_ratio -= log_normal_density(level, mean, deviation)
        else:
            carried = new_mean + (level - mean) * new_deviation / deviation
            state.level[revise(state, atom), axis] = carried
    if decide(chain, log_ratio):
        state.level_mean[axis], state.level_deviation[axis] = new_mean, new_deviation


@portable
def _log_concentration_posterior(state: Record, concentration: float) -> float:
    """Its density on the log scale: M^K Gamma(M) (d e^gamma)^M, for K atoms above the floor d."""
    typical = math.log(state.typical_concentration)
    log_prior = log_normal_density(math.log(concentration), typical, state.concentration_spread)
    log_empty = concentration * (math.log(state.dust / concentration) + _EULER)
    return float(
        log_prior + state.atoms * math.log(concentration) + math.lgamma(concentration) + log_empty
    )


@portable
def change_concentration(state: Record) -> None:
    """A symmetric step in its log. The dust keeps its mass, so the floor moves instead."""
    step = 2 / math.sqrt(state.atoms + state.concentration_spread**-2)
    proposed = state.concentration * math.exp(step * stride(state))
    for atom in range(state.atoms):
        if state.mass[atom] < state.dust / proposed or proposed > MAX_CONCENTRATION:
            return
    log_ratio = _log_concentration_posterior(state, proposed)
    if accepts(state, log_ratio - _log_concentration_posterior(state, state.concentration)):
        state.concentration = proposed
