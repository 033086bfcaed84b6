"""Which atoms a move works on: heavy ones more often, and pairs that are alike.

An atom's appeal is the root of its mass.
"""

import math

import numpy as np

from circdens.compute import array_form, lanewise, portable
from circdens.compute.kernels import add_up, vector_floor
from circdens.compute.random import choose
from circdens.kit import TAU
from circdens_builtin.samplers.families.circle import AXES
from circdens_builtin.samplers.mixture.state import State

_LEAST_LIKENESS = 0.01


@lanewise
def _total_appeal(state: State) -> float:
    """The sum over the atoms. Each one's appeal is left in `odds`."""
    total = 0.0
    for atom in range(state.atoms):
        state.odds[atom] = math.sqrt(state.mass[atom])
        total += state.odds[atom]
    return total


@array_form(_total_appeal)
def _total_appeal_at_once(state: State) -> float:
    return float(np.sqrt(state.mass[: state.atoms], out=state.odds[: state.atoms]).sum())


@portable
def pick(state: State) -> tuple[int, float]:
    """An atom, and the total appeal."""
    appeal = _total_appeal(state)
    return choose(state, state.odds[: state.atoms]), appeal


@portable
def _fill_partner_odds(state: State, first: int, count: int) -> None:
    for atom in range(count):
        state.odds[atom] = 1.0
    for axis in range(AXES):
        location, level = state.location[first, axis], state.level[first, axis]
        precision = math.exp(min(level, state.prior.top_level[axis])) / 4
        for atom in range(count):
            distance = state.location[atom, axis] - location
            distance -= TAU * vector_floor(distance * (1 / TAU) + 0.5)
            contrast = state.level[atom, axis] - level
            state.odds[atom] += precision * distance * distance + contrast * contrast / 3
    for atom in range(count):
        likeness = 1 / (state.odds[atom] * state.odds[atom]) + _LEAST_LIKENESS
        state.odds[atom] = math.sqrt(state.mass[atom]) * likeness


@array_form(_fill_partner_odds)
def _fill_partner_odds_at_once(state: State, first: int, count: int) -> None:
    unlikeness = 1.0
    for axis in range(AXES):
        locations, levels = state.location[:count, axis], state.level[:count, axis]
        precision = math.exp(min(levels[first], state.prior.top_level[axis])) / 4
        distances = (locations + (math.pi - locations[first])) % TAU - math.pi
        unlikeness += precision * distances**2 + (levels - levels[first]) ** 2 / 3
    state.odds[:count] = np.sqrt(state.mass[:count]) * (unlikeness**-2 + _LEAST_LIKENESS)


@portable
def _partner_total(state: State, first: int) -> float:
    """Each atom's odds of being the partner of `first` go in `odds`, and their sum is returned.

    This is for the state as the proposal so far would leave it.
    """
    count = state.atoms + state.proposal.staged_count
    _fill_partner_odds(state, first, count)
    state.odds[first] = 0.0
    for index in range(state.proposal.leaving_count):
        state.odds[state.proposal.leaving[index]] = 0.0
    return add_up(state.odds[:count])


@portable
def pick_pair(state: State) -> tuple[int, int, float, float]:
    """Two atoms, the log chance of picking them, and the total appeal of the others."""
    first, appeal = pick(state)
    partners = _partner_total(state, first)
    second = choose(state, state.odds[: state.atoms])
    chance = math.sqrt(state.mass[first]) / appeal * state.odds[second] / partners
    others = appeal - math.sqrt(state.mass[first]) - math.sqrt(state.mass[second])
    return first, second, math.log(chance), others


@portable
def log_pair_chance(state: State, first: int, second: int, others_appeal: float) -> float:
    """The log chance of picking two staged atoms, were the proposal accepted."""
    appeal = others_appeal + math.sqrt(state.mass[first]) + math.sqrt(state.mass[second])
    partners = _partner_total(state, first)
    return math.log(math.sqrt(state.mass[first]) / appeal * state.odds[second] / partners)
