"""Find the header and the data among a file's rows, which may also hold notes and gaps."""

import re
from typing import TypeAlias

from circdens.cli.cells import month_number
from circdens.cli.table import Table, plain_name
from circdens.data.parsing import bearing, is_blank
from circdens.errors import InputError
from circdens.progress import announce

Rows: TypeAlias = list[list[str]]

_HEAD = 400
_VALUE = re.compile(
    r"[+\-\N{MINUS SIGN}]?\.?\d[\d.,:/ +\-tzhe]*(°|º|˚|deg|degrees|[ap]\.? ?m\.?|utc)?"
    r"|\d\d?[ -][a-z]{3,9}[ -]\d{4}.*|[+-]?inf"
)
_TOTAL = re.compile(r"(grand |sub)?totals?|sum|mean|average|gesamt|summe|totaal", re.IGNORECASE)


def is_value(cell: str) -> bool:
    """Whether a cell reads as a number, time, date, month or compass point."""
    text = " ".join(cell.lower().split())
    return bool(_VALUE.fullmatch(text) or bearing(text) is not None or month_number(text))


def _is_gap(row: list[str]) -> bool:
    return not "".join(row).strip() or (row[0].startswith("#") and not is_blank(row[0]))


def _cell(row: list[str], column: int) -> str:
    return row[column] if column < len(row) else ""


def _value_columns(head: Rows) -> list[int]:
    """The columns that hold values in most of the rows that have any."""
    found = [values for row in head if (values := {i for i, c in enumerate(row) if is_value(c)})]
    return [i for i in sorted(set().union(*found)) if sum(i in v for v in found) > len(found) / 2]


def _header_row(head: Rows, wanted: list[str], codes: list[str]) -> int | None:
    """The last row before the data that could name the columns."""
    names = {plain_name(name) for name in wanted}
    naming = [i for i, row in enumerate(head) if names and names <= set(map(plain_name, row))]
    if naming and not all(name.isdigit() for name in names):
        return max(naming, key=lambda i: (sum(map(bool, head[i])), -i))
    columns, header = _value_columns(head), None
    for index, row in enumerate(head):
        cells = [_cell(row, column).strip() for column in columns]
        values = [is_value(cell) or cell.lower() in codes for cell in cells]
        is_data = 2 * sum(values) > len(values) or all(
            v or is_blank(c) for v, c in zip(values, cells, strict=True)
        )
        if is_data and any(cells) and not _is_gap(row):
            return header
        if any(cells) and not (
            header is not None and len(row) == 1 and _is_gap(row) and not _is_gap(head[header])
        ):
            header = index
    return next((index for index, row in enumerate(head) if not _is_gap(row)), None)


def find_table(rows: Rows, wanted: list[str], codes: list[str]) -> Table:
    def line(index: int) -> str:
        extra = sum(cell.count("\n") for row in rows[:index] for cell in row)
        return f"line {index + extra + 1}"

    header = _header_row(rows[:_HEAD], wanted, [code.lower() for code in codes])
    title = None if header is None else rows[header]
    kept = [
        index
        for index in range(0 if header is None else header + 1, len(rows))
        # The test on the first cell is a quick way to pass the usual row.
        if (((row := rows[index]) and row[0] > "$") or not _is_gap(row)) and row != title
    ]
    if not kept:
        raise InputError("The file has no rows of data.")
    width = len(title or rows[kept[0]])
    names = [name.strip().lstrip("#").strip() for name in title or map(str, range(1, width + 1))]
    if header is not None and not wanted and not all(map(_is_gap, rows[:header])):
        announce(f"taking {line(header)} as the header, and the lines above it as notes.")
    for index in kept[-3:] + kept[:1]:
        if (
            total := next(
                (cell for cell in rows[index] if _TOTAL.fullmatch(cell.strip(" :"))), None
            )
        ) and sum(total in rows[other] for other in kept[:_HEAD] + kept[-_HEAD:]) <= 2:
            raise InputError(
                f"{line(index).capitalize()} is a totals row ({total!r}), not data. Remove it."
            )
    while width > 1 and len(kept) > 1 and _is_footnote(rows[kept[-1]]):
        kept.pop()
    body = [rows[index] for index in kept]
    if set(map(len, body)) != {width}:
        for index, row in zip(kept, body, strict=True):
            if "".join(row[width:]).strip():
                raise InputError(
                    f"{line(index).capitalize()} has {len(row)} cells where {width} were expected. "
                    "If a cell holds the delimiter, such as a decimal comma, put it in quotes."
                )
            row += [""] * (width - len(row))
    return Table(names, len(body), lambda i: [row[i] for row in body], lambda row: line(kept[row]))


def _is_footnote(row: list[str]) -> bool:
    return not "".join(row[1:]).strip() and " " in row[0].strip() and not is_value(row[0])
