"""Losses of a density estimate, from its values and the truth's on an even grid over one period.

Each takes arrays of any array API library, sums over the last axis, and answers in that library.
"""

from circdens.arrays import TAU, AnyArray, as_floats, namespace


def _integral(values: AnyArray, period: float) -> AnyArray:
    return namespace(values).mean(values, axis=-1) * period


def kl(truth: AnyArray, estimate: AnyArray, period: float = TAU) -> AnyArray:
    """The Kullback-Leibler loss, the integral of truth * log(truth / estimate)."""
    truth, estimate = as_floats(truth), as_floats(estimate)
    xp = namespace(truth)
    log_ratio = xp.log(xp.clip(truth, 1e-300, None)) - xp.log(xp.clip(estimate, 1e-300, None))
    return _integral(truth * log_ratio, period)


def l1(truth: AnyArray, estimate: AnyArray, period: float = TAU) -> AnyArray:
    return _integral(abs(as_floats(truth) - as_floats(estimate)), period)


def l2(truth: AnyArray, estimate: AnyArray, period: float = TAU) -> AnyArray:
    """The root of the integrated squared error."""
    return _integral((as_floats(truth) - as_floats(estimate)) ** 2, period) ** 0.5


def hellinger(truth: AnyArray, estimate: AnyArray, period: float = TAU) -> AnyArray:
    """The Hellinger distance, scaled to run from 0 to 1."""
    return l2(as_floats(truth) ** 0.5, as_floats(estimate) ** 0.5, period) / 2**0.5


LOSSES = {"kl": kl, "l1": l1, "l2": l2, "hellinger": hellinger}
