"""The order in which the moves are made, and the program that repeats them."""

from typing import NamedTuple

from circdens.compute import Record, inlined, portable
from circdens.compute.kernels import divide, dot
from circdens.compute.random import uniform
from circdens_builtin.samplers.allocation_free.atom_moves import (
    birth,
    death,
    sharpen_atom,
    shift_atom,
)
from circdens_builtin.samplers.allocation_free.flight import Flight, fly
from circdens_builtin.samplers.allocation_free.hyper_moves import (
    carry_levels,
    change_degree,
)
from circdens_builtin.samplers.allocation_free.pair_moves import (
    merge,
    reshape_pair,
    split,
    trade_mass,
)
from circdens_builtin.samplers.allocation_free.proposal import (
    IMPOSSIBLE,
    begin,
    decide,
    hyperparameters,
    log_prior_change,
    refresh,
    restore,
)
from circdens_builtin.samplers.allocation_free.renewal import renew_light_atoms
from circdens_builtin.samplers.allocation_free.tempering import Replicas, exchange
from circdens_builtin.samplers.mixture.atoms import evaluate_all
from circdens_builtin.samplers.mixture.chain import Output, begin_draw, record_atom
from circdens_builtin.samplers.mixture.state import Mixture

_MOVES = 21


class Schedule(NamedTuple):
    """What one sweep holds."""

    rounds: int  # of the cheap moves
    flight_chance: float
    warming: float  # the factor by which a faint chain's power rises


@portable
def _propose(state: Record, turn: int) -> float:
    """Stage the move whose turn it is. Efficiency changes little with these proportions."""
    if turn < 3:
        return shift_atom(state)
    if turn < 6:
        return IMPOSSIBLE if state.shares_degree else sharpen_atom(state)
    if turn < 13:
        if uniform(state) < 0.5:
            return birth(state) if turn < 8 else split(state)
        if state.atoms == 1:
            return IMPOSSIBLE
        return death(state) if turn < 8 else merge(state)
    if state.atoms == 1:
        return IMPOSSIBLE
    return trade_mass(state) if turn < 18 else reshape_pair(state)


@portable
def _propose_hyperparameters(chain: Mixture, last: bool) -> float:
    if last:
        return renew_light_atoms(chain)
    if chain.state.shares_degree:
        return change_degree(chain)
    return carry_levels(chain.state) if uniform(chain.state) < 0.25 else IMPOSSIBLE


@inlined
def _sweep(chain: Mixture, flight: Flight, schedule: Schedule) -> None:
    """The cheap moves, perhaps a flight, and two moves on the hyperparameters.

    They share one call of `decide`, since each further one takes seconds to compile.
    """
    state, cheap = chain.state, schedule.rounds * _MOVES
    for turn in range(cheap + 3):
        begin(state)
        kept, log_ratio = hyperparameters(state), IMPOSSIBLE
        if turn < cheap:
            log_ratio = _propose(state, turn % _MOVES)
        elif turn > cheap:
            log_ratio = _propose_hyperparameters(chain, turn == cheap + 2)
        elif uniform(state) < schedule.flight_chance:
            log_ratio = fly(chain, flight)
        if turn <= cheap and log_ratio > IMPOSSIBLE:
            log_ratio += log_prior_change(chain)
        if not decide(chain, log_ratio) and turn > cheap:
            restore(state, kept)
    refresh(chain)


@inlined
def _record(chain: Mixture, output: Output, draw: int) -> None:
    """Keep the state. In the mean, an atom counts for the observations it is expected to hold."""
    state = chain.state
    begin_draw(state, output, draw)
    divide(chain.trial, chain.counts, chain.density)
    for atom in range(state.atoms):
        mean_weight = state.mass[atom]
        if state.flat_base and not len(chain.effort):
            mean_weight *= dot(chain.trial, chain.columns[atom])
            mean_weight /= state.observed + state.concentration
        record_atom(state, output, draw, atom, mean_weight)


@portable
def advance(
    shared: Mixture,
    replicas: Replicas,
    flight: Flight,
    schedule: Schedule,
    output: Output,
    thin: int,
) -> None:
    """Fill the output with draws. A lone replica that starts faint first warms to full power."""
    first_sweep, sweeps_left = shared.state.sweeps, len(output.parameters) * thin
    while sweeps_left:
        exchange(replicas, shared.state.sweeps % 2)
        for index in replicas.order:
            chain = Mixture(
                replicas.states[index],
                shared.table,
                shared.rungs,
                shared.log_rung_prior,
                shared.base,
                shared.nodes,
                shared.members,
                shared.counts,
                shared.effort,
                shared.uniform,
                replicas.columns[index],
                replicas.densities[index],
                shared.trial,
                shared.work,
            )
            if shared.state.sweeps == first_sweep:
                evaluate_all(chain)
            if shared.state.sweeps == 0:
                refresh(chain)
            _sweep(chain, flight, schedule)
            if chain.state.power == 1:
                sweeps_left -= 1
                if sweeps_left % thin == 0:
                    _record(chain, output, len(output.parameters) - 1 - sweeps_left // thin)
            elif len(replicas.order) == 1:
                chain.state.power = min(chain.state.power * schedule.warming, 1.0)
        shared.state.sweeps += 1
