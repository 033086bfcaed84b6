"""The vector operations that samplers spend their time in.

Each has two forms: loops for a compiler to vectorise or to deal out among lanes, and whole-array
NumPy for the interpreter.
"""

import math
from typing import NamedTuple

import numpy as np

from circdens.arrays import TAU, Array
from circdens.compute.programs import array_form, lanewise, portable

SPANS = 1024
"""Straight pieces in a tabulated kernel."""
DENSITY, CUMULATIVE = 0, 1
_NEXT = np.uint32(1)  # Unsigned indices need no test for counting from the end.
_NODE_NUMBERS = np.arange(SPANS + 2.0)


class Table(NamedTuple):
    """Kernels centred on zero, one to a row. Compiled code sees a basis only in this form.

    Nodes are evenly spaced in offset / (|offset| + knee), so they crowd where a narrow kernel
    varies. Where the last axis has length 2, a row also holds the next row's kernel on its own
    nodes, and a fractional row number blends the two.
    """

    curves: Array  # (DENSITY or CUMULATIVE, row, node, this kernel or the next)
    knees: Array


def node_offsets(knee: float) -> Array:
    """The offsets, from -pi to pi, at which a row holds its values."""
    squeezed = np.linspace(-1, 1, SPANS + 1) * (math.pi / (math.pi + knee))
    return np.asarray(np.clip(knee * squeezed / (1 - np.abs(squeezed)), -math.pi, math.pi))


@portable
def vector_floor(value: float) -> float:
    """A backend may swap in a form that vectorises."""
    return float(math.floor(value))


@portable
def _locate(angle: float, centre: float, knee: float) -> tuple[float, float, float]:
    """An angle's place among a row's nodes, how fast that changes, and the whole turns left out."""
    turns = vector_floor((angle - centre) * (1 / TAU) + 0.5)
    offset = angle - centre - TAU * turns
    stretch, squeeze = SPANS / 2 * (1 + knee / math.pi), 1 / (abs(offset) + knee)
    # The limits keep even a wild angle inside the table.
    position = max(min(SPANS / 2 + stretch * offset * squeeze, SPANS), 0.0)
    return position, stretch * knee * squeeze * squeeze, turns


def _locate_all(angles: Array, centre: float, knee: float) -> tuple[Array, Array, Array]:
    turns, offsets = np.divmod(angles + (math.pi - centre), TAU)
    offsets -= math.pi
    reach = np.abs(offsets) + knee
    gain = SPANS / 2 * (1 + knee / math.pi) / reach
    return SPANS / 2 + gain * offsets, gain * knee / reach, turns


@lanewise
def look_up(
    out: Array, angles: Array, table: Table, kind: int, row: float, centre: float, scratch: Array
) -> None:
    """Evaluate one kernel at the angles. Its cumulative form gains 1 with every turn."""
    whole = int(row)
    blend, knee, curve = row - whole, table.knees[whole], table.curves[kind, whole]
    # Two loops, so that the first is vectorised although the second gathers.
    for i in range(len(angles)):
        scratch[i], _, turns = _locate(angles[i], centre, knee)
        out[i] = kind * turns
    # With the table's shape known in each branch, the addresses need no multiplying.
    if curve.shape[1] == 2:
        for i in range(len(angles)):
            node = np.uint32(scratch[i])
            left = (1 - blend) * curve[node, 0] + blend * curve[node, 1]
            right = (1 - blend) * curve[node + _NEXT, 0] + blend * curve[node + _NEXT, 1]
            out[i] += left + (scratch[i] - node) * (right - left)
    elif curve.shape[1] == 1:
        for i in range(len(angles)):
            node = np.uint32(scratch[i])
            left, right = curve[node, 0], curve[node + _NEXT, 0]
            out[i] += left + (scratch[i] - node) * (right - left)


@array_form(look_up)
def _look_up(
    out: Array, angles: Array, table: Table, kind: int, row: float, centre: float, scratch: Array
) -> None:
    whole = int(row)
    blend, curve = row - whole, table.curves[kind, whole]
    positions, _, turns = _locate_all(angles, centre, table.knees[whole])
    values = curve @ (1 - blend, blend) if blend > 0 else curve[:, 0]
    found = np.interp(positions, _NODE_NUMBERS, values)
    out[: len(angles)] = found + turns if kind == CUMULATIVE else found


