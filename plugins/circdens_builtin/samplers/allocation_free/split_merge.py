"""One atom becomes two, or two become one, in the coordinates that `pair_moves` describes."""

import math

from circdens.compute import Record, portable
from circdens.compute.random import normal
from circdens_builtin.samplers.allocation_free.pair_moves import (
    WIDEST_GAP,
    join,
    log_mass_jacobian,
    part,
    pooled_width,
    share_out,
)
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
from circdens_builtin.samplers.mixture.atoms import lean, log_normal_density, separation
from circdens_builtin.samplers.mixture.state import TILT

_BALANCE_DEVIATION = 2.5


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
def _gap(state: Record, first: int, second: int, axis: int) -> float:
    share = state.mass[first] / (state.mass[first] + state.mass[second])
    return separation(state, first, second, axis) / pooled_width(state, first, second, share, axis)


@portable
def _log_tilt_terms(state: Record, whole: int, first: int, second: int) -> float:
    """The tilts' Jacobian, a ratio of leverages, over the density of their proposed contrast.

    `_log_axis_terms` takes the two gaps as independent. A split draws them with the whole atom's
    correlation, so the second gap's density is exchanged here for its conditional one.
    """
    leading, gap = _gap(state, first, second, 0), _gap(state, first, second, 1)
    contrast, along = state.level[first, TILT] - state.level[second, TILT], lean(state, whole)
    gap_scale, contrast_scale = _split_scales(state, state.mass[whole], TILT)
    log_forward = log_normal_density(contrast, 0.0, contrast_scale)
    log_forward += log_normal_density(gap, along * leading, gap_scale * math.sqrt(1 - along**2))
    log_forward -= log_normal_density(gap, 0.0, gap_scale)
    return math.log(leverage(state, whole) / pair_leverage(state, first, second)) - log_forward


@portable
def _log_split_terms(state: Record, first: int, second: int, others_appeal: float) -> float:
    """The rest of a split's ratio: the masses' Jacobian, over picking the atom and balance."""
    appeal = math.sqrt(state.mass[first] + state.mass[second])
    balance = math.log(state.mass[first] / state.mass[second])
    log_forward = math.log(appeal / (others_appeal + appeal))
    log_forward += log_normal_density(balance, 0.0, _BALANCE_DEVIATION)
    return log_mass_jacobian(state, first, second) - log_forward


@portable
def split(state: Record) -> float:
    """One atom becomes two, with a normal balance, gap and contrast. The gaps follow its tilt.

    The ratio is the Jacobian times the chance of picking the pair to merge, over the proposal's
    density.
    """
    whole, appeal = pick(state)
    first, second, mass = revise(state, whole), stage(state, whole), state.mass[whole]
    share_out(state, first, second, mass, _BALANCE_DEVIATION * normal(state))
    others = appeal - math.sqrt(mass)
    log_ratio, gap = _log_split_terms(state, first, second, others), 0.0
    for axis in range(state.axes):
        gap_scale, contrast_scale = _split_scales(state, mass, axis)
        along = lean(state, whole) if axis else 0.0
        gap = along * gap + gap_scale * math.sqrt(1 - along**2) * normal(state)
        contrast = contrast_scale * normal(state)
        width = part(state, whole, first, second, axis, gap, contrast)
        if width == 0:
            return IMPOSSIBLE
        log_ratio += _log_axis_terms(state, mass, axis, gap, contrast, width)
    if state.beads > 1:
        covariance = leverage(state, whole) * state.level[whole, TILT]
        contrast = _split_scales(state, mass, TILT)[1] * normal(state)
        tilt_pair(state, first, second, covariance, contrast)
        log_ratio += _log_tilt_terms(state, whole, first, second)
    return log_ratio + log_pair_chance(state, first, second, others)


@portable
def merge(state: Record) -> float:
    """Two atoms become one: the reverse of `split`."""
    first, second, log_picked, others = pick_pair(state)
    whole = revise(state, first)
    withdraw(state, second)
    state.mass[whole] += state.mass[second]
    log_ratio = -log_picked - _log_split_terms(state, first, second, others)
    for axis in range(state.axes):
        gap, width = join(state, whole, first, second, axis)
        if abs(gap) >= WIDEST_GAP:
            return IMPOSSIBLE
        contrast = state.level[first, axis] - state.level[second, axis]
        log_ratio -= _log_axis_terms(state, state.mass[whole], axis, gap, contrast, width)
    if state.beads > 1:
        state.level[whole, TILT] = pair_covariance(state, first, second) / leverage(state, whole)
        log_ratio -= _log_tilt_terms(state, whole, first, second)
    return log_ratio
