"""Places on a circle that a user asks about."""

from itertools import combinations
from typing import Any

import numpy as np

from circdens.arrays import AnyArray, as_floats
from circdens.data.columns import as_column
from circdens.data.parsing import parse
from circdens.data.units import Axis
from circdens.errors import BadValueError, InputError


def read_places(x: Any, axis: Axis) -> AnyArray:
    """Numbers, or text such as "06:30", as floats."""
    if hasattr(x, "__dlpack__") and not isinstance(x, np.ndarray):
        return as_floats(x)
    try:
        places = parse(as_column(x).ravel(), axis.unit)
    except BadValueError as error:
        value, name = str(error.value), axis.unit.name
        raise InputError(f"{value!r} is not a place on this circle ({name}).") from None
    return places.reshape(np.shape(x))


def check_comparable(*fits: Any) -> None:
    if not all(isinstance(getattr(fit, "axis", None), Axis) for fit in fits):
        raise InputError(
            "Call fit on the data first. Only fits, of one angle each, can be compared."
        )
    for first, second in combinations({fit.axis: None for fit in fits}, 2):
        if not first.same_circle(second):
            raise InputError(
                f"The fits are in different units, or on different clocks ({first.unit.name}, "
                f"period {first.period:g}; {second.unit.name}, period {second.period:g})."
            )
