"""The program that makes the planned moves, sweep after sweep."""

from circdens.compute import inlined, portable
from circdens.compute.kernels import divide, dot
from circdens.compute.random import uniform
from circdens.kit import Integers
from circdens_builtin.samplers.allocation_free.flight import Flight, fly
from circdens_builtin.samplers.allocation_free.hyper_moves import (
    carry_levels,
    change_degree,
)
from circdens_builtin.samplers.allocation_free.moves import propose
from circdens_builtin.samplers.allocation_free.plan import (
    DEGREE,
    FLY,
    ON_HYPERPARAMETERS,
    RENEW,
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
from circdens_builtin.samplers.allocation_free.refit import Refits, refit
from circdens_builtin.samplers.allocation_free.renewal import renew_light_atoms
from circdens_builtin.samplers.allocation_free.tempering import Replicas, exchange
from circdens_builtin.samplers.mixture.atoms import evaluate_all
from circdens_builtin.samplers.mixture.chain import Output, begin_draw, is_full, record_atom
from circdens_builtin.samplers.mixture.state import Mixture

REFITS = False
"""A program that needs them is compiled apart, to spare the usual one."""
_CARRY_CHANCE = 0.25  # It is costly.


@portable
def _propose_hyperparameters(chain: Mixture, move: int) -> float:
    if move == RENEW:
        return renew_light_atoms(chain)
    if move == DEGREE:
        return change_degree(chain)
    return carry_levels(chain.state) if uniform(chain.state) < _CARRY_CHANCE else IMPOSSIBLE


@inlined
def _sweep(chain: Mixture, flight: Flight, moves: Integers) -> None:
    """All moves share one call of `decide`, since each further one takes seconds to compile."""
    state = chain.state
    for move in moves:
        begin(state)
        kept = hyperparameters(state)
        if move in ON_HYPERPARAMETERS:
            log_ratio = _propose_hyperparameters(chain, move)
        else:
            log_ratio = fly(chain, flight) if move == FLY else propose(state, move)
            if log_ratio > IMPOSSIBLE:
                log_ratio += log_prior_change(chain)
        if not decide(chain, log_ratio):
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
        if state.prior.flat_base and not len(chain.effort):
            mean_weight *= dot(chain.trial, chain.columns[atom])
            mean_weight /= state.sample.observed + state.concentration
        record_atom(state, output, draw, atom, mean_weight)


@portable
def advance(
    shared: Mixture,
    replicas: Replicas,
    flight: Flight,
    refits: Refits,
    moves: Integers,
    warming: float,
    output: Output,
    thin: int,
) -> None:
    """Fill the output with draws. A lone replica that starts faint first warms to full power."""
    first_sweep, sweeps_left = shared.state.sweeps, len(output.parameters) * thin
    while sweeps_left:
        exchange(replicas, shared.state.sweeps % 2)
        for rank, index in enumerate(replicas.order):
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
            _sweep(chain, flight, moves)
            if REFITS and refits.moves[rank]:
                refit(chain, refits, rank, shared.state.sweeps)
            if chain.state.tempering.power == 1:
                sweeps_left -= 1
                if sweeps_left % thin == 0:
                    draw = len(output.parameters) - 1 - sweeps_left // thin
                    _record(chain, output, draw)
                    if is_full(chain.state, output, draw):
                        sweeps_left = 0
            elif len(replicas.order) == 1:
                chain.state.tempering.power = min(chain.state.tempering.power * warming, 1.0)
        shared.state.sweeps += 1
