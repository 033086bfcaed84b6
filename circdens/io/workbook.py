"""One sheet of a workbook, with its cells' own types."""

import datetime as dt
import io
import re
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, Self
from xml.etree import ElementTree

import attrs
import numpy as np
import pyarrow as pa

from circdens.arrays import Array, Integers
from circdens.data.parsing import is_blank
from circdens.errors import InputError
from circdens.io.grid import COMMENT_MARKS, Grid, Row

MAX_CELLS = 10_000_000
_MAX_SHEET_BYTES = 600 * 2**20
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c (?:[^>]* )?r="([A-Z]+)(\d+)"[^>]*(?<!/)>(?!</)')


def _text(value: object) -> str:
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, dt.timedelta):
        minutes, second = divmod(round(value.total_seconds()), 60)
        return f"{minutes // 60:02}:{minutes % 60:02}:{second:02}"
    return str(value).strip()


def _sheet_parts(archive: zipfile.ZipFile) -> dict[str, str]:
    """The name in an xlsx archive of each sheet."""
    book, links = (
        ElementTree.fromstring(archive.read(f"xl/{part}"))
        for part in ("workbook.xml", "_rels/workbook.xml.rels")
    )
    targets = {link.get("Id"): link.get("Target", "").removeprefix("/xl/") for link in links}
    return {
        sheet.get("name", ""): f"xl/{targets[value]}"
        for sheet in book.iterfind(".//{*}sheet")
        for key, value in sheet.items()
        if key.endswith("}id")
    }


def _far_corner(archive: zipfile.ZipFile, part: str) -> tuple[str, int]:
    """The last column and row in use. Calamine would allocate all the cells up to there."""
    if archive.getinfo(part).file_size > _MAX_SHEET_BYTES:
        return "XFD", 2**20
    letters, last, tail = {b""}, 0, b""
    with archive.open(part) as stream:
        while block := stream.read(2**22):
            if found := _FILLED_CELL.findall(tail + block):
                letters |= {column for column, _ in found}
                last = max(last, int(found[-1][1]))
            tail = block[-200:]
    return max(letters, key=lambda column: (len(column), column)).decode(), last


def _chosen(filled: list[str], name: str, sheet: str | None) -> str:
    chosen = [title for title in filled if sheet is None or title.casefold() == sheet.casefold()]
    if len(chosen) != 1:
        raise InputError(
            f"Choose a sheet of {name} with sheet=NAME. Those with data: {', '.join(filled)}."
        )
    return chosen[0]


def _checked_title(content: bytes, name: str, sheet: str | None) -> str | None:
    """For xlsx, the sheet to read, if it is within the limit. Other formats give None."""
    with (
        suppress(zipfile.BadZipFile, KeyError, ElementTree.ParseError),
        zipfile.ZipFile(io.BytesIO(content)) as archive,
    ):
        parts = _sheet_parts(archive)
        named = {t: part for t, part in parts.items() if t.casefold() == (sheet or "").casefold()}
        corners = {title: _far_corner(archive, part) for title, part in (named or parts).items()}
        if filled := [title for title, (_, row) in corners.items() if row]:
            letters, rows = corners[title := _chosen(filled, name, sheet)]
            columns = sum((ord(letter) - 64) * 26**i for i, letter in enumerate(letters[::-1]))
            if columns * rows > MAX_CELLS:
                raise InputError(
                    f"The sheet {title} reaches as far as {letters}{rows}, past the limit of "
                    f"{MAX_CELLS:,} cells. Delete any stray cell there, or save it as CSV."
                )
            return title
    return None


def _typed(written: list[Any]) -> Any:
    """Cells of one kind keep it. A workbook gives midnight as a date, and 24:00 as a length."""
    values = [None if isinstance(v, str) and is_blank(v) else v for v in written]
    kinds = set(map(type, values)) - {type(None)}
    if kinds == {dt.date, dt.datetime}:
        return pa.array(np.array(values, "datetime64[us]"), from_pandas=True)
    if kinds <= {int, float} or (len(kinds) == 1 and str not in kinds):
        return pa.array(values, None if kinds - {int, float} else pa.float64())
    if dt.time in kinds:
        written = [dt.time() if type(v) is dt.date and v.year < 1905 else v for v in written]
    return pa.array(list(map(_text, written)))


@attrs.frozen(eq=False)
class SheetGrid(Grid):
    rows: list[list[Any]]

    @classmethod
    def open(cls, content: bytes, name: str, sheet: str | None) -> Self:
        from python_calamine import CalamineError, CalamineWorkbook

        title = _checked_title(content, name, sheet)
        try:
            book = CalamineWorkbook.from_filelike(io.BytesIO(content))
            sheets = {
                one: book.get_sheet_by_name(one, load_merged_cells=False)
                for one in ([title] if title else book.sheet_names)
            }
        except CalamineError as error:
            raise InputError(f"{name} cannot be read as a workbook: {error}.") from None
        if not (filled := [one for one, cells in sheets.items() if cells.height]):
            return cls([])
        return cls(sheets[_chosen(filled, name, sheet)].to_python(False, preserve_errors=True))

    def __len__(self) -> int:
        return len(self.rows)

    def row(self, index: int) -> Row:
        return list(map(_text, self._values(self.rows[index])))

    @staticmethod
    def _values(cells: list[Any]) -> list[Any]:
        """An error such as #DIV/0! is text, and not a blank."""
        return [getattr(cell, "value", cell) for cell in cells]

    def blank_and_marked(self) -> tuple[Array, Integers]:
        blank = [all(isinstance(c, str) and not c.strip() for c in row) for row in self.rows]
        marked = [str(row[0]).startswith(COMMENT_MARKS) for row in self.rows]
        return np.array(blank, bool), np.flatnonzero(marked)

    def copies_of(self, index: int) -> Integers:
        return np.flatnonzero([row == self.rows[index] for row in self.rows])

    def column(self, index: int, kept: Array, width: int) -> Iterator[Any]:
        yield _typed(self._values([self.rows[line][index] for line in np.flatnonzero(kept)]))
