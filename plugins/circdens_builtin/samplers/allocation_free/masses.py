"""The masses' posterior given their anchors, by way of a quadratic log-likelihood.

Each mass is its anchor times a ratio. A proposal's ratios are kept in the state's `odds`.
"""

import math
from typing import NamedTuple

import numpy as np

from circdens.compute import portable, scratch
from circdens.compute.kernels import accumulate, assign, dot, fill, log_likelihood, multiply
from circdens.compute.linear_algebra import cholesky, solve_lower, solve_transposed
from circdens.compute.random import normal
from circdens.kit import Array, Integers
from circdens_builtin.samplers.allocation_free.proposal import IMPOSSIBLE
from circdens_builtin.samplers.mixture.state import Mixture

SLACK = 0.42
"""The prior standard deviation of a ratio about 1."""
_NOTICED = 0.3
"""The data's precision for a ratio over the prior's, below which it is left to the prior."""


class Masses(NamedTuple):
    slopes: Array  # of the quadratic at zero, in the likelihood of each observation
    curvatures: Array
    work: Array
    pulls: Array  # its slope in each atom's mass
    products: Array  # its curvature in each two
    ratios: Array  # those of the current state
    listed: Integers  # the atoms to fit and, from the end, the light ones
    factor: Array
    centre: Array


def new_masses(observations: int, slots: int) -> Masses:
    return Masses(
        slopes=scratch(observations),
        curvatures=scratch(observations),
        work=scratch(observations),
        pulls=scratch(slots),
        products=scratch(slots, slots),
        ratios=scratch(slots),
        listed=np.zeros(slots, np.int64),
        factor=scratch(slots, slots),
        centre=scratch(slots),
    )


@portable
def expand_about(chain: Mixture, masses: Masses, guide: Array) -> None:
    for i in range(len(guide)):
        curvature = chain.state.tempering.power * chain.counts[i] / guide[i] ** 2
        masses.curvatures[i] = curvature
        masses.slopes[i] = curvature * (2 * guide[i] - chain.state.dust * chain.uniform[i])


@portable
def tabulate(chain: Mixture, masses: Masses, first: int, stop: int) -> None:
    """The quadratic's terms for these atoms, with each other and with any that stay."""
    state = chain.state
    seen = state.tempering.power * state.sample.observed
    for atom in range(first, stop):
        column = chain.columns[atom]
        multiply(masses.work, masses.curvatures, column)
        for other in range(first if state.proposal.leaving_count == first else 0, atom + 1):
            product = dot(masses.work, chain.columns[other])
            masses.products[atom, other] = masses.products[other, atom] = product
        exposure = dot(chain.effort, column) if len(chain.effort) else 1.0
        masses.pulls[atom] = dot(masses.slopes, column) - seen * exposure


@portable
def sort_out(chain: Mixture, masses: Masses) -> tuple[int, int]:
    """How many heavy and light atoms a proposal leaves. New light ones get their ratios."""
    state, heavy, light = chain.state, 0, 0
    assign(state.odds[: state.atoms], 1.0, masses.ratios[: state.atoms])
    for index in range(state.proposal.leaving_count):
        state.odds[state.proposal.leaving[index]] = 0.0
    for atom in range(state.atoms + state.proposal.staged_count):
        if atom < state.atoms and state.odds[atom] == 0:
            continue
        if (SLACK * state.mass[atom]) ** 2 * masses.products[atom, atom] > _NOTICED:
            masses.listed[heavy] = atom
            heavy += 1
        else:
            light += 1
            masses.listed[-light] = atom
            if atom >= state.atoms:
                state.odds[atom] = 1 + SLACK * normal(state)
    return heavy, light


@portable
def log_marginal(chain: Mixture, masses: Masses, heavy: int, light: int) -> float:
    """The approximate likelihood, with the heavy atoms' ratios integrated out."""
    state, listed, total = chain.state, masses.listed, 0.0
    for i in range(-light, heavy):
        anchor, products = state.mass[listed[i]], masses.products[listed[i]]
        crowding = 0.0
        for j in range(len(listed) - light, len(listed)):
            crowding += products[listed[j]] * state.odds[listed[j]] * state.mass[listed[j]]
        if i < 0:
            total += (masses.pulls[listed[i]] - crowding / 2) * state.odds[listed[i]] * anchor
            continue
        for j in range(i + 1):
            masses.factor[i, j] = anchor * state.mass[listed[j]] * products[listed[j]]
        masses.factor[i, i] += SLACK**-2
        masses.centre[i] = anchor * (masses.pulls[listed[i]] - crowding) + SLACK**-2
    total -= cholesky(masses.factor, heavy) + heavy * (math.log(SLACK) + SLACK**-2 / 2)
    solve_lower(masses.centre, masses.factor, heavy)
    return total + dot(masses.centre[:heavy], masses.centre[:heavy]) / 2


@portable
def draw_ratios(chain: Mixture, masses: Masses, heavy: int) -> None:
    """After `log_marginal`."""
    for i in range(heavy):
        masses.centre[i] += normal(chain.state)
    solve_transposed(masses.centre, masses.factor, heavy)
    for i in range(heavy):
        chain.state.odds[masses.listed[i]] = masses.centre[i]


@portable
def log_error(chain: Mixture, masses: Masses, heavy: int, light: int) -> float:
    """The log-likelihood less the quadratic; or IMPOSSIBLE, if a mass is under the floor."""
    state, total, lightest = chain.state, 0.0, 1.0
    fill(chain.trial, 0.0)
    for i in range(-light, heavy):
        atom = masses.listed[i]
        mass = state.odds[atom] * state.mass[atom]
        total, lightest = total + mass, min(lightest, mass)
        accumulate(chain.trial, mass, chain.columns[atom])
    dust = state.dust * total / (1 - state.dust)
    if not lightest >= abs(dust) / state.concentration:
        return IMPOSSIBLE
    multiply(masses.work, masses.curvatures, chain.trial)
    quadratic = dot(masses.slopes, chain.trial) - dot(masses.work, chain.trial) / 2
    accumulate(chain.trial, dust, chain.uniform)
    exact = log_likelihood(chain.trial, chain.counts) - state.sample.observed * dust
    return float(state.tempering.power * exact - quadratic)
