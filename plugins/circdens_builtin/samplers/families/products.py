"""On the torus, each bead is a product of one kernel on each axis.

An axis's values go site by site, with the beads within.
"""

import numpy as np

from circdens.compute import array_form, inlined, lanewise, portable
from circdens.kit import Array, Integers
from circdens_builtin.samplers.families.circle import BEAD_SHARES, BEADS


@inlined
def _slot(site: int, bead: int) -> np.uint64:
    """Unsigned, so that it needs no test for counting from the end."""
    return np.uint64(site * BEADS + bead)


@inlined
def _joined(first: Array, second: Array, across: int, up: int) -> float:
    total = 0.0
    for bead in range(BEADS):
        total += BEAD_SHARES[bead] * first[_slot(across, bead)] * second[_slot(up, bead)]
    return total


@lanewise
def join_axes(out: Array, first: Array, second: Array, sites: Integers) -> None:
    """Each observation's likelihood, from the beads' values at its site on each axis."""
    for i in range(len(out)):
        out[i] = _joined(first, second, sites[0, i], sites[1, i])


@array_form(join_axes)
def _join_axes(out: Array, first: Array, second: Array, sites: Integers) -> None:
    out[:] = first.reshape(-1, BEADS)[sites[0]] * second.reshape(-1, BEADS)[sites[1]] @ BEAD_SHARES


@portable
def join_slopes(out: Array, weights: Array, first: Array, second: Array, sites: Integers) -> None:
    """The slopes of a weighted sum of those likelihoods in `first`, and in `second`."""
    for i in range(out.shape[1]):
        out[0, i] = out[1, i] = 0.0
    for i in range(len(weights)):
        first_site, second_site, weight = sites[0, i], sites[1, i], weights[i]
        for bead in range(BEADS):
            left, right = _slot(first_site, bead), _slot(second_site, bead)
            out[0, left] += weight * BEAD_SHARES[bead] * second[right]
            out[1, right] += weight * BEAD_SHARES[bead] * first[left]


@array_form(join_slopes)
def _join_slopes(out: Array, weights: Array, first: Array, second: Array, sites: Integers) -> None:
    left, right = (sites[..., None] * BEADS + np.arange(BEADS)).reshape(2, -1)
    shared = np.outer(weights, BEAD_SHARES).ravel()
    out[0] = np.bincount(left, shared * second[right], out.shape[1])
    out[1] = np.bincount(right, shared * first[left], out.shape[1])
