"""The toolkit for logic that is written once and runs on every backend.

A portable function allocates nothing and uses only scalars, `math`, arrays, records, named tuples
of these, and other portable functions called by their bare names. Such code can be interpreted,
compiled for the CPU and compiled for a GPU. `kernels`, `linear_algebra` and `random` hold some.
"""

from circdens.compute.programs import (
    Record,
    Task,
    array_form,
    bind,
    inlined,
    lanewise,
    layout_of,
    new_record,
    portable,
    scratch,
    specialised,
)

__all__ = [
    "Record",
    "Task",
    "array_form",
    "bind",
    "inlined",
    "lanewise",
    "layout_of",
    "new_record",
    "portable",
    "scratch",
    "specialised",
]
