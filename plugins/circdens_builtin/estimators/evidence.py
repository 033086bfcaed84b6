"""The Bayes factor against uniformity, by bridging from the prior to the posterior."""

import math
from collections.abc import Callable, Sequence

import numpy as np

import circdens as cd
from circdens.arrays import Array
from circdens.progress import progress_bar
from circdens_builtin.estimators.runs import Run, drive

_POWER_RATIO = 1.6
_FAINTEST_SAMPLE = 0.3
_BATCHES = 8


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

    return float(total(1)[0]), float(total(_BATCHES).std(ddof=1) / math.sqrt(_BATCHES))


def log_bayes_factor(
    start_run: Callable[[cd.Observations], Run],
    observations: cd.Observations,
    posterior: cd.Densities,
    backend: cd.Backend,
) -> tuple[float, float]:
    """Run a chain at each power of the likelihood, from 0 up to the posterior's own draws."""
    faintest = min(_FAINTEST_SAMPLE / observations.size, 0.1)
    rungs = math.ceil(math.log(1 / faintest) / math.log(_POWER_RATIO))
    powers = np.append(1e-12 * faintest, np.geomspace(faintest, 1, rungs + 1))
    runs = (start_run(observations.tempered(power)) for power in powers[:-1])
    with progress_bar("evidence") as progress:
        finished = drive(runs, len(powers) - 1, backend, progress)
    draws = [run.draws.densities for run in finished] + [posterior]
    return bridge(powers, [observations.log_ratios(d) @ observations.counts for d in draws])
