"""Copied rows count once wherever they lie, and ties from rounding are left alone."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import circdens as cd


def bearings(size, step, seed=0):
    drawn = np.degrees(np.random.default_rng([size, seed]).vonmises(1, 1.5, size)) % 360
    return np.round(drawn / step) * step % 360 if step else drawn


def copied(values, times):
    return np.random.default_rng(1).permutation(np.repeat(values, times))


def herds(size):
    return np.random.default_rng(2).geometric(1 / 3, size)


@pytest.mark.parametrize(("size", "step"), [(40, 0), (200, 0), (100, 1), (500, 0.25), (5000, 0.25)])
@pytest.mark.parametrize("times", [2, 10])
def test_copies_add_nothing_to_a_sample(size, step, times):
    data = cd.Angles(copied(bearings(size, step), times), "degrees")
    assert data.n == size * times
    assert data.effective_n == pytest.approx(size, rel=0.2)


@pytest.mark.parametrize("step", [0, 1])
def test_a_row_for_each_animal_gives_the_fit_of_the_herds(step):
    values, grid = bearings(150, step), np.arange(360)
    plain, fit = (cd.fit(v, "degrees", rng=0) for v in (values, copied(values, herds(150))))
    assert len(fit.modes()) == 1
    assert np.abs(fit.pdf(grid) - plain.pdf(grid)).sum() < 0.1
    assert "copies" in fit.summary()


@pytest.mark.parametrize("size", [300, 3000])
def test_choices_among_fixed_bearings_keep_their_preference(size):
    rng = np.random.default_rng(0)
    holes = rng.uniform(0, 360, 40)
    liking = np.exp(1.5 * np.cos(np.radians(holes - 60)))
    chosen = rng.choice(holes, size, p=liking / liking.sum())
    fit = cd.fit(chosen, "degrees", rng=0)
    liked = fit.probability(330, 150)
    assert liked.value > 0.65
    assert liked.lower < ((chosen + 30) % 360 < 180).mean() < liked.upper
    assert fit.pdf(holes).max() < 4 / 360


def test_one_large_herd_gets_no_spike():
    sizes = np.append(herds(150), 50)
    fit = cd.fit(copied(np.append(bearings(150, 0), 200), sizes), "degrees", rng=0)
    assert fit.pdf(200) < fit.pdf(57) / 2


@pytest.mark.parametrize("times", [2, 10])
def test_a_coarse_file_that_is_repeated_whole_counts_once(times):
    ants = np.tile(cd.datasets.ants(), times)
    assert cd.Angles(copied(ants, 1), "degrees").effective_n == pytest.approx(100)


@pytest.mark.parametrize("pixels", [3, 6, 15])
def test_steps_between_pixels_in_whole_degrees_give_no_spikes(pixels):
    rng = np.random.default_rng(0)
    steps = (pixels * rng.weibull(2, 3000) * np.exp(1j * rng.vonmises(1, 1.5, 3000))).round()
    fit = cd.fit(np.angle(steps[steps != 0], deg=True).round(), "degrees", rng=0)
    assert len(fit.modes()) == 1


def test_copies_show_where_even_degrees_are_favoured():
    values = np.append(bearings(80, 2), bearings(30, 1))
    assert cd.Angles(copied(values, 10), "degrees").effective_n == pytest.approx(110, rel=0.25)


@pytest.mark.parametrize(("size", "steps"), [(300, [5]), (300, [5, 5, 10]), (1000, [1, 1, 5, 10])])
@pytest.mark.thorough
def test_herds_show_in_coarse_and_heaped_values(size, steps):
    def worth(seed):
        parts = [bearings(size // len(steps), step, 10 * seed + i) for i, step in enumerate(steps)]
        values = np.concatenate(parts)
        return cd.Angles(copied(values, herds(len(values))), "degrees").effective_n

    # Kish's size for such herds is 0.6 of their number, and they hold three times as many rows.
    assert np.median([worth(seed) for seed in range(7)]) == pytest.approx(0.7 * size, rel=0.3)


def test_a_peak_rounded_to_two_lattices_is_no_copies():
    for rng in map(np.random.default_rng, range(60)):
        values = np.append(rng.normal(100, 10, 50), rng.uniform(0, 360, 50))
        steps = rng.choice([10, 22.5], 100)
        rounded = rng.permutation((values / steps).round() * steps % 360)
        assert not cd.Angles(rounded, "compass").dependence.visits


def test_herds_as_counts_are_read_like_their_rows():
    values, sizes = bearings(100, 1), herds(100)
    table, rows = cd.Angles(values, "degrees", counts=sizes), copied(values, sizes)
    assert table.effective_n == pytest.approx(cd.Angles(rows, "degrees").effective_n)
    assert table.effective_n < 100


def test_many_needles_of_exact_values_keep_their_size():
    rng = np.random.default_rng(0)
    values = rng.normal(rng.choice(rng.uniform(5, 355, 20), 5000), 0.1)
    assert cd.Angles(values, "degrees").effective_n == 5000


def test_rows_with_equal_counts_are_no_copies():
    table = cd.Angles(np.tile(bearings(40, 0), 3), "degrees", counts=[8] * 120)
    assert table.effective_n == pytest.approx(960)


@pytest.mark.parametrize("size", [400, 3000, 40_000])
def test_rounded_components_give_neither_copies_nor_spikes(size):
    rng = np.random.default_rng(0)
    towards, speeds = rng.vonmises(1, 10, size), 3 * rng.weibull(2, size)
    parts = (speeds * [np.sin(towards), np.cos(towards)]).T.round(1)
    fit = cd.fit(cd.Angles(parts, "compass", form="uv-towards"), rng=0)
    grid = np.arange(0, 360, 0.25)
    truth = np.exp(10 * np.cos(np.radians(grid) - 1)) / (360 * np.i0(10))
    assert fit.data.effective_n == fit.data.n
    assert len(fit.modes()) == 1
    assert np.abs(fit.pdf(grid) - truth).sum() / 4 < 2.5 / np.sqrt(size) + 0.01


@pytest.mark.parametrize("species", ["BlackBear", "Coyote", "Wolf"])
@pytest.mark.thorough
def test_camera_images_that_were_sorted_by_the_clock_still_count_as_visits(species):
    images = pd.read_csv(Path(__file__).parents[1] / "docs/samples/minnesota_images.csv.gz")
    hours = cd.Angles.from_times(images.timestamp[images.species == species]).values
    fit = cd.fit(np.sort(hours), "hours", rng=0)
    assert fit.data.effective_n < len(hours) / 20
    assert len(fit.modes()) <= 4


@pytest.mark.parametrize("size", [2000, 20_000])
def test_hourly_records_that_are_a_little_late_are_heaps(size):
    lags = np.random.default_rng(0).geometric(0.5, size) - 1
    data = cd.Angles((bearings(size, 15) / 15 + lags / 60) % 24, "hours")
    assert (data.effective_n, data.resolution) == (size, 1)


def test_sharp_peaks_are_no_copies():
    for rng in map(np.random.default_rng, range(20)):
        minutes = np.append(rng.normal(rng.choice([360, 840, 1320], 170), 3), rng.random(30) * 1440)
        assert cd.Angles(rng.permutation(minutes).round() / 60 % 24, "hours").counts.sum() > 150


def test_copies_are_kept_on_request():
    assert cd.Angles(copied(bearings(50, 0), 3), "degrees", dependence="none").effective_n == 150


def test_a_pile_among_copies_keeps_its_share():
    data = cd.Angles(copied(np.append(bearings(200, 0), [101.3] * 50), 2), "degrees")
    assert data.counts[data.values == 101.3].sum() == pytest.approx(50, rel=0.05)


def test_pairs_are_copies_only_if_both_angles_tie():
    pairs = np.column_stack([bearings(100, 0), bearings(100, 0, 1)])
    twice = np.tile(pairs, (2, 1))
    assert cd.Angles(twice, "degrees").effective_n == pytest.approx(100)
    twice[100:, 1] = bearings(100, 0, 2)
    assert cd.Angles(twice, "degrees").effective_n == 200


@pytest.mark.parametrize("size", [60, 400, 3000, 50_000])
@pytest.mark.parametrize(
    "steps", [(1,), (10,), (0, 5), (1, 5, 10), (0.25, 7.5, 15), (10, 22.5), (1, 1, 2, 45, 90)]
)
@pytest.mark.thorough
def test_rounding_and_heaps_are_not_copies(size, steps):
    for seed in range(5):
        parts = [bearings(size // len(steps), step, 10 * seed + i) for i, step in enumerate(steps)]
        assert not cd.Angles(copied(np.concatenate(parts), 1), "degrees").dependence.visits
