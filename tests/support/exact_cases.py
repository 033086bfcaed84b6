"""Each sampler and prior beside its exact posterior. A case gives its worst z-score."""

from functools import cache, partial
from unittest import mock

import numpy as np

import circdens as cd
from circdens_builtin import DPM, DVP, Adaptive, DirichletProcess, Sieve
from circdens_builtin.samplers.allocation_free import plan
from circdens_example import PitmanYor, PitmanYorProcess, VonMises
from tests.support import exact_mixtures as exact
from tests.support import exact_nnts
from tests.support.agreement import ANGLES, PROBES, disagreement, long_fit

POINTS = cd.Angles(ANGLES, resolution=0)
STEP = 2 * np.pi / 12
ROUNDED = cd.Angles(np.round(ANGLES / STEP) * STEP, resolution=STEP)
DEGREES = range(1, 61)


@cache
def papers_posterior(sieve):
    return exact.shared_degree(ANGLES, PROBES, sieve=sieve)


def papers_prior(prior, sampler, sweeps):
    truth = papers_posterior(prior == "sieve")
    fit = long_fit(POINTS, sweeps, prior=prior, sampler=sampler)
    return disagreement(fit, truth.mean_density, truth.degree_pmf, DEGREES)


def lopsided(angles):
    return np.exp(1.5 * np.cos(angles - 2))


def configured_prior(kind, sampler, sweeps):
    degrees, law = range(2, 13), lambda n: 1 / n
    truth = exact.shared_degree(
        ROUNDED.values,
        PROBES,
        sieve=kind is Sieve,
        degrees=degrees,
        degree_law=law,
        process=exact.pitman_yor(2.5),
        base=lopsided,
        step=STEP,
    )
    prior = kind(
        concentration=2.5, base_measure=lopsided, degree_law=law, min_degree=2, max_degree=12
    )
    fit = long_fit(ROUNDED, sweeps, prior=prior, sampler=sampler)
    return disagreement(fit, truth.mean_density, truth.degree_pmf, degrees)


def exact_adaptive(data, prior):
    weights, step = prior.weight_process, data.resolution
    if not isinstance(weights, DirichletProcess):
        process = exact.pitman_yor(weights.concentration, weights.discount)
    elif weights.spread:
        process = exact.uncertain_dirichlet(weights.concentration, weights.spread, weights.most)
    else:
        process = exact.pitman_yor(weights.concentration)
    law, degrees = prior.degrees(), prior.ladder(DVP()).degrees
    if law.tilt and len(data.axes) > 1:
        return exact.tilted_on_torus(data.values, RIDGE_PROBES, law, degrees, process=process)
    if len(data.axes) == 2:
        return exact.own_degrees_on_torus(data.values, TORUS_PROBES, law, degrees, process=process)
    return exact.own_degrees(data.values, PROBES, law, degrees, process=process, step=step)


def adaptive(data, prior, sweeps):
    return disagreement(
        long_fit(data, sweeps, prior=prior), exact_adaptive(data, prior).mean_density
    )


REFITS = {"_REFITTED_SAMPLE": 1, "_FAINTEST_REFITTED": 0, "_MOST_REFITS": 16}


def as_if_large(case, sweeps):
    """Run a case with the moves and replicas that only large samples use."""
    with (
        mock.patch.multiple(plan, _SMALL_SAMPLE=1, _LARGE_SAMPLE=1, **REFITS),
        mock.patch.object(plan, "powers_for", return_value=np.array([1, 0.5, 0.2])),
    ):
        return case(sweeps)


BINS = cd.Angles.from_bins(
    [9, 31, 16, 2, 7, 12, 1, 2], np.linspace(0, 2 * np.pi, 9), exposure=[1, 2, 1, 1, 1, 2, 1, 1]
)


@cache
def _binned_posterior(degrees, draws=1_000_000):
    """Too many observations to enumerate, so draws from the prior are weighted instead."""
    rng, fine = np.random.default_rng(0), (np.arange(800) + 0.5) * np.pi / 400
    evidence, means = [], []
    for degree in degrees:
        centres = np.linspace(0, 2 * np.pi, 2 * degree + 1, endpoint=False)[:, None]
        masses = rng.dirichlet(np.full(len(centres), 1 / len(centres)), draws)
        rates = (
            masses @ exact.dvp(fine - centres, degree).reshape(-1, 8, 100).sum(2) * BINS.exposure
        )
        weights = np.exp(np.log(rates / rates.sum(axis=1, keepdims=True)) @ BINS.counts)
        evidence.append(weights.mean() * np.exp(-degree / 5))
        means.append(weights @ masses / weights.sum() @ exact.dvp(PROBES - centres, degree))
    chances = np.divide(evidence, sum(evidence))
    return chances @ means, chances


