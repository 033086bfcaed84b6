"""Tell a file's header from the notes above it and the data below."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property, lru_cache

import attrs

from circdens.data.parsing import is_angle, is_blank, is_date, month_number
from circdens.io.grid import COMMENT_MARKS, Row, is_numbered
from circdens.io.table import plain_name

_NUMBER = re.compile(r"[+\-\N{MINUS SIGN}]?\.?\d[\d.,:+\-he]* ?°?")
_STRAY = re.compile(r"\W*\d.*|.*\d\W*|calm|variable|vrb|unknown|missing|error", re.IGNORECASE)
_UNIT = re.compile(
    r"[(\[](?!-?[\d.,]+.$).*[)\]]|°\w?|deg(rees|\w)?|rad(ians)?|h(ours)?|hh:mm|[a-z]+/[a-z]+|[-%]",
    re.IGNORECASE,
)
_SHEET_ERROR = re.compile(r"#([A-Z/0]+[!?]|N/A)")


@lru_cache(maxsize=2**14)
def is_value(cell: str) -> bool:
    """Whether a cell reads as a number, angle, time, date or month."""
    text = " ".join(cell.lower().split())
    return bool(_NUMBER.fullmatch(text) or is_date(text) or is_angle(text) or month_number(text))


def _filled(row: Row) -> int:
    """The number of cells, without any blank ones at the end."""
    return max((i + 1 for i, cell in enumerate(row) if cell), default=0)


def _is_units(row: Row) -> bool:
    return any(row) and all(_UNIT.fullmatch(cell) for cell in row if cell)


def _are_names(row: Row) -> bool:
    """Names, unlike units and other notes on the columns, all differ."""
    cells = row[: _filled(row)]
    units = sum(bool(_UNIT.fullmatch(cell)) for cell in cells)
    return len(set(cells)) == len(cells) and 2 * units < len(cells)


@attrs.frozen(eq=False)
class Head:
    """A file's first lines."""

    rows: list[Row]
    codes: Sequence[str]
    """Words that stand for no data, in lower case."""

    @cached_property
    def _with_values(self) -> list[Row]:
        """Rows that are likely to be data. In a long file, notes are all in the first half."""
        rows = [row for row in self.rows if any(map(is_value, row))]
        rows = [
            row for row in rows if not row[0].startswith(COMMENT_MARKS) or is_numbered(row[0])
        ] or rows
        return rows[len(rows) // 2 :] if len(rows) > 20 else rows

    @cached_property
    def value_columns(self) -> list[int]:
        """Those that hold values in most of the rows that have any."""
        rows = self._with_values
        values = Counter(i for row in rows for i, cell in enumerate(row) if is_value(cell))
        return sorted(column for column, count in values.items() if count > len(rows) / 2)

    @cached_property
    def width(self) -> int:
        widths = Counter(map(len, reversed(self._with_values or self.rows)))
        return widths.most_common(1)[0][0]

    def _values_in(self, row: Row) -> tuple[list[str], int]:
        cells = [row[column] if column < len(row) else "" for column in self.value_columns]
        return cells, sum(is_value(cell) or cell.lower() in self.codes for cell in cells)

    def is_comment(self, row: Row) -> bool:
        """An ID such as #2 is no comment, if the rest of its row is like the others."""
        if not (row and row[0].startswith(COMMENT_MARKS)) or _SHEET_ERROR.fullmatch(row[0]):
            return False
        cells, values = self._values_in(row)
        is_whole = len(row) == self.width and values + sum(map(is_blank, cells)) == len(cells)
        return not (values and (is_whole or (is_numbered(row[0]) and len(row) == self.width)))

    def is_data(self, index: int) -> bool:
        row = self.rows[index]
        cells, values = self._values_in(row)
        is_whole = any(cells) and values + sum(map(is_blank, cells)) >= len(cells)
        is_likely = is_whole or (2 * values > len(cells) and len(row) == self.width)
        return is_likely and not self.is_comment(row) and not self._is_month_like_name(index)

    def _is_month_like_name(self, index: int) -> bool:
        """A first row such as "dec", for declination, over rows that name no month."""
        first, *rest = (any(map(month_number, row)) for row in self.rows[: 1 if index else None])
        return index == 0 and first and bool(rest) and not any(rest)

    def _named(self, wanted: Sequence[str]) -> int | None:
        """A title may repeat a column's name, so take the last row with them before any data."""
        names, found = {plain_name(name) for name in wanted}, None
        for index, row in enumerate(self.rows if not all(map(str.isdigit, names)) else []):
            if found is not None and row == self.rows[found]:
                break
            if names <= set(map(plain_name, row)):
                found = index
            elif found is not None and len(row) >= len(self.rows[found]) and self.is_data(index):
                break
        return found

    def _is_stray(self, index: int) -> bool:
        """Right under a lone name, an odd word is likelier a bad value than the real header."""
        row, above = self.rows[index], self.rows[index - 1]
        is_lone = index > 0 and len(row) == len(above) == self.width == 1 and not _is_units(row)
        return is_lone and bool(re.fullmatch(r"\w+", above[0]) or _STRAY.fullmatch(row[0]))

    def _above_data(self) -> tuple[int | None, int]:
        filled = [index for index, row in enumerate(self.rows) if any(row)]
        start = next((i for i in filled if self.is_data(i) or self._is_stray(i)), None)
        if start is None:
            first = next((i for i in filled if not self.is_comment(self.rows[i])), 0)
            return first, first + 1
        above = [i for i in filled if i < start and not _is_units(self.rows[i])]
        above = [i for i in above if any(self._values_in(self.rows[i])[0])] or above
        # A row that cannot be the header of so many columns is a note, and then there is none.
        if not above or self._is_note(self.rows[above[-1]]):
            return None, start
        header = above[-1]
        while header - 1 in above and not _are_names(self.rows[header]):
            if len(self.rows[header - 1]) != len(self.rows[header]):
                break
            header -= 1
        return (header if _are_names(self.rows[header]) else above[-1]), start

    def _is_note(self, row: Row) -> bool:
        is_marked = row[0].startswith(COMMENT_MARKS)
        return len(row) != self.width if is_marked else 2 * len(row) < self.width

    def _describes_columns(self, row: Row) -> bool:
        cells, values = self._values_in(row)
        words = [cell for cell in cells if not is_blank(cell)]
        is_wordy = len(words) > 1 and not values and not any(map(_STRAY.fullmatch, words))
        return _is_units(row) or is_wordy

    def header_and_start(self, wanted: Sequence[str]) -> tuple[int | None, int]:
        """The row that names the columns, if there is one, and the first that may be data."""
        if (header := self._named(wanted)) is None:
            header, start = self._above_data()
            if header is None:
                return None, start
        start = header + 1
        while start < min(header + 4, len(self.rows)) and self._describes_columns(self.rows[start]):
            start += 1
        return header, start
