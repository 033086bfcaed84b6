"""Hamiltonian Monte Carlo on the field's coefficients."""

import math
from typing import NamedTuple

import numpy as np

from circdens.arrays import Array
from circdens.compute import Record, portable
from circdens.compute.kernels import assign
from circdens.compute.linear_algebra import matrix_product, transposed_product
from circdens.compute.random import accepts, normal, stride, uniform
from circdens_builtin.copula.field import Field, fill_matrix, pull_back
from circdens_builtin.copula.likelihood import CellData, score_cells
from circdens_builtin.copula.prior import MAX_STRENGTH, STRENGTH_SPREAD, TYPICAL_STRENGTH

STATE = np.dtype(
    [
        ("random", "u8"),
        ("strength", "f8"),
        ("log_likelihood", "f8"),
        ("step", "f8"),
        ("sweeps", "i8"),
    ],
    align=True,
)
_LEAPS = 5
_TUNING_SWEEPS = 100
CURRENT, _TRIAL, _GRADIENT, _TRIAL_GRADIENT, _MOMENTUM, _MASS, DEVIATION, INFORMATION = range(8)


class Walker(NamedTuple):
    state: Record
    field: Field
    data: CellData
    slopes: Array
    planes: Array  # arrays shaped like the coefficients; see the names above


@portable
def _evaluate_trial(walker: Walker) -> float:
    """The trial coefficients' log-likelihood. Its gradient is left in its plane."""
    if not fill_matrix(walker.field, walker.planes[_TRIAL]):
        return -math.inf
    matrix_product(walker.data.mixed, walker.data.first, walker.field.matrix)
    total = score_cells(walker.data)
    transposed_product(walker.slopes, walker.data.first, walker.data.pulled)
    pull_back(walker.field, walker.slopes, walker.planes[_TRIAL_GRADIENT])
    return total


@portable
def _copy(planes: Array, target: int, factor: float, source: int) -> None:
    for row in range(planes.shape[1]):
        assign(planes[target, row], factor, planes[source, row])


@portable
def _scaled_squares(planes: Array, plane: int, scale: int) -> float:
    total = 0.0
    for i in range(planes.shape[1]):
        for j in range(planes.shape[2]):
            total += (planes[plane, i, j] / planes[scale, i, j]) ** 2
    return total


@portable
def _energy(planes: Array, position: int, strength: float) -> float:
    """The kinetic energy and the prior's part of the potential."""
    prior = _scaled_squares(planes, position, DEVIATION) / strength**2
    return (prior + _scaled_squares(planes, _MOMENTUM, _MASS)) / 2


@portable
def _leap(planes: Array, strength: float, kick: float, drift: float) -> None:
    for i in range(planes.shape[1]):
        for j in range(planes.shape[2]):
            spring = planes[_TRIAL, i, j] / (strength * planes[DEVIATION, i, j]) ** 2
            planes[_MOMENTUM, i, j] += kick * (planes[_TRIAL_GRADIENT, i, j] - spring)
            planes[_TRIAL, i, j] += drift * planes[_MOMENTUM, i, j] / planes[_MASS, i, j] ** 2


@portable
def _settle(walker: Walker, log_ratio: float, proposed: float) -> bool:
    accepted = accepts(walker.state, log_ratio + proposed - walker.state.log_likelihood)
    if accepted:
        walker.state.log_likelihood = proposed
        _copy(walker.planes, CURRENT, 1.0, _TRIAL)
        _copy(walker.planes, _GRADIENT, 1.0, _TRIAL_GRADIENT)
    return accepted


@portable
def _fly(walker: Walker) -> bool:
    """One trajectory. A coefficient's mass is its posterior precision under independence."""
    state, planes, strength = walker.state, walker.planes, walker.state.strength
    for i in range(planes.shape[1]):
        for j in range(planes.shape[2]):
            precision = planes[INFORMATION, i, j] + (strength * planes[DEVIATION, i, j]) ** -2
            planes[_MASS, i, j] = math.sqrt(precision)  # held as its root
            planes[_MOMENTUM, i, j] = planes[_MASS, i, j] * normal(state)
    _copy(planes, _TRIAL, 1.0, CURRENT)
    _copy(planes, _TRIAL_GRADIENT, 1.0, _GRADIENT)
    before, step, proposed = (
        _energy(planes, CURRENT, strength),
        state.step * (0.3 + uniform(state)),
        0.0,
    )
    for leap in range(_LEAPS):
        _leap(planes, strength, step if leap else step / 2, step)
        proposed = _evaluate_trial(walker)
        if proposed == -math.inf:
            return False
    _leap(planes, strength, step / 2, 0.0)
    return _settle(walker, before - _energy(planes, _TRIAL, strength), proposed)


@portable
def _log_strength_prior(strength: float) -> float:
    if strength >= MAX_STRENGTH:
        return -math.inf
    return -0.5 * (math.log(strength / TYPICAL_STRENGTH) / STRENGTH_SPREAD) ** 2


@portable
def _change_strength(walker: Walker) -> None:
    """Step the strength with the coefficients fixed, and then with the coefficients following."""
    state, planes = walker.state, walker.planes
    count, squares = planes[0].size, _scaled_squares(planes, CURRENT, DEVIATION)
    for follow in (False, False, True, True):
        change = stride(state) * (
            2.0 ** (1 - 6 * uniform(state)) if follow else 1.3 / math.sqrt(count)
        )
        new = state.strength * math.exp(change)
        log_ratio = _log_strength_prior(new) - _log_strength_prior(state.strength)
        if log_ratio == -math.inf:
            continue
        if follow:
            _copy(planes, _TRIAL, math.exp(change), CURRENT)
            accepted = _settle(walker, log_ratio, _evaluate_trial(walker))
        else:
            accepted = accepts(
                state, log_ratio - count * change - squares * (new**-2 - state.strength**-2) / 2
            )
        if accepted:
            state.strength = new


@portable
def advance(walker: Walker, matrices: Array, strengths: Array, thin: int) -> None:
    state = walker.state
    for draw in range(len(matrices)):
        # The step is tuned before the first draw, and then left alone.
        for _ in range(thin if state.sweeps else thin + _TUNING_SWEEPS):
            _change_strength(walker)
            accepted = _fly(walker)
            state.sweeps += 1
            if state.sweeps <= _TUNING_SWEEPS:
                state.step *= 1.06 if accepted else 0.85
        fill_matrix(walker.field, walker.planes[CURRENT])
        for row in range(len(walker.slopes)):
            assign(matrices[draw, row], 1.0, walker.field.matrix[row])
        strengths[draw] = state.strength
