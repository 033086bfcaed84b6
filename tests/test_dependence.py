"""Dependent rows are found and allowed for, and independent ones are left alone."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import circdens as cd
from tests.support.audit import QUICK, quick_fits, score
from tests.support.series import (
    INDEPENDENT,
    MEAN,
    TAU,
    bursts,
    cameras,
    series,
    stamps,
    timed,
    truth,
)

GRID = np.linspace(0, TAU, 400, endpoint=False)


def width(found):
    return found.upper - found.lower


@pytest.mark.parametrize("declared", [False, True])
def test_a_series_widens_intervals_and_keeps_the_estimate(declared):
    rows = series(0)
    naive, fit = (cd.fit(a, rng=0) for a in (rows.angles(dependence="none"), rows.angles(declared)))
    # The mean of such a series has (1 + 0.9) / (1 - 0.9) times the variance.
    assert 3 < width(fit.mean_direction()) / width(naive.mean_direction()) < 6
    assert 2400 / 25 < fit.data.effective_n < 2400 / 8
    assert cd.losses.l1(naive.pdf(GRID), fit.pdf(GRID)) < 0.02
    assert ("100 blocks" if declared else "a series") in fit.summary()
    assert naive.data.effective_n == 2400


@pytest.mark.parametrize("estimator", ["kde", "nnts-aic"])
def test_other_estimators_are_widened_too(estimator):
    naive, fit = (
        cd.fit(series(0, 800).angles(dependence=how), estimator=estimator, rng=0)
        for how in ("none", "auto")
    )
    assert width(fit.mean_direction()) > 2.5 * width(naive.mean_direction())


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("make", "declared"),
    [
        (lambda seed: series(seed, 300), False),
        (cameras, True),
        (cameras, False),
        (lambda seed: cameras(seed, (240, *[20] * 9)), True),
        (lambda seed: bursts(seed, 40), False),
    ],
    ids=["series", "cameras", "unnamed cameras", "one large camera", "bursts"],
)
def test_the_mean_is_covered(make, declared):
    """Under 16 of 20 are covered one time in 390. Ignoring dependence covers under half."""
    fits = quick_fits([make(seed).angles(declared) for seed in range(20)])
    assert score([fit.mean_direction() for fit in fits], MEAN)[0] >= 0.8


@pytest.mark.thorough
@pytest.mark.parametrize("kind", INDEPENDENT)
def test_independent_rows_keep_their_size(kind):
    samples = [INDEPENDENT[kind](seed) for seed in range(24)]
    assert sum(angles.effective_n < 0.9 * angles.n for angles in samples) <= 1


def test_stacked_groups_are_said_to_differ():
    rng = np.random.default_rng(0)
    fit = cd.fit(np.concatenate([rng.vonmises(mean, 3, 100) for mean in (0, 1.5, 3)]), rng=0)
    assert fit.data.effective_n == 300
    assert "3 groups" in fit.summary()


def test_one_long_block_among_many_is_measured_as_one():
    camera = np.repeat(np.arange(10), [540, *[40] * 9])
    means = 2 + 0.6 * np.array([0, 1, -1, 0.5, -1.5, 1.5, -0.5, 1, -1, 0.5])
    values = np.random.default_rng(0).normal(means[camera], 0.6) % TAU
    named, found = (cd.Angles(values, blocks=blocks).effective_n for blocks in (camera, None))
    assert found < 2 * named < len(values) / 10


@pytest.mark.thorough
def test_cameras_are_found_where_the_clock_starts_again():
    """By their values alone, a third of such files pass for a few groups."""
    samples = [cameras(seed, (540, *[40] * 9)) for seed in range(30)]
    with_clock, without = (
        sum(bool(angles.dependence.pattern) for angles in files)
        for files in (
            [cd.Angles.from_times(timed(rows, 0)) for rows in samples],
            [rows.angles() for rows in samples],
        )
    )
    assert with_clock >= 24 > without


@given(st.integers(0, 999))
def test_timestamps_give_the_same_visits_in_any_order(seed):
    rows, rng = bursts(seed, 40), np.random.default_rng(seed)
    times = np.sort(stamps(rows.values, rng.integers(60, size=40)[rows.labels]))
    ordered, shuffled = (cd.Angles.from_times(t) for t in (times, rng.permutation(times)))
    assert 33 <= ordered.dependence.visits <= 42
    assert shuffled.dependence.visits == ordered.dependence.visits


@pytest.mark.parametrize("declared", [False, True])
def test_a_long_visit_counts_no_more_than_a_short_one(declared):
    rows = bursts(1)
    firsts = rows.values[np.unique(rows.labels, return_index=True)[1]] % TAU
    found, best = (cd.fit(a, rng=0).pdf(GRID) for a in (rows.angles(declared), firsts))
    assert cd.losses.kl(truth(GRID), found) < 1.5 * cd.losses.kl(truth(GRID), best) + 0.003


def test_a_series_that_sticks_keeps_its_time_shares():
    """Steady winds repeat their reading, but are no bursts: each hour counts alike."""
    degrees = np.round(np.degrees(series(0, 5000, 0.98).values) / 10) * 10 % 360
    angles = cd.Angles(degrees, "compass")
    assert np.ptp(angles.counts) == 0
    assert angles.effective_n < 200


def test_blocks_of_one_row_are_still_a_series():
    values = series(0).values % TAU
    assert cd.Angles(values, blocks=np.arange(2400)).effective_n < 300


def test_blocks_of_independent_rows_cost_little():
    values = np.random.default_rng(0).vonmises(1, 1, 2400)
    assert cd.Angles(values, blocks=np.arange(2400) // 24).effective_n > 1600


def test_weights_and_a_series_both_count():
    rows, weights = series(0), np.resize([1, 9], 2400)
    angles = rows.angles(weights=weights)
    assert angles.counts.sum() <= weights.sum() ** 2 / (weights**2).sum() + 1e-6
    assert 2400 / 25 < angles.effective_n < 2400 / 8


@pytest.mark.thorough
def test_drift_round_the_circle_is_no_evidence_of_a_shape():
    walk = np.random.default_rng(3).normal(0, 0.25, 1500).cumsum() % TAU
    naive, fit = (cd.fit(walk, dependence=how, rng=0) for how in ("none", "auto"))
    assert naive.uniformity().log_bayes_factor > 10
    assert fit.uniformity().log_bayes_factor < 1
    assert max(m.probability for m in fit.modes()) < 0.5 < naive.modes()[0].probability


def yearly_counts():
    rng, months = np.random.default_rng(0), np.arange(12) * TAU / 12
    return rng.poisson(1000 * np.exp(rng.normal(0.2, 0.08, (12, 1)) * np.cos(months)))


@pytest.mark.thorough
def test_years_that_differ_widen_monthly_counts(command, tmp_path):
    table = yearly_counts()
    pooled, by_year = (cd.fit(cd.Angles.from_months(c), rng=0) for c in (table.sum(0), table))
    assert width(by_year.resultant_length()) > 3 * width(pooled.resultant_length())
    rows = [f"{year},{month + 1},{count}" for (year, month), count in np.ndenumerate(table)]
    (tmp_path / "cases.csv").write_text("\n".join(["year,month,cases", *rows]))
    words = "fit cases.csv --column month --unit months --counts cases".split()
    assert f"worth {by_year.data.effective_n:,.0f} " in command(*words, "--blocks", "year")[1]
    assert "Dependence allowed for" in command(*words)[1]
    assert "worth" not in command(*words, "--dependence", "none")[1]


@pytest.mark.thorough
def test_a_contrast_within_blocks_survives_on_the_torus(tmp_path):
    rng, hours = np.random.default_rng(0), np.tile(np.arange(0, 24, 3), 80)
    daily = rng.normal(3, 0.6, 80).repeat(8)
    directions = daily + 0.4 * np.cos(hours * TAU / 24) + rng.normal(0, 0.2, len(hours))
    pairs, units = np.column_stack([directions, hours]), ("radians", "hours")
    fit = cd.fit(pairs, units, blocks=np.arange(640) // 8, estimator=QUICK, rng=0)
    night, noon = (fit.conditional(1, hour).mean_direction().value for hour in (0, 12))
    assert night - noon > 0.55
    assert width(fit.marginal(0).mean_direction()) > 3 * 0.6 / 80**0.5
    fit.save(tmp_path / "fit.npz")
    assert cd.load(tmp_path / "fit.npz").summary() == fit.summary()


def test_an_unknown_choice_is_refused():
    with pytest.raises(cd.InputError, match="use blocks"):
        cd.Angles([1, 2], dependence="day")


def test_rows_that_nearly_all_agree_are_no_series():
    for rng in map(np.random.default_rng, range(20)):
        data = cd.Angles(np.round(rng.normal(45, 12, 1000) / 45) * 45, "compass")
        assert data.effective_n == 1000
