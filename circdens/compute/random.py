"""Random numbers for portable code: the same stream on every backend.

The generator is SplitMix64. Its state is the `random` field (uint64) of a record.
"""

import math
from types import SimpleNamespace

import numpy as np

from circdens.arrays import TAU, Array
from circdens.compute.kernels import add_up
from circdens.compute.programs import Record, array_form, portable

_INCREMENT, _FIRST_MIX, _SECOND_MIX = 0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB
_MASK = 2**64 - 1


def new_stream(rng: np.random.Generator) -> np.uint64:
    """A value for a record's `random` field."""
    return rng.integers(_MASK, dtype=np.uint64)


@portable
def uniform(state: Record) -> float:
    """A draw from (0, 1), never either end."""
    bits = state.random + np.uint64(_INCREMENT)
    state.random = bits
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(_FIRST_MIX)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(_SECOND_MIX)
    return (float(np.int64((bits ^ (bits >> np.uint64(31))) >> np.uint64(12))) + 0.5) * 2.0**-52


@array_form(uniform)
def _uniform(state: Record) -> float:
    bits: int = (state.random + _INCREMENT) & _MASK
    state.random = bits
    bits = ((bits ^ (bits >> 30)) * _FIRST_MIX) & _MASK
    bits = ((bits ^ (bits >> 27)) * _SECOND_MIX) & _MASK
    return (((bits ^ (bits >> 31)) >> 12) + 0.5) * 2.0**-52


@portable
def below(state: Record, count: int) -> int:
    """One of 0, ..., count - 1."""
    return int(uniform(state) * count)


@portable
def accepts(state: Record, log_acceptance: float) -> bool:
    """The Metropolis-Hastings coin."""
    return math.log(uniform(state)) < log_acceptance


@portable
def normal(state: Record) -> float:
    return math.sqrt(-2 * math.log(uniform(state))) * math.cos(TAU * uniform(state))


@portable
def stride(state: Record) -> float:
    """A symmetric step of length 1/2 to 3/2. It wastes no proposals on going nowhere."""
    offset = 2 * uniform(state) - 1
    return offset + math.copysign(0.5, offset)


@portable
def log_gamma_variate(state: Record, shape: float) -> float:
    """The log of a gamma draw (Marsaglia and Tsang), finite however small the shape."""
    boost = 0.0
    if shape < 1:
        boost = math.log(uniform(state)) / shape
        shape += 1
    centre = shape - 1 / 3
    while True:
        deviate = normal(state)
        root = 1 + deviate / math.sqrt(9 * centre)
        if root > 0:
            log_cube = 3 * math.log(root)
            if accepts(state, deviate**2 / 2 + centre * (1 - root**3 + log_cube)):
                return math.log(centre) + log_cube + boost


@portable
def choose(state: Record, weights: Array) -> int:
    """An index, with probability proportional to its weight."""
    remaining = uniform(state) * add_up(weights)
    for index in range(len(weights) - 1):
        remaining -= weights[index]
        if remaining < 0:
            return index
    return len(weights) - 1


@array_form(choose)
def _choose(state: Record, weights: Array) -> int:
    cumulative = weights.cumsum()
    return int(cumulative.searchsorted(_uniform(state) * cumulative[-1]))


@portable
def fill_uniform(state: Record, out: Array) -> None:
    for i in range(len(out)):
        out[i] = uniform(state)


@array_form(fill_uniform)
def _fill_uniform(state: Record, out: Array) -> None:
    counters = np.arange(len(out), dtype=np.uint64) * np.uint64(_INCREMENT) + state.random
    out[:] = _uniform(SimpleNamespace(random=counters))
    state.random = (state.random + len(out) * _INCREMENT) & _MASK


@portable
def beta(state: Record, first: float, second: float) -> float:
    log_first, log_second = log_gamma_variate(state, first), log_gamma_variate(state, second)
    return 1 / (1 + math.exp(min(log_second - log_first, 700.0)))
