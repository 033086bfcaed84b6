"""A joint step of all the atoms that the data can see, shaped by the posterior's curvature.

In a large sample, overlapping atoms can move only if others make up for them. This move takes a
Gaussian step in every (log mass, location, level) whose precision is the Gauss-Newton matrix,
damped because the posterior's ridges bend, and whose mean goes part of the way to the Newton point.
"""

import math
from typing import NamedTuple

import numpy as np

from circdens.arrays import Array, Integers
from circdens.compute import Record, portable, scratch
from circdens.compute.kernels import accumulate, assign, divide, dot, fill, multiply, scaled_gap
from circdens.compute.linear_algebra import (
    add_transposed_product,
    cholesky,
    gram,
    solve_lower,
    solve_transposed,
)
from circdens.compute.random import accepts, below, normal, uniform
from circdens_builtin.priors.ladder import MEMBERS
from circdens_builtin.samplers.allocation_free.proposal import (
    IMPOSSIBLE,
    begin,
    commit,
    information,
    log_prior_change,
    revise,
    try_out,
)
from circdens_builtin.samplers.mixture.atoms import (
    copy_atom,
    evaluate,
    kernel_width,
    wrapped,
)
from circdens_builtin.samplers.mixture.state import Mixture

_MAX_PARAMETERS = 200
_VISIBLE = 200
"""N times squared mass, at which an atom under others begins to hold them in place."""
_NUDGE = 1e-3
_NOISE = 0.9
_DRIFT = 1 - math.sqrt(1 - _NOISE**2)  # with this pair, a Gaussian posterior accepts every step
_STEPS = 4


class Curvature(NamedTuple):
    """Working space. Where there are two of something, they are for the state and the proposal."""

    chosen: Integers
    root_counts: Array
    weights: Array
    residuals: Array
    blend: Array
    jacobian: Array
    factors: Array  # of the precision
    pulls: Array  # the gradient, times the factor's inverse
    step: Array
    back: Array


def new_curvature(counts: Array, *, used: bool) -> Curvature:
    size = _MAX_PARAMETERS if used else 1
    return Curvature(
        chosen=np.zeros(size, np.int64),
        root_counts=np.sqrt(counts + 1e-12),
        weights=scratch(len(counts)),
        residuals=scratch(len(counts)),
        blend=scratch(len(counts)),
        jacobian=scratch(size, len(counts)),
        factors=scratch(2, size, size),
        pulls=scratch(2, size),
        step=scratch(size),
        back=scratch(size),
    )


@portable
def _chance_to_join(state: Record, mass: float) -> float:
    visibility = information(state, mass) * mass
    return float(visibility / (visibility + _VISIBLE))


@portable
def _parameters_per_atom(chain: Mixture) -> int:
    """Log mass; then a location on each axis, unless it snaps; then levels, unless shared."""
    if not chain.state.shares_degree:
        return int(1 + 2 * chain.state.axes)
    return 1 if chain.rungs[MEMBERS, 0] > 0 else int(1 + chain.state.axes)


@portable
def _nudge(state: Record, atom: int, parameter: int, amount: float) -> None:
    if parameter <= state.axes:
        state.location[atom, parameter - 1] = wrapped(state.location[atom, parameter - 1] + amount)
    else:
        state.level[atom, parameter - 1 - state.axes] += amount


@portable
def _unit(state: Record, atom: int, parameter: int) -> float:
    """The change in a parameter that changes the atom's kernel by about its own size."""
    if 0 < parameter <= state.axes:
        return kernel_width(state, state.level[atom, parameter - 1], parameter - 1)
    return 1.0 if parameter == 0 else 2.0


@portable
def _differentiate(chain: Mixture, work: Curvature, atoms: Integers, density: Array) -> None:
    """Fill the Jacobian of the whitened likelihoods: mixtures by masses, kernels by differences."""
    state, spare, per_atom = chain.state, len(chain.columns) - 1, _parameters_per_atom(chain)
    divide(work.weights, work.root_counts, density)
    total, scale = 0.0, math.sqrt(state.power)
    for atom in atoms:
        total += state.mass[atom]
    fill(work.blend, 0.0)
    for atom in atoms:
        accumulate(work.blend, state.mass[atom] / total, chain.columns[atom])
    for index in range(len(atoms)):
        atom, rows = atoms[index], work.jacobian[index * per_atom :]
        weight, column = scale * state.mass[atom], chain.columns[atom]
        scaled_gap(rows[0], weight, column, work.blend, work.weights)
        for parameter in range(1, per_atom):
            amount = _NUDGE * _unit(state, atom, parameter)
            copy_atom(state, spare, atom)
            _nudge(state, spare, parameter, amount)
            evaluate(chain, spare)
            scaled_gap(rows[parameter], weight / amount, chain.columns[spare], column, work.weights)


