"""Lay out the arguments of many tasks as a few large arrays, for one kernel launch."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import circdens as cd
from circdens.compute import Task
from circdens.compute.programs import Function, Scratch, map_arguments


class Slot(NamedTuple):
    """How one leaf of the tasks' arguments is laid out."""

    number: int
    dimensions: int
    shared: bool
    """Whether every task has the very same array, which is then sent once."""


def _leaves(arguments: Any) -> list[Any]:
    found: list[Any] = []
    map_arguments(found.append, arguments)
    return found


class Batch:
    """Tasks with the same program and argument types."""

    def __init__(self, tasks: Sequence[Task]) -> None:
        self.tasks, self.program = tasks, tasks[0].program
        self._columns = list(zip(*(_leaves(task.arguments) for task in tasks), strict=True))
        self.slots = [
            Slot(
                i,
                np.ndim(first := leaves[0]),
                np.ndim(first) > 0 and len(tasks) > 1 and all(leaf is first for leaf in leaves),
            )
            for i, leaves in enumerate(self._columns)
        ]
        self.shapes = np.zeros(
            (len(self.slots), max(s.dimensions for s in self.slots) or 1, len(tasks)), np.int64
        )
        for slot, leaves in zip(self.slots, self._columns, strict=True):
            if slot.dimensions:
                self.shapes[slot.number, : slot.dimensions] = np.transpose(
                    [leaf.shape for leaf in leaves]
                )

    @property
    def structure(self) -> Any:
        """The tasks' nest of tuples, with the number of a slot in place of each leaf."""
        numbers = iter(range(len(self.slots)))
        return map_arguments(lambda _: next(numbers), self.tasks[0].arguments)

    def packed_shape(self, slot: Slot) -> tuple[int, ...]:
        # The task comes last, so that neighbouring threads read neighbouring addresses.
        padded = self.shapes[slot.number, : slot.dimensions].max(axis=1).clip(1).tolist()
        return (*padded, 1 if slot.shared else len(self.tasks))

    @property
    def nbytes(self) -> int:
        sizes = (np.asarray(leaves[0]).itemsize for leaves in self._columns)
        return sum(
            int(np.prod(self.packed_shape(s))) * n for s, n in zip(self.slots, sizes, strict=True)
        )

    def _places(self, slot: Slot) -> Iterator[tuple[Any, tuple[Any, ...]]]:
        for task, leaf in enumerate(self._columns[slot.number][: 1 if slot.shared else None]):
            yield leaf, (*map(slice, np.shape(leaf)), task)

    def is_scratch(self, slot: Slot) -> bool:
        return isinstance(self._columns[slot.number][0], Scratch)

    def rows_wanted(self, slot: Slot) -> int:
        """How much of a packed array must come back. Scratch knows only once the rest is back."""
        if self.is_scratch(slot):
            return int(max(leaf.rows_wanted() for leaf in self._columns[slot.number]))
        return 0 if slot.shared else self.packed_shape(slot)[0]

    def pack(self, slot: Slot) -> NDArray[Any]:
        packed = np.zeros(self.packed_shape(slot), np.asarray(self._columns[slot.number][0]).dtype)
        for leaf, place in self._places(slot):
            packed[place] = leaf
        return packed

    def unpack(self, slot: Slot, packed: NDArray[Any]) -> None:
        for leaf, place in self._places(slot):
            if isinstance(leaf, np.void):
                for name in leaf.dtype.names or ():
                    leaf[name] = packed[place][name]
            elif isinstance(leaf, np.ndarray) and leaf.flags.writeable:
                leaf[: len(packed)] = packed[place]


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
