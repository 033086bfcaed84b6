"""Densities that depend on covariates and subjects."""

import json

import arviz_stats
import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import circdens as cd
from asv_bench import studies
from tests.support.devices import OnAnotherDevice
from tests.support.studies import BEST_PEER, exact_agreement, fitted, scores

TAU = 2 * np.pi
AT = np.linspace(0, 24, 13)


@pytest.fixture(scope="module")
def table():
    rng, camera = np.random.default_rng(0), np.repeat(np.arange(20), 25)
    x, noise = rng.random((2, 500))
    hours = 21 + 5 * x + 1.5 * (camera % 2) + rng.normal(0, 0.7, 20)[camera] + rng.normal(size=500)
    arm = np.where(camera % 2, "baited", "plain")
    return pd.DataFrame({"hour": hours % 24, "x": x, "noise": noise, "arm": arm, "camera": camera})


@pytest.fixture(scope="module")
def model(table):
    covariates = table[["x", "noise", "arm"]]
    return cd.regress(table.hour, "hours", covariates=covariates, subjects=table.camera, rng=0)


def test_effects_are_found_or_shrunk_away(model):
    effects = model.effects()
    assert min(effects[name].probability for name in ("x", "arm", "subjects")) > 0.9
    assert effects["noise"].probability < 0.3
    assert effects["noise"].size.lower == 0
    assert effects["x"].turn.lower < 5 / 12**0.5 * 1.1
    assert effects["x"].turn.upper > 5 / 12**0.5 * 0.9
    assert effects["subjects"].turn.lower < 0.7 < effects["subjects"].turn.upper
    assert model.data.effective_n == 500


def test_a_peak_moves_across_the_seam(model):
    curve = model.curve("peak", "x", at={"arm": "plain"}, points=5)
    errors = (np.subtract(curve["value"], 21 + 5 * np.array(curve["x"])) + 12) % 24 - 12
    assert np.abs(errors).max() < 0.5


def test_fits_of_one_model_share_their_draws(model):
    low, high = (model.at(model.usual() | {"x": x}, subject=3) for x in (0.4, 0.6))
    shift, own = cd.compare(high, low).mean_direction(), high.mean_direction()
    assert shift.lower < 1 < shift.upper
    assert shift.upper - shift.lower < own.upper - own.lower
    assert cd.compare(high, low).p_value < 0.01


def test_the_population_is_broader_than_a_subject(model):
    lengths = [model.at(model.usual(), subject).resultant_length().value for subject in (None, 3)]
    assert lengths[0] < lengths[1]


def test_it_says_when_asked_beyond_the_data(model):
    with pytest.warns(cd.FitWarning, match="beyond the data"):
        assert "beyond the data" in model.at(model.usual() | {"x": 2}).summary()


@pytest.mark.parametrize(
    ("at", "subject", "said"),
    [
        ({"arm": "other"}, None, "no level"),
        ({"y": 1}, None, "no covariate"),
        ({}, 99, "no subject"),
    ],
)
def test_unknown_names(model, at, subject, said):
    with pytest.raises(cd.InputError, match=said):
        model.at(model.usual() | at, subject)


@pytest.mark.thorough
def test_held_out_density_saving_and_arviz(model, table, tmp_path):
    rows = table[:40]
    found = model.logpdf(rows.hour, rows, rows.camera)
    assert found.mean() > model.logpdf(rows.hour, rows).mean() > -np.log(24) + 1
    model.save(tmp_path / "model.npz")
    loaded = cd.load(tmp_path / "model.npz")
    assert loaded.summary() == model.summary()
    np.testing.assert_array_equal(loaded.logpdf(rows.hour, rows, rows.camera), found)
    tree = loaded.to_arviz()
    assert tree.log_likelihood["angle"][..., :40].mean() == pytest.approx(found.mean(), abs=0.1)
    assert 5 < arviz_stats.loo(tree).p < 100


def test_a_covariate_of_zeros_and_ones_is_drawn_as_two_groups(table):
    found = cd.regress(table.hour, "hours", covariates={"late": (table.x > 0.5) * 1}, rng=0)
    assert [ax.get_title()[0] for ax in found.plot().axes] == ["0", "1"]
    assert found.at({"late": 0.5}).pdf(12) > 0


@pytest.mark.thorough
def test_plots(model):
    assert len(model.plot("arm").axes) == 2
    assert model.plot("x").axes[0].get_ylabel() == "x"
    night = model.plot("x", lambda fit: fit.probability(22, 4), label="$night").axes[0]
    assert night.get_ylabel().startswith("$night")


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda t: {"x": np.ones(len(t))}, "never varies"),
        (lambda t: {"x": t.x, "y": 2 * t.x + 1}, "confounded with y"),
        (lambda t: {"x": t.x[:9]}, "but 9 in x"),
    ],
)
def test_bad_covariates(table, change, said):
    with pytest.raises(cd.InputError, match=said):
        cd.regress(table.hour, "hours", covariates=change(table))


