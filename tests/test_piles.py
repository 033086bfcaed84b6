"""Single values that hold too many rows: heaps, point masses and codes for calm."""

from pathlib import Path

import numpy as np
import pytest

import circdens as cd

pytestmark = pytest.mark.filterwarnings("ignore:Far more rows")


def bearings(seed, size, mean=115, concentration=1.5):
    return (
        np.degrees(np.random.default_rng(seed).vonmises(np.radians(mean), concentration, size))
        % 360
    )


@pytest.mark.parametrize("seed", range(4))
def test_partial_heaps_make_no_modes(seed):
    values = bearings(seed, 500).round(seed % 2 * 9)
    values[::7] = np.round(values[::7] / 45) * 45
    assert sum(mode.probability > 0.5 for mode in cd.fit(values, "degrees", rng=0).modes()) == 1


@pytest.mark.thorough
def test_a_few_heaps_do_not_cost_a_large_sample_its_detail():
    values = (
        bearings(0, 10_000) / 6 + 60 * np.random.default_rng(1).integers(6, size=10_000)
    ).round()
    values[::20] = np.round(values[::20] / 45) * 45
    modes = cd.fit(values, "degrees", rng=0).modes()
    assert sum(mode.probability > 0.9 and mode.mass > 0.1 for mode in modes) == 6


def test_a_point_mass_is_named_and_leaves_the_rest_alone(tmp_path):
    hours = bearings(0, 2000, 230, 2) / 15
    clean = cd.fit(hours, "hours", rng=0)
    hours[::20] = 0
    with pytest.warns(cd.FitWarning, match=r"exactly 00:00 \(5.0%\)"):
        fit = cd.fit(hours, "hours", rng=0)
    assert fit.pdf([12, 15, 18]) == pytest.approx(0.95 * clean.pdf([12, 15, 18]), rel=0.08)
    assert not cd.Angles(hours, "hours", missing=[0]).piles
    fit.save(tmp_path / "fit.npz")
    assert cd.load(tmp_path / "fit.npz").data.piles == fit.data.piles


@pytest.mark.parametrize("step", [1e-9, 0.1, 1, 10])
@pytest.mark.parametrize("size", [30, 1000, 50_000])
def test_ordinary_ties_are_no_piles(size, step):
    for seed in range(5):
        assert not cd.Angles(np.round(bearings(seed, size) / step) * step, "degrees").piles


def wind(calms):
    return np.append(
        (np.round(bearings(0, 4000, 250, 0.5) / 10) * 10 - 10) % 360 + 10, np.zeros(calms)
    )


def test_calms_coded_as_north_are_asked_about_and_both_answers_work():
    with pytest.raises(cd.InputError, match=r"Is 0 a code for calm.*missing=\[0\].*wrap=True"):
        cd.Angles(wind(500), "compass")
    assert cd.Angles(wind(500), "compass", missing=[0]).n == 4000
    assert cd.Angles(wind(500), "compass", wrap=True).n == 4500


def test_a_few_real_calms_are_asked_about_too():
    """With them, north holds just under twice what the sectors beside it do."""
    directions = cd.read(Path(__file__).parents[1] / "docs/samples/knmi_2000.csv.gz")["DD"]
    with pytest.raises(cd.InputError, match="Is 0 a code for calm"):
        cd.Angles(directions, "compass", missing=[990])


@pytest.mark.parametrize(("mean", "step"), [(250, 10), (0, 10), (0, 45), (0, 1)])
@pytest.mark.parametrize("concentration", [0.5, 30])
def test_north_written_both_ways_is_not_asked_about(mean, step, concentration):
    values = np.round(bearings(0, 5000, mean, concentration) / step) * step
    assert cd.Angles(values, "compass").n == 5000


def test_a_piled_negative_code_is_asked_about_but_small_signed_errors_are_not():
    east = np.round(bearings(0, 200, 90, 20))
    with pytest.raises(cd.InputError, match=r"missing=\[-1\]"):
        cd.Angles(np.append(east, [-1] * 20), "compass")
    assert cd.Angles(np.repeat([-1, 0, 1, 2, 3], [5, 20, 30, 20, 5]), "degrees").n == 80
