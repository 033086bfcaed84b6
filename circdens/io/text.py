"""Delimited text as lines, of which Arrow cuts out one column at a time."""

import re
from collections.abc import Iterator
from functools import cached_property, partial
from itertools import pairwise
from typing import Any, Self

import attrs
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from circdens.arrays import Array, Integers
from circdens.errors import InputError
from circdens.io.delimiters import GAPS, find_delimiter, split
from circdens.io.grid import COMMENT_MARKS, HEAD_LINES, Grid, Row
from circdens.io.header import is_value

_BYTES_AT_ONCE = 2**21
_DITTO = "\N{DITTO MARK}"


def _lines(content: bytes, starts: Integers) -> Any:
    """The bytes as an Arrow array of lines, with no copy."""
    buffers = [None, pa.py_buffer(starts), pa.py_buffer(content)]
    return pa.Array.from_buffers(pa.string(), len(starts) - 1, buffers)


def _line_starts(content: bytes) -> Integers:
    data = np.frombuffer(content, np.uint8)
    ends = [
        (np.flatnonzero(data[at : at + _BYTES_AT_ONCE] == 10) + at + 1).astype(np.int32)
        for at in range(0, len(data), _BYTES_AT_ONCE)
    ]
    last = [len(data)] * (content[-1:] not in b"\n")
    first = 3 * content.startswith("\N{BOM}".encode())
    return np.concatenate([[first], *ends, last], dtype=np.int32, casting="unsafe")


def _where(mask: Any) -> Integers:
    return np.flatnonzero(mask.to_numpy(zero_copy_only=False))


