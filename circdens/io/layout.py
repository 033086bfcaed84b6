"""Pick the rows of data out of a grid, and count every other line with its reason."""

from collections import Counter
from collections.abc import Sequence
from functools import partial

import numpy as np

from circdens.arrays import Array
from circdens.errors import InputError
from circdens.io.grid import HEAD_LINES, Grid, Row
from circdens.io.header import Head, is_value
from circdens.io.summaries import summary_lines
from circdens.io.table import Table


def find_table(
    grid: Grid,
    wanted: Sequence[str],
    codes: Sequence[str],
    decimal: str | None,
    summary_rows: str | None,
) -> Table:
    blank, marked = grid.blank_and_marked()
    kept, skipped = ~blank, Counter({"blank": int(blank.sum())})

    def skip(reason: str, lines: Array | list[int] | slice) -> None:
        skipped[reason] += int(kept[lines].sum())
        kept[lines] = False
        if not kept.any():
            raise InputError("The file has no rows of data.")

    skip("blank", [])  # refuses a file of blank lines
    rows = [grid.row(line) for line in range(min(len(grid), HEAD_LINES))]
    head = Head(rows, [code.lower() for code in codes])
    header, start = head.header_and_start(wanted)
    names = [str(number + 1) for number in range(head.width)]
    if header is not None:
        names = [name.lstrip("#").strip() for name in head.rows[header]]
        for line in range(header, start):
            skip("header", grid.copies_of(line))
    skip("note above the table", slice(start))
    skip("comment", [line for line in marked[kept[marked]] if head.is_comment(grid.row(line))])
    while len(names) > 1 and kept.sum() > 1:
        last = len(kept) - 1 - int(kept[::-1].argmax())
        if not _is_footnote(grid.row(last), stands_apart=not kept[last - 1]):
            break
        skip("note below the table", [last])
    if summary_rows != "keep":
        skip("summary row", summary_lines(grid, kept, len(names), summary_rows == "drop"))
    cells = partial(grid.column, kept=kept, width=len(names))
    place = partial(_place, grid, kept)
    return Table(names, int(kept.sum()), cells, place, decimal, dict(+skipped))


def _place(grid: Grid, kept: Array, row: int) -> str:
    return grid.place(int(np.flatnonzero(kept)[row]))


def _is_footnote(row: Row, stands_apart: bool) -> bool:
    """Words alone in a last row that is short, has a colon, or stands apart."""
    is_set_off = len(row) == 1 or ":" in row[0] or stands_apart
    return is_set_off and not any(row[1:]) and " " in row[0] and not is_value(row[0])
