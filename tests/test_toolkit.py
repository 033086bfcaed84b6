"""The results of section 2, as properties."""

import math

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy import stats

import circdens as cd
from circdens_builtin import DVP
from circdens_builtin.toolkit import (
    DVPMixture,
    cyclic_variation,
    de_la_vallee_poussin_mean,
    from_moments,
    is_periodically_unimodal,
    kernel_moments,
    project,
)

TAU = 2 * np.pi
GRID = np.linspace(0, TAU, 1024, endpoint=False)
degrees, seeds = st.integers(0, 40), st.integers(0, 2**32)


@st.composite
def mixtures(draw, least=0):
    size, sparsity = 2 * draw(st.integers(least, 40)) + 1, draw(st.sampled_from([0.05, 1, 20]))
    return DVPMixture(np.random.default_rng(draw(seeds)).dirichlet(np.full(size, sparsity)))


def bumpy(seed):
    sizes, phases = np.random.default_rng(seed).uniform(0, 1, (2, 4, 1))

    def shape(u):
        return np.exp((sizes * np.cos(np.arange(1, 5)[:, None] * u + TAU * phases)).sum(axis=0))

    return lambda u: shape(u) / shape(GRID).mean() / TAU


@given(degrees)
def test_equation_2_1(degree):
    offsets = GRID - TAU * np.arange(2 * degree + 1)[:, None] / (2 * degree + 1)
    printed = (
        4**degree / (TAU * math.comb(2 * degree, degree)) * ((1 + np.cos(offsets)) / 2) ** degree
    )
    members = np.exp(DVP().log_members(GRID, degree))
    np.testing.assert_allclose(members, printed, atol=1e-12)
    np.testing.assert_allclose(members.sum(axis=0) * TAU / (2 * degree + 1), 1)


@given(degrees, st.integers(0, 80), st.integers(-45, 45))
def test_equation_2_2(degree, index, order):
    ratio = (
        math.comb(2 * degree, degree - abs(order)) / math.comb(2 * degree, degree)
        if abs(order) <= degree
        else 0
    )
    member = DVPMixture.member(index, degree)
    assert member.trigonometric_moment(order) == pytest.approx(
        ratio * np.exp(1j * TAU * index * order / (2 * degree + 1))
    )
    assert 1 - abs(member.trigonometric_moment(1)) == pytest.approx(1 / (degree + 1))


@given(mixtures())
def test_density_moments_and_cdf_agree(mixture):
    values = mixture.pdf(GRID)
    np.testing.assert_allclose(
        np.fft.ifft(values)[: mixture.degree + 1] * TAU, mixture.moments, atol=1e-12
    )
    np.testing.assert_allclose(
        mixture.cdf(GRID - 3), cd.FourierSeries(mixture.moments[1:]).cdf(GRID - 3)[0], atol=1e-10
    )


@given(mixtures(), st.floats(0, 1))
def test_quantiles_invert_the_cdf(mixture, share):
    assert mixture.cdf(mixture.ppf(share)) == pytest.approx(share, abs=1e-12)


