"""Pick the rows of data out of a file, which may also hold gaps, footnotes and totals."""

import re

from circdens.cli.header import Rows, header_row, is_gap, is_units, is_value
from circdens.cli.table import Table
from circdens.errors import InputError
from circdens.progress import announce

_HEAD, _HAND_MADE = 400, 10_000
_TOTAL = re.compile(
    r"(grand |sub)?totals?|sum|(mean|average|median)( \w+)?|sd|st\.? ?dev|gesamt|summe|totaal",
    re.IGNORECASE,
)


def find_table(rows: Rows, wanted: list[str], codes: list[str]) -> Table:
    def line(index: int) -> str:
        extra = sum(cell.count("\n") for row in rows[:index] for cell in row)
        return f"line {index + extra + 1}"

    if rows and rows[0][:1] == ["TOA5"]:
        # A Campbell logger's file: its own details, the names, the units and the processing.
        rows = [[], *rows[1:2], [], [], *rows[4:]]
    header = header_row(rows[:_HEAD], wanted, [code.lower() for code in codes])
    title = None if header is None else rows[header]
    kept = [
        index
        for index in range(0 if header is None else header + 1, len(rows))
        # The test on the first cell is a quick way to pass the usual row.
        if (((row := rows[index]) and row[0][:1].isalnum()) or not is_gap(row)) and row != title
    ]
    if header is not None and kept and kept[0] == header + 1 and is_units(rows[kept[0]]):
        del kept[0]
    if not kept:
        raise InputError("The file has no rows of data.")
    width = len(title or rows[kept[0]])
    names = [name.strip().lstrip("#").strip() for name in title or map(str, range(1, width + 1))]
    if header is not None and not wanted and not all(map(is_gap, rows[:header])):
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
    is_set_off = len(row) == 1 or ":" in row[0] or is_gap(previous)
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
