"""Which moves make up a sweep, for each kind of prior and size of sample.

The mixes for the circle were tuned on asv_bench/tuning_targets.py.
Efficiency changes little around them.
"""

from typing import NamedTuple

import numpy as np

import circdens as cd
from circdens.kit import Array
from circdens_builtin.samplers.allocation_free.tempering import powers_for

SHIFT, SHARPEN, BIRTH, SPLIT, TRADE, RESHAPE, FLY, DEGREE, CARRY, RENEW = range(10)
"""BIRTH is a death half the time, and SPLIT a merger."""
ON_HYPERPARAMETERS = DEGREE, CARRY, RENEW

_SMALL_SAMPLE = 150
"""Up to this size a chain moves freely over the whole posterior."""
_REFITTED_SAMPLE, _FAINTEST_REFITTED, _MOST_REFITS = 2000, 700, 96
_LARGE_SAMPLE = 3000
_HUGE_SAMPLE = 300_000

_SHORT_ROUND = [SHIFT, SHARPEN, BIRTH, SPLIT, TRADE] * 2 + [SPLIT, RESHAPE]
_ROUND = [SHIFT, SHARPEN, RESHAPE] * 3 + [BIRTH] * 2 + [SPLIT, TRADE] * 5
_TILTED_ROUND = [SHIFT, SHARPEN, RESHAPE] * 3 + [BIRTH, SPLIT] * 4 + [TRADE]
REFITTED_ROUND = (SHIFT, DEGREE, SPLIT, TRADE, BIRTH, DEGREE, SPLIT, SHIFT)


class Plan(NamedTuple):
    moves: list[int]
    pace: cd.Pace
    powers: Array = np.ones(1)  # of the likelihood, for each replica at the start
    warming: float = 1.0  # the factor by which a lone replica's power rises in a sweep
    refits: tuple[int, ...] = (0,)  # how many moves refit the masses, at each power


def plan_for_shared_degree(size: float, *, learns_concentration: bool, snaps: bool) -> Plan:
    renewal = [RENEW] * learns_concentration
    if size <= _SMALL_SAMPLE:
        # The degree is what mixes slowest here.
        moves = [SHIFT, BIRTH, DEGREE] * 3 + [SPLIT, TRADE, DEGREE, SPLIT]
        return Plan(moves + renewal, cd.Pace(thin=3, patience=150))
    if snaps and size >= _REFITTED_SAMPLE:
        powers = powers_for(size, 0.7)
        refits = (
            _MOST_REFITS // np.arange(1, len(powers) + 1) * (powers * size > _FAINTEST_REFITTED)
        )
        moves = [SHIFT, DEGREE, SPLIT, TRADE] * 2 + [BIRTH] * 2
        return Plan(moves + renewal, cd.Pace(thin=2, patience=100), powers, refits=tuple(refits))
    pace = cd.Pace(thin=2, patience=100 if size < _LARGE_SAMPLE else 40)
    moves = [SHIFT, DEGREE, SPLIT, TRADE] * 5 + [BIRTH, RESHAPE] + renewal
    return Plan(moves + [FLY] * (size >= _LARGE_SAMPLE), pace, powers_for(size, 0.5))


def plan_for_own_degrees(size: float, axes: int, tilted: bool, roughness: float) -> Plan:
    if size <= _SMALL_SAMPLE:
        return Plan([*_SHORT_ROUND, CARRY, RENEW], cd.Pace(thin=3, patience=200))
    # The warm-up brings the data in gradually, which keeps a chain out of poor local modes.
    faint = np.array([min(_SMALL_SAMPLE * 20**roughness / size, 1)])
    rounds = 1 if size < _LARGE_SAMPLE else 4 if size < _HUGE_SAMPLE else 8
    if axes > 1:
        rounds *= 3  # A flight costs more on the torus.
    thin, warming = (2, 1.01) if rounds == 1 else (1, 1.03)
    moves = (_TILTED_ROUND if tilted else _ROUND) * rounds
    return Plan([*moves, FLY, CARRY, RENEW], cd.Pace(thin, patience=200), faint, warming)
