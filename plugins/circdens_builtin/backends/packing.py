"""Lay out the arguments of many tasks as a few large arrays, for one kernel launch."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import circdens as cd
from circdens.compute import Task
from circdens.compute.programs import Function, Scratch, map_arguments


class Slot(NamedTuple):
    """One leaf of the tasks' arguments."""

    number: int
    leaves: list[Any]
    """One for each task, but that an array which tasks share is there once."""
    shapes: NDArray[np.int64]
    """Shaped (leaf, axis)."""

    @property
    def dimensions(self) -> int:
        return int(self.shapes.shape[1])

    @property
    def is_scratch(self) -> bool:
        return isinstance(self.leaves[0], Scratch)

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.asarray(self.leaves[0]).dtype

    @property
    def packed_shape(self) -> tuple[int, ...]:
        """Neighbouring lanes read neighbouring addresses, and a table's first rows come first."""
        padded = self.shapes.max(axis=0).clip(1).tolist()
        return (*padded[:-1], len(self.leaves), *padded[-1:])

    def _places(self) -> Iterator[tuple[Any, tuple[Any, ...]]]:
        for number, (leaf, shape) in enumerate(zip(self.leaves, self.shapes.tolist(), strict=True)):
            yield leaf, (*map(slice, shape[:-1]), number, *map(slice, shape[-1:]))

    def pack(self) -> NDArray[Any]:
        packed = np.zeros(self.packed_shape, self.dtype)
        for leaf, place in self._places():
            packed[place] = leaf
        return packed

    def unpack(self, packed: NDArray[Any]) -> None:
        """From all of the packed array, or from its first rows."""
        for leaf, place in self._places():
            if isinstance(leaf, np.void):
                np.asarray(leaf)[...] = packed[place]
            elif isinstance(leaf, np.ndarray) and leaf.flags.writeable:
                leaf[: len(packed[place])] = packed[place]


def _leaves(arguments: Any) -> list[Any]:
    found: list[Any] = []
    map_arguments(found.append, arguments)
    return found


class Batch:
    """Tasks with the same program and argument types."""

    def __init__(self, tasks: Sequence[Task]) -> None:
        self.tasks, self.program, self.slots = tasks, tasks[0].program, list[Slot]()
        columns = list(zip(*(_leaves(task.arguments) for task in tasks), strict=True))
        widest = max(np.ndim(column[0]) for column in columns)
        self.layout = np.zeros((len(tasks), len(columns), 1 + widest), np.int64)
        """For each task and slot, which of the slot's leaves is the task's, and its shape."""
        for number, column in enumerate(columns):
            _, firsts, own = np.unique(
                list(map(id, column)), return_index=True, return_inverse=True
            )
            leaves = [column[first] for first in firsts]
            shapes = np.array(list(map(np.shape, leaves)), np.int64)
            self.slots.append(Slot(number, leaves, shapes))
            self.layout[:, number, : 1 + shapes.shape[1]] = np.column_stack([own, shapes[own]])

    @property
    def structure(self) -> Any:
        """The tasks' nest of tuples, with a slot in place of each leaf."""
        slots = iter(self.slots)
        return map_arguments(lambda _: next(slots), self.tasks[0].arguments)

    @property
    def nbytes(self) -> int:
        return sum(math.prod(slot.packed_shape) * slot.dtype.itemsize for slot in self.slots)

    def rows_wanted(self, slot: Slot) -> int:
        """How much of a packed array must come back. Scratch knows only once the rest is back."""
        if slot.is_scratch:
            rows = int(max(leaf.rows_wanted() for leaf in slot.leaves))
            if slot.dimensions > 1 or not rows:
                return rows
        return slot.packed_shape[0] if len(slot.leaves) == len(self.tasks) else 0


def _kind(task: Task) -> tuple[Function, tuple[Any, ...]]:
    arrays = map(np.asarray, _leaves(task.arguments))
    return task.program, tuple((array.dtype, array.ndim) for array in arrays)


def batches(tasks: Sequence[Task], most_bytes: int) -> Iterator[Batch]:
    """Group like tasks, and halve each group until it fits."""
    groups: dict[Any, list[Task]] = {}
    for task in tasks:
        groups.setdefault(_kind(task), []).append(task)
    pending: list[Sequence[Task]] = list(groups.values())
    while pending:
        batch = Batch(pending.pop())
        if batch.nbytes <= most_bytes:
            yield batch
        elif (half := len(batch.tasks) // 2) > 0:
            pending += [batch.tasks[half:], batch.tasks[:half]]
        else:
            raise cd.InputError(
                f"One task needs {batch.nbytes:,} bytes, and the GPU has {most_bytes:,} free."
            )
