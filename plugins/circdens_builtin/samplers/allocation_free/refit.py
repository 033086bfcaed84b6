"""Moves after which all the masses are fitted afresh.

In a large sample an atom cannot hop to another member unless the rest make up for it. So each mass
is tied to an anchor, by a normal ratio. The prior has no scale, so anchors have the masses' own
prior, and the usual moves work on them. A move is first judged with the ratios integrated out of an
approximate likelihood. If it passes they are drawn, and it is judged on that approximation's error.

Meanwhile the masses need not sum to 1. Their sum has the gamma law that makes the counts Poisson.
"""

import math
from typing import NamedTuple

import numpy as np

from circdens.compute import portable
from circdens.compute.kernels import accumulate, assign, dot
from circdens.compute.random import accepts, log_gamma_variate, normal, uniform
from circdens.kit import TAU, Array, Integers
from circdens_builtin.priors.ladder import MEMBERS
from circdens_builtin.samplers.allocation_free.hyper_moves import change_degree
from circdens_builtin.samplers.allocation_free.masses import (
    SLACK,
    Masses,
    draw_ratios,
    expand_about,
    log_error,
    log_marginal,
    new_masses,
    sort_out,
    tabulate,
)
from circdens_builtin.samplers.allocation_free.moves import propose
from circdens_builtin.samplers.allocation_free.plan import DEGREE, REFITTED_ROUND
from circdens_builtin.samplers.allocation_free.proposal import (
    IMPOSSIBLE,
    begin,
    commit,
    fill_staged,
    log_prior_change,
    refresh,
)
from circdens_builtin.samplers.mixture.atoms import wrapped
from circdens_builtin.samplers.mixture.state import Mixture

_MOST_ATOMS = 96


class Refits(NamedTuple):
    moves: Integers  # how many, at each power of the likelihood
    guides: Array  # the running mean, at each power, of the likelihood of each observation
    masses: Masses


def new_refits(chain: Mixture, moves: tuple[int, ...]) -> Refits:
    width = len(chain.counts)
    masses = new_masses(width, 2 * _MOST_ATOMS if any(moves) else 1)
    return Refits(np.array(moves), np.zeros((len(moves), width)), masses)


@portable
def _drop_anchors(chain: Mixture, ratios: Array) -> bool:
    state, seen = chain.state, chain.state.tempering.power * chain.state.sample.observed
    for atom in range(state.atoms):
        ratios[atom] = 1 + SLACK * normal(state)
        if ratios[atom] <= 0:
            return False
    exposure = dot(chain.effort, chain.density) if len(chain.effort) else 1.0
    total = math.exp(log_gamma_variate(state, seen)) / (seen * exposure)
    for atom in range(state.atoms):
        state.mass[atom] *= total / ratios[atom]
    return True


@portable
def _propose(chain: Mixture, move: int) -> float:
    state = chain.state
    if move != DEGREE:
        log_ratio = propose(state, move)
        if log_ratio == IMPOSSIBLE or state.atoms + state.proposal.staged_count > (
            _MOST_ATOMS + state.proposal.leaving_count
        ):
            return IMPOSSIBLE
        return log_ratio + log_prior_change(chain)
    if chain.base.shape[1] == 1:
        # Where an atom lies within its member's arc decides only where it goes next.
        arc = TAU / chain.rungs[MEMBERS, state.rung]
        for atom in range(state.atoms):
            member = math.floor(state.location[atom, 0] / arc + 0.5)
            state.location[atom, 0] = wrapped((member + uniform(state) - 0.5) * arc)
    return change_degree(chain)


@portable
def refit(chain: Mixture, refits: Refits, rank: int, sweeps: int) -> None:
    state, masses, guide = chain.state, refits.masses, refits.guides[rank]
    # The state's pull on its own proposal fades, which leaves the chain right in the limit.
    assign(guide, sweeps / (2 + sweeps), guide)
    accumulate(guide, 2 / (2 + sweeps), chain.density)
    if state.atoms > _MOST_ATOMS or not _drop_anchors(chain, masses.ratios):
        return
    state.anchored = 1
    begin(state)
    expand_about(chain, masses, guide)
    tabulate(chain, masses, 0, state.atoms)
    heavy, light = sort_out(chain, masses)
    marginal = log_marginal(chain, masses, heavy, light)
    error = log_error(chain, masses, heavy, light)
    for number in range(refits.moves[rank]):
        begin(state)
        rung = state.rung
        log_ratio = _propose(chain, REFITTED_ROUND[number % len(REFITTED_ROUND)])
        if log_ratio > IMPOSSIBLE:
            fill_staged(chain)
            tabulate(chain, masses, state.atoms, state.atoms + state.proposal.staged_count)
            heavy, light = sort_out(chain, masses)
            new_marginal = log_marginal(chain, masses, heavy, light)
            if accepts(state, log_ratio + new_marginal - marginal):
                draw_ratios(chain, masses, heavy)
                new_error = log_error(chain, masses, heavy, light)
                if accepts(state, new_error - error):
                    commit(chain, 0.0)
                    assign(masses.ratios[: state.atoms], 1.0, state.odds[: state.atoms])
                    tabulate(chain, masses, 0, state.atoms)
                    marginal, error, rung = new_marginal, new_error, state.rung
        state.rung = rung
    for atom in range(state.atoms):
        state.mass[atom] *= masses.ratios[atom]
    state.anchored = 0
    refresh(chain)
