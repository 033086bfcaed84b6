"""Saved fits come back whole, and bad files are refused."""

import json
from pathlib import Path

import attrs
import numpy as np
import pytest

import circdens as cd
from circdens.framework.registry import registry

VERSION_1 = Path(__file__).parent / "data" / "version-1.npz"
AT = np.linspace(0, 360, 25)


def answers(fit):
    return (
        fit.to_dict(),
        fit.summary(),
        np.array([fit.pdf(AT), *fit.band(AT), fit.sample(25, rng=0)]).tolist(),
    )


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"prior": "nnts"},
        {"basis": "von-mises"},
        {"estimator": "nnts-bic"},
        {"estimator": "kde"},
    ],
)
def test_round_trip(options, tmp_path):
    data = cd.Angles([*cd.datasets.turtles(), np.nan], "compass", origin=-180)
    fit = cd.fit(data, rng=0, **options)
    fit.save(tmp_path / "no suffix")
    loaded = cd.load(tmp_path / "no suffix")
    assert answers(loaded) == answers(fit)
    if fit.diagnostics:
        assert loaded.uniformity() == fit.uniformity()


def test_bins_and_exposure_survive(tmp_path):
    fit = cd.fit(cd.Angles.from_months(range(12), exposure=range(1, 13)), rng=0)
    fit.save(tmp_path / "months.npz")
    np.testing.assert_array_equal(
        cd.load(tmp_path / "months.npz").observations.effort, fit.observations.effort
    )


def test_a_version_1_file_opens():
    fit, expected = cd.load(VERSION_1), json.loads(VERSION_1.with_suffix(".json").read_text())
    assert (fit.data.n, fit.data.resolution, fit.data.unit.style) == (76, 1, "compass")
    np.testing.assert_allclose([fit.pdf(AT), *fit.band(AT)], expected, rtol=1e-9)


def test_a_version_2_file_opens():
    """It holds a sheared, reweighted mixture on the torus, and so most kinds of part."""
    path, at = VERSION_1.with_stem("version-2"), [[60, 62], [100, 90]]
    fit, expected = cd.load(path), json.loads(path.with_suffix(".json").read_text())
    np.testing.assert_allclose([fit.pdf(at), *fit.band(at)], expected, rtol=1e-6)


def rewritten(path, change):
    with np.load(VERSION_1) as archive:
        arrays = dict(archive)
    change(arrays)
    np.savez(path, **arrays)
    return path


def test_a_newer_file_says_so(tmp_path):
    def newer(arrays):
        arrays["header"] = json.dumps(json.loads(arrays["header"].item()) | {"version": 99})

    with pytest.raises(cd.InputError, match=r"version 99.*Upgrade"):
        cd.load(rewritten(tmp_path / "new.npz", newer))


@pytest.mark.parametrize(
    "change",
    [
        lambda arrays: arrays.pop("header"),
        lambda arrays: arrays.pop("data/values"),
        lambda arrays: arrays["draws/atoms"].fill(1e6),
        lambda arrays: arrays["draws/starts"].fill(10**9),
        lambda arrays: arrays.update({"density/values": np.array([print], dtype=object)}),
    ],
)
def test_a_file_with_wrong_contents_is_refused(change, tmp_path):
    with pytest.raises(cd.InputError, match="damaged"):
        cd.load(rewritten(tmp_path / "bad.npz", change))


@pytest.mark.parametrize(
    "damage", [lambda b: b"", lambda b: b[: len(b) // 2], lambda b: b[:5000] + bytes(99) + b[5099:]]
)
def test_a_damaged_file_is_refused(damage, tmp_path):
    (tmp_path / "bad.npz").write_bytes(damage(VERSION_1.read_bytes()))
    with pytest.raises(cd.InputError, match="damaged"):
        cd.load(tmp_path / "bad.npz")


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    def fill_disk(file, **arrays):
        file.write(b"half")
        raise OSError("disk full")

    (tmp_path / "fit.npz").write_text("old")
    monkeypatch.setattr(np, "savez_compressed", fill_disk)
    with pytest.raises(OSError, match="disk full"):
        cd.load(VERSION_1).save(tmp_path / "fit.npz")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@attrs.frozen(eq=False)
class Waves(cd.FourierSeries):
    kind = "waves"


class OneWave(cd.Estimator):
    def estimate(self, observations, backend, rng):
        return cd.Result(density=cd.ready(Waves([0.3j])))

    @cd.hookimpl
    def circdens_densities(self):
        return {Waves.kind: Waves}


def test_a_plugins_kind_opens_exactly_with_it_and_closely_without(tmp_path, monkeypatch):
    with monkeypatch.context() as installed:
        installed.setattr(registry(), "entries", dict(registry().entries))
        cd.register(OneWave)
        (fit := cd.fit([1.0, 2.0], estimator=OneWave())).save(tmp_path / "fit.npz")
        assert isinstance(cd.load(tmp_path / "fit.npz").density, Waves)
    without = cd.load(tmp_path / "fit.npz")
    assert isinstance(without.density, cd.Piecewise)
    np.testing.assert_allclose(without.pdf(AT), fit.pdf(AT), rtol=1e-4)
