"""The ratio of two normalising constants, from draws of each law and of laws between."""

import math
from collections.abc import Sequence

import numpy as np

from circdens.kit import Array

_BATCHES = 4, 8
"""Long batches see slow drift, and short ones give the steadier figure."""


def _log_mean_exp(values: Array) -> Array:
    peak = values.max(axis=-1)
    return np.asarray(peak + np.log(np.exp(values - peak[..., None]).mean(axis=-1)))


def bridge(powers: Array, log_ratios: Sequence[Array]) -> tuple[float, float]:
    """The log evidence and its error, from each power's draws of the log-likelihood ratio.

    Neighbouring powers meet halfway (the geometric bridge of Meng and Wong, 1996). The error comes
    from the spread between consecutive batches of draws.
    """

    def total(batches: int) -> Array:
        parts = [r[len(r) % batches :].reshape(batches, -1) for r in log_ratios]
        steps = zip(np.diff(powers) / 2, parts[:-1], parts[1:], strict=True)
        return np.asarray(
            np.sum([_log_mean_exp(h * low) - _log_mean_exp(-h * high) for h, low, high in steps], 0)
        )

    errors = [total(batches).std(ddof=1) / math.sqrt(batches) for batches in _BATCHES]
    return float(total(1)[0]), float(max(errors))
