"""The posterior mean, with the draws behind it."""

import math
from collections.abc import Sequence
from functools import partial
from typing import ClassVar, Literal

import attrs
import numpy as np

import circdens as cd
from circdens.binning import compressed
from circdens.progress import Progress, silent
from circdens.registry import name_of, registry, resolve
from circdens.result import ready
from circdens_builtin.estimators.evidence import log_bayes_factor
from circdens_builtin.estimators.runs import Run, RunLength, drive
from circdens_builtin.validators import between

MAX_ESS = 100_000


@attrs.frozen(kw_only=True)
class Bayes(cd.Estimator):
    """Several chains from dispersed starts, run until the density converges at every probe angle.

    Args:
        sampler: By default, the fastest that supports the prior.
        ess: The effective sample size to reach. The cap on the run grows with it.
        r_hat: The R-hat to reach: by default 1.01, or 1.05 from 10,000 observations.
        run_length: A fixed length in place of that rule; "paper" is the paper's for the prior.
    """

    fits_torus: ClassVar[bool] = True

    prior: cd.Prior | str = "adaptive"
    basis: cd.Basis | str = "dvp"
    sampler: cd.Sampler | str | None = None
    ess: float = attrs.field(default=400, validator=between(10, MAX_ESS))
    r_hat: float | None = attrs.field(
        default=None, validator=attrs.validators.optional(between(1, 2))
    )
    chains: int = attrs.field(default=4, validator=between(1, 256, whole=True))
    run_length: RunLength | Literal["paper"] | None = None

    def estimate(
        self, observations: cd.Observations, backend: cd.Backend, rng: np.random.Generator
    ) -> cd.Result:
        return self.estimate_many([(observations, rng)], backend, silent)[0]

    def _stage(
        self,
        backend: cd.Backend,
        rng: np.random.Generator,
        prior: cd.Prior | str,
        observations: cd.Observations,
    ) -> cd.Result:
        stage = attrs.evolve(self, prior=prior, sampler=None)
        return stage.estimate(observations, backend, rng.spawn(1)[0])

    def estimate_many(
        self,
        problems: Sequence[tuple[cd.Observations, np.random.Generator]],
        backend: cd.Backend,
        progress: Progress,
    ) -> list[cd.Result]:
        prior, basis = resolve(cd.Prior, self.prior), resolve(cd.Basis, self.basis)
        if not prior.uses_basis and self.basis != "dvp":
            raise cd.PluginError(
                f"The {name_of(prior)} prior is not a mixture, so it takes no basis."
            )
        models = []
        for observations, rng in problems:
            binned, fit_stage = compressed(observations), partial(self._stage, backend, rng)
            models.append(
                _Model(self, prior.prepared(binned, fit_stage), basis, binned, backend, rng)
            )
        runs = drive((model.start() for model in models), len(models), backend, progress)
        return [model.result(run) for model, run in zip(models, runs, strict=True)]


@attrs.frozen
class _Model:
    """An estimator's choices, applied to one data set."""

    settings: Bayes
    prior: cd.Prior
    basis: cd.Basis
    observations: cd.Observations
    backend: cd.Backend
    rng: np.random.Generator

    def sampler_for(
        self, observations: cd.Observations, choice: cd.Sampler | str | None
    ) -> cd.Sampler:
        prior = name_of(self.prior)
        if objection := self.prior.objection(self.basis, observations):
            raise cd.PluginError(f"The {prior} prior cannot be used here: {objection}.")
        if choice is None:
            candidates = [entry.factory() for entry in registry().of(cd.Sampler)]
        else:
            candidates = [resolve(cd.Sampler, choice)]
        objections = []
        for sampler in sorted(candidates, key=lambda candidate: -candidate.speed):
            if not (objection := sampler.objection(self.prior, observations)):
                return sampler  # type: ignore[no-any-return]
            objections.append(f"{name_of(sampler)}: {objection}")
        subject = "No sampler can" if choice is None else "That sampler cannot"
        raise cd.PluginError(f"{subject} run the {prior} prior here ({'; '.join(objections)}).")

    def start(self) -> Run:
        settings, observations = self.settings, self.observations
        sampler = self.sampler_for(observations, settings.sampler)
        starts = zip(
            self.rng.spawn(settings.chains), np.linspace(1, 0, settings.chains), strict=True
        )
        chains = [
            sampler.start(self.prior, self.basis, observations, self.backend, rng, roughness)
            for rng, roughness in starts
        ]
        length = settings.run_length
        r_hat = settings.r_hat or (1.01 if observations.size < 9_999.5 else 1.05)
        if length == "paper":
            if not (papers_run := getattr(self.prior, "papers_run", None)):
                raise cd.InputError(f"The paper has no run of the {name_of(self.prior)} prior.")
            length = RunLength(*papers_run)
        if length is not None:
            if not isinstance(length, RunLength):
                raise cd.InputError(f'run_length must be a RunLength or "paper", not {length!r}.')
            return Run(chains, observations, length, 0, settings.ess, r_hat)
        thin, patience = chains[0].pace
        draws = max(math.ceil(4.5 * settings.ess / settings.chains), 200)
        burn = thin * max(draws // 8, 50)
        length = RunLength(burn + thin * draws, burn, thin)
        return Run(chains, observations, length, patience * length.sweeps, settings.ess, r_hat)

    def result(self, run: Run) -> cd.Result:
        draws, traces = run.draws
        sampler = self.sampler_for(self.observations, self.settings.sampler)
        basis = f", {name_of(self.basis)} basis" if self.prior.uses_basis else ""
        evidence = partial(self.evidence, draws, int(self.rng.integers(2**63)))
        return cd.Result(
            density=partial(self.prior.estimate, draws),
            draws=ready(draws),
            log_bayes_factor=evidence if self.has_evidence() else None,
            method=f"{name_of(self.prior)} prior{basis}, {name_of(sampler)} sampler",
            diagnostics=run.diagnostics,
            traces=traces,
            warnings=tuple(self.prior.warnings(traces)),
        )

    def has_evidence(self) -> bool:
        """It needs one angle, and a sampler that takes fractional counts."""
        if len(self.observations.axes) > 1:
            return False
        tempered = self.observations.tempered(1 / math.pi)
        return any(
            not entry.factory().objection(self.prior, tempered)
            for entry in registry().of(cd.Sampler)
        )

    def evidence(self, posterior: cd.Densities, seed: int) -> tuple[float, float]:
        rng, draws = np.random.default_rng(seed), max(round(2.5 * self.settings.ess), 400)
        gain = self.observations.log_ratios(posterior.take(np.arange(8))) @ self.observations.counts
        if gain.mean() > 100:
            draws //= 5  # The verdict is not in doubt.

        def start_run(tempered: cd.Observations) -> Run:
            sampler = self.sampler_for(tempered, None)
            chain = sampler.start(self.prior, self.basis, tempered, self.backend, rng, 0.7)
            thin, burn = chain.pace.thin, 50 + draws // 6
            return Run(
                [chain],
                tempered,
                RunLength(thin * (draws + burn), thin * burn, thin),
                0,
                0,
                math.inf,
            )

        return log_bayes_factor(start_run, self.observations, posterior, self.backend)
