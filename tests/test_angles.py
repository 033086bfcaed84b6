"""What goes in: containers, units, missing values and mistakes."""

import datetime as dt

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import circdens as cd


@pytest.mark.parametrize(
    "values",
    [
        [10, None, 350.0],
        (value for value in [10, float("nan"), 350]),
        np.array([10, np.nan, 350], np.float32),
        np.array([[10], [np.nan], [350]]),
        np.ma.array([10, 99, 350], mask=[0, 1, 0]),
        pd.Series([10, None, 350], index=[7, 3, 5]),
        pd.Series([10, None, 350], dtype="Int64"),
        pd.DataFrame({"a": [10, None, 350]}),
        pl.Series([10, None, 350]),
        pl.Series(["10", None, "350"]),
        [" 10° ", "NA", "\N{MINUS SIGN}10"],
    ],
)
def test_containers_give_the_same_angles(values):
    angles = cd.Angles(values, "degrees")
    assert angles.values.tolist() == [10, 350]
    assert (angles.n, angles.excluded) == (2, {"missing": 1})


@pytest.mark.parametrize(
    ("values", "options", "message"),
    [
        ([], {}, "no values"),
        ([np.nan], {}, "No values are left"),
        ([1, np.inf], {}, "inf.*index 1.*infinite"),
        ([1, -np.inf], {"wrap": True}, "-inf.*infinite"),
        ([1, "north"], {"unit": "degrees"}, "'north'.*compass"),
        ([1, "abc"], {}, "'abc'.*not a number"),
        (["1_0"], {}, "'1_0'"),
        (["6:30"], {"unit": "degrees"}, "clock time.*hours"),
        (["25:00"], {"unit": "hours"}, "'25:00'"),
        (["13:00 pm"], {"unit": "hours"}, "'13:00 pm'"),
        ([True, False], {}, "not a real number"),
        ([1j], {}, "not a real number"),
        (np.array(["2021-01-01"], "datetime64[D]"), {"unit": "hours"}, "from_times"),
        ([-361], {"unit": "degrees"}, "-361.*wrap=True"),
        ([1], {"unit": "grads"}, "no unit 'grads'"),
        ([1], {"unit": 0}, "positive"),
        ([1], {"resolution": -1}, "resolution"),
        ([1], {"origin": np.nan}, "origin"),
        ([1, 2], {"counts": [1]}, "2 values but 1 counts"),
        ([1, 2], {"counts": [1, 0.5]}, "0.5.*whole number.*weights"),
        ([1, 2], {"weights": [1, -1]}, "-1.*negative"),
        ([1, 2], {"blocks": ["a", "a"]}, "one block"),
        (np.zeros((5, 3)), {}, "three or more"),
        ([[1, 2], [3]], {}, "differ in length"),
        ({"a": 1}, {}, "not a dict"),
    ],
)
def test_bad_input_names_the_value_and_the_remedy(values, options, message):
    with pytest.raises(ValueError, match=message):
        cd.Angles(values, **options)


def test_input_past_the_limit_is_refused_before_it_is_copied():
    with pytest.raises(cd.InputError, match="100,000,000"):
        cd.Angles(np.broadcast_to(1.0, 10**10))


def test_input_is_neither_changed_nor_shared():
    values = np.array([370.0, -10.0])
    angles = cd.Angles(values, "degrees", wrap=True)
    assert values.tolist() == [370, -10]
    values[:] = 0
    assert angles.values.tolist() == [10, 350]


@pytest.mark.parametrize(
    ("text", "unit", "value"),
    [
        ("NNE", "compass", 22.5),
        ("south-west", "compass", 225),
        ("e", cd.Unit(2 * np.pi, "north", clockwise=True), np.pi / 2),
        ("6:30", "hours", 6.5),
        ("06:30:15", "hours", 6.5 + 15 / 3600),
        ("6:30 pm", "hours", 18.5),
        ("12:15 AM", "hours", 0.25),
        ("12 p.m.", "hours", 12),
        ("24:00", "hours", 0),
        ("18:00", "day", 0.75),
        (dt.time(6, 30), "hours", 6.5),
        (dt.timedelta(minutes=90), "hours", 1.5),
    ],
)
def test_compass_points_and_clock_times(text, unit, value):
    assert cd.Angles([text], unit).values[0] == pytest.approx(value)


def test_codes_are_counted_by_reason_and_by_count():
    angles = cd.Angles(
        ["10", "calm", "990", None], "compass", missing=["Calm", 990], counts=[1, 2, 3, 4]
    )
    assert (angles.n, angles.excluded) == (1, {"code Calm": 2, "code 990": 3, "missing": 4})
    assert cd.Angles(np.float32([1, 999.9]), missing=999.9).n == 1
    assert cd.Angles(["N", "0.0"], "compass", missing="0").values.tolist() == [0]
    assert cd.Angles([1], missing=None).n == 1


def test_values_that_fill_another_unit_get_a_note():
    assert 'really be "radians"' in cd.fit(np.linspace(0.1, 6, 20), "compass", rng=0).summary()


@given(st.lists(st.floats(-1e6, 1e6), min_size=1), st.floats(-400, 400), st.booleans())
def test_values_land_in_one_period_from_the_origin(values, origin, axial):
    angles = cd.Angles(values, "degrees", wrap=True, origin=origin, axial=axial)
    assert (angles.values >= origin).all()
    assert (angles.values <= origin + angles.period).all()
    assert angles.observations.size == pytest.approx(len(values), rel=1e-12)


def test_weights_never_inflate_the_sample():
    assert cd.Angles([1, 2, 3], weights=[50, 50, 50]).effective_n == pytest.approx(3)
    assert cd.Angles([1, 2, 3], weights=[100, 1, 1]).effective_n == pytest.approx(102**2 / 10_002)


@pytest.mark.parametrize(
    ("counts", "edges", "exposure", "message"),
    [
        ([1, 2], [0, 90, 180], None, "one period"),
        ([1, 2], [0, 400, 360], None, "must rise"),
        ([1, 2, 3], [0, 90, 360], None, "3 edges need 2 counts"),
        ([1, 2], [0, 90, 360], [0, 1], "exposure"),
        ([0, 0], [0, 90, 360], None, "all 0"),
    ],
)
def test_bad_bins(counts, edges, exposure, message):
    with pytest.raises(cd.InputError, match=message):
        cd.Angles.from_bins(counts, edges, "degrees", exposure=exposure)


def test_exposure_is_modelled_so_a_barely_watched_bin_stays_uncertain():
    exposure = np.array([100.0] * 5 + [0, 1, 0] + [100.0] * 4)
    data = cd.Angles.from_bins(2 * exposure, np.arange(13) * 30, "degrees", exposure=exposure)
    fit = cd.fit(data, rng=0)
    lower, upper = fit.band([15, 195])
    assert fit.pdf(15) == pytest.approx(1 / 360, rel=0.15)
    assert (lower <= 1.01 / 360).all()
    assert (upper >= 0.99 / 360).all()
    assert np.diff(upper / lower) > 0
