"""One copy of the logic gives the same draws on every backend."""

import os
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import circdens as cd
from circdens.compute import Task, portable
from circdens.compute.programs import globals_used, is_portable
from circdens.framework.registry import resolve_backend
from circdens_builtin import CupyBackend, NumbaBackend, NumpyBackend
from circdens_builtin.backends.caching import fingerprint
from circdens_builtin.backends.packing import batches
from circdens_builtin.samplers.allocation_free.sweep import advance
from circdens_builtin.samplers.families.choice import CIRCLE, TILTED, UPRIGHT
from tests.support.contract import CASES, outcome

COMPILED_APART = {"sieve, with refits", "torus", "torus, with flights"}


@pytest.mark.parametrize(
    "case",
    [pytest.param(case, marks=[pytest.mark.thorough] * (case in COMPILED_APART)) for case in CASES],
)
def test_numpy_follows_the_same_path_as_numba(case):
    np.testing.assert_allclose(outcome(case, "numpy"), outcome(case, "numba"), rtol=1e-4)


@pytest.mark.thorough
def test_gpu_kernels_follow_it_in_the_simulator():
    program = (
        "import sys, numpy as np, circdens.testing, circdens_builtin\n"
        "from tests.support.contract import CASES, outcome\n"
        "class Simulated(circdens_builtin.CupyBackend):\n"
        "    objection, memory_budget = lambda self: None, lambda self: 2**28\n"
        "    host = circdens_builtin.NumpyBackend()\n"
        "circdens.testing.check_backend(Simulated())\n"
        "for case in sys.argv[1:]:\n"
        "    np.testing.assert_allclose(outcome(case, Simulated()), outcome(case, 'numpy'), 1e-4)"
    )
    cases = ["adaptive", "torus", "slice", "collapsed", "rjmcmc", "unimodal"]
    environment = os.environ | {
        "NUMBA_ENABLE_CUDASIM": "1",
        "PYTHONPATH": str(Path(__file__).parents[1]),
    }
    subprocess.run(
        [sys.executable, "-W", "ignore", "-c", program, *cases], env=environment, check=True
    )


def test_gpu_batches_fit_the_memory_and_send_shared_arrays_once():
    shared = np.zeros(1000)
    tasks = [Task(print, (shared, np.zeros(size))) for size in range(90, 100)]
    (whole,) = batches(tasks, 10**6)
    assert whole.nbytes == 8 * (1000 + 10 * 99)
    assert [len(batch.tasks) for batch in batches(tasks, 12_000)] == [5, 5]
    with pytest.raises(cd.InputError, match="One task needs"):
        list(batches(tasks, 100))


@pytest.mark.skipif(CupyBackend().objection() is None, reason="there is a GPU")
def test_no_gpu_is_an_error_and_never_a_fallback(command):
    with pytest.raises(cd.PluginError, match="cupy backend is unavailable"):
        cd.fit([1, 2], backend="cupy")
    assert "unavailable" in command("plugins")[1]


def test_use_backend_holds_for_its_block():
    with cd.use_backend("numpy"):
        assert isinstance(resolve_backend(), NumpyBackend)
        assert isinstance(resolve_backend("numba"), NumbaBackend)
    assert isinstance(resolve_backend(), NumbaBackend)


def test_the_cache_key_follows_helpers_and_constants():
    def program(source):
        names = {"portable": portable}
        exec(source + "\n@portable\ndef program(): return helper()", names)
        return fingerprint(names["program"])

    sources = [
        f"K = {k}\n@portable\ndef helper(): return K {sign} 1"
        for k, sign in ("1+", "1+", "2+", "1-")
    ]
    keys = list(map(program, sources))
    assert keys[0] == keys[1]
    assert len(set(keys)) == 3


def test_each_family_has_its_own_key_which_survives_the_trip_to_the_compiler():
    programs = [family.bound(advance) for family in (CIRCLE, UPRIGHT, TILTED)]
    assert len(set(map(fingerprint, programs))) == 3
    for program in programs[1:]:
        assert fingerprint(pickle.loads(pickle.dumps(program.recipe))()) == fingerprint(program)


def test_the_circles_program_holds_nothing_of_tilts():
    def modules(function):
        helpers = [value for _, value in globals_used(function) if is_portable(value)]
        return {function.__module__.rpartition(".")[2]}.union(*map(modules, helpers))

    assert {"tilted", "tilted_moves"} <= modules(TILTED.bound(advance))
    assert not {"tilted", "tilted_moves"} & modules(CIRCLE.bound(advance))


@pytest.mark.thorough
def test_cached_programs_of_different_families_keep_their_own_helpers():
    cases = ["adaptive", "torus, tilted", "torus"]
    program = (
        "import sys, numpy as np\n"
        "from tests.support.contract import outcome\n"
        "for case in sys.argv[1:]:\n"
        "    np.testing.assert_allclose(outcome(case, 'numba'), outcome(case, 'numpy'), 1e-4)"
    )
    command = [sys.executable, "-W", "ignore", "-c", program, *cases]
    subprocess.run(command, cwd=Path(__file__).parents[1], check=True)