def test_missing_rows_are_counted_and_sorted_ones_keep_their_worth(table):
    rows = table.sort_values("x")
    found = cd.regress(rows.hour, "hours", covariates={"x": rows.x.mask(rows.x > 0.9)}, rng=0)
    assert found.data.excluded == {"missing x": (rows.x > 0.9).sum()}
    assert found.data.effective_n > 0.9 * found.data.n


def test_axial_rounded_counts_and_an_interaction():
    rng = np.random.default_rng(0)
    a, b = rng.integers(2, size=(2, 400))
    rows = pd.DataFrame({"a": a > 0, "b": b > 0, "x": rng.normal(170 + 50 * a * b, 12).round(-1)})
    tally = rows.value_counts().reset_index()
    options = {"axial": True, "counts": tally["count"], "interactions": ["a:b"], "rng": 0}
    found = cd.regress(tally.x, "degrees", covariates=tally[["a", "b"]], **options)
    assert found.effects()["a:b"].probability > 0.99
    assert found.at({"a": True, "b": True}).mean_direction().value == pytest.approx(40, abs=4)
    assert found.at({"a": True, "b": False}).mean_direction().value == pytest.approx(170, abs=4)


def alternating_within_a_series(effect):
    rng, is_odd = np.random.default_rng(0), np.arange(3000) % 2 > 0
    drift = lfilter([0.2], [1, -0.98], rng.normal(size=3000))
    values = drift + effect * is_odd + rng.normal(0, 0.2, 3000)
    return cd.regress(values % TAU, covariates={"odd": is_odd}, rng=0)


@pytest.mark.xfail(reason="its probability is 0.55", raises=AssertionError)
def test_a_contrast_within_a_series_is_found():
    assert alternating_within_a_series(0.22).effects()["odd"].probability > 0.8


def test_a_series_is_discounted_but_a_contrast_within_it_is_kept():
    found = alternating_within_a_series(0.1)
    assert found.data.effective_n < 200
    turn = cd.compare(found.at({"odd": True}), found.at({"odd": False})).mean_direction()
    assert turn.lower < 0.1 < turn.upper
    # Two independent halves of that effective size would give this width.
    assert turn.upper - turn.lower < 0.4 * (2 * 1.96 * 2 / np.sqrt(found.data.effective_n))


@pytest.mark.thorough
def test_bursts_within_a_subject_count_once(table):
    rows = table.loc[table.index.repeat(6)]
    hours = (rows.hour + np.tile(np.arange(6), 500) / 3600) % 24
    found = cd.regress(hours, "hours", covariates=rows[["x"]], subjects=rows.camera, rng=0)
    assert 350 < found.data.effective_n < 600


@pytest.mark.parametrize(("name", "most"), [("sunrise", 0.3), ("cameras", 1.2)])
def test_benchmark_studies(name, most):
    study = studies.study(name, 0)
    loss, coverage = scores(study, fitted(study))
    assert loss < most * BEST_PEER[name]
    assert coverage > 0.85


def test_it_runs_on_another_device():
    study = studies.study("animals", 0)
    ours, theirs = (
        fitted(study, backend=b).at({"arm": 0}, 2) for b in (OnAnotherDevice(), "numpy")
    )
    np.testing.assert_allclose(ours.pdf(AT), theirs.pdf(AT), rtol=0.02, atol=1e-3)


@pytest.mark.thorough
def test_draws_agree_with_an_exact_run():
    shifts, spreads = exact_agreement(8000)
    assert shifts.max() < 0.6
    assert 0.75 < spreads.min() <= spreads.max() < 1.4


@pytest.mark.thorough
def test_the_command(command, table):
    table.assign(x=table.x.astype(str).mask(table.index == 7, "0.4x")).to_csv(
        "bad.csv", index=False
    )
    table.to_csv("rows.csv", index=False)
    flags = "--column hour --unit hours --covariate x --covariate arm --subjects camera".split()
    assert "'0.4x' (line 9)" in command("regress", "bad.csv", *flags)[2]
    wanted = "--against x --arc 22:00,04:00 --at arm=plain --table t.csv --save m.npz --json"
    status, output, _ = command("regress", "rows.csv", *flags, *wanted.split())
    assert status == 0
    assert json.loads(output)["effects"]["x"]["probability"] > 0.99
    assert len(json.loads(output)["curve"]["x"]) == len(cd.read("t.csv")["x"]) > 5
    assert cd.read("t.csv").names == ["x", "value", "lower", "upper"]
    assert len(cd.load("m.npz").subjects) == 20
