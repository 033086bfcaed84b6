"""Moves that change, add or remove one atom."""

import math

from circdens.arrays import TAU
from circdens.compute import Record, portable
from circdens.compute.random import below, stride, uniform
from circdens_builtin.samplers.allocation_free.proposal import (
    IMPOSSIBLE,
    guess_information,
    mass_floor,
    pick,
    revise,
    stage,
    total_appeal,
    withdraw,
)
from circdens_builtin.samplers.mixture.atoms import (
    draw_level,
    kernel_width,
    log_normal_density,
    wrapped,
)


@portable
def shift_atom(state: Record) -> float:
    """A symmetric step in one atom's location, so the ratio is the posterior's."""
    atom, axis = revise(state, pick(state, total_appeal(state))), below(state, state.axes)
    width = kernel_width(state, state.level[atom, axis], axis)
    step = 2 * width / math.sqrt(0.5 + guess_information(state, state.mass[atom]))
    state.location[atom, axis] = wrapped(state.location[atom, axis] + step * stride(state))
    return 0.0


@portable
def sharpen_atom(state: Record) -> float:
    """A symmetric step in one atom's level, so the ratio is the posterior's."""
    atom, axis = revise(state, pick(state, total_appeal(state))), below(state, state.axes)
    seen = guess_information(state, state.mass[atom]) / 2
    step = 2 / math.sqrt(seen + state.level_deviation[axis] ** -2)
    state.level[atom, axis] += step * stride(state)
    return 0.0


@portable
def _log_birth_density(
    state: Record, newborn: int, donor_mass: float, appeal: float, atoms: int
) -> float:
    """The log of a birth's proposal density over that of the death that undoes it.

    `donor_mass`, `appeal` and `atoms` describe the state without the newborn. The donor is picked
    by appeal, the mass is log-uniform up to the donor's, the location is uniform and the level is
    from the prior. A death picks its victim uniformly, and an heir by appeal.
    """
    mass = state.mass[newborn]
    left = math.sqrt(donor_mass - mass)
    picks_donor = math.sqrt(donor_mass) / appeal
    picks_heir = left / (appeal - math.sqrt(donor_mass) + left + math.sqrt(mass))
    mass_density = 1 / (mass * math.log(donor_mass / mass_floor(state)))
    odds = picks_donor * mass_density * (atoms + 1) / picks_heir
    log_density = math.log(odds) - state.axes * math.log(TAU)
    if not state.shares_degree:
        for axis in range(state.axes):
            mean, deviation = state.level_mean[axis], state.level_deviation[axis]
            log_density += log_normal_density(state.level[newborn, axis], mean, deviation)
    return float(log_density)


@portable
def birth(state: Record) -> float:
    """A new atom takes some mass from an old one."""
    appeal = total_appeal(state)
    donor = revise(state, pick(state, appeal))
    newborn, donor_mass = stage(state, state.leaving[0]), state.mass[donor]
    state.mass[newborn] = donor_mass * (mass_floor(state) / donor_mass) ** uniform(state)
    state.mass[donor] -= state.mass[newborn]
    if state.mass[donor] < mass_floor(state):
        return IMPOSSIBLE
    for axis in range(state.axes):
        state.location[newborn, axis] = TAU * uniform(state)
        draw_level(state, newborn, axis)
    log_proposal = _log_birth_density(state, newborn, donor_mass, appeal, state.atoms)
    return -log_proposal


@portable
def death(state: Record) -> float:
    """An atom leaves its mass to another: the reverse of `birth`."""
    appeal = total_appeal(state)
    victim, heir = below(state, state.atoms), pick(state, appeal)
    if victim == heir:
        return IMPOSSIBLE
    appeal -= math.sqrt(state.mass[victim]) + math.sqrt(state.mass[heir])
    heir = revise(state, heir)
    withdraw(state, victim)
    state.mass[heir] += state.mass[victim]
    appeal += math.sqrt(state.mass[heir])
    return _log_birth_density(state, victim, state.mass[heir], appeal, state.atoms - 1)
