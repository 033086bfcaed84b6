"""Priors that define their own model, and the general samplers that fit them."""

import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import special, stats

import circdens as cd
from asv_bench.targets import sample
from circdens import testing
from circdens.kit import Likelihood, to_numpy
from circdens.observations.nodes import on_nodes
from circdens_builtin import (
    Adaptive,
    AllocationFree,
    DirichletProcess,
    Hamiltonian,
    LogGaussian,
    WeightProcess,
)
from circdens_builtin.general.approximation import approximation
from circdens_builtin.general.importance import pareto_k, weighted
from circdens_example import SkewedPeak
from tests.support.agreement import ANGLES, LIMIT, PROBES
from tests.support.devices import OnAnotherDevice

BINS = cd.Angles.from_bins([5, 1, 0, 2], [0, 1, 3, 4, 2 * np.pi], exposure=[3, 1, 0.2, 2])


class Mirrored(cd.Model):
    """Its posterior has two modes of unlike mass."""

    def scales(self):
        return [1.0, 0.7]

    def log_density(self, parameters, angles):
        xp, size, place = cd.namespace(angles), parameters[..., :1], parameters[..., 1:]
        return (size + 0.3) ** 2 * xp.cos(angles - 1 - xp.tanh(place))


class Waves(cd.LinearModel):
    def scales(self):
        return [[0.3, 0.3, 0.1], [1.5, 1.5, 1.0]]

    def odds(self):
        return [2, 1]

    def features(self, angles):
        xp = cd.namespace(angles)
        return xp.stack([xp.cos(angles), xp.sin(angles), xp.cos(2 * angles)], axis=-2)


def exact(model, data):
    """By weighting the prior's own draws: the mean density, its error, and the evidence."""
    drawn, observations = model.sample(30_000, rng=0), data.observations
    weights = np.exp(observations.log_ratios(drawn) @ observations.counts)
    shares, values = weights / weights.sum(), drawn.pdf(PROBES)
    mean = shares @ values
    return mean, np.sqrt(shares**2 @ (values - mean) ** 2), np.log(weights.mean()), shares @ shares


def worst_z(model, data, fitted, **options):
    mean, error, evidence, variance = exact(model, data)
    fit = cd.fit(data, prior=fitted, rng=0, **options)
    spread = fit.drawn.pdf(PROBES).std(axis=0) / np.sqrt(fit.diagnostics.ess)
    found = fit.uniformity()
    return max(
        (np.abs(fit.pdf(PROBES) - mean) / np.hypot(error, spread)).max(),
        abs(found.log_bayes_factor - evidence) / np.sqrt(variance + found.error**2),
    )


@pytest.mark.parametrize("data", [cd.Angles(ANGLES, resolution=0), BINS], ids=["points", "bins"])
@pytest.mark.parametrize(
    "model", [Waves(), SkewedPeak(), Mirrored()], ids=lambda m: type(m).__name__
)
@pytest.mark.parametrize(("sampler", "ess"), [("laplace", 2000), ("hamiltonian", 100)])
@pytest.mark.thorough
def test_general_samplers_match_the_exact_posterior(model, data, sampler, ess):
    assert worst_z(model, data, model, sampler=sampler, ess=ess) < LIMIT


@pytest.mark.parametrize("data", [cd.Angles(ANGLES, resolution=0), BINS], ids=["points", "bins"])
@pytest.mark.parametrize("send", [np.asarray, OnAnotherDevice().asarray], ids=["host", "device"])
@pytest.mark.thorough
def test_annealing_mends_a_proposal_that_is_off(data, send):
    likelihood = Likelihood.of(Waves(), [on_nodes(data.observations)], send)
    near, (*_, evidence, variance) = approximation(likelihood), exact(Waves(), data)
    off, spreads = near._replace(centres=near.centres + 0.6), []
    for stages in (1, 16):
        drawn = weighted(likelihood, off, 4000, [np.random.default_rng(0)], stages)
        weights = np.exp(to_numpy(drawn.log_weights))
        spreads.append(weights.var() / weights.mean() ** 2)
    assert spreads[1] < spreads[0] / 3
    assert abs(np.log(weights.mean()) - evidence) < LIMIT * np.sqrt(variance + spreads[1] / 4000)


