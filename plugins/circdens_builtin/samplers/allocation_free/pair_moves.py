"""Moves on two atoms that keep their joint mass, mean and variance.

The data pin those three far more tightly than the way they are shared out, so these moves run
along the posterior's ridges. The sharing is described by

- `balance`, the log ratio of the two masses;
- `gap`, the distance between them, in units of their pooled width;
- `contrast`, the difference of their levels.

The map from these and the joint figures to the two atoms has the Jacobian
(mass one) (mass two) / (joint mass), times the pooled width on each axis.
"""

import math

from circdens.compute import Record, portable
from circdens.compute.random import normal, stride, uniform
from circdens_builtin.samplers.allocation_free.pair_tilts import (
    leverage,
    pair_covariance,
    pair_leverage,
    tilt_pair,
)
from circdens_builtin.samplers.allocation_free.picking import log_pair_chance, pick, pick_pair
from circdens_builtin.samplers.allocation_free.proposal import (
    IMPOSSIBLE,
    information,
    revise,
    stage,
    withdraw,
)
from circdens_builtin.samplers.mixture.atoms import lean, log_normal_density, separation, wrapped
from circdens_builtin.samplers.mixture.state import TILT

_WIDEST_GAP = 5.0
_BALANCE_DEVIATION = 2.5


@portable
def _pooled_width(state: Record, first: int, second: int, share: float, axis: int) -> float:
    variance = share * math.exp(-state.level[first, axis])
    variance += (1 - share) * math.exp(-state.level[second, axis])
    return math.sqrt(2 * variance)


@portable
def _join(state: Record, whole: int, first: int, second: int, axis: int) -> tuple[float, float]:
    """Give `whole` the pair's mean and variance on an axis. Returns the gap and pooled width."""
    share = state.mass[first] / (state.mass[first] + state.mass[second])
    distance = separation(state, first, second, axis)
    width = _pooled_width(state, first, second, share, axis)
    state.location[whole, axis] = wrapped(state.location[second, axis] + share * distance)
    if not state.shares_degree:
        state.level[whole, axis] = math.log(2 / (width**2 + share * (1 - share) * distance**2))
    return distance / width, width


@portable
def _part(
    state: Record, whole: int, first: int, second: int, axis: int, gap: float, contrast: float
) -> float:
    """The inverse of `_join`, for masses already set. Returns the pooled width; 0 if impossible."""
    share = state.mass[first] / (state.mass[first] + state.mass[second])
    mean, variance = state.location[whole, axis], 2 * math.exp(-state.level[whole, axis])
    if not state.shares_degree:
        variance /= 1 + share * (1 - share) * gap**2
        level = math.log(2 * (share * math.exp(-contrast) + 1 - share) / variance)
        state.level[first, axis], state.level[second, axis] = level + contrast, level
    distance = gap * math.sqrt(variance)
    state.location[first, axis] = wrapped(mean + (1 - share) * distance)
    state.location[second, axis] = wrapped(mean - share * distance)
    return math.sqrt(variance) if abs(distance) < math.pi and abs(gap) < _WIDEST_GAP else 0.0


@portable
def _share_out(state: Record, first: int, second: int, mass: float, balance: float) -> None:
    state.mass[first] = mass / (1 + math.exp(-balance))
    state.mass[second] = mass - state.mass[first]


@portable
def _log_mass_jacobian(state: Record, first: int, second: int) -> float:
    one, two = state.mass[first], state.mass[second]
    return math.log(one * two / (one + two) + 1e-300)


@portable
def trade_mass(state: Record) -> float:
    """A symmetric step in the balance of two atoms that otherwise stay as they are."""
    one, two, log_picked, others = pick_pair(state)
    first, second = revise(state, one), revise(state, two)
    mass, balance = state.mass[one] + state.mass[two], math.log(state.mass[one] / state.mass[two])
    step = 2.5 * (1 + information(state, mass) / 16) ** (-0.5 * uniform(state))
    _share_out(state, first, second, mass, balance + step * stride(state))
    log_ratio = _log_mass_jacobian(state, first, second) - _log_mass_jacobian(state, one, two)
    return log_ratio + log_pair_chance(state, first, second, others) - log_picked


@portable
def reshape_pair(state: Record) -> float:
    """A symmetric step in balance, gap and contrast."""
    one, two, log_picked, others = pick_pair(state)
    first, second = revise(state, one), revise(state, two)
    mass, balance = state.mass[one] + state.mass[two], math.log(state.mass[one] / state.mass[two])
    step = 1.5 * (1 + information(state, mass) / 50) ** (-0.5 * uniform(state))
    _share_out(state, first, second, mass, balance + step * normal(state))
    log_ratio = _log_mass_jacobian(state, first, second) - _log_mass_jacobian(state, one, two)
    for axis in range(state.axes):
        gap, width = _join(state, first, one, two, axis)
        if abs(gap) >= _WIDEST_GAP:
            return IMPOSSIBLE
        contrast = state.level[one, axis] - state.level[two, axis]
        contrast += step * min(state.level_deviation[axis], 1.0) * (2 * uniform(state) - 1)
        gap += step * (2 * uniform(state) - 1)
        new_width = _part(state, first, first, second, axis, gap, contrast)
        if new_width == 0:
            return IMPOSSIBLE
        log_ratio += math.log(new_width / width)
    if state.beads > 1:
        contrast = state.level[one, TILT] - state.level[two, TILT]
        contrast += step * min(state.level_deviation[TILT], 1.0) * (2 * uniform(state) - 1)
        tilt_pair(state, first, second, pair_covariance(state, one, two), contrast)
        log_ratio += math.log(pair_leverage(state, one, two) / pair_leverage(state, first, second))
    return log_ratio + log_pair_chance(state, first, second, others) - log_picked


