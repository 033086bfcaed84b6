"""The hyperparameters of the atoms' levels."""

import math

from circdens.compute import Record, portable
from circdens.compute.random import accepts, below, stride, uniform


@portable
def log_hyperprior(state: Record, mean: float, deviation: float) -> float:
    """The prior density of the mean and the log deviation, up to a constant."""
    log_mean_prior = -2.5 * math.log1p(((mean - state.typical) / state.scale) ** 2 / 4)
    return float(
        log_mean_prior - 0.5 * (math.log(deviation / state.variety) / state.variety_spread) ** 2
    )


@portable
def _log_conditional(
    state: Record, mean: float, deviation: float, average: float, scatter: float
) -> float:
    squares = scatter + state.atoms * (average - mean) ** 2
    log_levels = -state.atoms * math.log(deviation) - 0.5 * squares / deviation**2
    return float(log_levels + log_hyperprior(state, mean, deviation))


@portable
def refresh_level_law(state: Record, axis: int) -> None:
    """Random-walk steps on the mean and the log deviation, given the atoms' levels."""
    average = scatter = 0.0
    for atom in range(state.atoms):
        average += state.level[atom, axis] / state.atoms
    for atom in range(state.atoms):
        scatter += (state.level[atom, axis] - average) ** 2
    mean, deviation = state.level_mean[axis], state.level_deviation[axis]
    current, step = _log_conditional(state, mean, deviation, average, scatter), state.atoms**-0.5
    for turn in range(4):
        new_mean, new_deviation = mean, deviation
        if turn % 2:
            new_mean += 2 * step * min(deviation, 2 * state.scale / step) * stride(state)
        else:
            new_deviation *= math.exp(1.4 * min(step, state.variety_spread) * stride(state))
        proposed = _log_conditional(state, new_mean, new_deviation, average, scatter)
        if accepts(state, proposed - current):
            mean, deviation, current = new_mean, new_deviation, proposed
    state.level_mean[axis], state.level_deviation[axis] = mean, deviation


@portable
def nearby_rung(state: Record, rungs: int) -> tuple[int, float]:
    """A rung to propose, which may be off the ladder, and the log of the Hastings ratio.

    The jump is uniform up to a reach that grows with the rung, since high degrees are more alike.
    """
    boldness = uniform(state) ** 2
    reach = 1 + int(boldness * (2 + 0.7 * state.rung))
    jump = 1 + below(state, reach)
    rung = state.rung + (jump if uniform(state) < 0.5 else -jump)
    reach_back = 1 + int(boldness * (2 + 0.7 * rung))
    if not 0 <= rung < rungs or jump > reach_back:
        return -1, 0.0
    return rung, math.log(reach / reach_back)
