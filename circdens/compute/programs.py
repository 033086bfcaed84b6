"""Portable functions, and how a backend makes them its own."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from types import FunctionType
from typing import Any, NamedTuple, TypeAlias, TypeVar, cast, get_args

import numpy as np

Function: TypeAlias = Callable[..., Any]
Record: TypeAlias = Any
"""One element of a structured array: named scalars and small arrays that a program may change."""

F = TypeVar("F", bound=Function)


class Task(NamedTuple):
    """One call for a backend to make. The program writes its results into its arguments."""

    program: Function
    arguments: tuple[Any, ...]


def portable(function: F) -> F:
    """Mark a function that backends may compile."""
    vars(function)["portable"] = True
    return function


def inlined(function: F) -> F:
    """Mark a portable function that is so hot that passing it its arguments would show."""
    vars(function)["inlined"] = True
    return portable(function)


def lanewise(function: F) -> F:
    """Mark a portable function whose loops a GPU may deal out among the lanes of a warp.

    Each loop is over `range(count)`, with none inside it. Turn i writes only to places of its own,
    and reads no other turn's. Any number returned is a sum over the turns.
    """
    vars(function)["lanewise"] = True
    return portable(function)


def is_portable(value: object) -> bool:
    return isinstance(value, FunctionType) and "portable" in vars(value)


def array_form(loops: Function) -> Callable[[F], F]:
    """Give a portable function a twin in whole-array NumPy, for backends that do not compile."""

    def attach(twin: F) -> F:
        vars(loops)["array_form"] = twin
        return twin

    return attach


def layout_of(kind: Any) -> np.dtype[Any]:
    """A record's layout, from a class that annotates its fields.

    Each is a scalar type, another such class, or `Annotated[Array, element type, *shape]`.
    """
    if parts := get_args(kind):
        return np.dtype((parts[1], parts[2:]))
    if fields := getattr(kind, "__annotations__", None):
        return np.dtype([(name, layout_of(field)) for name, field in fields.items()], align=True)
    return cast(np.dtype[Any], np.dtype(kind))


def new_record(layout: np.dtype[np.void], **fields: Any) -> Record:
    """A record of zeros, but for the fields given."""
    record = np.zeros(1, layout)[0]
    for name, value in fields.items():
        record[name] = value
    return record


class Scratch(np.ndarray[Any, Any]):
    """An array whose contents a program never reads before it writes them, so none are sent."""

    rows_wanted: Callable[[], int] = int
    """How many rows to fetch afterwards. It is called once the other arguments are back."""


def scratch(*shape: int, rows_wanted: Callable[[], int] = int) -> Scratch:
    """Working space or, with `rows_wanted`, room for results."""
    array = np.empty(shape).view(Scratch)
    array.rows_wanted = rows_wanted
    return array


def globals_used(function: Function) -> Iterator[tuple[str, Any]]:
    """The names and values of the globals that a function reads."""
    for name in function.__code__.co_names:
        if name in function.__globals__:
            yield name, function.__globals__[name]


def bind(function: Function, translate: Callable[[Function], Function]) -> Function:
    """A copy of `function` that calls `translate(helper)` in place of each portable helper."""
    helpers = {
        name: translate(value) for name, value in globals_used(function) if is_portable(value)
    }
    return FunctionType(
        function.__code__,
        function.__globals__ | helpers,
        function.__name__,
        function.__defaults__,
        function.__closure__,
    )


@cache
def specialised(function: Function, **names: Any) -> Function:
    """A portable function with other constants and helpers under these global names, throughout.

    A compiler sees only what is chosen, and drops the branches that the constants rule out.
    """
    used = dict(globals_used(function))
    chosen = {name: names.get(name, value) for name, value in used.items()}
    chosen = {n: specialised(v, **names) if is_portable(v) else v for n, v in chosen.items()}
    if all(chosen[name] is value for name, value in used.items()):
        return function
    copy = FunctionType(function.__code__, function.__globals__ | chosen)
    copy.__annotations__ = function.__annotations__
    vars(copy).update(vars(function), recipe=partial(specialised, function, **names))
    if twin := vars(function).get("array_form"):
        vars(copy)["array_form"] = specialised(twin, **names)
    return copy


@cache
def interpreted(function: Function) -> Function:
    """A portable function as the interpreter runs it best: with array forms in place of loops."""
    twin: Function | None = vars(function).get("array_form")
    return twin or bind(function, interpreted)


def map_arguments(change: Callable[[Any], Any], arguments: Any) -> Any:
    """The same nest of tuples, with `change` applied to everything in it."""
    if not isinstance(arguments, tuple):
        return change(arguments)
    changed = (map_arguments(change, item) for item in arguments)
    return getattr(arguments, "_make", tuple)(changed)