def test_a_slightly_wrong_model_fails_that_test():
    class Wrong(Waves):
        def odds(self):
            return [1, 1]

    assert worst_z(Waves(), BINS, Wrong(), ess=4000) > LIMIT


@pytest.mark.thorough
def test_log_gaussian_is_calibrated():
    class Mild(LogGaussian):
        def scales(self):
            return super().scales()[:6]

    assert testing.calibration_p_value(Mild(local=False), size=30, repetitions=300) > 1e-3


@pytest.mark.thorough
def test_log_gaussian_agrees_with_a_long_exact_run():
    quick, long = (
        cd.fit(sample("M9", 60, 0), prior="log-gaussian", sampler=sampler, ess=ess, rng=0)
        for sampler, ess in (("laplace", 4000), ("hamiltonian", 600))
    )
    spread = long.drawn.pdf(PROBES).std(axis=0) * np.sqrt(1 / 4000 + 1 / long.diagnostics.ess)
    assert (np.abs(quick.pdf(PROBES) - long.pdf(PROBES)) < LIMIT * spread).all()
    assert quick.diagnostics.pareto_k < 1
    assert long.diagnostics.pareto_k is None


@pytest.mark.thorough
def test_weights_that_fail_go_on_with_the_exact_sampler():
    rng = np.random.default_rng(0)
    fit = cd.fit(rng.vonmises(rng.choice([1, 3], 200), 300), prior="log-gaussian", ess=100, rng=0)
    assert "chains" in fit.result.method
    assert [round(mode.location.value) for mode in fit.modes()] in ([1, 3], [3, 1])


@pytest.mark.parametrize("shape", [0.2, 0.9])
def test_pareto_k_finds_the_tail(shape):
    weights = stats.genpareto.rvs(shape, size=(20, 10_000), random_state=0)
    assert pareto_k(weights).mean() == pytest.approx(shape, abs=0.08)


def test_nodes_share_each_mass_among_the_bins():
    data = cd.Angles(np.random.default_rng(0).vonmises(0, 3, 300), resolution=np.pi / 4)
    nodes = on_nodes(data.observations)
    np.testing.assert_allclose(nodes.bins.sum(axis=1), 1)
    np.testing.assert_allclose((special.softmax(nodes.log_weights) @ nodes.bins)[:8], 1 / 8)


@pytest.mark.parametrize(
    "options",
    [
        {"prior": "log-gaussian"},
        {"prior": "skewed-peak"},
        {"estimator": "kde"},
        {"estimator": "nnts-aic"},
    ],
    ids=lambda options: next(iter(options.values())),
)
@pytest.mark.thorough
def test_a_batch_stays_on_the_backends_device(options):
    samples = [cd.Angles(sample("M9", 40 + seed, seed)) for seed in range(3)] + [BINS]
    for ours, theirs in zip(
        *(cd.fit_many(samples, backend=b, rng=0, **options) for b in (OnAnotherDevice(), "numpy")),
        strict=True,
    ):
        np.testing.assert_allclose(ours.band(PROBES), theirs.band(PROBES), rtol=1e-3)


