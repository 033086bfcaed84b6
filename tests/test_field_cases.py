"""Small inputs on which circular tools commonly go wrong."""

import time

import numpy as np
import pytest

import circdens as cd
from circdens.data.units import MONTH_STARTS
from circdens_builtin import Bayes

CIRCLE = np.arange(0, 360, 0.25)


def fit(values, unit="degrees", **options):
    return cd.fit(values, unit, rng=0, **options)


def apart(first, second, period=360):
    return abs((first - second + period / 2) % period - period / 2)


def test_calm_code_is_not_north():
    wind = fit([0, 0, 0, 360, 90, 90], "compass", missing=[0])
    assert (wind.data.n, sum(wind.data.excluded.values())) == (3, 3)
    assert wind.pdf(90) > wind.pdf(0)


def test_code_is_not_wrapped_into_range():
    with pytest.raises(ValueError, match=r"990.*missing=\[990\]"):
        fit([10, 20, 990])


def test_missing_values_are_counted():
    assert "2 observations" in (summary := fit([10, 20, np.nan]).summary())
    assert "left out: 1 missing" in summary


def test_0_and_360_are_the_same():
    np.testing.assert_array_equal(fit([0, 10, 350]).pdf(CIRCLE), fit([360, 10, 350]).pdf(CIRCLE))


def test_degrees_are_not_read_as_radians():
    with pytest.raises(ValueError, match='unit="degrees"'):
        cd.fit([10, 200, 350])


def test_rounding_does_not_bias_sectors():
    wind = fit(np.repeat(np.arange(10, 361, 10), 100), "compass")
    assert [sector.value for sector in wind.sectors(16)] == pytest.approx([1 / 16] * 16, rel=0.01)
    assert np.ptp(wind.pdf(CIRCLE)) * 360 < 0.02


def test_compass_is_drawn_with_north_up_and_east_on_the_right():
    ax = fit([85, 90, 95], "compass").plot()
    ax.figure.canvas.draw()
    angles, radii = ax.lines[0].get_data()
    centre = ax.transAxes.transform((0.5, 0.5))
    lobe = ax.transData.transform((angles[radii.argmax()], radii.max())) - centre
    assert lobe[0] > 20 * abs(lobe[1])
    places = {label.get_text(): label.get_window_extent() for label in ax.get_xticklabels()}
    assert max(places, key=lambda name: places[name].y0) == "N"
    assert max(places, key=lambda name: places[name].x0) == "E"


def test_the_seam():
    values, counts = np.array([350, 355, 0, 5, 10]), [5, 10, 15, 10, 5]
    across, turned = fit(values, counts=counts), fit((values + 100) % 360, counts=counts)
    ((mode,), (arc,)) = across.modes(), across.hdr(0.9)
    assert apart(mode.location.value, 0) < 1
    assert arc.start > 340
    assert arc.end < 20
    assert cd.losses.l1(across.pdf(CIRCLE), turned.pdf(CIRCLE + 100), 360) < 0.03


def test_opposite_modes():
    rng = np.random.default_rng(0)
    both = fit(np.append(rng.vonmises(0, 20, 200), rng.vonmises(np.pi, 20, 200)), "radians")
    assert [mode.density for mode in both.modes()] == pytest.approx([0.89, 0.89], abs=0.1)
    assert not both.mean_direction().defined
    assert "undefined" in both.summary()


def test_cdf_starts_at_the_origin():
    near = fit([95, 100, 105, 98])
    assert near.cdf([0, 360]) == pytest.approx([0, 1], abs=1e-12)
    assert near.probability(90, 110).value + near.probability(110, 90).value == pytest.approx(1)


def test_units_are_kept_on_the_way_out():
    south = fit([170, 180, 190] * 20)
    assert np.median(np.abs(south.sample(500, rng=0) - 180)) < 10
    assert south.pdf(CIRCLE).mean() * 360 == pytest.approx(1, abs=1e-4)


def test_high_concentration():
    sharp = fit(np.random.default_rng(0).vonmises(1, 800, 100), "radians")
    assert sharp.modes()[0].density == pytest.approx(11.3, rel=0.15)


def test_identical_values():
    twelve, once = fit([47] * 12), fit([47])
    for same in (twelve, once):
        assert np.isfinite(same.pdf(CIRCLE)).all()
        assert apart(same.modes()[0].location.value, 47) < 2
    lower, upper = once.band(47)
    assert upper > 5 * lower


def test_large_uniform_sample():
    flat = fit(np.random.default_rng(0).uniform(0, 360, 100_000))
    assert np.abs(flat.pdf(CIRCLE) * 360 - 1).max() < 0.02
    assert -30 < flat.uniformity().log_bayes_factor < -1


@pytest.mark.thorough
@pytest.mark.parametrize(("values", "axis"), [([58, 59, 60, 61, 62], 60), ([175, 5], 0)])
def test_axial_data_in_every_result(values, axis):
    # Two values make a flat top, whose highest point takes many draws to place.
    options = {"axial": True, "estimator": Bayes(ess=10_000 if len(values) == 2 else 400)}
    axial, turned = fit(values, **options), fit(np.add(values, 180), **options)
    (arc,) = axial.hdr(0.3)
    middle = arc.start + (arc.end - arc.start) % 180 / 2
    for place in (axial.mean_direction().value, axial.modes()[0].location.value, middle):
        assert 0 <= place % 180 < 180
        assert apart(place, axis, 180) < 3
    assert axial.pdf(CIRCLE / 2).mean() * 180 == pytest.approx(1, abs=1e-3)
    np.testing.assert_array_equal(axial.pdf(CIRCLE), turned.pdf(CIRCLE))


def test_utc_does_not_shift_activity(monkeypatch):
    stamps = ["2021-07-01T06:00+02:00", "2021-01-01T06:00+01:00"]
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "Pacific/Auckland")
        time.tzset()
        assert cd.Angles.from_times(stamps).values.tolist() == [6, 6]
        assert cd.Angles.from_times(stamps, tz="UTC").values.tolist() == [4, 5]
    time.tzset()
    assert "(UTC)" in cd.fit(cd.Angles.from_times(["2021-07-01T06:00Z"]), rng=0).summary()


def test_counts_against_weights():
    np.testing.assert_array_equal(
        fit([0, 90], counts=[3, 1]).pdf(CIRCLE), fit([0, 0, 0, 90]).pdf(CIRCLE)
    )
    small, large = (fit([0, 90, 100], weights=np.array([3, 1, 2]) * scale) for scale in (0.1, 7e5))
    np.testing.assert_array_equal(small.pdf(CIRCLE), large.pdf(CIRCLE))


def test_unequal_months():
    months = cd.fit(
        cd.Angles.from_months(np.round(np.diff(MONTH_STARTS) * 230_000 / 365.25)), rng=0
    )
    assert months.peak_to_trough().value < 1.01
    assert months.uniformity().log_bayes_factor < -1


def test_pairs_are_not_flattened():
    pairs = fit(np.random.default_rng(0).uniform(0, 60, (20, 2)))
    assert isinstance(pairs, cd.TorusFit)
    assert pairs.data.n == 20


def test_decimal_comma_in_one_column(command, tmp_path):
    (tmp_path / "one.csv").write_text("bearing\n204,9\n")
    assert command("fit", "one.csv", "--unit", "compass", "--save", "one.npz")[0] == 0
    assert cd.load("one.npz").data.values.tolist() == [204.9]
