"""The Bayes factor against uniformity, by bridging from the prior to the posterior."""

import math
from collections.abc import Sequence

import attrs
import numpy as np

import circdens as cd
from circdens.arrays import Array
from circdens.progress import progress_bar
from circdens_builtin.estimators.runs import Run, RunLength, drive
from circdens_builtin.estimators.samplers import choose_sampler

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


@attrs.frozen
class Evidence:
    prior: cd.Prior
    basis: cd.Basis
    observations: cd.Observations
    backend: cd.Backend
    ess: float

    @property
    def is_available(self) -> bool:
        """It needs one angle, and a sampler that takes fractional counts."""
        try:
            choose_sampler(self.prior, self.basis, self.observations.tempered(1 / math.pi))
        except cd.PluginError:
            return False
        return len(self.observations.axes) == 1

    def _log_ratios(self, draws: cd.Densities) -> Array:
        return np.asarray(self.observations.log_ratios(draws) @ self.observations.counts)

    def _start(self, power: float, draws: int, rng: np.random.Generator) -> Run:
        tempered = self.observations.tempered(power)
        sampler = choose_sampler(self.prior, self.basis, tempered)
        chain = sampler.start(self.prior, self.basis, tempered, self.backend, rng, 0.7)
        thin, burn = chain.pace.thin, 50 + draws // 6
        return Run([chain], tempered, RunLength(thin * (draws + burn), thin * burn, thin))

    def log_bayes_factor(self, posterior: cd.Densities, seed: int) -> tuple[float, float]:
        """Run a chain at each power of the likelihood, from 0 up to the posterior's own draws."""
        at_full_power, draws = self._log_ratios(posterior), max(round(2.5 * self.ess), 400)
        if at_full_power.mean() > 100:
            draws //= 5  # The verdict is not in doubt.
        faintest = min(_FAINTEST_SAMPLE / self.observations.size, 0.1)
        rungs = math.ceil(math.log(1 / faintest) / math.log(_POWER_RATIO))
        powers = np.append(1e-12 * faintest, np.geomspace(faintest, 1, rungs + 1))
        rng = np.random.default_rng(seed)
        runs = (self._start(power, draws, rng) for power in powers[:-1])
        with progress_bar("evidence") as progress:
            finished = drive(runs, len(powers) - 1, self.backend, progress)
        return bridge(
            powers, [*(self._log_ratios(run.draws.densities) for run in finished), at_full_power]
        )