def test_log_gaussian_needs_no_numba(tmp_path):
    program = (
        "import sys, circdens as cd\n"
        "fit = cd.fit(cd.datasets.ants(), 'degrees', prior='log-gaussian', backend='numpy')\n"
        "fit.summary(), fit.save('fit.npz'), cd.load('fit.npz').summary()\n"
        "assert 'numba' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)


def test_a_batch_gives_each_sample_its_own_fit():
    samples = [sample(name, 80, 0) for name in ("M2", "M3", "M14")]
    together = cd.fit_many(samples, prior="log-gaussian", rng=[0, 1, 2])
    for seed, (angles, fit) in enumerate(zip(samples, together, strict=True)):
        alone = cd.fit(angles, prior="log-gaussian", rng=seed)
        np.testing.assert_allclose(fit.pdf(PROBES), alone.pdf(PROBES), rtol=1e-6)


@pytest.mark.parametrize("library", [pd, pl])
def test_groups_give_a_table(library):
    columns = {"cell": ["a"] * 30 + ["b", "c"], "angle": [*sample("M3", 30, 0), np.nan, 1.0]}
    frame = library.DataFrame(columns)
    groups = frame.groupby("cell") if library is pd else frame.group_by("cell", maintain_order=True)
    fits = cd.fit_many(groups, prior="log-gaussian", least=2, rng=0)
    table = pd.DataFrame(fits.table()).set_index("group")
    assert table.status.to_dict() == {"a": "ok", "b": "empty", "c": "too few"}
    assert list(fits) == ["a"]
    assert table.resultant_length_lower["a"] == pytest.approx(
        fits["a"].resultant_length().lower, abs=1e-3
    )
    assert fits.table(["peak"])["peak"][0] == fits["a"].modes()[0].location.value


def test_an_estimator_cannot_forget_exposure():
    class Cardioid(cd.Estimator):
        def estimate(self, observations, backend, rng):
            moment = np.average(
                np.exp(1j * observations.sites.centres), weights=observations.counts
            )
            return cd.Result(density=lambda: cd.FourierSeries([moment]))

    data = cd.Angles.from_bins([100, 400, 100, 100], range(5), 4, exposure=[1, 4, 1, 1])
    assert abs(cd.fit(data, estimator=Cardioid()).trigonometric_moment(1)) < 1e-9


def test_a_dirichlet_process_with_other_rules_follows_them():
    class Rules:
        def join(self, size):
            return size - 0.5

        def open(self, clusters, seated):
            return 1 + 0.5 * clusters

    kinds = [type("Own", (Rules, base), {}) for base in (DirichletProcess, WeightProcess)]
    one, two = (cd.fit(ANGLES, prior=Adaptive(weights=k()), ess=50, rng=0) for k in kinds)
    np.testing.assert_array_equal(one.pdf(PROBES), two.pdf(PROBES))


@pytest.mark.parametrize(("kind", "prior"), [(AllocationFree, "dpm"), (Hamiltonian, Waves())])
def test_uniformity_uses_the_chosen_sampler(kind, prior):
    asked = []

    class Watched(kind):
        def log_bayes_factor(self, *arguments):
            asked.append("own way")
            return super().log_bayes_factor(*arguments)

        def start(self, prior, basis, observations, *rest):
            asked.append(observations.power)
            return super().start(prior, basis, observations, *rest)

    cd.fit(ANGLES, prior=prior, sampler=Watched(), ess=50, rng=0).uniformity()
    assert "own way" in asked
    assert kind is Hamiltonian or asked[-1] < 1


def test_a_plugins_own_kind_of_density_is_saved_without_it(tmp_path):
    class Own(cd.FourierSeries):
        pass

    class Plain(cd.Estimator):
        def estimate(self, observations, backend, rng):
            return cd.Result(density=lambda: Own([0.3j]))

    (fit := cd.fit(ANGLES, estimator=Plain())).save(tmp_path / "own.npz")
    np.testing.assert_allclose(
        cd.load(tmp_path / "own.npz").pdf(PROBES), fit.pdf(PROBES), rtol=1e-5
    )


def test_a_broken_model_is_named():
    class Broken(Mirrored):
        def log_density(self, parameters, angles):
            return super().log_density(parameters, angles) * np.nan

    with pytest.raises(cd.PluginError, match=r"Broken\.log_density is NaN"):
        cd.fit(ANGLES, prior=Broken())
