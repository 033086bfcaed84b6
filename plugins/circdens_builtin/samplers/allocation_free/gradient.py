"""The slopes of the log posterior in the log masses, locations and levels of the staged atoms."""

import math
from typing import NamedTuple

from circdens.arrays import Array
from circdens.compute import inlined, scratch
from circdens.compute.kernels import (
    CUMULATIVE,
    DENSITY,
    accumulate,
    assign,
    differences,
    divide,
    dot,
    look_up_slopes,
    multiply_gathered,
)
from circdens_builtin.priors.ladder import LEVEL
from circdens_builtin.samplers.mixture.atoms import level_ceiling, place
from circdens_builtin.samplers.mixture.state import Mixture

MASS_PART, LOCATION_PART, LEVEL_PART = range(3)
"""An atom's coordinates. A second axis has its location and level two places on."""


class Gradient(NamedTuple):
    slopes: Array  # (atom, part)
    rest: Array  # the likelihood of everything but the staged atoms
    columns: Array  # (atom, part, observation): an atom's column, and its slopes
    scores: Array  # the log-likelihood's slope in the mixture's value at each observation
    work: Array


def new_gradient(chain: Mixture, atoms: int) -> Gradient:
    parts, width = 1 + 2 * chain.state["axes"], len(chain.counts)
    return Gradient(
        scratch(atoms, parts),
        scratch(width),
        scratch(atoms, parts, width),
        scratch(width),
        scratch(3, 3, chain.nodes.shape[1]),
    )


@inlined
def set_rest_aside(chain: Mixture, gradient: Gradient) -> None:
    state = chain.state
    assign(gradient.rest, 1.0, chain.density)
    for atom in state.leaving[: state.leaving_count]:
        accumulate(gradient.rest, -state.mass[atom], chain.columns[atom])


@inlined
def _fill_columns(chain: Mixture, atom: int, columns: Array, work: Array) -> None:
    """A placed atom's column, and its slopes in each axis's centre and row."""
    state = chain.state
    for axis in range(state.axes):
        nodes, binned = chain.nodes[axis, : state.node_count[axis]], state.binned[axis]
        factors = columns if state.axes == 1 else work[1 + axis]
        kind = CUMULATIVE if binned else DENSITY
        row, centre = state.row[atom, axis], state.centre[atom, axis]
        look_up_slopes(work[0] if binned else factors, nodes, chain.table, kind, row, centre)
        for part in range(3 if binned else 0):
            differences(factors[part], work[0, part, : len(nodes)], -math.inf)
    for part in range(len(columns) if state.axes > 1 else 0):
        first, second = (part, 0) if part < 3 else (0, part - 2)
        multiply_gathered(columns[part], work[1, first], work[2, second], chain.members)


@inlined
def _rows_per_level(chain: Mixture, atom: int, axis: int) -> float:
    """Beyond either end of the ladder, the level has no effect on the kernel."""
    state, levels = chain.state, chain.rungs[LEVEL]
    ceiling = level_ceiling(state, state.location[atom, axis], axis)
    if not levels[0] < state.level[atom, axis] < ceiling:
        return 0.0
    rung = min(int(state.row[atom, axis]), len(levels) - 2)
    return float(1 / (levels[rung + 1] - levels[rung]))


@inlined
def fill_gradient(chain: Mixture, gradient: Gradient) -> None:
    """The base measure's slope and the ceiling's are left out. That costs only some acceptance."""
    state = chain.state
    assign(chain.trial, 1.0, gradient.rest)
    for index in range(state.staged_count):
        atom = state.atoms + index
        place(chain, atom)
        _fill_columns(chain, atom, gradient.columns[index], gradient.work)
        accumulate(chain.trial, state.mass[atom], gradient.columns[index, MASS_PART])
    divide(gradient.scores, chain.counts, chain.trial)
    if len(chain.effort):
        accumulate(gradient.scores, -state.observed / dot(chain.effort, chain.trial), chain.effort)
    for index in range(state.staged_count):
        atom, slopes = state.atoms + index, gradient.slopes[index]
        for part in range(len(slopes)):
            slopes[part] = dot(gradient.columns[index, part], gradient.scores)
            slopes[part] *= state.power * state.mass[atom]
        for axis in range(0 if state.shares_degree else state.axes):
            excess = state.level[atom, axis] - state.level_mean[axis]
            slopes[LEVEL_PART + 2 * axis] *= _rows_per_level(chain, atom, axis)
            slopes[LEVEL_PART + 2 * axis] -= excess / state.level_deviation[axis] ** 2
