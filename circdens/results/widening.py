"""Widen any estimator's draws to allow for dependent rows. The estimate stays as it is."""

from functools import partial

import attrs
import numpy as np

from circdens.compute.backend import Backend
from circdens.data.angles import Angles
from circdens.densities import Densities
from circdens.framework.interfaces import Estimator
from circdens.framework.result import Result
from circdens.results.spaces import space_of


def _widened_draws(result: Result, data: Angles, seed: int) -> Densities:
    assert result.draws
    rng = np.random.default_rng(seed)
    return space_of(data).widened(result.draws(), result.density(), data.dependence, rng)


def _evidence(
    data: Angles, estimator: Estimator, backend: Backend, seed: int
) -> tuple[float, float]:
    observations = estimator.prepared(data.observations)
    share = data.cautious_n / data.observations.size
    fewer = observations.with_counts(observations.counts * share)
    evidence = estimator.estimate(fewer, backend, np.random.default_rng(seed)).log_bayes_factor
    assert evidence
    return evidence()


def widened(
    result: Result, data: Angles, estimator: Estimator, backend: Backend, rng: np.random.Generator
) -> Result:
    """The Bayes factor is that of as many independent rows as the broadest features are worth."""
    if data.dependence.errors is None:
        return result
    seed = int(rng.integers(2**63))
    evidence = partial(_evidence, data, estimator, backend, seed)
    return attrs.evolve(
        result,
        draws=result.draws and partial(_widened_draws, result, data, seed),
        log_bayes_factor=result.log_bayes_factor and evidence,
        sketch=None,
    )