@lanewise
def look_up_slopes(
    out: Array, angles: Array, table: Table, kind: int, row: float, centre: float
) -> None:
    """What `look_up` gives and, in two more rows, its slopes in the centre and in the row."""
    whole = int(row)
    blend, knee, curve = row - whole, table.knees[whole], table.curves[kind, whole]
    values, by_centre, by_row = out[0], out[1], out[2]
    for i in range(len(angles)):
        by_row[i], by_centre[i], turns = _locate(angles[i], centre, knee)
        values[i] = kind * turns
    other = np.uint32(curve.shape[1] - 1)
    for i in range(len(angles)):
        node = np.uint32(by_row[i])
        part, left, right = by_row[i] - node, curve[node, 0], curve[node + _NEXT, 0]
        left_gain, right_gain = curve[node, other] - left, curve[node + _NEXT, other] - right
        rise = right - left + blend * (right_gain - left_gain)
        values[i] += left + blend * left_gain + part * rise
        by_centre[i] *= -rise
        by_row[i] = left_gain + part * (right_gain - left_gain)


@array_form(look_up_slopes)
def _look_up_slopes(
    out: Array, angles: Array, table: Table, kind: int, row: float, centre: float
) -> None:
    whole, count = int(row), len(angles)
    positions, speeds, turns = _locate_all(angles, centre, table.knees[whole])
    curve, nodes = table.curves[kind, whole], positions.astype(np.int64)
    gains = curve[:, -1] - curve[:, 0]
    values = curve[:, 0] + (row - whole) * gains
    out[0, :count] = np.interp(positions, _NODE_NUMBERS, values) + kind * turns
    out[1, :count] = speeds * (values[nodes] - values[nodes + 1])
    out[2, :count] = np.interp(positions, _NODE_NUMBERS, gains)


@lanewise
def differences(out: Array, values: Array, lag: int, least: float) -> None:
    """Each value less the one `lag` places before, but at least `least`."""
    later = values[lag:]
    for i in range(len(later)):
        out[i] = max(later[i] - values[i], least)


@array_form(differences)
def _differences(out: Array, values: Array, lag: int, least: float) -> None:
    np.maximum(values[lag:] - values[:-lag], least, out=out[: len(values) - lag])


@lanewise
def assign(out: Array, factor: float, values: Array) -> None:
    for i in range(len(out)):
        out[i] = factor * values[i]


@array_form(assign)
def _assign(out: Array, factor: float, values: Array) -> None:
    np.multiply(values, factor, out=out)


@lanewise
def accumulate(out: Array, factor: float, values: Array) -> None:
    for i in range(len(out)):
        out[i] += factor * values[i]


@array_form(accumulate)
def _accumulate(out: Array, factor: float, values: Array) -> None:
    out += factor * values


@lanewise
def fill(out: Array, value: float) -> None:
    for i in range(len(out)):
        out[i] = value


@array_form(fill)
def _fill(out: Array, value: float) -> None:
    out.fill(value)


@lanewise
def multiply(out: Array, first: Array, second: Array) -> None:
    for i in range(len(out)):
        out[i] = first[i] * second[i]


@array_form(multiply)
def _multiply(out: Array, first: Array, second: Array) -> None:
    np.multiply(first, second, out=out)


@lanewise
def divide(out: Array, numerators: Array, denominators: Array) -> None:
    for i in range(len(out)):
        out[i] = numerators[i] / denominators[i]


@array_form(divide)
def _divide(out: Array, numerators: Array, denominators: Array) -> None:
    np.divide(numerators, denominators, out=out)


@lanewise
def add_up(values: Array) -> float:
    total = 0.0
    for i in range(len(values)):
        total += values[i]
    return total


@array_form(add_up)
def _add_up(values: Array) -> float:
    return float(values.sum())


@portable
def count_at_most(values: Array, limit: float) -> int:
    """In a short rising array, this is quicker than a search."""
    count = 0
    for i in range(len(values)):
        count += values[i] <= limit
    return count


@array_form(count_at_most)
def _count_at_most(values: Array, limit: float) -> int:
    return int(np.count_nonzero(values <= limit))


@lanewise
def dot(first: Array, second: Array) -> float:
    total = 0.0
    for i in range(len(first)):
        total += first[i] * second[i]
    return total


@array_form(dot)
def _dot(first: Array, second: Array) -> float:
    return float(first.dot(second))


@portable
def vector_log(value: float) -> float:
    """The log of a positive normal number. A backend may swap in a form that vectorises."""
    return math.log(value)


@lanewise
def log_likelihood(density: Array, counts: Array) -> float:
    total = 0.0
    for i in range(len(counts)):
        total += counts[i] * vector_log(max(density[i], 1e-300))
    return total


@array_form(log_likelihood)
def _log_likelihood(density: Array, counts: Array) -> float:
    return float(counts.dot(np.log(np.maximum(density, 1e-300))))
