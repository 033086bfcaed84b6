"""The toolkit for logic that is written once and runs on every backend."""

from circdens.compute.programs import (
    Record,
    Task,
    array_form,
    bind,
    inlined,
    new_record,
    portable,
    scratch,
)

__all__ = ["Record", "Task", "array_form", "bind", "inlined", "new_record", "portable", "scratch"]
