"""Replica exchange: copies of a chain see the data more and more faintly, and trade places.

When atoms share a degree, the posterior can have well separated modes at low and high degrees.
The faintest replica crosses between them freely, and exchanges carry that up to the real one.
"""

import math
from typing import NamedTuple

import numpy as np

import circdens as cd
from circdens.compute import Record, portable, scratch
from circdens.compute.random import accepts, new_stream
from circdens.kit import Array, Integers
from circdens_builtin.samplers.mixture.start import scatter_atoms
from circdens_builtin.samplers.mixture.state import Mixture

_FAINTEST_SAMPLES, _FAINTEST_SHARE = (40, 250), 1 / 16
_MAX_REPLICAS = 16


class Replicas(NamedTuple):
    """The parts of a `Mixture` that each replica has for itself."""

    states: Record
    columns: Array
    densities: Array
    order: Integers  # the replica at each power of the likelihood, from 1 downwards


def powers_for(sample_size: float, log_step: float) -> Array:
    """Powers of the likelihood, close enough together for neighbours to trade."""
    span = math.log(sample_size / np.clip(_FAINTEST_SHARE * sample_size, *_FAINTEST_SAMPLES))
    return np.exp(-np.linspace(0, span, min(1 + round(span / log_step), _MAX_REPLICAS)))


def replicate(
    chain: Mixture,
    observations: cd.Observations,
    powers: Array,
    rng: np.random.Generator,
    roughness: float,
) -> Replicas:
    states = np.array([chain.state] * len(powers))
    for rank in range(len(powers)):
        # Atoms merge far more easily than they find many peaks at once, so some always start rough.
        scatter_atoms(chain, observations, rng, max(roughness, rank % 2))
        states[rank] = chain.state
    states["tempering"]["power"] = powers
    states["random"] = [new_stream(rng) for _ in powers]
    columns = scratch(len(powers), *chain.columns.shape)
    densities = np.tile(chain.density, (len(powers), 1))
    return Replicas(states, columns, densities, np.arange(len(powers)))


@portable
def exchange(replicas: Replicas, parity: int) -> None:
    """Offer every other pair of neighbours a trade of powers. The ratio is the likelihoods'."""
    order = replicas.order
    for rank in range(parity, len(order) - 1, 2):
        strong, faint = replicas.states[order[rank]], replicas.states[order[rank + 1]]
        gain = (strong.tempering.power - faint.tempering.power) * (
            faint.tempering.log_likelihood - strong.tempering.log_likelihood
        )
        if accepts(strong, gain):
            strong.tempering.power, faint.tempering.power = (
                faint.tempering.power,
                strong.tempering.power,
            )
            order[rank], order[rank + 1] = order[rank + 1], order[rank]
