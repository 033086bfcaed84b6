"""Samplers against posteriors worked out by enumeration."""

from functools import partial

import numpy as np
import pytest

import circdens as cd
from circdens_builtin import DPM, Adaptive
from tests.support import exact_nnts
from tests.support.agreement import ANGLES, LIMIT, PROBES, disagreement, long_fit
from tests.support.exact_cases import (
    CASES,
    DEGREES,
    POINTS,
    as_if_large,
    binned_sieve,
    exact_adaptive,
    papers_posterior,
    tilted,
    tilting,
)
from tests.support.exact_mixtures import dvp, shared_degree


def _marked(case):
    is_costly = "," in case or case in ("torus", "pitman-yor prior")
    return pytest.param(case, marks=[pytest.mark.thorough] * is_costly)


@pytest.mark.parametrize("case", list(map(_marked, CASES)))
def test_sampler_matches_exact_posterior(case):
    assert CASES[case](20_000) < LIMIT


@pytest.mark.parametrize(
    "wrong", [DPM(concentration=1.5), DPM(degree_law=lambda n: np.exp(-n / 6.5))]
)
def test_sampler_with_a_slightly_wrong_target_fails(wrong):
    truth = papers_posterior(False)
    fit = long_fit(POINTS, 20_000, prior=wrong)
    assert disagreement(fit, truth.mean_density, truth.degree_pmf, DEGREES) > LIMIT


@pytest.mark.thorough
def test_adaptive_sampler_with_a_slightly_wrong_target_fails():
    truth = exact_adaptive(POINTS, Adaptive())
    assert (
        disagreement(long_fit(POINTS, 20_000, prior=Adaptive(typical=2.7)), truth.mean_density)
        > LIMIT
    )


@pytest.mark.thorough
def test_sampler_with_slightly_wrong_tilts_fails():
    assert tilted(tilting(), None, 20_000, sampled_prior=tilting(tilt=0.17)) > LIMIT


@pytest.mark.thorough
def test_refits_with_a_slightly_wrong_target_fail():
    assert as_if_large(partial(binned_sieve, concentration=1.5), 20_000) > LIMIT


def test_oracle_agrees_with_the_closed_form_for_one_point():
    found = shared_degree(np.array([1.0]), PROBES, sieve=False, degrees=[4])
    centres = np.linspace(0, 2 * np.pi, 64, endpoint=False)
    same_atom = 2 * np.pi * (dvp(PROBES[:, None] - centres, 4) * dvp(1 - centres, 4)).mean(axis=1)
    np.testing.assert_allclose(found.mean_density, (same_atom + 1 / (2 * np.pi)) / 2)
    assert found.log_bayes_factor == pytest.approx(0, abs=1e-12)


def _exact_evidence(prior, data):
    if prior == "adaptive":
        return exact_adaptive(data, Adaptive()).log_bayes_factor
    if prior == "nnts":
        evidence = np.exp(exact_nnts.exact_posterior(data.values, PROBES).log_evidence).mean()
        return np.log(evidence) + data.n * np.log(2 * np.pi)
    return shared_degree(data.values, PROBES, sieve=prior == "sieve").log_bayes_factor


@pytest.mark.parametrize("prior", ["adaptive", "sieve", "nnts"])
@pytest.mark.parametrize("angles", [ANGLES, 1 + ANGLES / 6], ids=["spread", "clustered"])
@pytest.mark.thorough
def test_bayes_factor_matches_exact_evidence(prior, angles):
    data = cd.Angles(angles, resolution=0)
    found = long_fit(data, 2000, prior=prior, ess=2000).uniformity()
    assert found.error < 0.1
    assert abs(found.log_bayes_factor - _exact_evidence(prior, data)) < 5 * found.error
