"""From raw exports to tables and figures: cameras, wind, neurons and many groups."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import circdens as cd
from circdens.plots import text
from tests.support import neurons, wind

SAMPLES = Path(__file__).parents[1] / "docs" / "samples"
QUICK = ("--prior", "log-gaussian")
START = np.datetime64("2021-05-01T00:00")


@given(st.lists(st.tuples(st.integers(0, 300), st.sampled_from("ab")), min_size=1, max_size=9))
def test_a_visit_ends_after_the_gap(rows):
    minutes, cameras = map(np.array, zip(*rows, strict=True))
    found = cd.Angles.from_times(START + 1 + minutes.astype("m8[m]"), gap="30min", within=cameras)
    firsts = {(m, c) for m, c in rows if not any(0 < m - n < 30 and c == d for n, d in rows)}
    assert sorted(np.round(found.values * 60) - 1) == sorted(m for m, _ in firsts)
    assert found.n + sum(found.excluded.values()) == len(rows)


def test_raw_images_give_every_species_activity(command):
    flags = "--column timestamp --gap 30min --within site --by species --where season=Fall"
    files = SAMPLES / "minnesota_images.csv.gz", "--join", SAMPLES / "minnesota_deployments.csv"
    assert (
        command("fit", *files, *flags.split(), *QUICK, "--least", 150, "--summary", "s.csv")[0] == 0
    )
    table = pd.read_csv("s.csv", index_col="species")
    assert table.n.to_dict() == {"BlackBear": 236, "Coyote": 124, "Wolf": 218}
    assert list(table.status) == ["ok", "too few", "ok"]
    assert 19 < table.peak["BlackBear"] < 21


def test_camtrap_dp_events_count_once(command):
    flags = "--column eventStart --where observationLevel=event --gap 1s --within eventID --json"
    mallard = "--where", "scientificName=Anas platyrhynchos"
    output = command("fit", SAMPLES / "camtrap_dp_observations.csv.gz", *flags.split(), *mallard)[1]
    assert json.loads(output)["n"] == 12


def test_a_join_reports_what_matches_nothing(tmp_path, capsys):
    files = {"a": "site,x\n1,5\n02,6\n3,7\n1.0,8\n", "b": "site;north\n1;1,5\n02;2,5\n2;9,5\n"}
    for name, content in files.items():
        (tmp_path / name).write_text(content)
    first, second = (cd.read(tmp_path / name) for name in files)
    assert first.join(second)["north"].to_pylist() == [1.5, 2.5, None, 1.5]
    assert "1 of 4 rows match nothing" in capsys.readouterr().err
    with pytest.raises(cd.InputError, match="twice"):
        second.join(first)


def test_conditions_and_parts_of_a_timestamp():
    table, frame = (read(SAMPLES / "london_wind.csv.gz") for read in (cd.read, pd.read_csv))
    time = pd.to_datetime(frame.time)
    expected = {
        ("ws>=5", "wd<90"): (frame.ws >= 5) & (frame.wd < 90),
        ("time<=2001-12-31",): time.dt.year == 2001,
        ("month=1,Feb", "time:hour>20"): (time.dt.month < 3) & (time.dt.hour > 20),
        ("year!=2002", "time<06:30"): (time.dt.year != 2002) & (time.dt.hour < 7),
    }
    assert [len(table.where(*own)) for own in expected] == [m.sum() for m in expected.values()]
    groups = table.by("year", "season")
    assert list(groups)[:2] == [("2001", "DJF"), ("2001", "MAM")]
    assert len(groups["2004", "DJF"]["wd"]) == (31 + 29 + 31) * 24
    with pytest.raises(cd.InputError, match="not 'fast'"):
        table.where("ws>fast")


def test_many_groups_give_only_a_table(command, monkeypatch):
    monkeypatch.setattr("circdens.cli.groups.MOST_KEPT", 5)
    monkeypatch.setattr("circdens.cli.groups._AT_ONCE", 4)
    rows = {
        "cell": [f"=c{n % 9}" for n in range(90)],
        "x": np.random.default_rng(0).normal(size=90),
    }
    pd.DataFrame(rows).assign(x=lambda t: t.x.mask(t.cell == "=c0")).to_csv("a.csv", index=False)
    words = "fit", "a.csv", "--unit", "radians", "--column", "x", "--by", "cell", *QUICK
    assert "--summary" in command(*words)[2]
    assert command(*words, "--summary", "s.csv")[0] == 0
    table = pd.read_csv("s.csv")
    assert (list(table.status), table.cell[1]) == (["empty"] + ["ok"] * 8, "'=c1")


def test_day_twilight_and_night():
    stamps = START + np.random.default_rng(0).integers(0, 10**5, 600).astype("m8[m]")
    fit = cd.fit(cd.Angles.from_sun_times(stamps, 0, 0, tz="UTC"), prior="log-gaussian", rng=0)
    shares = fit.day_and_night()
    for share, hours in zip(shares.values(), (10, 4, 10), strict=True):
        assert share.lower < hours / 24 < share.upper
    np.testing.assert_allclose(sum(share.draws for share in shares.values()), 1)
    assert "night" in [label.get_text() for label in fit.plot().get_legend().texts]


def test_more_than_three_fits_get_panels(turtles):
    axes = cd.plot(dict.fromkeys("abcd", turtles)).figure.axes
    assert [ax.get_title() for ax in axes] == [f"{label} (n = 76)" for label in "abcd"]


def test_a_missing_font_is_named(turtles, monkeypatch):
    monkeypatch.setattr(text, "_family_with", lambda _: None)
    with pytest.warns(UserWarning, match="install the font Noto Sans CJK"):
        turtles.plot(title="亀")


def test_a_rose_counts_as_by_hand():
    table = cd.read(SAMPLES / "knmi_2000.csv.gz")
    direction, speed = np.asarray(table["DD"]), np.asarray(table["FF"]) / 10
    rose = cd.rose(direction, speed, [0.5, 5, 10], missing=[0, 990], rng=0)
    rows, is_valid = pd.DataFrame(rose.table()), (speed < 0.5) | ~np.isin(direction, [0, 990])
    assert list(rows) == ["sector", "from", "to", "observed", "probability", "lower", "upper"]
    in_cell = (abs(direction - 210) < 15) & (speed >= 5) & (speed < 10)
    assert rows.observed[7 * 3 + 1] == pytest.approx(in_cell.sum() / is_valid.sum())
    assert rows.probability.sum() + rose.calm().value == pytest.approx(1)
    assert rose.calm().value == pytest.approx((speed < 0.5).sum() / is_valid.sum())
    assert np.abs(rows.probability - rows.observed).max() < 0.01
    tops = np.reshape([bar.get_height() for bar in rose.plot().patches], (3, 12))
    np.testing.assert_allclose(tops.T.ravel(), 100 * rows.probability)


@pytest.mark.thorough
def test_a_roses_intervals_allow_for_the_series():
    assert wind.coverage(3000, 0.97, 5)[0] > 0.88
    assert wind.coverage(3000, 0.97, 2, dependence="none")[0] < 0.7


def test_the_rose_command_names_a_code_among_speeds(command):
    direction, speed = wind.series(300, 0, 0.5)
    speed[7] = 999.9
    pd.DataFrame({"d": direction, "s": speed, "g": np.arange(300) % 2}).to_csv("w.csv", index=False)
    words = "rose w.csv --column d --speed s --by g --plot r.png --table r.csv".split()
    assert "999.9 (line 9)" in command(*words, *QUICK)[2]
    assert command(*words, *QUICK, "--missing", "s=999.9")[0] == 0
    assert pd.read_csv("r.csv").groupby("group").probability.sum().tolist() == pytest.approx([1, 1])


@pytest.mark.parametrize(("frames", "spikes"), [(1, 1000), (1000, 1), (1, 30_000)])
def test_times_in_another_unit_are_asked_about(frames, spikes):
    heading = neurons.heading(0)
    train = np.append(0.001, neurons.spikes(0, heading, sharpness=2)) * spikes
    with pytest.raises(cd.InputError, match="Are both in seconds"):
        cd.tuning(heading, times=neurons.STEP * frames, spike_times={"one": train})


def test_tuning_gives_rates_and_is_not_fooled():
    heading, at = neurons.heading(0), np.linspace(0, 6, 13)
    cells = {n: neurons.spikes(n, heading, burst=6, drift=0.7) for n in range(30)}
    cells |= {"tuned": neurons.spikes(0, heading, sharpness=2), "silent": []}
    found = cd.tuning(heading, times=neurons.STEP, spike_times=cells, rng=0)
    table = pd.DataFrame(found.table()).set_index("group")
    assert (list(table.index[table.tuned]), table.status["silent"]) == (["tuned"], "empty")
    lower, upper = found["tuned"].band(at)
    assert np.mean((lower < neurons.curve(at, 2)) & (neurons.curve(at, 2) < upper)) > 0.8
    np.testing.assert_allclose(found["tuned"].rate(2), neurons.curve(2, 2), rtol=0.15)


def test_the_tuning_command(command):
    heading = neurons.heading(1, 200)
    track = {"t": np.arange(len(heading)) * neurons.STEP, "hd": np.degrees(heading)}
    pd.DataFrame(track).drop(range(500, 900)).to_csv("track.csv", index=False)
    trains = {name: neurons.spikes(0, heading, k, rate=5) for name, k in (("a", 4), ("b", 0))}
    spikes = pd.concat(pd.DataFrame({"cell": name, "t": own}) for name, own in trains.items())
    spikes.assign(hd=track["hd"][(spikes.t / neurons.STEP).astype(int)]).to_csv(
        "s.csv", index=False
    )
    words = "tuning s.csv track.csv --column hd --unit degrees --time t --by cell --summary o.csv"
    assert "with no tracked angle" in command(*words.split(), "--plot", "p.png")[1]
    assert pd.read_csv("o.csv").tuned.tolist() == [True, False]
    assert command(*words.split(), "--spike-angle", "hd")[0] == 0
    assert pd.read_csv("o.csv").tuned.tolist() == [True, False]


def test_habits(turtles):
    east, west = turtles.probability("N", "S"), turtles.probability("S", "N")
    assert float(east) == east.value
    assert f"{east:.1f}" == f"{east.value:.1f} ({east.lower:.1f} to {east.upper:.1f})"
    np.testing.assert_allclose(east.draws + west.draws, 1)
    assert [sector.label for sector in turtles.sectors(4)] == ["N", "E", "S", "W"]
    assert turtles.sf(180) == pytest.approx(west.value)
    assert (
        turtles.rvs((2, 3), random_state=0).tolist() == turtles.sample(6, 0).reshape(2, 3).tolist()
    )
    assert "<img" in turtles._repr_html_()


@pytest.mark.filterwarnings("ignore::circdens.FitWarning", "ignore:Skipping check")
@pytest.mark.thorough
def test_scikit_learn():
    from sklearn.utils.estimator_checks import check_estimator

    from circdens.sklearn import CircularDensity

    check_estimator(CircularDensity(columns=[0], estimator="kde"))
    ants = cd.datasets.ants()[:, None]
    assert (
        CircularDensity("degrees", random_state=0).fit(ants).score(ants) > -100 * np.log(360) + 30
    )
