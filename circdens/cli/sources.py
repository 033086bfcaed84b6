"""Open a file of any supported kind as rows of text."""

import csv
import datetime as dt
import io
import re
import sys
from collections import Counter
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from circdens.cli.header import Rows, is_value
from circdens.cli.layout import find_table
from circdens.cli.table import Table
from circdens.errors import InputError

MAX_FILE_BYTES = 2**30
_DELIMITERS = ("\t", ";", "|", ",", " ")
_SAMPLE_LINES = 400
_COMMA_NUMBER = re.compile(r"\s*[+\-\N{MINUS SIGN}]?\d+,\d+([eE][+-]?\d+)?\s*(°|º)?\s*")


def read_table(
    name: str,
    wanted: list[str],
    *,
    codes: list[str],
    sheet: str | None,
    delimiter: str | None,
    decimal: str | None,
) -> Table:
    """The table in a file. The wanted columns and the codes for no data help to find its header."""
    with nullcontext(sys.stdin.buffer) if name == "-" else Path(name).open("rb") as file:
        is_too_large = name != "-" and Path(name).stat().st_size > MAX_FILE_BYTES
        content = b"" if is_too_large else file.read(MAX_FILE_BYTES + 1)
    if is_too_large or len(content) > MAX_FILE_BYTES:
        raise InputError("The input is over the limit of 1 GiB. Keep only the columns you need.")
    if content.startswith(b"PAR1"):
        return _parquet(content, name)
    if content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        rows = _workbook(content, name, sheet)
    else:
        rows = _delimited(_decode(content, name), delimiter, decimal)
    return find_table(rows, wanted, codes)


def _decode(content: bytes, name: str) -> str:
    from charset_normalizer import from_bytes

    encodings = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "cp1252"]
    match = from_bytes(content, cp_isolation=encodings, threshold=1.0).best()
    if match is None or "\0" in (text := str(match)):
        raise InputError(f"{name} is not text, xlsx or Parquet.")
    return text


def _split(lines: Any, delimiter: str) -> Rows:
    if delimiter == " ":
        lines = (line.strip() for line in lines)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    try:
        return list(reader)
    except csv.Error as error:
        raise InputError(
            f"Line {reader.line_num} cannot be read: {error}. Is a quote left open?"
        ) from None


def _is_one_column_with_decimal_commas(lines: list[str], decimal: str | None) -> bool:
    first = next((i for i, line in enumerate(lines) if is_value(line)), None)
    with_commas = [line for line in lines[first or 0 :] if "," in line and not line.startswith("#")]
    numbers = sum(bool(_COMMA_NUMBER.fullmatch(line)) for line in with_commas)
    if first is None or decimal == "point" or numbers <= len(with_commas) / 2:
        return False
    if first > 0:
        return len(_split([lines[first - 1]], ",")[0]) == 1 or decimal == "comma"
    if decimal is None and len(with_commas) == len(lines):
        raise InputError(
            f"{lines[0].strip()!r} may be two columns, or one number with a decimal comma, and "
            "there is no header to tell. Give --decimal point or --decimal comma."
        )
    return True


def _delimiter(lines: list[str], decimal: str | None) -> str:
    """The first candidate that cuts most lines into several cells; a tab if none does."""
    for candidate in _DELIMITERS:
        if candidate == "," and _is_one_column_with_decimal_commas(lines, decimal):
            break
        rows = [row for row in _split(lines, candidate) if any(map(is_value, row))]
        wide = Counter(len(row) for row in rows if len(row) > 1)
        if candidate == " " and sum(map(is_value, lines)) > len(rows) / 2:
            break  # The spaces lie within values, as in "6:30 pm".
        if wide.total() > len(rows) / 2:
            return candidate
    return "\t"


def _delimited(text: str, delimiter: str | None, decimal: str | None) -> Rows:
    lines = list(io.StringIO(text.removeprefix("\N{BOM}").removesuffix("\x1a"), newline=""))
    if lines and (declared := re.fullmatch(r'"?sep=(.)"?\s*', lines[0])):
        delimiter, lines[0] = delimiter or declared[1], "\n"
    if delimiter is None:
        delimiter = _delimiter([line for line in lines[:_SAMPLE_LINES] if line.strip()], decimal)
    delimiter = {"tab": "\t", "\\t": "\t", "space": " "}.get(delimiter, delimiter)
    if len(delimiter) != 1 or delimiter in '"\r\n':
        raise InputError(f"--delimiter must be one character, tab or space; not {delimiter!r}.")
    rows = _split(lines, delimiter)
    if len(rows) < len(lines):
        _check_quotes(lines, delimiter)
    return rows


def _check_quotes(lines: list[str], delimiter: str) -> None:
    """Some cell spans lines. That is allowed, but a stray quote would swallow rows in silence."""
    reader, start = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True), 1
    try:
        for _ in reader:
            start = reader.line_num + 1
    except csv.Error:
        raise InputError(f"Line {start} opens a quote that is not properly closed.") from None


def _cell_text(value: object) -> str:
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, dt.timedelta) and value < dt.timedelta(days=1):
        return str(value).zfill(8)
    return str(value)


def _workbook(content: bytes, name: str, sheet: str | None) -> Rows:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        sheets = {
            title: book.get_sheet_by_name(title, load_merged_cells=False)
            for title in book.sheet_names
        }
    except CalamineError as error:
        raise InputError(f"{name} cannot be read as a workbook: {error}.") from None
    filled = [title for title, cells in sheets.items() if cells.height]
    chosen = [title for title in filled if sheet is None or title.casefold() == sheet.casefold()]
    if len(chosen) != 1:
        raise InputError(
            f"Choose a sheet of {name} with --sheet. Those with data: {', '.join(filled)}."
        )
    return [
        list(map(_cell_text, row)) for row in sheets[chosen[0]].to_python(skip_empty_area=False)
    ]


def _parquet(content: bytes, name: str) -> Table:
    import pyarrow
    from pyarrow.parquet import ParquetFile

    try:
        file = ParquetFile(pyarrow.BufferReader(content))
    except (pyarrow.ArrowException, OSError) as error:
        raise InputError(f"{name} cannot be read as Parquet: {error}.") from None
    names = file.schema_arrow.names

    def cells(index: int) -> list[str]:
        try:
            column = file.read([names[index]], use_threads=False).column(0)
            return list(column.cast(pyarrow.string()).fill_null("").to_pylist())
        except (pyarrow.ArrowException, OSError) as error:
            raise InputError(f"The column {names[index]} cannot be read: {error}.") from None

    return Table(names, file.metadata.num_rows, cells, lambda row: f"row {row + 1}")
