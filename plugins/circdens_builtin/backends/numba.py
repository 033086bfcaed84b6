"""Run compiled programs on threads."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import attrs

import circdens as cd
from circdens.compute import Task
from circdens_builtin.validators import between

T = TypeVar("T")
U = TypeVar("U")

_this_thread = threading.local()


@attrs.frozen
class NumbaBackend(cd.Backend):
    """Compiled once, cached on disk, and run with one chain to a thread."""

    threads: int | None = attrs.field(
        default=None, validator=attrs.validators.optional(between(1, whole=True))
    )
    """By default, NUMBA_NUM_THREADS or else every core available."""

    @property
    def _workers(self) -> int:
        import numba

        return self.threads or int(numba.config.NUMBA_NUM_THREADS)

    @property
    def batch_size(self) -> int:
        return 8 * self._workers

    def run(self, tasks: Sequence[Task]) -> None:
        from circdens_builtin.backends.numba_compiler import ready

        calls = [(ready(task), task.arguments) for task in tasks]
        self.map(lambda call: call[0](*call[1]), calls)

    def map(self, function: Callable[[T], U], items: Sequence[T]) -> list[U]:
        workers = min(self._workers, len(items))
        if workers <= 1 or vars(_this_thread):
            return super().map(function, items)
        pool = ThreadPoolExecutor(workers, initializer=lambda: setattr(_this_thread, "busy", True))
        try:
            return list(pool.map(function, items))
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
