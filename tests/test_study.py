"""The simulation study: its families, its independence of workers, and resuming."""

import sqlite3
import subprocess
import sys
import time
from contextlib import closing, suppress
from pathlib import Path

import attrs
import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import circdens as cd
from circdens import study
from circdens.study import runner

SMALL = study.Design(methods=("pc", "nBIC"), sizes=(15,), alphas=2, repetitions=3)


@pytest.fixture(scope="module")
def rows(tmp_path_factory):
    return study.run(SMALL, tmp_path_factory.mktemp("study"), jobs=1)


def test_the_default_design_is_the_papers():
    assert len(study.Design().cases()) == 7200


def test_skewed_family_has_its_closed_form_constant():
    constant = 2 * np.pi * (special.i0(2.1) - 0.7 * np.sin(1) * special.i1(2.1))
    assert study.skewed_von_mises(0.7).pdf(np.pi) == pytest.approx(
        (1 - 0.7 * np.sin(1)) * np.exp(2.1) / constant
    )


def test_samples_follow_their_target():
    target, edges = study.chaotic(2), np.linspace(0, 2 * np.pi, 21)
    expected = target.pdf(np.arange(0.5, 2000) * np.pi / 1000).reshape(20, -1).sum(axis=1)
    counts = np.histogram(target.sample(5000, rng=0), edges)[0]
    assert stats.chisquare(counts, 5000 * expected / expected.sum()).pvalue > 1e-3


def test_bootstrap_interval_is_near_the_normal_one():
    values = np.random.default_rng(0).normal(size=400)
    normal = values.mean() + np.array([-1.96, 1.96]) * values.std() / 20
    np.testing.assert_allclose(study.bootstrap_interval(values), normal, atol=0.01)


@pytest.mark.thorough
def test_results_do_not_depend_on_the_workers(rows, tmp_path):
    assert len(rows) == 24
    assert study.run(SMALL, tmp_path, jobs=2) == rows


@pytest.mark.thorough
def test_a_dask_cluster_gives_the_same(rows, tmp_path):
    from distributed import LocalCluster

    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": None,
    }
    with LocalCluster(**options) as cluster:
        assert study.run(SMALL, tmp_path, scheduler=cluster.scheduler_address) == rows


def stored(folder):
    with (
        suppress(sqlite3.OperationalError),
        closing(sqlite3.connect(folder / "study.sqlite")) as store,
    ):
        return store.execute("SELECT count(*) FROM fits").fetchone()[0]
    return 0


@pytest.mark.thorough
def test_a_killed_study_resumes_without_repeating_work(rows, tmp_path, monkeypatch):
    program = (
        "import sys, time; from circdens.study import Design, run, runner\n"
        "score = runner._score\n"
        "is_last = lambda batch: len(batch.cases) > 1 and batch.method == 'nBIC'\n"
        "runner._score = lambda batch: time.sleep(600) if is_last(batch) else score(batch)\n"
        f"run({SMALL!r}, sys.argv[1], jobs=1)"
    )
    with subprocess.Popen([sys.executable, "-c", program, tmp_path]) as process:
        while stored(tmp_path) < 13 and process.poll() is None:
            time.sleep(0.05)
        process.kill()
    fitted, score = [], runner._score
    monkeypatch.setattr(runner, "_score", lambda batch: fitted.extend(batch.cases) or score(batch))
    assert study.run(SMALL, tmp_path, jobs=1) == rows
    assert len(fitted) == 11
    with pytest.raises(cd.InputError, match="seed = 0, not 1"):
        study.run(attrs.evolve(SMALL, seed=1), tmp_path)


@pytest.mark.thorough
def test_the_command_writes_tables_and_five_figures(command):
    methods = "pd,pc,nAIC,nBIC,fdbayes,kde,pitman-yor"
    status, output, _ = command(
        "study", "--quick", "--methods", methods, "--sizes", 10, "--repetitions", 2, "--jobs", 1
    )
    assert status == 0
    assert "pd or pc is lowest in" in output
    losses, means = pd.read_csv("study/losses.csv"), pd.read_csv("study/means.csv")
    assert len(losses) == 7 * 2 * 3 * 2
    assert means[means.loss == "kl"]["mean"].mean() == pytest.approx(losses.kl.mean())
    assert len(list(Path("study").glob("figure?.png"))) == 5
