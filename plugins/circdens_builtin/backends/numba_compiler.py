"""Compile portable programs with Numba, and cache them across processes."""

import hashlib
import inspect
import threading
from concurrent.futures import Future
from functools import cache
from pathlib import Path
from types import CodeType
from typing import Any

import numba
import numpy as np

from circdens.compute import Task, bind
from circdens.compute.kernels import vector_floor, vector_log
from circdens.compute.programs import Function, globals_used, is_portable
from circdens.progress import announce

_OPTIONS: dict[str, Any] = {
    # Programs allocate nothing, and counting references would cost more than their arithmetic.
    "_nrt": False,
    # Not "nnan" or "ninf": a log density may be minus infinity.
    "fastmath": {"contract", "reassoc", "nsz", "arcp"},
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
}
_SECONDS_BEFORE_NOTICE = 1.5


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
    compiled: Function = numba.njit(bind(source, _helper), **options)
    return compiled


def _describe(code: CodeType) -> bytes:
    constants = [_describe(c) if isinstance(c, CodeType) else c for c in code.co_consts]
    return code.co_code + repr((code.co_names, constants)).encode()


@cache
def _fingerprint(function: Function) -> str:
    """A hash of the function and of every helper and constant that it reaches."""
    digest = hashlib.sha256(_describe(function.__code__))
    for _, value in globals_used(function):
        if is_portable(value):
            digest.update(_fingerprint(value).encode())
        elif isinstance(value, int | float | tuple):
            digest.update(repr(value).encode())
    return digest.hexdigest()


@cache
def _entry_point(program: Function) -> Any:
    bound = bind(program, _helper)
    # Numba checks only the program's own file for changes. Its cache is keyed by name, though.
    recipe = _fingerprint(program).encode() + Path(__file__).read_bytes()
    bound.__qualname__ += "_" + hashlib.sha256(recipe).hexdigest()[:12]
    has_file = Path(inspect.getfile(program)).is_file()
    return numba.njit(bound, nogil=True, cache=has_file, **_OPTIONS)


def ready(task: Task) -> Function:
    """The task's program, compiled or loaded from the cache. Plain Python is left as it is."""
    if not is_portable(task.program):
        return task.program
    dispatcher: Function = _entry_point(task.program)
    if not _entry_point(task.program).signatures:
        _compile_patiently(dispatcher, tuple(map(numba.typeof, task.arguments)))
    return dispatcher


def _compile_patiently(dispatcher: Any, signature: tuple[Any, ...]) -> None:
    """Compile on a thread of its own, so that the caller can announce it and answer Ctrl-C."""
    outcome: Future[None] = Future()

    def work() -> None:
        try:
            outcome.set_result(dispatcher.compile(signature))
        except Exception as error:
            outcome.set_exception(error)

    thread = threading.Thread(target=work, daemon=True)
    thread.start()
    thread.join(_SECONDS_BEFORE_NOTICE)
    if thread.is_alive() and dispatcher.stats.cache_misses:
        announce("compiling for this machine; it takes up to half a minute, and happens once.")
    outcome.result()
