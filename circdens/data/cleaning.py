"""Check columns of values, and find the rows that must be left out."""

import math
from collections.abc import Sequence, Sized
from typing import Any

import numpy as np
from numpy.typing import NDArray

from circdens.arrays import Array
from circdens.data import forms
from circdens.data.columns import as_column, is_quantity, split_columns
from circdens.data.parsing import is_blank, parse
from circdens.data.units import Unit
from circdens.errors import BadValueError, InputError, NothingLeftError, refuse_any

MAX_ROWS = 100_000_000
MAX_COUNT = 10**12
Mask = NDArray[np.bool_]
Cleaned = tuple[Array, dict[str, Mask]]
"""A column as floats, and for each reason the rows to leave out."""


def angle_columns(values: Any) -> list[Any]:
    if isinstance(values, Sized) and getattr(values, "ndim", 1) > 0 and len(values) > MAX_ROWS:
        raise InputError(f"There are over {MAX_ROWS:,} values. Count them into bins first.")
    columns = split_columns(values)
    if len(columns) > 2:
        raise InputError(
            f"The values have {len(columns)} columns. Give one column of angles, or two for the "
            "torus; three or more columns are not supported. For several samples, use fit_many."
        )
    if not columns or not np.prod(getattr(columns[0], "shape", 1)):
        raise NothingLeftError("There are no values. Give at least one angle.")
    return columns


def _in_unit(column: Any, unit: Unit | None) -> NDArray[Any]:
    """A column for `clean`. A quantity from pint or astropy is converted by its own unit."""
    if not (unit and is_quantity(column)):
        return as_column(column)
    name, period = ("hour", 24) if unit.style == "clock" else ("degree", 360)
    try:
        converted = column.to(name)
    except (TypeError, ValueError) as error:
        raise InputError(f"The quantity cannot be read in {name}s: {error}.") from None
    plain = converted.magnitude if hasattr(converted, "magnitude") else converted.value
    return np.atleast_1d(np.asarray(plain) * (unit.period / period))


def _check_range(values: Array, usable: Mask, unit: Unit, wrap: bool) -> None:
    # Rounding can carry 2 pi up to 6.3.
    limit = 6.3 if math.isclose(unit.period, 2 * math.pi) else unit.period
    limit = np.finfo(float).max if wrap else limit * (1 + 1e-7)
    if (beyond := usable & ((values > limit) | (values < -limit))).any():
        value = float(values[row := int(beyond.argmax())])
        if math.isinf(value):
            raise BadValueError(value, row, "is infinite. Remove it, or replace it with NaN")
        advice = forms.suggestion(values[usable & np.isfinite(values)], unit) or _advice(value)
        problem = f"is more than one period ({unit.period:.4g}) from zero. {advice}"
        raise BadValueError(value, row, problem)
    # Angles run from 0, or else both ways from it. One value that alone breaks that may be a code.
    below, above = usable & (values < 0), usable & (values > unit.period / 2 * 1.01)
    for side in () if wrap or not below.any() else (below, above):
        value, count = float(values[row := int(side.argmax())]), side.sum()
        if (
            not count
            or value not in (-1, -9, -9.9, -99, -99.9, unit.period)
            or np.ptp(values[side])
        ):
            continue
        is_piled = (
            side is below and max(2, 2 * (values == value + 1).sum()) < count < usable.sum() / 2
        )
        if is_piled or count < (below | above).sum() / 2:
            problem = f"lies outside the range of all other values. {_advice(value)}"
            raise BadValueError(value, row, problem)


def _advice(value: float) -> str:
    return (
        f"If it is a code for no data, declare it with missing=[{value:.15g}]; "
        "if it is a real angle, use wrap=True"
    )


def left_out_of(column: Array, unit: Unit | None, missing: Sequence[float | str]) -> Cleaned:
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
            is_code = left_out[f"code {code:.15g}"] = values == float(stored)
            if column.dtype.kind in "OU":  # "N" reads as 0, but is no code for calm.
                is_code[is_code] = ~np.char.isalpha(np.char.strip(column[is_code].astype(str)))
    left_out["missing"] = np.isnan(values)
    return values, left_out


def clean(
    column: Array, unit: Unit, missing: Sequence[float | str], wrap: bool, form: forms.Form | None
) -> Cleaned:
    """Angles, converted from their form and checked."""
    values, left_out = left_out_of(column, unit, missing)
    usable = ~np.logical_or.reduce(list(left_out.values()))
    if form is None:
        forms.check_not_tens(values if usable.all() else values[usable], unit)
    elif form != "plain":
        values = forms.converted(np.where(usable, values, np.nan), form, unit)
    _check_range(values, usable, unit, wrap)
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


def _from_components(columns: list[Any], unit: Unit, missing: Any, form: forms.Form) -> Cleaned:
    """One column of directions from two of components, towards the east and the north."""
    if len(columns) != 2:
        raise InputError(f'form="{form}" needs two columns: u, and then v.')
    (east, first), (north, second) = (
        left_out_of(as_column(column), None, codes)
        for column, codes in zip(columns, _codes_of_each(missing, 2)[0], strict=True)
    )
    left_out = first | {why: rows | first.get(why, False) for why, rows in second.items()}
    calm = {"calm": (east == 0) & (north == 0)}
    return forms.from_components(east, north, form, unit), left_out | calm


def _codes_of_each(missing: Any, width: int) -> tuple[list[list[float | str]], bool]:
    """From one list of codes for all columns or a list for each; and whether it was the latter."""
    missing = list(missing) if isinstance(missing, set | list | tuple) else missing
    is_paired = isinstance(missing, list) and len(missing) == width and all(map(np.ndim, missing))
    return list(map(_codes, missing if is_paired else [missing] * width)), is_paired


def clean_table(
    columns: list[Any], units: list[Unit], missing: Any, *, wrap: bool, form: forms.Form | None
) -> list[Cleaned]:
    if form in ("uv", "uv-towards"):
        return [_from_components(columns, units[0], missing, form)]
    codes, is_paired = _codes_of_each(missing, len(units))
    cleaned = []
    for column, unit, own in zip(columns, units, codes, strict=True):
        suits = len(units) == 1 or (form == "hhmm") == (unit.style == "clock") or form == "plain"
        cleaned.append(clean(_in_unit(column, unit), unit, own, wrap, form if suits else None))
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
        parsed = parse(companion(values, name, rows))
    except BadValueError as error:
        raise BadValueError(error.value, error.row, f"in {name} {error.problem}") from None
    refuse_any((parsed < 0) | np.isinf(parsed), parsed, f"in {name} is negative or infinite")
    if whole:
        problem = f"in {name} is not a whole number. For relative amounts, use weights"
        refuse_any(np.floor(parsed) < parsed, parsed, problem)
        refuse_any(parsed > MAX_COUNT, parsed, f"in {name} is above the limit of {MAX_COUNT:,}")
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
