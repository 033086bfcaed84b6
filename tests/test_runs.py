"""How chains are run: seeds, threads, convergence, progress and interruption."""

import signal
import subprocess
import sys

import attrs
import numpy as np
import pytest
from arviz_stats.base import array_stats
from scipy.signal import lfilter

import circdens as cd
from asv_bench.targets import TARGETS, sample
from circdens.compute import scratch
from circdens.framework.diagnostics import r_hat_and_ess
from circdens.system import progress
from circdens_builtin import DPM, NNTS, Bayes, NumbaBackend, RunLength
from circdens_builtin.samplers.mixture.state import SLOTS
from tests.support.contract import CASES

GRID = np.linspace(0, 2 * np.pi, 500, endpoint=False)


def test_a_seed_gives_one_result_on_any_number_of_threads():
    values = sample("M13", 400, 0)
    one, *others = (
        cd.fit(values, rng=3, backend=NumbaBackend(n)).draws(GRID[::50]) for n in (1, 2, 5)
    )
    for other in others:
        np.testing.assert_array_equal(one, other)
    assert not np.array_equal(one[0], one[1])
    assert cd.fit(values, rng=4).draws(1.0)[0, 0] != cd.fit(values, rng=3).draws(1.0)[0, 0]


@pytest.mark.parametrize("sampler", ["allocation-free", "slice", "collapsed"])
def test_a_task_that_runs_out_of_room_gives_the_same_draws(sampler, monkeypatch):
    def draws():
        estimator = Bayes(prior="dpm", sampler=sampler, chains=1, run_length=RunLength(60))
        with pytest.warns(cd.ConvergenceWarning):
            return cd.fit(sample("M8", 20, 0), estimator=estimator, rng=0).draws(GRID[::50])

    roomy, starts = draws(), []

    def cramped(rows, columns, rows_wanted):
        starts.append(rows)
        return scratch(SLOTS + 40, columns, rows_wanted=rows_wanted)

    monkeypatch.setattr("circdens_builtin.samplers.mixture.chain.scratch", cramped)
    np.testing.assert_allclose(draws(), roomy, rtol=1e-9)
    assert len(starts) > 3


@pytest.mark.parametrize("case", ["adaptive", "slice", "collapsed", "rjmcmc", "unimodal"])
def test_a_slow_machine_gives_the_same_draws(case):
    class InShortStretches(NumbaBackend):
        stretch_seconds = 0.009

    data, estimator = CASES[case]
    estimator = attrs.evolve(estimator, run_length=RunLength(60, 40))
    with pytest.warns(cd.ConvergenceWarning):
        usual, cut = (
            cd.fit(data, estimator=estimator, backend=backend, rng=0).draws(data.values)
            for backend in (NumbaBackend(), InShortStretches())
        )
    np.testing.assert_allclose(usual, cut, rtol=1e-7)


def test_a_batch_gives_what_single_fits_give():
    samples = [sample("M7", size, 0) for size in (5, 300, 40)]
    for values, seed, fit in zip(
        samples, [4, 5, 6], cd.fit_many(samples, rng=[4, 5, 6]), strict=True
    ):
        np.testing.assert_array_equal(fit.pdf(GRID), cd.fit(values, rng=seed).pdf(GRID))
    assert cd.fit_many([]) == []


def test_more_precision_can_be_asked_for():
    diagnostics = cd.fit(sample("M7", 50, 0), ess=3000, rng=0).diagnostics
    assert diagnostics.ess >= 3000
    assert diagnostics.r_hat <= 1.01


def test_a_fit_that_has_not_converged_says_so():
    with pytest.warns(cd.ConvergenceWarning, match="higher ess"):
        fit = cd.fit(sample("M19", 100, 0), estimator=Bayes(run_length=RunLength(30)), rng=0)
    assert not fit.diagnostics.converged
    assert "NOT CONVERGED" in fit.summary()


def test_diagnostics_match_arviz():
    draws = lfilter([1], [1, -0.7], np.random.default_rng(0).normal(size=(4, 600, 3)), axis=1)
    draws[0, :, 1] += 1
    draws[0, :, 2] *= 2
    r_hat, ess = r_hat_and_ess(np.exp(draws / 10))
    axes = {"chain_axis": 0, "draw_axis": 1}
    np.testing.assert_allclose(r_hat, array_stats.rhat(np.exp(draws / 10), **axes), atol=1e-4)
    np.testing.assert_allclose(ess, array_stats.ess(draws, **axes), rtol=0.05)