def binned_sieve(sweeps, **wrong):
    fit = long_fit(BINS, sweeps, prior=Sieve(max_degree=5, **wrong))
    return disagreement(fit, *_binned_posterior(range(1, 6)), range(1, 6))


TORUS_PROBES = np.array([[0.4, 1.0], [0.5, 4.0], [3.1, 4.2], [3.0, 1.0], [5.0, 2.5], [2.0, 5.5]])


def torus(sweeps):
    pairs = cd.Angles([[0.3, 1.0], [0.5, 1.3], [0.7, 0.8], [3.0, 4.1], [3.3, 4.5]], resolution=0)
    prior = Adaptive(tilt=0)
    truth = exact_adaptive(pairs, prior)
    return disagreement(long_fit(pairs, sweeps, prior=prior), truth.mean_density, at=TORUS_PROBES)


RIDGE = cd.Angles([[0.2, 2.9], [0.7, 2.2], [1.1, 1.9], [1.8, 1.1], [4.0, 4.4]], resolution=0)
RIDGE_PROBES = np.array([[1.0, 2.0], [1.7, 2.6], [0.3, 1.3], [2.4, 0.5], [4.6, 3.8], [4.6, 5.0]])


def tilting(**options):
    known_levels = {"typical": 1.8, "scale": 0.01, "variety": 0.4, "variety_spread": 0.01}
    return Adaptive(**known_levels | {"tilt": 0.25} | options)


@cache
def _tilted_posterior(prior):
    return exact_adaptive(RIDGE, prior).mean_density


def tilted(prior, sampler, sweeps, sampled_prior=None):
    fit = long_fit(RIDGE, sweeps, prior=sampled_prior or prior, sampler=sampler)
    return disagreement(fit, _tilted_posterior(prior), at=RIDGE_PROBES)


def nnts(sweeps):
    truth = exact_nnts.exact_posterior(ANGLES, PROBES)
    fit = long_fit(POINTS, 20 * sweeps, prior="nnts")
    return disagreement(fit, truth.density, truth.degree_probs, range(6))


def von_mises(offset, degree):
    return np.exp(degree / 2 * np.cos(offset)) / (2 * np.pi * np.i0(degree / 2))


def example_plugin(weights, process, sweeps):
    truth = exact.shared_degree(ANGLES, PROBES, sieve=False, kernel=von_mises, process=process)
    fit = long_fit(POINTS, sweeps, prior=DPM(weights=weights), basis=VonMises())
    return disagreement(fit, truth.mean_density, truth.degree_pmf, DEGREES)


CASES = {
    "adaptive": partial(adaptive, POINTS, Adaptive()),
    "adaptive, rounded": partial(adaptive, ROUNDED, Adaptive()),
    "adaptive, fixed concentration": partial(adaptive, POINTS, Adaptive(concentration=1)),
    "adaptive, flights": partial(as_if_large, partial(adaptive, ROUNDED, Adaptive())),
    "dpm, replicas": partial(as_if_large, partial(papers_prior, "dpm", None)),
    "sieve, configured, refits": partial(as_if_large, partial(configured_prior, Sieve, None)),
    "sieve, binned, refits": partial(as_if_large, binned_sieve),
    "torus": torus,
    "torus, flights": partial(as_if_large, torus),
    "torus, tilted": partial(tilted, tilting(), None),
    "torus, tilted, flights": partial(as_if_large, partial(tilted, tilting(), None)),
    "torus, tilted, collapsed": partial(tilted, tilting(concentration=1), "collapsed"),
    "nnts": nnts,
    "von-mises basis": partial(example_plugin, DirichletProcess(), exact.pitman_yor(1)),
    "Pitman-Yor weights": partial(
        example_plugin, PitmanYorProcess(1, 0.5), exact.pitman_yor(1, 0.5)
    ),
    "pitman-yor prior": partial(adaptive, POINTS, PitmanYor()),
}
for sampler in ("allocation-free", "slice", "collapsed"):
    for name, kind in (("sieve", Sieve), ("dpm", DPM)):
        CASES[f"{name}, {sampler}"] = partial(papers_prior, name, sampler)
        CASES[f"{name} configured, {sampler}"] = partial(configured_prior, kind, sampler)
