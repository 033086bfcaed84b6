"""Compile portable programs for the GPU with numba-cuda, and launch them, a task to a warp.

All the lanes of a warp take the program's steps together, on the same numbers, and so write the
same values. They part only inside `lanewise` functions, and meet again at the end of each.
"""

import inspect
import warnings
from contextlib import suppress
from functools import cache
from typing import Any

import numpy as np
from numba import config, cuda

from circdens.compute import bind
from circdens.compute.programs import Function
from circdens_builtin.backends.caching import cache_suffix, is_importable
from circdens_builtin.backends.packing import Batch, Slot

# The simulator's threads do not keep in step.
_LANES = 1 if config.ENABLE_CUDASIM else 32

# numba-cuda calls this alias when it first compiles, and NumPy 2.5 no longer has it.
vars(np).setdefault("row_stack", np.vstack)


@cuda.jit(device=True)  # type: ignore[untyped-decorator]
def _own_turns(count: int) -> range:
    return range(cuda.threadIdx.x, count, _LANES)


def _dealt_out(function: Function) -> Function:
    bound, code = bind(function, _on_device), function.__code__
    # Numba lets nothing else go by a built-in's name.
    names = tuple("own_turns" if name == "range" else name for name in code.co_names)
    bound.__code__, bound.__globals__["own_turns"] = code.replace(co_names=names), _own_turns
    turns = cuda.jit(bound, device=True)

    def then_meet(*arguments: Any) -> None:
        turns(*arguments)
        cuda.syncwarp()

    def then_add(*arguments: Any) -> Any:
        total = turns(*arguments)
        cuda.syncwarp()
        # Adding in pairs leaves the very same bits in every lane.
        for distance in (16, 8, 4, 2, 1):
            total += cuda.shfl_xor_sync(0xFFFFFFFF, total, distance)
        return total

    return then_meet if inspect.signature(function).return_annotation is None else then_add


@cache
def _on_device(function: Function) -> Function:
    is_dealt = "lanewise" in vars(function) and _LANES > 1
    source = _dealt_out(function) if is_dealt else bind(function, _on_device)
    compiled: Function = cuda.jit(source, device=True)
    return compiled


def _argument(part: Any, tuple_types: list[type]) -> str:
    """Source code that cuts one task's argument out of the packed arrays."""
    if isinstance(part, Slot):
        own, *sizes = (f"layout[task, {part.number}, {i}]" for i in range(1 + part.dimensions))
        ranges = [f":{size}" for size in sizes]
        return f"slot{part.number}[{', '.join([*ranges[:-1], own, *ranges[-1:]])}]"
    items = "".join(f"{_argument(item, tuple_types)}, " for item in part)
    if not hasattr(part, "_fields"):
        return f"({items})"
    tuple_types.append(type(part))
    return f"Tuple{len(tuple_types) - 1}({items})"


@cache
def _kernel(program: Function, source: str, tuple_types: tuple[type, ...]) -> Any:
    names: dict[str, Any] = {f"Tuple{number}": kind for number, kind in enumerate(tuple_types)}
    names |= {"__name__": __name__, "cuda": cuda, "program": _on_device(program)}
    # Numba must see every argument by name, so the few lines that unpack them are generated.
    exec(compile(source, __file__, "exec"), names)
    names["kernel"].__qualname__ += cache_suffix(program, __file__, source)
    kernel = cuda.jit(names["kernel"])
    if is_importable(program) and _LANES > 1:
        with suppress(RuntimeError):  # No folder can be written to, so each process compiles.
            kernel.enable_caching()
    return kernel


def kernel_for(batch: Batch) -> Any:
    """A kernel of (layout, slot0, slot1, ...) in which block i, of one warp, runs task i."""
    tuple_types: list[type] = []
    source = (
        f"def kernel(layout, {', '.join(f'slot{slot.number}' for slot in batch.slots)}):\n"
        "    task = cuda.blockIdx.x\n"
        f"    program{_argument(batch.structure, tuple_types)}\n"
    )
    return _kernel(batch.program, source, tuple(tuple_types))


def launch(batch: Batch) -> None:
    arrays = [
        cuda.device_array(slot.packed_shape) if slot.is_scratch else cuda.to_device(slot.pack())
        for slot in batch.slots
    ]
    with warnings.catch_warnings():
        # Small batches are the caller's choice.
        warnings.filterwarnings("ignore", message=".*Grid size")
        kernel_for(batch)[len(batch.tasks), _LANES](cuda.to_device(batch.layout), *arrays)
    cuda.synchronize()
    for slot in sorted(batch.slots, key=lambda slot: slot.is_scratch):
        if rows := batch.rows_wanted(slot):
            slot.unpack(arrays[slot.number][:rows].copy_to_host())
