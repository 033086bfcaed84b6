"""Plots show the fit, in the data's own unit."""

import numpy as np
import pytest
from matplotlib import pyplot

import circdens as cd
from circdens.plots.layers import histogram


def ticks(ax):
    return [label.get_text() for label in ax.get_xticklabels()]


@pytest.fixture(scope="module")
def night():
    return cd.fit(np.random.default_rng(0).normal(0, 2, 60), "hours", rng=0)


def test_linear_plot_goes_on_the_callers_axes(turtles):
    figure, ax = pyplot.subplots()
    assert turtles.plot(ax) is ax
    assert pyplot.get_fignums() == [figure.number]
    x, y = ax.lines[0].get_data()
    np.testing.assert_allclose(y, turtles.pdf(x))
    assert (x[0], x[-1], ax.get_ylabel()) == (0, 360, "density per degree")
    assert [text.get_text() for text in ax.get_legend().texts] == [
        "estimate",
        "95% credible band",
        "data (n = 76)",
    ]


def test_hours_are_drawn_as_a_clock(night):
    ax = night.plot()
    assert (ax.get_theta_offset(), ax.get_theta_direction()) == (np.pi / 2, -1)
    assert ticks(ax)[:3] == ["00:00", "03:00", "06:00"]


@pytest.mark.parametrize(
    ("centre", "limits"), [("noon", (0, 24)), ("midnight", (-12, 12)), ("06:00", (-6, 18))]
)
def test_day_can_be_centred(night, centre, limits):
    assert night.plot(centre=centre).get_xlim() == limits


def test_axial_data_point_both_ways():
    fit = cd.fit([58, 59, 60, 61, 62], "degrees", axial=True, rng=0)
    angles, radii = fit.plot().lines[0].get_data()
    assert set(np.round(np.degrees(angles[radii > 0.999 * radii.max()]))) == {60, 240}
    assert fit.plot(kind="linear").get_xlim() == (0, 180)


def test_rose_petals_are_the_sector_percentages(turtles):
    petals = [bar.get_height() for bar in turtles.plot(kind="rose", sectors=8).patches]
    assert petals == pytest.approx([100 * sector.value for sector in turtles.sectors(8)])


def test_labels_from_the_data_stay_text(night):
    labels = ["_first", r"$\oops{$"]
    ax = cd.plot(dict.fromkeys(labels, night), overlap=True, title="$5 or $^^")
    ax.figure.canvas.draw()
    assert [text.get_text() for text in ax.get_legend().texts] == [
        *(f"{x} (n = 60)" for x in labels),
        "overlap",
    ]


def test_chain_plot_has_a_trace_for_each_chain(turtles):
    assert len(cd.plot_chains(turtles).axes[0].lines) == 4


def test_torus_contours_wrap_at_the_edges():
    pairs = np.random.default_rng(0).normal(180, 15, (40, 2))
    ax = cd.fit(pairs, "degrees", origin=-180, rng=0).plot(levels=[0.8], labels=("phi", "psi"))
    region = ax.collections[0].get_paths()[0]
    assert region.contains_points([(175, 175), (-175, 175), (175, -175), (-175, -175)]).all()
    assert not region.contains_point((0, 0))
    assert (ax.get_ylabel(), len(ax.child_axes)) == ("psi", 2)


def test_wrong_axes_or_kind(turtles):
    with pytest.raises(cd.InputError, match="polar"):
        turtles.plot(pyplot.subplots()[1], kind="rose")
    with pytest.raises(cd.InputError, match="kind"):
        turtles.plot(kind="pie")


def test_bars_of_dates_with_a_weekly_rhythm_hold_whole_weeks():
    days = np.arange("2021-01-04", "2022-01-03", dtype="datetime64[D]")
    counts = np.tile([50, 51, 52, 53, 54, 10, 11], 52)
    _, heights = histogram(cd.fit(cd.Angles.from_times(days, "year", counts=counts), rng=0))
    assert np.ptp(heights[1:-1]) < 1e-9


@pytest.mark.parametrize("across", [1, 2])
def test_a_polar_legend_keeps_clear_of_the_compass(turtles, across):
    figure, axes = pyplot.subplots(1, across, squeeze=False, subplot_kw={"projection": "polar"})
    ax = cd.plot({"spring": turtles, "autumn": turtles}, ax=axes[0, -1])
    figure.draw_without_rendering()
    box = ax.get_legend().get_window_extent()
    assert all(figure.bbox.contains(*corner) for corner in box.corners())
    assert not any(box.overlaps(label.get_window_extent()) for label in ax.get_xticklabels())


def test_the_legend_stays_in_a_plain_figure(turtles):
    figure, ax = pyplot.subplots()
    cd.plot({"one": turtles, "other": turtles}, ax)
    figure.canvas.draw()
    assert figure.bbox.contains(*ax.get_legend().get_window_extent().p0)
