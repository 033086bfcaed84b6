"""Tell what parts a text file's columns, and cut single lines at it."""

import csv
import re
from collections import Counter

from circdens.errors import InputError
from circdens.io.grid import COMMENT_MARKS, Row, is_numbered
from circdens.io.header import is_value

GAPS, SPACES = r"\s{2,}|\t", r"\s+"
"""Patterns for columns that are parted by white space: wide gaps only, or any."""
_COMMA_NUMBER = re.compile(r"\s*[+\-\N{MINUS SIGN}]?\d+,\d+([eE][+-]?\d+)?\s*(°|º)?\s*")
_NO_DELIMITER = "\x1f"


def split(line: str, delimiter: str) -> Row:
    if len(delimiter) > 1:
        line = re.sub(f'("[^"]*")|{delimiter}', lambda m: m[1] or "\t", line.strip())
        delimiter = "\t"
    try:
        (row,) = csv.reader([line.strip("\r\n")], delimiter=delimiter, skipinitialspace=True)
    except csv.Error:
        row = line.split(delimiter)
    return [cell.strip() for cell in row]


def _is_one_column_with_decimal_commas(lines: list[str], decimal: str | None) -> bool:
    first = next((i for i, line in enumerate(lines) if is_value(line)), None)
    with_commas = [line for line in lines[first or 0 :] if "," in line and not line.startswith("#")]
    numbers = sum(bool(_COMMA_NUMBER.fullmatch(line)) for line in with_commas)
    if first is None or decimal == "point" or numbers <= len(with_commas) / 2:
        return False
    if first > 0:
        return len(split(lines[first - 1], ",")) == 1 or decimal == "comma"
    if decimal is None and len(with_commas) == len(lines):
        raise InputError(
            f"{lines[0].strip()!r} may be two columns, or one number with a decimal comma, and "
            'there is no header to tell. Give decimal="point" or decimal="comma".'
        )
    return True


def _guess(lines: list[str], decimal: str | None) -> str:
    """The first candidate that cuts most lines of values into several cells."""
    body = [
        line for line in lines if not line.startswith(COMMENT_MARKS) or is_numbered(line)
    ] or lines
    body = body[len(body) // 2 :] if len(body) > 20 else body
    cuts = {mark: [split(line, mark) for line in body] for mark in ("\t", ";", "|", ",", SPACES)}
    holds = {mark: [any(map(is_value, row)) for row in rows] for mark, rows in cuts.items()}
    whole = [is_value(line) for line in body]
    for mark, rows in cuts.items():
        if mark == "," and _is_one_column_with_decimal_commas(lines, decimal):
            break
        wide = sum(len(row) > 1 for row, has in zip(rows, holds[mark], strict=True) if has)
        if mark == SPACES and sum(whole) > wide / 2:
            break  # The spaces lie within values, as in "6:30 pm".
        others = sum(holds[SPACES]) if len(body) > 10 else 0
        if wide > max(sum(holds[mark]), others) / 2:
            return _spacing(lines) if mark == SPACES else mark
    # With no values to go by, a mark that every line has will do.
    common = (m for m in "\t;|," if not any(whole) and all(m in line for line in body))
    return next(common, _NO_DELIMITER)


def _spacing(lines: list[str]) -> str:
    """Single spaces lie within cells, such as timestamps, if only wide gaps make the rows agree."""
    widths = [Counter(len(split(line, mark)) for line in lines) for mark in (GAPS, SPACES)]
    (width, agreeing), (_, otherwise) = (counter.most_common(1)[0] for counter in widths)
    return GAPS if width > 1 and agreeing > otherwise else SPACES


def find_delimiter(lines: list[str], given: str | None, decimal: str | None) -> str:
    """One character, or a pattern of white space."""
    lines = [line for line in lines if line.strip()]
    if given is None:
        return _guess(lines, decimal)
    given = {"tab": "\t", "\\t": "\t", "space": " "}.get(given, given)
    if len(given) != 1 or not given.isascii() or given in '"\r\n':
        raise InputError(f"The delimiter must be one character, tab or space; not {given!r}.")
    return _spacing(lines or [""]) if given == " " else given
