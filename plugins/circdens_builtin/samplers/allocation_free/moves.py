"""Choose a move's function by its number."""

from circdens.compute import portable
from circdens.compute.random import uniform
from circdens_builtin.samplers.allocation_free.atom_moves import (
    birth,
    death,
    sharpen_atom,
    shift_atom,
)
from circdens_builtin.samplers.allocation_free.pair_moves import reshape_pair, trade_mass
from circdens_builtin.samplers.allocation_free.plan import BIRTH, SHARPEN, SHIFT, SPLIT, TRADE
from circdens_builtin.samplers.allocation_free.proposal import IMPOSSIBLE
from circdens_builtin.samplers.allocation_free.split_merge import merge, split
from circdens_builtin.samplers.mixture.state import State


@portable
def propose(state: State, move: int) -> float:
    if move == SHIFT:
        return shift_atom(state)
    if move == SHARPEN:
        return sharpen_atom(state)
    if move in (BIRTH, SPLIT) and uniform(state) < 0.5:
        return birth(state) if move == BIRTH else split(state)
    if state.atoms == 1:
        return IMPOSSIBLE
    if move in (BIRTH, SPLIT):
        return death(state) if move == BIRTH else merge(state)
    return trade_mass(state) if move == TRADE else reshape_pair(state)
