import os

import matplotlib
import pytest
from hypothesis import settings
from joblib import Parallel, delayed
from matplotlib import pyplot

import circdens as cd
from circdens.cli import main
from tests.support.contract import outcome

matplotlib.use("agg")
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


def pytest_sessionstart(session):
    """Left to themselves, the workers would each compile the same programs at once."""
    if workers := session.config.getoption("numprocesses", None):
        os.environ.setdefault("OMP_NUM_THREADS", "1")  # Every core has a worker already.
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # They share what they import.
        cases = ["torus, tilted", "adaptive", "slice", "collapsed", "unimodal", "rjmcmc"]
        Parallel(workers, batch_size=1)(delayed(outcome)(case, "numba") for case in cases)


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    pyplot.close("all")


@pytest.fixture(scope="session")
def turtles():
    return cd.fit(cd.datasets.turtles(), "compass", rng=0)


@pytest.fixture
def command(capsys, tmp_path, monkeypatch):
    """Run circdens in an empty folder, and return its status, output and errors."""
    monkeypatch.chdir(tmp_path)

    def run(*words):
        status = main([str(word) for word in words])
        return status, *capsys.readouterr()

    return run