@portable
def _split_scales(state: Record, mass: float, which: int) -> tuple[float, float]:
    """The standard deviations with which a split proposes its gap and its contrast."""
    gap = 2 * (1 + information(state, mass) / 30) ** -0.1
    return gap, min(1.2 * state.level_deviation[which], gap)


@portable
def _log_axis_terms(
    state: Record, mass: float, axis: int, gap: float, contrast: float, width: float
) -> float:
    """One axis's part of a split's Jacobian, over the density with which it was proposed."""
    gap_scale, contrast_scale = _split_scales(state, mass, axis)
    log_terms = math.log(width) - log_normal_density(gap, 0.0, gap_scale)
    if state.shares_degree:
        return log_terms
    return log_terms - log_normal_density(contrast, 0.0, contrast_scale)


@portable
def _log_tilt_terms(
    state: Record, whole: int, first: int, second: int, gaps: tuple[float, float]
) -> float:
    """The same for the tilts, and what its tilt changes in the density of the second gap."""
    contrast, along = state.level[first, TILT] - state.level[second, TILT], lean(state, whole)
    gap_scale, contrast_scale = _split_scales(state, state.mass[whole], TILT)
    log_forward = log_normal_density(contrast, 0.0, contrast_scale)
    log_forward += log_normal_density(gaps[1], along * gaps[0], gap_scale * math.sqrt(1 - along**2))
    log_forward -= log_normal_density(gaps[1], 0.0, gap_scale)
    return math.log(leverage(state, whole) / pair_leverage(state, first, second)) - log_forward


@portable
def _log_split_terms(state: Record, first: int, second: int, others_appeal: float) -> float:
    """The rest of a split's ratio: the masses' Jacobian, over picking the atom and balance."""
    appeal = math.sqrt(state.mass[first] + state.mass[second])
    balance = math.log(state.mass[first] / state.mass[second])
    log_forward = math.log(appeal / (others_appeal + appeal))
    log_forward += log_normal_density(balance, 0.0, _BALANCE_DEVIATION)
    return _log_mass_jacobian(state, first, second) - log_forward


@portable
def split(state: Record) -> float:
    """One atom becomes two, with a normal balance, gap and contrast. The gaps follow its tilt."""
    whole, appeal = pick(state)
    first, second, mass = revise(state, whole), stage(state, whole), state.mass[whole]
    _share_out(state, first, second, mass, _BALANCE_DEVIATION * normal(state))
    others = appeal - math.sqrt(mass)
    log_ratio, gaps = _log_split_terms(state, first, second, others), (0.0, 0.0)
    for axis in range(state.axes):
        gap_scale, contrast_scale = _split_scales(state, mass, axis)
        along = lean(state, whole) if axis else 0.0
        gap = along * gaps[0] + gap_scale * math.sqrt(1 - along**2) * normal(state)
        gaps, contrast = (gaps[0] if axis else gap, gap), contrast_scale * normal(state)
        width = _part(state, whole, first, second, axis, gap, contrast)
        if width == 0:
            return IMPOSSIBLE
        log_ratio += _log_axis_terms(state, mass, axis, gap, contrast, width)
    if state.beads > 1:
        covariance = leverage(state, whole) * state.level[whole, TILT]
        contrast = _split_scales(state, mass, TILT)[1] * normal(state)
        tilt_pair(state, first, second, covariance, contrast)
        log_ratio += _log_tilt_terms(state, whole, first, second, gaps)
    return log_ratio + log_pair_chance(state, first, second, others)


@portable
def merge(state: Record) -> float:
    """Two atoms become one: the reverse of `split`."""
    first, second, log_picked, others = pick_pair(state)
    whole = revise(state, first)
    withdraw(state, second)
    state.mass[whole] += state.mass[second]
    log_ratio, gaps = -log_picked - _log_split_terms(state, first, second, others), (0.0, 0.0)
    for axis in range(state.axes):
        gap, width = _join(state, whole, first, second, axis)
        if abs(gap) >= _WIDEST_GAP:
            return IMPOSSIBLE
        gaps, contrast = (
            (gaps[0] if axis else gap, gap),
            state.level[first, axis] - state.level[second, axis],
        )
        log_ratio -= _log_axis_terms(state, state.mass[whole], axis, gap, contrast, width)
    if state.beads > 1:
        state.level[whole, TILT] = pair_covariance(state, first, second) / leverage(state, whole)
        log_ratio -= _log_tilt_terms(state, whole, first, second, gaps)
    return log_ratio
