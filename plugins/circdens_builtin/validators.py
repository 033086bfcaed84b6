"""Checks on settings, in words a user can act on."""

import inspect
import math
import numbers
from collections.abc import Callable
from typing import Any

import attrs

import circdens as cd

Validator = Callable[[Any, "attrs.Attribute[Any]", Any], None]


def between(low: float, high: float = math.inf, *, whole: bool = False) -> Validator:
    """A finite number from `low` to `high`, both included."""
    kind, noun = (numbers.Integral, "a whole number") if whole else (numbers.Real, "a number")
    limits = f"from {low:,} to {high:,}" if math.isfinite(high) else f"of at least {low:,}"

    def check(_: Any, field: "attrs.Attribute[Any]", value: Any) -> None:
        if not (isinstance(value, kind) and low <= float(value) <= high and math.isfinite(value)):
            raise cd.InputError(f"{field.name} must be {noun} {limits}, not {value!r}.")

    return check


def refuse_ignored_overrides(instance: Any) -> None:
    """A plain class attribute seems to change a field's default, but attrs passes it over."""
    for kind in type(instance).__mro__:
        for name in attrs.fields_dict(type(instance)).keys() & vars(kind).keys():
            if not inspect.ismemberdescriptor(vars(kind)[name]):
                raise cd.PluginError(
                    f"{kind.__name__}.{name} would be ignored. Give it a type annotation, and "
                    "decorate the class with @attrs.frozen(kw_only=True)."
                )
