"""NNTS maximum likelihood, and the kernel estimate."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import circdens as cd
from asv_bench.targets import TARGETS, sample
from circdens_builtin import KDE, NNTSAIC

GRID = np.linspace(0, 2 * np.pi, 720, endpoint=False)
PUBLISHED = pd.read_csv(Path(__file__).parent / "support" / "nnts_loglik.csv")


@pytest.mark.parametrize("name", ["turtles", "ants"])
def test_log_likelihoods_match_circnntsr(name):
    expected = PUBLISHED[PUBLISHED.data == name].log_likelihood
    estimator = NNTSAIC(max_degree=len(expected) - 1)
    fit = cd.fit(getattr(cd.datasets, name)(), "degrees", resolution=0, estimator=estimator)
    np.testing.assert_allclose(fit.criteria["log_likelihood"], expected, atol=1e-4)


@given(st.sampled_from(sorted(TARGETS)), st.integers(1, 200), st.integers(0, 99), st.integers(1, 9))
@pytest.mark.thorough
def test_the_maximum_is_global(target, size, seed, degree):
    values = sample(target, size, seed)
    fit = cd.fit(values, resolution=0, estimator=NNTSAIC(degree=degree))
    waves = np.exp(1j * np.outer(values, np.arange(degree + 1)))
    largest = np.linalg.eigvalsh(waves.conj().T / (2 * np.pi * fit.pdf(values)) @ waves / size)[-1]
    assert size * np.log(largest) < 1e-5
    assert fit.logpdf(values).sum() == pytest.approx(fit.log_likelihood)


def test_equal_points_give_the_fejer_kernel():
    fit = cd.fit([1.0] * 9, estimator=NNTSAIC(degree=4))
    assert fit.log_likelihood == pytest.approx(9 * np.log(5 / (2 * np.pi)))


def test_symmetric_data_do_not_stall_at_a_saddle():
    fit = cd.fit(np.repeat([0, 90, 180, 270], 10), "degrees", resolution=0, estimator="nnts-aic")
    assert (fit.degree, fit.log_likelihood) == (4, pytest.approx(40 * np.log(1 / np.pi)))


def test_each_criterion_picks_its_own_minimum():
    aic, bic = (
        cd.fit(cd.datasets.turtles(), "degrees", estimator=name)
        for name in ("nnts-aic", "nnts-bic")
    )
    table = pd.DataFrame(aic.criteria)
    np.testing.assert_allclose(table.bic - table.aic, 2 * table.degree * (np.log(76) - 2))
    assert (aic.degree, bic.degree) == (table.aic.idxmin(), table.bic.idxmin()) == (4, 2)


def test_rounding_does_not_tempt_aic():
    points = np.round(np.degrees(sample("M2", 500, 0)) / 60) * 60
    assert cd.fit(points, "degrees", estimator="nnts-aic").degree <= 2
    assert cd.fit(points, "degrees", estimator="nnts-aic", resolution=0).degree >= 6


@pytest.mark.thorough
@pytest.mark.parametrize("estimator", [NNTSAIC(degree=2), KDE(concentration=10)])
def test_bootstrap_bands_match_the_spread_between_samples(estimator):
    fits = [cd.fit(sample("M9", 400, seed), estimator=estimator, rng=0) for seed in range(100)]
    lower, upper = fits[0].band([0.0, 2.0], 0.6827)
    np.testing.assert_allclose(
        (upper - lower) / 2, np.std([f.pdf([0.0, 2.0]) for f in fits], axis=0), rtol=0.3
    )
    assert "bootstrap interval" in fits[0].summary()


def test_kde_is_the_mean_of_its_kernels():
    values = sample("M9", 30, 0)
    fit = cd.fit(values, estimator=KDE(concentration=12))
    np.testing.assert_allclose(
        fit.pdf(GRID), stats.vonmises(12).pdf(GRID[:, None] - values).mean(1), atol=1e-4
    )


@pytest.mark.parametrize("target", ["M7", "M14", "sharp"])
def test_plug_in_bandwidth_copes_with_opposite_modes(target):
    fit = cd.fit(sample(target, 400, 0), estimator="kde")
    assert cd.losses.l1(TARGETS[target](GRID), fit.pdf(GRID)) < 0.2


def test_kde_gives_no_comb_on_whole_hours():
    hours = np.round(sample("M2", 5000, 0) * 12 / np.pi)
    assert len(cd.fit(hours, "hours", estimator="kde", rng=0).modes()) <= 2
