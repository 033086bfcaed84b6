"""The Bayes factor against uniformity, by bridging from the prior to the posterior."""

import math

import attrs
import numpy as np

import circdens as cd
from circdens.kit import Array, progress_bar, some
from circdens_builtin.bridging import bridge
from circdens_builtin.estimators.samplers import choose_sampler

_POWER_RATIO = 2.0
_FAINTEST_SAMPLE = 1.0
_DRAWS_IN_ROUND = 40
_FEWEST_ROUNDS, _PATIENCE = 4, 4
_ERROR, _CLEAR_VERDICT = 0.22, 8
"""The error to reach at an `ess` of 400. Beyond so many nats, it grows with the value."""


@attrs.frozen
class Evidence:
    prior: cd.Prior
    basis: cd.Basis
    sampler: cd.Sampler
    observations: cd.Observations
    backend: cd.Backend
    ess: float
    sweeps: int
    """That the fit took, in all its chains. The bridge takes as many, or more if it must."""

    def _sampler_for(self, tempered: cd.Observations) -> cd.Sampler:
        """The fit's own, unless it takes only whole counts."""
        if self.sampler.objection(self.prior, tempered):
            return choose_sampler(self.prior, self.basis, tempered)
        return self.sampler

    @property
    def is_available(self) -> bool:
        """It needs one angle, and a sampler that takes fractional counts."""
        try:
            self._sampler_for(self.observations.tempered(1 / math.pi))
        except cd.PluginError:
            return False
        return len(self.observations.axes) == 1

    def _log_ratios(self, draws: cd.Densities) -> Array:
        return np.asarray(self.observations.log_ratios(draws) @ self.observations.counts)

    def _start(self, power: float, rng: np.random.Generator) -> cd.Chain:
        tempered = self.observations.tempered(power)
        sampler = self._sampler_for(tempered)
        return sampler.start(self.prior, self.basis, tempered, self.backend, rng, 0.5)

    def _round(self, chains: list[cd.Chain], draws: int) -> list[Array]:
        self.backend.run([chain.task(draws, chain.pace.thin) for chain in chains])
        return [self._log_ratios(chain.collect().densities) for chain in chains]

    def log_bayes_factor(self, posterior: cd.Block, seed: int) -> tuple[float, float]:
        """Run a chain at each power of the likelihood, from 0 up to the posterior's own draws."""
        if own := self.sampler.log_bayes_factor(
            self.prior, self.observations, posterior.traces, seed
        ):
            return own
        faintest = min(_FAINTEST_SAMPLE / self.observations.size, 0.25)
        rungs = math.ceil(math.log(1 / faintest) / math.log(_POWER_RATIO))
        powers = np.append(1e-12 * faintest, np.geomspace(faintest, 1, rungs + 1))
        rngs = np.random.default_rng(seed).spawn(rungs + 1)
        chains = list(map(self._start, powers[:-1], rngs))
        at_full_power = self._log_ratios(some(posterior.densities, max(round(self.ess), 400)))
        in_round = _DRAWS_IN_ROUND * sum(chain.pace.thin for chain in chains)
        fewest = max(math.ceil(self.sweeps / in_round), _FEWEST_ROUNDS)
        self._round(chains, _DRAWS_IN_ROUND // 2)
        rounds, wanted = list[list[Array]](), fewest
        with progress_bar("evidence") as progress:
            while True:
                while len(rounds) < wanted:
                    rounds.append(self._round(chains, _DRAWS_IN_ROUND))
                    progress(len(rounds) / wanted)
                # The longer chains need to run, the more of their start is warm-up.
                value, error = bridge(powers, [*np.hstack(rounds[wanted // 5 :]), at_full_power])
                goal = _ERROR * math.sqrt(400 / self.ess) * max(abs(value) / _CLEAR_VERDICT, 1)
                if error <= goal or wanted >= _PATIENCE * fewest:
                    return value, error
                wanted *= 2