@pytest.mark.parametrize("degree", [0, 1, 7, 600, 50_000])
def test_theorem_2_1_samples_the_density(degree):
    member = DVPMixture.member(degree // 2, degree)
    assert stats.kstest(member.sample(500, rng=0), member.cdf).pvalue > 1e-3


@given(mixtures(), st.integers(0, 30))
def test_lemma_2_2(mixture, rise):
    higher = mixture.degree + rise
    elevated = mixture.elevate(higher) @ np.exp(DVP().log_members(GRID, higher))
    np.testing.assert_allclose(elevated, mixture.pdf(GRID), atol=1e-10)


def test_the_models_are_not_nested():
    assert DVPMixture.member(0, 2).elevate(3).min() < 0


@given(st.integers(1, 6), seeds, st.floats(0.05, 1))
def test_theorem_2_3(degree, seed, floor):
    roots = np.random.default_rng(seed).normal(size=(degree + 1, 2)) @ [1, 1j]
    moments = np.correlate(roots, roots, "full")[degree:].conj()
    moments = (1 - floor) * moments[1:] / moments[0]
    found = from_moments(moments)
    np.testing.assert_allclose(
        found.pdf(GRID[::16]), cd.FourierSeries(moments).pdf(GRID[::16])[0], atol=1e-9
    )


@given(degrees, st.integers(0, 80))
def test_theorem_2_3_recognises_the_basis(degree, index):
    member = DVPMixture.member(index, degree)
    np.testing.assert_array_equal(
        from_moments(member.moments[1:]).coefficients, member.coefficients
    )


@pytest.mark.parametrize(
    ("moments", "options", "message"),
    [
        ([0.6], {}, "Only positive"),
        ([0, 0.5], {}, "Only positive"),
        ([0, 0.4999], {"max_degree": 500}, "falls to"),
    ],
)
def test_conversion_says_why_it_fails(moments, options, message):
    with pytest.raises(cd.InputError, match=message):
        from_moments(moments, **options)


@given(mixtures(), st.floats(0, 1))
def test_theorem_2_4_i(mixture, height):
    heights = mixture.coefficients * len(mixture.coefficients) / TAU
    assert cyclic_variation(mixture.pdf(GRID) - height, 1e-12) <= cyclic_variation(heights - height)


@given(mixtures())
def test_theorem_2_4_ii(mixture):
    bound = mixture.total_variation_bound()
    assert mixture.total_variation() - 1e-9 <= bound <= (2 * mixture.degree + 1) / np.pi + 1e-9


@given(mixtures(least=1), seeds)
def test_theorem_2_4_iii(mixture, seed):
    rng, rising = np.random.default_rng(seed), np.sort(mixture.coefficients)
    on_way_up = rng.random(len(rising)) < 0.5
    coefficients = np.roll(np.append(rising[on_way_up], rising[~on_way_up][::-1]), seed)
    assert is_periodically_unimodal(coefficients)
    assert DVPMixture(coefficients).is_unimodal()


def test_unimodality_is_not_read_from_the_coefficients():
    coefficients = np.array([0.36, 0.28, 0.36, 0, 0])
    assert not is_periodically_unimodal(coefficients)
    assert DVPMixture(coefficients).is_unimodal()
    assert not DVPMixture(np.isin(np.arange(21), [0, 10]) / 2).is_unimodal()


@given(seeds)
def test_lemma_3_1(seed):
    density, at = bumpy(seed), GRID[::8]
    for operator in (project, de_la_vallee_poussin_mean):
        errors = [
            np.abs(operator(density, degree).pdf(at) - density(at)).max() for degree in (10, 1000)
        ]
        assert errors[1] < errors[0] / 10


@given(seeds, degrees, st.floats(0.01, 0.5))
def test_proposition_3_2(seed, degree, height):
    density = bumpy(seed)
    assume(abs(height - 1 / TAU) > 1e-9)
    smoothed = project(density, degree).pdf(GRID)
    assert cyclic_variation(smoothed - height) <= cyclic_variation(density(GRID) - height)


def test_stable_at_degree_50_000():
    member, width = DVPMixture.member(0, 50_000), math.sqrt(2 / 50_000.5)
    near = np.linspace(-8, 8, 65) * width
    assert member.pdf(near).sum() * width / 4 == pytest.approx(1, rel=1e-9)
    assert member.logpdf(3.0) - member.logpdf(0.0) == pytest.approx(
        100_000 * math.log(math.cos(1.5))
    )
    assert member.ppf(0.25) == pytest.approx(0.67449 * width, rel=1e-4)
    assert kernel_moments(50_000)[1] == pytest.approx(50_000 / 50_001, rel=1e-15)
    assert DVPMixture.member(0, 5000).elevate(50_000).sum() == pytest.approx(1)


@pytest.mark.parametrize("coefficients", [[0.5, 0.5], [1.5, -0.5, 0], [0.2, 0.2, 0.2], [np.nan]])
def test_bad_coefficients(coefficients):
    with pytest.raises(cd.InputError):
        DVPMixture(coefficients)