@portable
def _linearise(
    chain: Mixture, work: Curvature, side: int, atoms: Integers, density: Array, damping: float
) -> float:
    """Work out one side's factor and pull. Returns the factor's log determinant."""
    state, per_atom = chain.state, _parameters_per_atom(chain)
    precision, pull, size = work.factors[side], work.pulls[side], len(atoms) * per_atom
    _differentiate(chain, work, atoms, density)
    assign(work.residuals, 1.0, work.root_counts)
    if len(chain.effort):
        divide(work.blend, chain.effort, work.weights)
        accumulate(work.residuals, -state.observed / dot(chain.effort, density), work.blend)
    gram(precision, work.jacobian, size)
    stiffness = 0.0
    for row in range(size):
        atom, parameter = atoms[row // per_atom], row % per_atom
        if parameter == 0:
            # A ridge bends away by the square of a step, times the atom's whitened size.
            multiply(work.blend, chain.columns[atom], work.weights)
            size_seen = state.mass[atom] * math.sqrt(state.power * dot(work.blend, work.blend))
            stiffness = 1 + damping * size_seen
        precision[row, row] += stiffness / _unit(state, atom, parameter) ** 2
        pull[row] = math.sqrt(state.power) * dot(work.jacobian[row], work.residuals)
        if parameter > state.axes:
            axis = parameter - 1 - state.axes
            prior_precision = state.level_deviation[axis] ** -2
            precision[row, row] += prior_precision
            pull[row] -= prior_precision * (state.level[atom, axis] - state.level_mean[axis])
    log_determinant = cholesky(precision, size)
    if not math.isnan(log_determinant):
        solve_lower(pull, precision, size)
    return log_determinant


@portable
def _stage_step(state: Record, atoms: Integers, step: Array, per_atom: int) -> float:
    """Stage the atoms, moved, with their total mass kept. Returns the masses' log ratio terms."""
    begin(state)
    total = new_total = 0.0
    for index in range(len(atoms)):
        staged = revise(state, atoms[index])
        total += state.mass[staged]
        state.mass[staged] *= math.exp(min(step[index * per_atom], 50.0))
        new_total += state.mass[staged]
        for parameter in range(1, per_atom):
            _nudge(state, staged, parameter, step[index * per_atom + parameter])
    ratio = 1.0
    for index in range(len(atoms)):
        state.mass[state.atoms + index] *= total / new_total
        old, new = state.mass[atoms[index]], state.mass[state.atoms + index]
        ratio *= new * _chance_to_join(state, new) / (old * _chance_to_join(state, old))
    return math.log(ratio) if ratio > 0 else IMPOSSIBLE


@portable
def glide(chain: Mixture, work: Curvature) -> None:
    """Choose atoms, the heavier the likelier, and take some joint steps with them.

    A step's ratio has the posterior's, the Jacobian of log masses, the chance of the same choice,
    and the density of the opposite step from the far end over that of the step taken.
    """
    state, per_atom, count = chain.state, _parameters_per_atom(chain), 0
    for atom in range(state.atoms):
        if uniform(state) < _chance_to_join(state, state.mass[atom]):
            if (count + 1) * max(per_atom, 2) > len(work.step):
                return
            work.chosen[count] = atom
            count += 1
    atoms, staged, size = work.chosen[:count], work.chosen[count : 2 * count], count * per_atom
    for index in range(count):
        staged[index] = state.atoms + index
    damping = 1.5 * 4.0 ** uniform(state)
    here = below(state, 2)
    log_determinant = _linearise(chain, work, here, atoms, chain.density, damping)
    for _ in range(0 if math.isnan(log_determinant) else _STEPS):
        log_ratio, there = -log_determinant, 1 - here
        for row in range(size):
            deviate = normal(state)
            work.step[row] = _DRIFT * work.pulls[here, row] + _NOISE * deviate
            log_ratio += deviate**2 / 2
        solve_transposed(work.step, work.factors[here], size)
        log_ratio += _stage_step(state, atoms, work.step, per_atom) + log_prior_change(chain)
        if not log_ratio > IMPOSSIBLE:
            continue
        proposed = try_out(chain)
        new_log_determinant = _linearise(chain, work, there, staged, chain.trial, damping)
        way_back = work.back[:size]
        assign(way_back, _DRIFT, work.pulls[there, :size])
        add_transposed_product(way_back, work.factors[there], work.step, size)
        log_ratio += new_log_determinant - dot(way_back, way_back) / (2 * _NOISE**2)
        if accepts(state, log_ratio + state.power * (proposed - state.log_likelihood)):
            commit(chain, proposed)
            here, log_determinant = there, new_log_determinant
