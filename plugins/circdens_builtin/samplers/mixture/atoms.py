"""One atom: its prior, its kernel, and that kernel's likelihood at the data."""

import math

from circdens.arrays import TAU, Array
from circdens.compute import Record, inlined, portable
from circdens.compute.kernels import (
    CUMULATIVE,
    DENSITY,
    count_at_most,
    differences,
    look_up,
    multiply_gathered,
)
from circdens.compute.random import normal, uniform
from circdens_builtin.priors.ladder import FIRST_ROW, LEVEL, MEMBERS
from circdens_builtin.samplers.mixture.state import CUMULATIVE_MASS, LOG_DENSITY, Mixture

_LOG_ROOT_TAU = math.log(TAU) / 2


@portable
def wrapped(angle: float) -> float:
    return angle - TAU * math.floor(angle / TAU)


@portable
def _first_above(rising: Array, value: float) -> int:
    """The index of the first entry that exceeds the value, or else of the last."""
    low, high = 0, len(rising) - 1
    while low < high:
        middle = (low + high) // 2
        low, high = (low, middle) if rising[middle] > value else (middle + 1, high)
    return low


@portable
def log_normal_density(value: float, mean: float, deviation: float) -> float:
    return -0.5 * ((value - mean) / deviation) ** 2 - math.log(deviation) - _LOG_ROOT_TAU


@portable
def kernel_width(state: Record, level: float, axis: int) -> float:
    """Roughly the standard deviation of a kernel, for sizing steps."""
    return math.sqrt(2 * math.exp(-max(min(level, state.top_level[axis]), -1.0)))


@inlined
def log_shape_prior(chain: Mixture, atom: int) -> float:
    """The prior density of an atom's location and level, but for `log_level_scale`."""
    state, total, cells = chain.state, 0.0, chain.base.shape[1]
    for axis in range(state.axes):
        cell = min(int(state.location[atom, axis] * (cells / TAU)), cells - 1)
        total += chain.base[LOG_DENSITY, cell]
        if not state.shares_degree:
            deviate = state.level[atom, axis] - state.level_mean[axis]
            total -= 0.5 * (deviate / state.level_deviation[axis]) ** 2
    return total


@portable
def log_level_scale(state: Record) -> float:
    """The normalising term of the prior on an atom's levels."""
    total = 0.0
    if not state.shares_degree:
        for axis in range(state.axes):
            total -= math.log(state.level_deviation[axis]) + _LOG_ROOT_TAU
    return total


@portable
def draw_level(state: Record, atom: int, axis: int) -> None:
    """Give an atom a level from the prior. A shared level is left as it is."""
    if not state.shares_degree:
        deviate = state.level_deviation[axis] * normal(state)
        state.level[atom, axis] = state.level_mean[axis] + deviate


@portable
def draw_shape(chain: Mixture, atom: int) -> None:
    """Give an atom a location and level from the prior."""
    state, cumulative = chain.state, chain.base[CUMULATIVE_MASS]
    for axis in range(state.axes):
        cell = _first_above(cumulative, uniform(state))
        state.location[atom, axis] = wrapped((cell + uniform(state)) * TAU / len(cumulative))
        state.level[atom, axis] = chain.rungs[LEVEL, state.rung]
        draw_level(state, atom, axis)


@portable
def level_ceiling(state: Record, location: float, axis: int) -> float:
    """The highest level at this location. The dip is complete a quarter cell off the middle."""
    cells = (location - state.cell_middle[axis]) / state.cell_width[axis]
    off_middle = cells - math.floor(cells + 0.5)
    return float(state.top_level[axis] - state.dip[axis] * min(16 * off_middle**2, 1.0))


@inlined
def place(chain: Mixture, atom: int) -> None:
    """Work out the atom's row of the table, and where that row is centred."""
    state, levels = chain.state, chain.rungs[LEVEL]
    for axis in range(state.axes):
        row, centre = float(state.rung), state.location[atom, axis]
        if not state.shares_degree:
            level = max(min(state.level[atom, axis], level_ceiling(state, centre, axis)), levels[0])
            rung = count_at_most(levels[1:-1], level)
            row = rung + (level - levels[rung]) / (levels[rung + 1] - levels[rung])
        elif chain.rungs[MEMBERS, state.rung] > 0:
            members = chain.rungs[MEMBERS, state.rung]
            member = math.floor(centre * members / TAU + 0.5) % members
            centre = member * TAU / members
            if chain.rungs[FIRST_ROW, state.rung] >= 0:
                row, centre = chain.rungs[FIRST_ROW, state.rung] + member, 0.0
        state.row[atom, axis], state.centre[atom, axis] = row, centre


@inlined
def fill_column(chain: Mixture, atom: int) -> None:
    """The likelihood of each observation under a placed atom: a product over the axes."""
    state, column, scratch = chain.state, chain.columns[atom], chain.work
    for axis in range(state.axes):
        nodes = chain.nodes[axis, : state.node_count[axis]]
        factor = column if state.axes == 1 else scratch[2 + axis]
        row, centre = state.row[atom, axis], state.centre[atom, axis]
        if state.binned[axis]:
            look_up(scratch[1], nodes, chain.table, CUMULATIVE, row, centre, scratch[0])
            differences(factor, scratch[1, : len(nodes)], 0.0)
        else:
            look_up(factor, nodes, chain.table, DENSITY, row, centre, scratch[0])
    if state.axes > 1:
        multiply_gathered(column, scratch[2], scratch[3], chain.members)


@portable
def evaluate(chain: Mixture, atom: int) -> None:
    place(chain, atom)
    fill_column(chain, atom)


@portable
def evaluate_all(chain: Mixture) -> None:
    """Columns are working space, so each task begins by filling them."""
    for atom in range(chain.state.atoms):
        evaluate(chain, atom)


@portable
def copy_atom(state: Record, target: int, source: int) -> None:
    state.mass[target] = state.mass[source]
    for axis in range(state.axes):
        state.location[target, axis] = state.location[source, axis]
        state.level[target, axis] = state.level[source, axis]
        state.row[target, axis] = state.row[source, axis]
        state.centre[target, axis] = state.centre[source, axis]


@portable
def same_kernel(state: Record, first: int, second: int) -> bool:
    for axis in range(state.axes):
        if state.row[first, axis] != state.row[second, axis]:
            return False
        if state.centre[first, axis] != state.centre[second, axis]:
            return False
    return True