@attrs.frozen(eq=False)
class TextGrid(Grid):
    content: bytes
    starts: Integers
    """Of each line, and the end of the last. A quoted cell may hold line breaks."""
    delimiter: str

    @classmethod
    def open(cls, content: bytes, delimiter: str | None, decimal: str | None) -> Self:
        if b"\r" in content and content.count(b"\r") != content.count(b"\r\n"):
            content = content.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        if declared := re.match(rb'(?:\xef\xbb\xbf)?"?sep=(.)"?[^\S\n]*(?=\n)', content):
            delimiter, content = delimiter or declared[1].decode(), content[declared.end() :]
        starts = _line_starts(content)
        head = _lines(content, starts[: HEAD_LINES + 1]).to_pylist()
        head = [line.replace('"', "") if line.count('"') % 2 else line for line in head]
        grid = cls(content, starts, find_delimiter(head, delimiter, decimal))
        return grid._with_quotes_closed() if grid._has_loose_quotes else grid

    @cached_property
    def _all(self) -> Any:
        return _lines(self.content, self.starts)

    @cached_property
    def _has_loose_quotes(self) -> bool:
        """Whether any line has an odd number of quote marks, or one stands alone."""
        data, is_edge = np.frombuffer(self.content, np.uint8), np.zeros(256, bool)
        is_edge[list(b" \t\r\n" + self.delimiter.encode() * (len(self.delimiter) == 1))] = True
        for start, stop in self._parts() if b'"' in self.content else []:
            part = np.pad(data[self.starts[start] : self.starts[stop]], 1, constant_values=10)
            quotes = np.flatnonzero(part == ord('"'))
            before = quotes.searchsorted(self.starts[start : stop + 1] - self.starts[start] + 1)
            if (before % 2).any() or (is_edge[part[quotes - 1]] & is_edge[part[quotes + 1]]).any():
                return True
        return False

    def _parts(self) -> Iterator[tuple[int, int]]:
        """Ranges of lines that are few enough to handle at once."""
        places = np.arange(0, len(self.content), _BYTES_AT_ONCE, dtype=np.int32)
        return pairwise([*self.starts.searchsorted(places).tolist(), len(self)])

    @property
    def _mark(self) -> str:
        """The delimiter, as it goes in a pattern's square brackets."""
        return r" \t" if len(self.delimiter) > 1 else f"\\x{ord(self.delimiter):02x}"

    def _with_quotes_closed(self) -> Self:
        """Join the lines of a cell that has several. A stray quote must not swallow rows."""
        mark = self._mark
        cell = rf' *"([^"]|"")*"([^"{mark}][^{mark}]*)?| *([^ "{mark}][^{mark}]*)?'
        unclosed = rf'^(({cell})[{mark}])* *"([^"]|"")*$'
        swallowed: list[int] = []
        for first in _where(pc.match_substring_regex(self._all, unclosed)).tolist():
            line, last = self._line(first), first
            if (swallowed and first <= swallowed[-1]) or line.startswith(COMMENT_MARKS):
                continue
            is_ditto = _DITTO in self._without_dittos(self._all[first : first + 1])[0].as_py()
            width = len(split(line.replace('"', ""), self.delimiter))
            while not is_ditto and line.count('"') % 2:
                last += 1
                if last == len(self) or self._is_whole_row(last, width):
                    raise InputError(f"Line {first + 1} opens a quote that is not properly closed.")
                line += self._line(last)
            swallowed += range(first + 1, last + 1)
        return attrs.evolve(self, starts=np.delete(self.starts, swallowed)) if swallowed else self

    def _is_whole_row(self, index: int, width: int) -> bool:
        """Not the end of a quoted cell, after which the row's last cells may well be values."""
        cells = split((line := self._line(index)).replace('"', ""), self.delimiter)
        before = max(width - ('"' in line), 1)
        return len(cells) >= width and any(map(is_value, cells[:before]))

    def __len__(self) -> int:
        return len(self.starts) - 1

    def _line(self, index: int) -> str:
        return self.content[self.starts[index] : self.starts[index + 1]].decode()

    def row(self, index: int) -> Row:
        return split(self._without_dittos(self._all[index : index + 1])[0].as_py(), self.delimiter)

    def place(self, index: int) -> str:
        return f"line {self.content.count(10, 0, int(self.starts[index])) + 1}"

    def blank_and_marked(self) -> tuple[Array, Integers]:
        firsts = np.frombuffer(self.content, np.uint8)[self.starts[:-1]]
        # Nearly every line of data starts with a letter or a digit, and needs no closer look.
        odd = np.flatnonzero(~np.array([chr(byte).isalnum() for byte in range(256)])[firsts])
        blank, marked = np.zeros(len(self), bool), [odd[:0]]
        for some in np.array_split(odd, len(odd) // 100_000 + 1):
            matches = partial(pc.match_substring_regex, self._all.take(some))
            blank[some[_where(matches(rf'^([\s{self._mark}]|"")*$'))]] = True
            marked.append(some[_where(matches(f"^({'|'.join(COMMENT_MARKS)})"))])
        return blank, np.concatenate(marked)

    def copies_of(self, index: int) -> Integers:
        line = self._line(index).rstrip("\r\n")
        if self.content.find(line.encode(), int(self.starts[index + 1])) < 0:
            return np.array([index])
        endings = [mark + line + end for mark in ("", "\N{BOM}") for end in ("", "\n", "\r\n")]
        return _where(pc.is_in(self._all, pa.array(endings)))

    def _without_dittos(self, lines: Any) -> Any:
        """A lone quote mark is no quote. It becomes the sign that it stands for."""
        if not self._has_loose_quotes:
            return lines
        cell = rf'( *" *|[^"{self._mark}]*)'
        are_cells = pc.match_substring_regex(lines, rf"^({cell}[{self._mark}])*{cell}\r?\n?$")
        alone = pc.and_(pc.match_substring(lines, '"'), are_cells)
        if not pc.any(alone).as_py():
            return lines
        return pc.if_else(alone, pc.replace_substring(lines, '"', _DITTO), lines)

    def column(self, index: int, kept: Array, width: int) -> Iterator[Any]:
        above, may_ditto = None, self._has_loose_quotes or _DITTO.encode() in self.content
        for start, stop in self._parts():
            if len(numbers := start + np.flatnonzero(kept[start:stop])):
                cells = self._cut(numbers, index, width)
                if may_ditto and pc.any(is_ditto := pc.equal(cells, _DITTO)).as_py():
                    cells = pc.fill_null_forward(pc.if_else(is_ditto, None, cells))
                    cells = cells.fill_null(above or '"')
                above = cells[-1].as_py()
                yield cells

    def _cut(self, numbers: Integers, index: int, width: int) -> Any:
        """One cell of each of these lines. Those of another width are rare, and are cut singly."""
        lines, delimiter = self._without_dittos(self._all.take(numbers)), self.delimiter
        if len(delimiter) > 1:
            lines = pc.replace_substring_regex(pc.utf8_trim_whitespace(lines), delimiter, "\t")
            lines, delimiter = pc.binary_join_element_wise(lines, "", "\n"), "\t"
        elif self.content.find(b' "', self.starts[numbers[0]], self.starts[numbers[-1] + 1]) >= 0:
            lines = pc.replace_substring_regex(lines, rf'(^|[{self._mark}]) +"', r'\1"')
        _, offsets, data = lines.buffers()
        size = int(np.frombuffer(offsets, np.int32)[len(lines)])
        ragged: list[int] = []

        def note(row: Any) -> str:
            ragged.append(row.number - 1)
            return "skip"

        names, name = list(map(str, range(width))), str(index)
        cells = csv.read_csv(
            pa.BufferReader(data[:size]),
            csv.ReadOptions(column_names=names, use_threads=False, block_size=size + 1),
            csv.ParseOptions(
                delimiter=delimiter, newlines_in_values=True, invalid_row_handler=note
            ),
            csv.ConvertOptions(include_columns=[name], column_types={name: pa.string()}),
        ).column(0)
        if len(cells) + len(ragged) != len(numbers):
            raise InputError(f"A quote is left open, from {self.place(numbers[0])} on.")
        cells = cells.combine_chunks()
        if (np.frombuffer(cells.buffers()[2] or b"", np.int8) <= ord(" ")).any():
            cells = pc.utf8_trim_whitespace(cells)
        if not ragged:
            return cells
        order = np.append(np.delete(np.arange(len(numbers)), ragged), ragged).argsort()
        mended = [self._fitted(line, width, numbers)[index] for line in numbers[ragged]]
        return pa.concat_arrays([cells, pa.array(mended)]).take(order)

    def _fitted(self, line: int, width: int, numbers: Integers) -> Row:
        row = self.row(line)
        if any(row[width:]):
            raise InputError(
                f"{self._miscount(line, width)}. If a cell holds the delimiter, such as a "
                "decimal comma, put it in quotes."
            )
        if len(row) >= width or len(self.delimiter) == 1:
            return row + [""] * (width - len(row))
        # Spaces do not show which cell is blank, unless the columns line up.
        near = numbers[max(numbers.searchsorted(line) - 20, 0) :][:40]
        full = [spans for spans in map(self._spans, near) if len(spans) == width]
        if full:
            starts, ends = np.min(full, axis=0)[:, 0], np.max(full, axis=0)[:, 1]
            under = [
                np.flatnonzero((starts < end) & (start < ends)) for start, end in self._spans(line)
            ]
            if (starts[1:] > ends[:-1]).all() and [len(found) for found in under] == [1] * len(row):
                cells = dict(zip(np.concatenate(under).tolist(), row, strict=True))
                if len(cells) == len(row):
                    return [cells.get(column, "") for column in range(width)]
        raise InputError(
            f"{self._miscount(line, width)}, and spaces do not show which is blank. Write NA in it."
        )

    def _miscount(self, line: int, width: int) -> str:
        place, count = self.place(line).capitalize(), len(self.row(line))
        return f"{place} has {count} cells where {width} were expected"

    def _spans(self, index: int) -> list[tuple[int, int]]:
        cell = r'"[^"]*"|\S+' + r"(?: \S+)*" * (self.delimiter == GAPS)
        return [found.span() for found in re.finditer(cell, self._line(index).expandtabs())]
