"""Compile portable programs with Numba, and cache them across processes."""

import os
import pickle
import subprocess
import sys
import threading
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, cast

import attrs
import numba
import numpy as np
from numba.core.event import Listener, install_listener

import circdens as cd
from circdens.compute import Task, bind
from circdens.compute.kernels import vector_floor, vector_log
from circdens.compute.programs import Function, is_portable
from circdens.kit import announce
from circdens_builtin.backends.caching import cache_suffix, fingerprint, is_importable

_OPTIONS: dict[str, Any] = {
    # Programs allocate nothing, and counting references would cost more than their arithmetic.
    "_nrt": False,
    # Not "nnan" or "ninf": a log density may be minus infinity.
    "fastmath": {"contract", "reassoc", "nsz", "arcp"},
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
}
_COMPILING = threading.Lock()
_NOTICED = threading.Event()
_NOTICE = "compiling for this machine; it takes some seconds, and happens once."
_SECONDS_BEFORE_NOTICE = 2.5


def _vector_log(value: float) -> float:
    """A logarithm from integer and floating-point arithmetic alone, good to about 1e-14."""
    bits = np.float64(value).view(np.int64)
    exponent = (bits - 0x3FE6A09E667F3BCD) >> 52  # leaves a mantissa within root 2 of 1
    mantissa = np.int64(bits - (exponent << 52)).view(np.float64)
    z = (mantissa - 1) / (mantissa + 1)
    q = z * z
    tail = 2 / 9 + q * (2 / 11 + q * (2 / 13 + q * (2 / 15)))
    series = 2 + q * (2 / 3 + q * (2 / 5 + q * (2 / 7 + q * tail)))
    return float(np.int32(exponent) * 0.6931471805599453 + z * series)


def _vector_floor(value: float) -> float:
    return float(np.floor(value))


@cache
def _helper(function: Function) -> Function:
    source = {vector_log: _vector_log, vector_floor: _vector_floor}.get(function, function)
    inline = "inlined" in vars(function) or function.__module__ == vector_log.__module__
    options = _OPTIONS | {"no_cpython_wrapper": True, "forceinline": inline}
    bound = bind(source, _helper)
    # Programs loaded from the cache share any symbols that have one name, whatever their code.
    bound.__qualname__ += "_" + fingerprint(source)[:12]
    compiled: Function = numba.njit(bound, **options)
    return compiled


@cache
def entry_point(program: Function) -> Any:
    bound = bind(program, _helper)
    bound.__qualname__ += cache_suffix(program, __file__)
    dispatcher = numba.njit(bound, nogil=True, **_OPTIONS)
    if is_importable(program):
        with suppress(RuntimeError):  # No folder can be written to, so each process compiles.
            dispatcher.enable_caching()
    return dispatcher


class _NotCachedError(Exception):
    pass


@attrs.frozen
class _StopCompiling(Listener):  # type: ignore[misc]
    dispatcher: Any

    def on_start(self, event: Any) -> None:
        if event.data["dispatcher"] is self.dispatcher:
            raise _NotCachedError

    def on_end(self, event: Any) -> None:
        pass


def _loads_from_cache(dispatcher: Any, signature: tuple[Any, ...]) -> bool:
    """Numba itself judges its cache. What it cannot read there is removed."""
    try:
        with install_listener("numba:compile", _StopCompiling(dispatcher)):
            dispatcher.compile(signature)
    except _NotCachedError:
        return False
    except Exception:
        for damaged in Path(dispatcher.stats.cache_path).glob(f"*{dispatcher.__qualname__}-*"):
            damaged.unlink(missing_ok=True)
        return False
    return True


def _signature(task: Task) -> tuple[Any, ...]:
    return tuple(map(numba.typeof, task.arguments))


def ready(task: Task) -> Function:
    """The task's program, compiled or loaded from the cache. Plain Python is left as it is."""
    if not is_portable(task.program):
        return task.program
    with _COMPILING:
        dispatcher = entry_point(task.program)
        if not dispatcher.signatures:
            signature = _signature(task)
            if dispatcher.stats.cache_path and not _loads_from_cache(dispatcher, signature):
                # Most draws are mixtures, and a second process would take longer than their sum.
                _fill_cache(task, cd.Mixtures.typical_task())
            dispatcher.compile(signature)
    return cast(Function, dispatcher)


def _announce_once() -> None:
    if not _NOTICED.is_set():
        _NOTICED.set()
        announce(_NOTICE)


def _fill_cache(*tasks: Task) -> None:
    """Compile in another process, and leave any error for the caller's own attempt to raise.

    Freshly compiled code calls helpers that were optimised apart from it, and so differs from
    cached code in the last bits. This way even the first run gives the seed's usual result. It also
    lets Ctrl-C through, and frees the compiler's memory.
    """
    jobs = [(vars(t.program).get("recipe", cd.ready(t.program)), _signature(t)) for t in tasks]
    notice = threading.Timer(_SECONDS_BEFORE_NOTICE, _announce_once)
    notice.start()
    try:
        with suppress(OSError):  # An embedded Python may have no program to start.
            subprocess.run(
                [sys.executable or "", "-P", "-m", f"{__package__}.numba_worker", str(os.getpid())],
                input=pickle.dumps(jobs),
                env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
                capture_output=True,
                check=False,
            )
    finally:
        notice.cancel()