def test_stuck_chains_are_caught_and_ties_are_not():
    stuck = np.broadcast_to(np.arange(1.0, 5)[:, None, None], (4, 500, 1))
    assert r_hat_and_ess(stuck)[0] > 2
    assert r_hat_and_ess(np.ones((4, 500, 1)))[0] < 1.01


@pytest.mark.parametrize("prior", ["dpm", "sieve"])
@pytest.mark.thorough
def test_default_sampler_escapes_the_trap_at_degree_1(prior):
    fit = cd.fit(sample("chaos2", 1000, 0), prior=prior, rng=0)
    assert 12 < np.mean(fit.result.traces["degree"]) < 22
    assert cd.losses.l1(TARGETS["chaos2"](GRID), fit.pdf(GRID)) < 0.13


@pytest.mark.thorough
def test_slice_sampler_reports_the_trap():
    estimator = Bayes(prior="dpm", sampler="slice", run_length=RunLength(6000, 1000, 10))
    with pytest.warns(cd.ConvergenceWarning):
        cd.fit(sample("chaos2", 1000, 0), estimator=estimator, rng=0)


@pytest.mark.parametrize(("prior", "sweeps"), [("dpm", 80_000), ("nnts", 1_000_000)])
def test_the_papers_run_lengths(prior, sweeps):
    fit = cd.fit(
        sample("M2", 20, 0), estimator=Bayes(prior=prior, run_length="paper", chains=1), rng=0
    )
    assert (fit.diagnostics.sweeps, fit.diagnostics.draws) == (sweeps, 20_000)
    assert sum(fit.degree_probabilities.values()) == pytest.approx(1)


@pytest.mark.parametrize("prior", ["sieve", DPM(max_degree=20), NNTS()])
def test_pressing_on_the_top_degree_is_reported(prior):
    with pytest.warns(cd.FitWarning, match='top degree.*"adaptive"'):
        fit = cd.fit(sample("sharp", 100, 0), prior=prior, rng=0)
    assert "top degree" in fit.summary()


def test_a_run_that_is_far_too_slow_stops_before_its_cap(monkeypatch):
    def sweeps(ess):
        found = np.array([1.5]), np.array([ess])
        monkeypatch.setattr("circdens_builtin.estimators.runs.r_hat_and_ess", lambda _: found)
        with pytest.warns(cd.ConvergenceWarning):
            fit = cd.fit([1, 2], estimator=Bayes(prior="dpm", chains=1, ess=20), rng=0)
        return fit.diagnostics.sweeps

    assert sweeps(1.0) <= sweeps(19.0) / 2


def test_progress_is_shown_only_to_someone_watching(capsys, monkeypatch):
    monkeypatch.setattr(progress, "_QUIET_SECONDS", 0)
    cd.fit([1, 2.5], rng=0)
    assert "fitting" not in capsys.readouterr().err
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    cd.fit([1, 2.5], rng=0)
    assert "fitting" in capsys.readouterr().err


@pytest.mark.thorough
def test_ctrl_c_stops_a_long_fit():
    program = (
        "import circdens as cd, circdens_builtin as b\n"
        "cd.fit([1, 2.5]); print('ready', flush=True)\n"
        "cd.fit([1, 2.5], estimator=b.Bayes(run_length=b.RunLength(10**10, thin=10**5)))"
    )
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", program], **pipes) as process:
        assert process.stdout.readline() == "ready\n"
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(0.5)
        process.send_signal(signal.SIGINT)
        try:
            assert "KeyboardInterrupt" in process.communicate(timeout=60)[1]
        finally:
            process.kill()


def test_compiled_code_is_cached_and_heavy_imports_wait(turtles):
    program = (
        "import sys, circdens as cd\n"
        "assert not {'numba', 'scipy', 'matplotlib', 'circdens_builtin'} & set(sys.modules)\n"
        "cd.fit([1, 2.5])\n"
        "from circdens_builtin.backends.numba_compiler import entry_point\n"
        "from circdens_builtin.samplers.allocation_free.sweep import advance\n"
        "from circdens_builtin.samplers.families.choice import CIRCLE\n"
        "stats = entry_point(CIRCLE.bound(advance)).stats\n"
        "assert stats.cache_hits and not stats.cache_misses"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
