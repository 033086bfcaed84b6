"""Check columns of values, and find the rows that must be left out."""

import math
from collections.abc import Iterable, Sized
from typing import Any

import numpy as np
from numpy.typing import NDArray

from circdens.arrays import Array
from circdens.data.parsing import as_column, is_blank, parse
from circdens.data.units import Unit
from circdens.errors import BadValueError, InputError, NothingLeftError

MAX_ROWS = 100_000_000
MAX_COUNT = 10**12
Mask = NDArray[np.bool_]


def as_table(values: Any) -> NDArray[Any]:
    """The values with one column for each angle."""
    if isinstance(values, Sized) and getattr(values, "ndim", 1) > 0 and len(values) > MAX_ROWS:
        raise InputError(f"There are over {MAX_ROWS:,} values. Count them into bins first.")
    table = as_column(values)
    if table.size == 0:
        raise InputError("There are no values. Give at least one angle.")
    table = table[:, None] if table.ndim == 1 else table
    if table.ndim > 2 or table.shape[1] > 2:
        raise InputError(
            f"The values have the shape {table.shape}. Give one column of angles, or two for the "
            "torus; three or more columns are not supported. For several samples, use fit_many."
        )
    return table


def _range_problem(values: Array, value: float, unit: Unit) -> str:
    problem = f"is more than one period ({unit.period:.4g}) from zero"
    if unit.style == "radians" and np.nanmax(np.abs(values)) <= 360:
        hours = ', or unit="hours" for times' * bool(np.nanmax(np.abs(values)) <= 24)
        return f'{problem}. For degrees use unit="degrees"{hours}; for radians, wrap=True'
    if (
        unit.period == 24
        and not (values % 1).any()
        and (values % 100 < 60).all()
        and 100 <= value <= 2400
    ):
        return f"{problem}. If it is hours and minutes run together, write it with a colon"
    if unit.style == "year" and value == 366:
        return f"{problem}. Days are counted from 0, so take 1 from a day of the year"
    return (
        f"{problem}. If it is a code for no data, declare it with missing=[{value:g}]; "
        "if it is a real angle, use wrap=True"
    )


def clean(
    column: NDArray[Any], unit: Unit, missing: Iterable[float | str], *, wrap: bool
) -> tuple[Array, dict[str, Mask]]:
    """A column as floats, and for each reason the rows to leave out."""
    words = [code for code in missing if isinstance(code, str)]
    values = parse(column, unit, words)
    left_out: dict[str, Mask] = {}
    for code in missing:
        if isinstance(code, str):
            text = np.char.lower(np.char.strip(column.astype(str)))
            left_out[f"code {code}"] = text == code.strip().lower()
        else:
            # A code such as 999.9 must match at the precision that the column was saved in.
            stored = column.dtype.type(code) if column.dtype.kind == "f" else code
            is_code = left_out[f"code {code:g}"] = values == float(stored)
            if column.dtype.kind in "OU":  # "N" reads as 0, but is no code for calm.
                is_code[is_code] = ~np.char.isalpha(np.char.strip(column[is_code].astype(str)))
    left_out["missing"] = np.isnan(values)
    usable = ~np.logical_or.reduce(list(left_out.values()))
    # Rounding can carry 2 pi up to 6.3.
    limit = 6.3 if math.isclose(unit.period, 2 * math.pi) else unit.period
    limit = np.finfo(float).max if wrap else limit * (1 + 1e-7)
    if (beyond := usable & ((values > limit) | (values < -limit))).any():
        row = int(beyond.argmax())
        value = float(values[row])
        if math.isinf(value):
            raise BadValueError(value, row, "is infinite. Remove it, or replace it with NaN")
        raise BadValueError(value, row, _range_problem(values[usable], value, unit))
    return values, left_out


def _codes(missing: Any) -> list[float | str]:
    codes: list[float | str] = []
    for code in as_column(missing).tolist():
        try:
            codes += [] if is_blank(code) else [float(code)]
        except ValueError:
            codes.append(code)
        except TypeError:
            raise InputError(f"missing must list numbers or text, not {code!r}.") from None
    return codes


def clean_table(
    table: NDArray[Any], units: list[Unit], missing: Any, *, wrap: bool
) -> list[tuple[Array, dict[str, Mask]]]:
    """Clean each column, with one list of codes for all or a list for each."""
    missing = list(missing) if isinstance(missing, set | list | tuple) else missing
    is_paired = (
        isinstance(missing, list) and len(missing) == len(units) and all(map(np.ndim, missing))
    )
    codes = map(_codes, missing if is_paired else [missing] * len(units))
    cleaned = [clean(*parts, wrap=wrap) for parts in zip(table.T, units, codes, strict=True)]
    if not is_paired and units[0] != units[-1]:
        for reason in cleaned[0][1].keys() - {"missing"}:
            if all(left_out[reason].any() for _, left_out in cleaned):
                raise InputError(
                    f"Both columns hold the {reason}, and it may be a real value in one. Give each "
                    "its own codes: missing=([0, 990], []), or --missing COLUMN=0,990."
                )
    return cleaned


def companion(values: Any, name: str, rows: int) -> NDArray[Any]:
    """A column that goes with the angles."""
    column = as_column(values)
    if column.shape != (rows,):
        raise InputError(f"There are {rows} values but {column.size} {name}; give one for each.")
    return column


def amounts(values: Any, name: str, rows: int, *, whole: bool = False) -> Array:
    """Counts, weights or exposures: finite and not negative, but NaN where missing."""
    try:
        parsed = parse(companion(values, name, rows), None)
    except BadValueError as error:
        raise BadValueError(error.value, error.row, f"in {name} {error.problem}") from None
    problems = {"is negative or infinite": (parsed < 0) | np.isinf(parsed)}
    if whole:
        with np.errstate(invalid="ignore"):
            problems["is not a whole number. For relative amounts, use weights"] = parsed % 1 > 0
        problems[f"is above the limit of {MAX_COUNT:,}"] = parsed > MAX_COUNT
    for problem, rows_at_fault in problems.items():
        if rows_at_fault.any():
            row = int(rows_at_fault.argmax())
            raise BadValueError(float(parsed[row]), row, f"in {name} {problem}")
    return parsed


def blank_labels(labels: NDArray[Any]) -> Mask:
    if labels.dtype.kind in "iufM":
        return np.asarray(labels != labels)
    distinct, inverse = np.unique(labels.astype(str), return_inverse=True)
    return np.array([is_blank(label) for label in distinct.tolist()])[inverse]


def sift(reasons: list[tuple[str, Mask]], counts: Array) -> tuple[Mask | slice, dict[str, int]]:
    """The rows to keep, and how many observations each reason removes. The first reason wins."""
    kept, excluded = np.ones(len(counts), bool), dict[str, int]()
    for reason, rows in reasons:
        if rows.any():
            if lost := int(np.nan_to_num(counts[rows & kept], nan=1).sum()):
                excluded[reason] = excluded.get(reason, 0) + lost
            kept &= ~rows
    if not kept.any():
        causes = ", ".join(f"{count} {reason}" for reason, count in excluded.items())
        raise NothingLeftError(f"No values are left to fit ({causes or 'every count is 0'}).")
    return slice(None) if kept.all() else kept, excluded
