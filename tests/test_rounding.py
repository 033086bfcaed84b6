"""Rounded and heaped values are noticed, and large samples are binned without harm."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import circdens as cd
from asv_bench.targets import TARGETS, sample
from circdens.observations.binning import compressed

DEGREES = np.degrees(sample("M9", 300, 0))


def rounded(values, step):
    return np.round(values / step) * step


@pytest.mark.parametrize(
    ("values", "unit", "step"),
    [
        (rounded(DEGREES, 10), "degrees", 10),
        (rounded(DEGREES, 10) - 5, "degrees", 10),
        (rounded(DEGREES, 0.1), "degrees", 0.1),
        (rounded(DEGREES / 15, 1), "hours", 1),
        (rounded(DEGREES / 15, 1 / 60), "hours", 1 / 60),
        (np.radians(rounded(DEGREES, 10)), "radians", np.pi / 18),
        (np.radians(rounded(DEGREES, 10)).astype(np.float32), "radians", np.pi / 18),
        (np.radians(rounded(DEGREES, 10)).round(2), "radians", np.pi / 18),
        (np.radians(rounded(DEGREES, 15) - 180).round(4), "radians", np.pi / 12),
        (np.radians(DEGREES).round(1), "radians", 0.1),
        (rounded(DEGREES, 22.5).round(), "compass", 22.5),
        (rounded(DEGREES, 90), "compass", 90),
        ([58, 59, 60, 61, 62], "degrees", 1),
        ([6, 7] * 50, "hours", 1),
    ],
)
def test_lattice_is_found(values, unit, step):
    assert cd.Angles(values, unit).resolution == pytest.approx(step)


@given(st.sampled_from(sorted(TARGETS)), st.integers(3, 300), st.integers(0, 3), st.integers(0, 99))
def test_a_few_ties_in_continuous_data_are_no_lattice(target, size, ties, seed):
    values = sample(target, size, seed)
    assert cd.Angles(np.append(values, values[:ties])).resolution == 0


@pytest.mark.parametrize("share", [0.4, 0.8])
@pytest.mark.parametrize("fine", [1e-9, 1])
def test_heaped_values_give_no_comb(share, fine):
    values = np.degrees(sample("M2", 1500, 0))
    is_heaped = np.random.default_rng(1).random(len(values)) < share
    fit = cd.fit(np.where(is_heaped, rounded(values, 15), rounded(values, fine)), "degrees", rng=0)
    assert fit.data.resolution == 15
    assert "mostly rounded to 15°" in fit.summary()
    assert len(fit.modes()) == 1


def test_heaps_within_heaps_are_read_at_the_coarser_step():
    steps = np.random.default_rng(1).choice([1, 5, 15], 2000, p=[0.2, 0.4, 0.4])
    minutes = rounded(sample("M2", 2000, 0) * 720 / np.pi, steps)
    assert cd.Angles(minutes / 60, "hours").resolution == pytest.approx(0.25)


BEARINGS = np.degrees(np.random.default_rng(0).vonmises(np.radians(200), 2, 1000)) % 360
HEAPED = np.where(np.arange(1000) % 5, rounded(BEARINGS, 10), BEARINGS.round())
INSTANTS = (
    np.datetime64("2021-01-01")
    + np.arange(1000) % 365
    + (rounded(BEARINGS, 45) / 15).astype("m8[h]")
)
DATES = np.datetime64("2021-01-01") + BEARINGS.astype(int)
UNTIDY = {
    "compass points and a stray": lambda: cd.Angles([*rounded(BEARINGS, 22.5).round(), 101], 360),
    "and three strays": lambda: cd.Angles([*rounded(BEARINGS, 22.5).round(), 101, 7, 222], 360),
    "compass points stored to 10": lambda: cd.Angles(rounded(rounded(BEARINGS, 22.5), 10), 360),
    "heaps with a declination": lambda: cd.Angles(HEAPED + 3, 360, wrap=True),
    "heaps in radians to 2 places": lambda: cd.Angles(np.radians(HEAPED).round(2)),
    "heaps in radians to 4 places": lambda: cd.Angles(np.radians(HEAPED).round(4)),
    "midpoints and strays": lambda: cd.Angles([*rounded(BEARINGS, 10) - 5, 101, 7, 222], 360),
    "two sites": lambda: cd.Angles(rounded(BEARINGS, 10) - 3.5 * (np.arange(1000) % 2), 360),
    "3-hourly over a clock change": lambda: cd.Angles.from_times(
        [f"{t}:00Z" for t in INSTANTS], tz="CET"
    ),
    "first of the month": lambda: cd.Angles.from_times(DATES.astype("M8[M]"), "year"),
    "weekly dates": lambda: cd.Angles.from_times(DATES.astype("M8[W]"), "year"),
}


@pytest.mark.parametrize("case", UNTIDY)
def test_untidy_rounding_gives_no_comb(case):
    assert (
        len([mode for mode in cd.fit(UNTIDY[case](), rng=0).modes() if mode.probability > 0.5]) == 1
    )


@given(
    st.sampled_from(sorted(TARGETS)),
    st.integers(20, 5000),
    st.sampled_from([1, 5, 15]),
    st.integers(0, 99),
)
def test_plain_rounding_is_not_taken_for_heaps(target, size, step, seed):
    assert (
        not cd.Angles(rounded(np.degrees(sample(target, size, seed)), step), "degrees")
        .lattices[0]
        .heaped
    )


def test_heaps_on_no_one_lattice_stay_points():
    rng = np.random.default_rng(0)
    heaps = rng.uniform(10, 20, 24).cumsum()
    values = heaps[np.abs(BEARINGS[:, None] - heaps).argmin(axis=1)]
    fit = cd.fit(values, "degrees", wrap=True, rng=0)
    assert fit.data.lattices[0].uneven
    assert fit.pdf(BEARINGS).max() < 2 * np.exp(2) / (360 * np.i0(2))


def test_a_few_tall_heaps_do_not_set_the_step():
    for rng in map(np.random.default_rng, range(40)):
        values = np.where(rng.random(150) < 0.5, rng.normal(100, 5, 150), rng.uniform(0, 360, 150))
        values[::2] = values[::2].round(-1)
        assert cd.Angles(values.round() % 360, "degrees").resolution < 12


@pytest.mark.parametrize("size", [100, 1000])
def test_a_correction_for_each_site_keeps_the_step(size):
    rng = np.random.default_rng(0)
    read = np.degrees(rng.vonmises(1, 2, size)).round(-1)
    assert cd.Angles((read + rng.choice([1.3, 2.17, 3.8], size)) % 360, "degrees").resolution == 10


@pytest.mark.parametrize(("size", "share"), [(300, 0.3), (1000, 0.1), (5000, 0.3), (1000, 0.8)])
@pytest.mark.thorough
def test_dates_entered_as_the_first_go_back_to_their_months(size, share):
    rng = np.random.default_rng(0)
    days = (rng.vonmises(3.5, 1, size) % (2 * np.pi) * 365 / (2 * np.pi)).astype(int)
    dates = np.datetime64("2021-01-01") + days
    entered = np.where(rng.random(size) < share, dates.astype("M8[M]"), dates)
    true, fit = (cd.fit(cd.Angles.from_times(d, "year"), rng=0) for d in (dates, entered))
    assert len(fit.modes()) == 1
    assert fit.mean_direction().value == pytest.approx(true.mean_direction().value, abs=2.5)


def test_one_holiday_is_no_heap_on_a_day_of_the_month():
    dates = np.datetime64("2021-01-01") + np.random.default_rng(0).integers(365, size=3000)
    dates[::10] = np.datetime64("2021-07-04")
    assert np.ptp(cd.Angles.from_times(dates, "year").counts) == 0


def test_a_liking_for_the_eight_main_points_shows_in_small_samples():
    def step(rng):
        steps = rng.choice([22.5, 45], 70)
        values = np.degrees(rng.vonmises(rng.uniform(0, 7), 1.5, 70))
        return cd.Angles((values / steps).round() * steps % 360, "compass").resolution

    assert np.mean([step(np.random.default_rng(seed)) == 45 for seed in range(40)]) > 0.75


def test_two_neighbouring_main_points_are_read_at_their_step():
    assert cd.Angles(["S"] * 3 + ["SW"] * 27, "compass").resolution == 45


def rounded_variously(size, steps, shares, period, seed):
    rng = np.random.default_rng(seed)
    chosen = rng.choice(steps, size, p=shares)
    values = rng.vonmises(rng.uniform(0, 6), 1, size) * period / (2 * np.pi)
    return (values / chosen).round() * chosen % period


def test_half_hours_make_no_heaps_on_the_even_hours():
    for seed in range(10):
        hours = rounded_variously(5000, [0.25, 0.5, 1], [0.3, 0.3, 0.4], 24, seed)
        assert cd.Angles(hours, "hours").resolution == 1


@pytest.mark.filterwarnings("ignore::circdens.FitWarning")
@pytest.mark.parametrize(
    ("steps", "shares"),
    [
        ([1, 5, 10, 45], [0.3, 0.3, 0.2, 0.2]),
        ([10, 45], [0.8, 0.2]),
        ([10, 90], [0.85, 0.15]),
        ([10, 45], [0.4, 0.6]),
    ],
)
@pytest.mark.thorough
def test_compass_points_among_finer_values_give_no_modes(steps, shares):
    fit = cd.fit(rounded_variously(5000, steps, shares, 360, 0), "compass", rng=0)
    assert sum(mode.probability > 0.5 for mode in fit.modes()) == 1


@pytest.mark.parametrize(
    ("peaks", "spread", "rest", "step", "period"),
    [
        ([6, 14, 22], 0.1, 0.73, 1, 24),
        ([7.7, 12.2, 18.4], 0.5, 0.15, 1, 24),
        ([0, 90, 180, 270], 4, 0.3, 5, 360),
        ([35, 80, 150, 215, 260, 330], 4, 0.25, 10, 360),
    ],
)
@pytest.mark.thorough
def test_a_few_sharp_peaks_are_neither_heaps_nor_copies(peaks, spread, rest, step, period):
    def is_left_alone(rng):
        peaked, flat = rng.normal(rng.choice(peaks, 1000), spread), rng.uniform(0, period, 1000)
        values = (np.where(rng.random(1000) < rest, flat, peaked) / step).round() * step % period
        data = cd.Angles(values, period)
        return data.resolution == step and (data.counts == 1).all()

    assert sum(is_left_alone(np.random.default_rng(seed)) for seed in range(30)) >= 27


@pytest.mark.parametrize("weekend", [0, 0.7])
@pytest.mark.thorough
def test_quiet_weekends_put_no_ripple_on_the_year(weekend):
    days = np.arange("2021-01-04", "2022-01-03", dtype="datetime64[D]")
    rates = 80 * np.exp(0.4 * np.cos(np.arange(364) / 58)) * np.tile([1] * 5 + [weekend] * 2, 52)
    counts = np.random.default_rng(0).poisson(rates)
    fit = cd.fit(cd.Angles.from_times(days, "year", counts=counts), rng=0)
    assert (fit.data.resolution, len(fit.modes())) == (7, 1)


def test_whole_days_are_read_as_days():
    days = np.floor(np.random.default_rng(3).normal(130, 5, 100))
    assert cd.Angles(days, "year").resolution == 1


def test_real_spikes_on_round_values_are_no_heaps():
    rng = np.random.default_rng(0)
    spikes = rng.normal(rng.choice([0, 90, 180, 270], 600), 0.6)
    values = np.append(spikes, rng.uniform(0, 360, 400)).round()
    assert cd.Angles(values, "degrees").resolution == 1


def test_whole_hours_need_the_interval_likelihood():
    hours, grid = rounded(sample("M8", 400, 0) * 12 / np.pi, 1), np.arange(0, 24, 0.01)
    truth = TARGETS["M8"](grid * np.pi / 12) * np.pi / 12
    assert cd.losses.l1(truth, cd.fit(hours, "hours", rng=0).pdf(grid), 24) < 0.15
    assert cd.losses.l1(truth, cd.fit(hours, "hours", resolution=0, rng=0).pdf(grid), 24) > 1.5


def test_a_flat_stretch_with_sharp_edges_gives_no_comb():
    office = cd.fit(np.repeat(np.arange(8, 18), 300), "hours", rng=0)
    assert np.abs(office.pdf(np.arange(10, 15, 0.1)) * 10 - 1).max() < 0.2
    assert len(cd.fit([170, 180, 190] * 20, "degrees", rng=0).modes()) == 1


@pytest.mark.parametrize("mean", [12, 12.5])
def test_a_peak_narrower_than_the_step_is_still_fitted(mean):
    fit = cd.fit(np.random.default_rng(0).normal(mean, 0.45, 300).round(), "hours", rng=0)
    assert fit.pdf(mean) == pytest.approx(0.886, rel=0.2)


@pytest.mark.parametrize("size", [300, 10**4, 10**6])
def test_binning_keeps_every_observation_in_few_cells(size):
    values = sample("spike", size, 0)
    binned = compressed(cd.Observations.from_points(values))
    assert len(binned.counts) < 300
    np.testing.assert_array_equal(binned.counts, np.histogram(values, binned.sites.nodes)[0])


def test_binning_resolves_a_faint_sharp_spike():
    rng = np.random.default_rng(0)
    values = np.append(rng.uniform(0, 2 * np.pi, 10**6), rng.normal(2, 0.007, 2000))
    sites = compressed(cd.Observations.from_points(values)).sites
    assert sites.widths[sites.nodes.searchsorted(2) - 1] < 0.015
