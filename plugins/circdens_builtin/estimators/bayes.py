"""The posterior mean, with the draws behind it."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from itertools import groupby, islice
from typing import ClassVar, Literal

import attrs
import numpy as np

import circdens as cd
from circdens.kit import Progress, compressed, name_of, ready, resolve, silent
from circdens_builtin.bases.dvp import DVP
from circdens_builtin.estimators.evidence import Evidence
from circdens_builtin.estimators.runs import Run, RunLength, drive
from circdens_builtin.estimators.samplers import choose_sampler
from circdens_builtin.priors.adaptive import Adaptive
from circdens_builtin.refinement.pairs import Pairs
from circdens_builtin.refinement.refine import Refined, Refinement, TorusRefinement, refinement_for
from circdens_builtin.validators import between

MAX_ESS = 100_000
_AT_ONCE = 2048


@attrs.frozen(kw_only=True)
class Bayes(cd.Estimator):
    """Several chains from dispersed starts, run until the density converges at every probe angle.

    Args:
        sampler: By default, the fastest that supports the prior. Naming one also turns off the
            default prior's second stage, so that the draws are exactly the mixture's posterior.
        ess: The effective sample size to reach. The cap on the run grows with it.
        r_hat: The R-hat to reach: by default 1.01, or 1.05 where chains see 10,000 observations.
        run_length: A fixed length in place of that rule; "paper" is the paper's for the prior.
    """

    fits_torus: ClassVar[bool] = True
    handles_exposure: ClassVar[bool] = True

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
        models = [self._model(prior, basis, backend, *problem) for problem in problems]
        results = self._direct(models, progress)
        waiting = [model for model in models if model not in results]
        runs = drive((model.start() for model in waiting), len(waiting), backend, progress)
        results |= {model: model.result(run) for model, run in zip(waiting, runs, strict=True)}
        return [results[model] for model in models]

    def _model(
        self,
        prior: cd.Prior,
        basis: cd.Basis,
        backend: cd.Backend,
        observations: cd.Observations,
        rng: np.random.Generator,
    ) -> "_Model":
        refinement, pairs = None, None
        if isinstance(prior, Adaptive) and not self.sampler:
            if len(observations.axes) > 1:
                pairs = Pairs(observations)
                observations = pairs.as_fitted
            may_pool = prior == Adaptive() and basis == DVP() and not self.run_length
            refinement = refinement_for(observations, rng, backend, self.ess * may_pool)
        if refinement:
            observations = refinement.for_mixture
        elif len(observations.axes) > 1 or not isinstance(prior, cd.Model):
            observations = compressed(observations)
        prior = prior.prepared(observations, partial(self._stage, backend, rng))
        sampler = choose_sampler(prior, basis, observations, self.sampler)
        observations = observations if sampler.handles_exposure else observations.evened()
        return _Model(self, prior, basis, sampler, observations, backend, rng, refinement, pairs)

    def _direct(self, models: list["_Model"], progress: Progress) -> dict["_Model", cd.Result]:
        """Those that share a prior are offered to its sampler together."""
        results, done = dict[_Model, cd.Result](), 0
        for _, same in groupby(
            [] if self.run_length else models, lambda m: (id(m.prior), m.sampler)
        ):
            while batch := list(islice(same, _AT_ONCE)):
                first, problems = batch[0], [(model.observations, model.rng) for model in batch]
                found = first.sampler.direct(
                    first.prior, problems, first.backend, self.ess, self.chains
                )
                results |= {m: m.named(r) for m, r in zip(batch, found, strict=True) if r}
                if results:
                    progress((done := done + len(batch)) / len(models))
        return results


@attrs.frozen(eq=False)
class _Model:
    """An estimator's choices, applied to one data set."""

    settings: Bayes
    prior: cd.Prior
    basis: cd.Basis
    sampler: cd.Sampler
    observations: cd.Observations
    backend: cd.Backend
    rng: np.random.Generator
    refinement: Refinement | TorusRefinement | None
    pairs: Pairs | None

    def start(self) -> Run:
        settings, observations = self.settings, self.observations
        rngs, roughnesses = self.rng.spawn(settings.chains), np.linspace(1, 0, settings.chains)
        chains = [
            self.sampler.start(self.prior, self.basis, observations, self.backend, rng, roughness)
            for rng, roughness in zip(rngs, roughnesses, strict=True)
        ]
        r_hat = settings.r_hat or (1.01 if round(observations.size) < 10_000 else 1.05)
        goal = settings.ess, r_hat, self.refinement
        if fixed := self._fixed_length():
            return Run(chains, observations, fixed, 0, *goal)
        thin, patience = chains[0].pace
        thin = round(thin * self.refinement.first_stretch) if self.refinement else thin
        draws = max(math.ceil(4.5 * settings.ess / settings.chains), 200)
        burn = thin * max(draws // 8, 50)
        first = RunLength(burn + thin * draws, burn, thin)
        return Run(chains, observations, first, patience * first.sweeps, *goal)

    def _fixed_length(self) -> RunLength | None:
        length = self.settings.run_length
        if length is None or isinstance(length, RunLength):
            return length
        if length != "paper":
            raise cd.InputError(f'run_length must be a RunLength or "paper", not {length!r}.')
        if not (papers_run := getattr(self.prior, "papers_run", None)):
            raise cd.InputError(f"The paper has no run of the {name_of(self.prior)} prior.")
        return RunLength(*papers_run)

    def named(self, result: cd.Result, sampler: str = "") -> cd.Result:
        basis = f", {name_of(self.basis)} basis" if self.prior.uses_basis else ""
        method = f"{name_of(self.prior)} prior{basis}, {name_of(self.sampler)} sampler{sampler}"
        return attrs.evolve(
            result, method=method, warnings=tuple(self.prior.warnings(result.traces))
        )

    def result(self, run: Run) -> cd.Result:
        gave_up = run.diagnostics and not run.diagnostics.converged and not self.settings.run_length
        if gave_up and run.refined and (quicker := run.refined.quicker):
            again = attrs.evolve(self, refinement=quicker, observations=quicker.for_mixture)
            return again.result(*drive(iter([again.start()]), 1, self.backend, silent))
        (sampled, traces), refined, how = run.draws, run.refined, ""
        draws = refined.draws if refined else sampled
        if refined and refined.parts:
            how = f", refined with {' and '.join(refined.parts)}"
        elif type(self.sampler).direct is not cd.Sampler.direct:
            how = ", by way of its chains"
        parts = self.prior, self.basis, self.sampler, self.observations, self.backend
        evidence = Evidence(*parts, self.settings.ess, run.sweeps * self.settings.chains)
        bridged = partial(evidence.log_bayes_factor, run.draws, int(self.rng.integers(2**63)))
        result = cd.Result(
            density=refined.estimate if refined else partial(self.prior.estimate, draws),
            draws=ready(draws),
            log_bayes_factor=partial(_in_all, bridged, refined) if evidence.is_available else None,
            diagnostics=run.diagnostics,
            traces=traces,
        )
        result = self.named(result, how)
        return self.pairs.finished(result, self.rng) if self.pairs else result


def _in_all(
    bridged: Callable[[], tuple[float, float]], refined: Refined | None
) -> tuple[float, float]:
    value, error = bridged()
    return (refined.log_bayes_factor(value) if refined else value), error
