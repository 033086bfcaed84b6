"""Run programs on an NVIDIA GPU, one chain to a warp, and array code in CuPy."""

from collections.abc import Sequence
from functools import cache
from importlib.util import find_spec
from typing import ClassVar

import attrs

import circdens as cd
from circdens.compute import Task
from circdens.compute.programs import is_portable
from circdens.kit import AnyArray, Array
from circdens_builtin.backends.numba import NumbaBackend
from circdens_builtin.validators import between

_BYTES_PER_FIT = 8 * 2**20
"""Four chains of 100 angles, with room for their draws."""
_MOST_FITS = 2048


@cache
def _gpu_objection() -> str | None:
    if not (find_spec("cupy") and find_spec("numba_cuda")):
        return 'it needs CuPy and numba-cuda, which come with the "cupy" extra of circdens'
    try:
        import cupy
        from numba import cuda

        if not (cupy.cuda.runtime.getDeviceCount() and cuda.is_available()):
            return "no NVIDIA GPU was found"
    except Exception as error:  # A missing or mismatched driver raises many kinds.
        return f"no usable NVIDIA GPU was found ({' '.join(str(error).split())[:200]})"
    return None


@attrs.frozen
class CupyBackend(cd.Backend):
    """For batches of many fits; one fit alone is quicker on the CPU.

    A stretch of a chain is one kernel launch. Diagnostics and summaries run on the host.
    """

    # Every launch copies the chains in and out, so launches should be long.
    stretch_seconds: ClassVar[float] = 30.0
    array_batch: ClassVar[int] = 1024

    memory_share: float = attrs.field(default=0.7, validator=between(0.01, 0.95))
    """The most of the device's free memory that one launch may take."""

    def objection(self) -> str | None:
        return _gpu_objection()

    def asarray(self, values: Array) -> AnyArray:
        import cupy

        return cupy.asarray(values)

    def memory_budget(self) -> int:
        import cupy

        return int(self.memory_share * cupy.cuda.Device().mem_info[0])

    @property
    def batch_size(self) -> int:
        return min(max(self.memory_budget() // _BYTES_PER_FIT, 1), _MOST_FITS)

    @property
    def host(self) -> cd.Backend:
        return NumbaBackend()

    def run(self, tasks: Sequence[Task]) -> None:
        from circdens_builtin.backends.cuda_compiler import launch
        from circdens_builtin.backends.packing import batches

        self.host.run([task for task in tasks if not is_portable(task.program)])
        for batch in batches(
            [task for task in tasks if is_portable(task.program)], self.memory_budget()
        ):
            launch(batch)
