"""Tell a file's header from the notes above it and the data below."""

import re
from typing import TypeAlias

from circdens.cli.cells import month_number
from circdens.cli.table import plain_name
from circdens.data.parsing import bearing, is_blank, is_date

Rows: TypeAlias = list[list[str]]

_VALUE = re.compile(
    r"[+\-\N{MINUS SIGN}]?\.?\d[\d.,:+\-he]* ?(°|º|˚|deg|degrees|[ap]\.? ?m\.?)?|[+-]?inf"
)
_STRAY = re.compile(r"\W*\d.*|.*\d\W*|calm|variable|vrb|unknown|missing|error", re.IGNORECASE)
_UNIT = re.compile(
    r"[(\[](?!-?[\d.,]+.$).*[)\]]|°|deg(rees)?|rad(ians)?|h(ours)?|hh:mm|m/s|-", re.IGNORECASE
)


def is_value(cell: str) -> bool:
    """Whether a cell reads as a number, time, date, month or compass point."""
    text = " ".join(cell.lower().split())
    is_named = bearing(text) is not None or month_number(text)
    return bool(_VALUE.fullmatch(text) or is_date(text) or is_named)


def is_gap(row: list[str]) -> bool:
    """Whether a row is blank or a comment. An ID such as #2, or a cell of #N/A, is neither."""
    if not row or not row[0].startswith(("#", "```")):
        return not "".join(row).strip()
    is_data = re.match(r"#\w", row[0]) and any(map(is_value, row[1:]))
    return not (is_data or re.fullmatch(r"#([A-Z/0]+[!?]|N/A)", row[0]))


def is_units(row: list[str]) -> bool:
    return any(row) and all(_UNIT.fullmatch(cell.strip()) for cell in row if cell.strip())


def _cell(row: list[str], column: int) -> str:
    return row[column] if column < len(row) else ""


def _value_columns(head: Rows) -> list[int]:
    """The columns that hold values in most of the rows that have any."""
    found = [values for row in head if (values := {i for i, c in enumerate(row) if is_value(c)})]
    return [i for i in sorted(set().union(*found)) if sum(i in v for v in found) > len(found) / 2]


def _is_full(row: list[str], header: list[str]) -> bool:
    return len(row) >= len(header) and any(map(is_value, row)) and not is_gap(row)


def header_row(head: Rows, wanted: list[str], codes: list[str]) -> int | None:
    """The number of the row that names the columns, if there is one."""
    named = _row_with_names(head, wanted)
    return _row_before_data(head, codes) if named is None else named


def _row_with_names(head: Rows, wanted: list[str]) -> int | None:
    """A title may repeat a column's name, so take the last row that has them before any data."""
    names, found = {plain_name(name) for name in wanted}, None
    for index, row in enumerate(head if not all(map(str.isdigit, names)) else []):
        if names <= set(map(plain_name, row)):
            found = index
        elif found is not None and _is_full(row, head[found]):
            break
    return found


def _row_before_data(head: Rows, codes: list[str]) -> int | None:
    columns, header = _value_columns(head), None
    for index, row in enumerate(head):
        cells = [_cell(row, column).strip() for column in columns]
        values = sum(is_value(cell) or cell.lower() in codes for cell in cells)
        if not any(cells) or (header is not None and is_units(row)):
            continue
        is_data = 2 * values > len(cells) or values + sum(map(is_blank, cells)) >= len(cells)
        if is_data and not is_gap(row) and not _is_month_like_name(head, index):
            return header
        # Right under a lone name, a stray word is likelier a bad value than the real header.
        if (
            header == index - 1
            and len(row) == 1
            and (_is_bare_name(head[index - 1]) or _STRAY.fullmatch(row[0].strip()))
        ):
            return header
        header = index
    return next((index for index, row in enumerate(head) if not is_gap(row)), None)


def _is_month_like_name(head: Rows, index: int) -> bool:
    """A first row such as "dec", for declination, over rows that name no month."""
    first, *rest = (any(map(month_number, row)) for row in head[index:])
    return index == 0 and first and bool(rest) and not any(rest)


def _is_bare_name(row: list[str]) -> bool:
    return len(row) == 1 and bool(re.fullmatch(r"\w+", row[0].strip()))
