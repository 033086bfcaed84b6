"""Find the header and the data among a file's rows, which may also hold notes and gaps."""

import re
from typing import TypeAlias

from circdens.cli.cells import month_number
from circdens.cli.table import Table, plain_name
from circdens.data.parsing import bearing, is_blank, is_date
from circdens.errors import InputError
from circdens.progress import announce

Rows: TypeAlias = list[list[str]]

_HEAD, _HAND_MADE = 400, 10_000
_VALUE = re.compile(
    r"[+\-\N{MINUS SIGN}]?\.?\d[\d.,:+\-he]* ?(°|º|˚|deg|degrees|[ap]\.? ?m\.?)?|[+-]?inf"
)
_STRAY = re.compile(r"\W*\d.*|.*\d\W*|calm|variable|vrb|unknown|missing|error", re.IGNORECASE)
_UNIT = re.compile(r"[(\[].*[)\]]|°|deg(rees)?|rad(ians)?|h(ours)?|hh:mm|m/s|-", re.IGNORECASE)
_TOTAL = re.compile(
    r"(grand |sub)?totals?|sum|(mean|average|median)( \w+)?|sd|st\.? ?dev|gesamt|summe|totaal",
    re.IGNORECASE,
)


def is_value(cell: str) -> bool:
    """Whether a cell reads as a number, time, date, month or compass point."""
    text = " ".join(cell.lower().split())
    return bool(_VALUE.fullmatch(text) or is_date(text) or bearing(text) or month_number(text))


def _is_gap(row: list[str]) -> bool:
    """Whether a row is blank or a comment. An ID such as #2, or a cell of #N/A, is neither."""
    if not row or not row[0].startswith(("#", "```")):
        return not "".join(row).strip()
    is_data = re.match(r"#\w", row[0]) and any(map(is_value, row[1:]))
    return not (is_data or re.fullmatch(r"#([A-Z/0]+[!?]|N/A)", row[0]))


def _is_units(row: list[str]) -> bool:
    return any(row) and all(_UNIT.fullmatch(cell.strip()) for cell in row if cell.strip())


def _cell(row: list[str], column: int) -> str:
    return row[column] if column < len(row) else ""


def _value_columns(head: Rows) -> list[int]:
    """The columns that hold values in most of the rows that have any."""
    found = [values for row in head if (values := {i for i, c in enumerate(row) if is_value(c)})]
    return [i for i in sorted(set().union(*found)) if sum(i in v for v in found) > len(found) / 2]


def _is_full(row: list[str], header: list[str]) -> bool:
    return len(row) >= len(header) and any(map(is_value, row)) and not _is_gap(row)


def _header_row(head: Rows, wanted: list[str], codes: list[str]) -> int | None:
    """The last row before the data that could name the columns."""
    names = {plain_name(name) for name in wanted}
    naming = [i for i, row in enumerate(head) if names and names <= set(map(plain_name, row))]
    if naming and not all(name.isdigit() for name in names):
        # A title may repeat a column's name, but no data lie between it and the header.
        data_row = next(
            (
                i
                for i in range(naming[0] + 1, len(head))
                if i not in naming and _is_full(head[i], head[naming[0]])
            ),
            len(head),
        )
        return max(index for index in naming if index < data_row)
    columns, header = _value_columns(head), None
    for index, row in enumerate(head):
        cells = [_cell(row, column).strip() for column in columns]
        values = sum(is_value(cell) or cell.lower() in codes for cell in cells)
        if not any(cells) or (header is not None and _is_units(row)):
            continue
        is_data = 2 * values > len(cells) or values + sum(map(is_blank, cells)) >= len(cells)
        if is_data and not _is_gap(row) and not _is_month_like_name(head, index):
            return header
        # Right under a lone name, a stray word is likelier a bad value than the real header.
        if (
            header == index - 1
            and len(row) == 1
            and (_is_bare_name(head[index - 1]) or _STRAY.fullmatch(row[0].strip()))
        ):
            return header
        header = index
    return next((index for index, row in enumerate(head) if not _is_gap(row)), None)


def _is_month_like_name(head: Rows, index: int) -> bool:
    """A first row such as "dec", for declination, over rows that name no month."""
    first, *rest = (any(map(month_number, row)) for row in head[index:])
    return index == 0 and first and bool(rest) and not any(rest)


def _is_bare_name(row: list[str]) -> bool:
    return len(row) == 1 and bool(re.fullmatch(r"\w+", row[0].strip()))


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
        if (((row := rows[index]) and row[0][:1].isalnum()) or not _is_gap(row)) and row != title
    ]
    if header is not None and kept and kept[0] == header + 1 and _is_units(rows[kept[0]]):
        del kept[0]
    if not kept:
        raise InputError("The file has no rows of data.")
    width = len(title or rows[kept[0]])
    names = [name.strip().lstrip("#").strip() for name in title or map(str, range(1, width + 1))]
    if header is not None and not wanted and not all(map(_is_gap, rows[:header])):
        announce(f"taking {line(header)} as the header, and the lines above it as notes.")
    totals = _totals_rows(rows, kept)
    if 0 < len(totals) < len(kept) / 2 or (totals and len(kept) < 4):
        raise InputError(f"{line(totals[0]).capitalize()} is a totals row, not data. Remove it.")
    while width > 1 and len(kept) > 1 and _is_footnote(rows[kept[-1]], rows[kept[-1] - 1]):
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


def _is_footnote(row: list[str], previous: list[str]) -> bool:
    """Words alone in a last row that is short, has a colon, or stands apart."""
    is_set_off = len(row) == 1 or ":" in row[0] or _is_gap(previous)
    return (
        is_set_off
        and not "".join(row[1:]).strip()
        and " " in row[0].strip()
        and not is_value(row[0])
    )


def _totals_rows(rows: Rows, kept: list[int]) -> list[int]:
    """Totals are typed by hand, so a long file is searched only at its ends."""
    searched = kept if len(kept) < 2 * _HAND_MADE else kept[:_HAND_MADE] + kept[-_HAND_MADE:]
    words = {cell for index in searched for cell in rows[index]}
    labels = {word for word in words if _TOTAL.fullmatch(word.strip(" :"))}
    return [index for index in searched if not labels.isdisjoint(rows[index])]
