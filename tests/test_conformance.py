"""The built-ins pass the conformance checks, and broken plugins fail them."""

import attrs
import numpy as np
import pytest

import circdens as cd
from circdens import testing
from circdens_builtin import DPM, DVP, KDE, AllocationFree, NumpyBackend
from circdens_example import VonMises
from tests.test_plugins import Triangle, Uneven


@pytest.mark.parametrize("basis", ["dvp", "von-mises", Triangle(), Uneven()])
def test_bases(basis):
    testing.check_basis(basis)


@pytest.mark.parametrize(
    "prior",
    [
        "adaptive",
        "sieve",
        "dpm",
        "nnts",
        "unimodal",
        "pitman-yor",
        "copula",
        "log-gaussian",
        "skewed-peak",
    ],
)
@pytest.mark.filterwarnings("ignore:The posterior presses")
def test_priors(prior):
    testing.check_prior(prior)


@pytest.mark.parametrize(
    ("sampler", "prior", "repetitions"),
    [
        pytest.param("allocation-free", "adaptive", 200, marks=pytest.mark.thorough),
        pytest.param("collapsed", "pitman-yor", 80, marks=pytest.mark.thorough),
        pytest.param("slice", "dpm", 60, marks=pytest.mark.thorough),
        ("rjmcmc", "nnts", 150),
        pytest.param("arcs", "unimodal", 60, marks=pytest.mark.thorough),
    ],
)
def test_samplers_pass_simulation_based_calibration(sampler, prior, repetitions):
    testing.check_sampler(sampler, prior, repetitions=repetitions)


@pytest.mark.parametrize("estimator", ["bayes", "nnts-aic", "nnts-bic", "kde"])
def test_estimators(estimator):
    testing.check_estimator(estimator)


@pytest.mark.parametrize("backend", ["numba", "numpy"])
def test_backends(backend):
    testing.check_backend(backend)


def basis_with(log_kernel):
    return type("Broken", (DVP,), {"log_kernel": staticmethod(log_kernel)})()


@pytest.mark.parametrize(
    ("basis", "message"),
    [
        (basis_with(lambda offset, degree: degree * np.log(np.cos(offset))), "never NaN"),
        (basis_with(lambda offset, degree: np.cos(offset)), "must sharpen"),
        (basis_with(lambda offset, degree: -degree * np.cos(offset)), "peak"),
        (basis_with(lambda offset, degree: -degree * (offset - 0.9) ** 2 / 9), "periodic"),
        (basis_with(lambda offset, degree: np.exp(degree * (np.cos(offset) - 1))), "the log"),
        (basis_with(lambda offset, degree: 0.0), "a value for each"),
        (basis_with(lambda offset, degree: float(offset)), "raised TypeError"),
        (type("Broken", (VonMises,), {"size": lambda self, degree: degree / 2})(), "whole number"),
    ],
)
def test_broken_bases(basis, message):
    with pytest.raises(testing.ConformanceError, match=message):
        testing.check_basis(basis)


class Unseeded(DPM):
    def sample(self, count, *, basis="dvp", rng=None):
        return super().sample(count)


class Negative(DPM):
    def sample(self, count, *, basis="dvp", rng=None):
        return cd.FourierSeries(np.full((count, 1), 0.9))


class Orphan(cd.Prior):
    def sample(self, count, *, basis="dvp", rng=None):
        return DPM().sample(count, rng=rng)


@pytest.mark.parametrize(
    ("prior", "message"),
    [(Unseeded(), "from rng"), (Negative(), "integrate to 1"), (Orphan(), "No sampler")],
)
def test_broken_priors(prior, message):
    with pytest.raises(testing.ConformanceError, match=message):
        testing.check_prior(prior)


class HalfListening(AllocationFree):
    def start(self, prior, basis, observations, *rest):
        return super().start(prior, basis, observations.tempered(0.5), *rest)


class OwnSeed(AllocationFree):
    def start(self, prior, basis, observations, backend, rng, roughness):
        return super().start(
            prior, basis, observations, backend, np.random.default_rng(), roughness
        )


@pytest.mark.parametrize(
    ("sampler", "message"), [(HalfListening(), "not from the posterior"), (OwnSeed(), "from rng")]
)
@pytest.mark.thorough
def test_broken_samplers(sampler, message):
    with pytest.raises(testing.ConformanceError, match=message):
        testing.check_sampler(sampler, "adaptive")


class IgnoresCounts(KDE):
    def estimate(self, observations, backend, rng):
        return super().estimate(
            attrs.evolve(observations, counts=observations.counts * 0 + 1), backend, rng
        )


def test_broken_estimator():
    with pytest.raises(testing.ConformanceError, match=r"L1 error.*counts in cells"):
        testing.check_estimator(IgnoresCounts())


class SkipsOne(NumpyBackend):
    def run(self, tasks):
        super().run(tasks[1:])


def test_broken_backend():
    with pytest.raises(testing.ConformanceError, match="each task's results"):
        testing.check_backend(SkipsOne())
