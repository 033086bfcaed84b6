"""The cells of a table's columns, as the flags say to read them."""

import argparse

import attrs

from circdens.arrays import Integers
from circdens.cli import cells
from circdens.cli.table import Table, plain_name
from circdens.errors import BadValueError


def number_or_text(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text.strip()


def missing_codes(listings: list[str], column: str | None = None) -> list[str]:
    """The codes in flags such as DD=0,990 for one column, or by default for any.

    Those given with no name, as 0,990, are under the column "".
    """
    parts = (listing.rpartition("=") for listing in listings)
    own = (
        listed
        for name, _, listed in parts
        if column is None or plain_name(name) == plain_name(column)
    )
    return [code for listed in own for code in listed.split(",") if code.strip()]


def _is_coded(text: list[str], codes: list[str]) -> list[bool]:
    def key(cell: str) -> float | str:
        return number_or_text(cell.casefold())

    wanted = set(map(key, codes))
    return [key(cell) in wanted for cell in cells.with_points(text)]


def blanked(text: list[str], codes: list[str]) -> list[str]:
    if not codes:
        return text
    return ["" if coded else cell for cell, coded in zip(text, _is_coded(text, codes), strict=True)]


@attrs.define
class Columns:
    table: Table
    flags: argparse.Namespace
    names: list[str]
    """The one or two that hold angles."""
    _read: dict[str, list[str]] = attrs.field(factory=dict)

    def codes(self, name: str) -> list[str]:
        return missing_codes(self.flags.missing, "") + missing_codes(self.flags.missing, name)

    def text(self, name: str, rows: Integers) -> list[str]:
        if name not in self._read:
            self._read[name] = self.table.column(name)
        column = self._read[name]
        return column if len(rows) == len(column) else [column[row] for row in rows.tolist()]

    def amounts(self, name: str | None, rows: Integers, *, whole: bool = False) -> list[str] | None:
        """Counts, weights or exposure. Only codes given with the column's name apply to them."""
        if not name:
            return None
        text = blanked(self.text(name, rows), missing_codes(self.flags.missing, name))
        self._refuse_doubtful_codes(name, text, rows)
        return cells.numbers(text, self.flags.decimal, whole=whole)

    def _refuse_doubtful_codes(self, name: str, text: list[str], rows: Integers) -> None:
        # An amount of 0 adds nothing, whether it is real or missing.
        bare = [code for code in missing_codes(self.flags.missing, "") if number_or_text(code)]
        if not bare:
            return
        angles = blanked(self.text(self.names[0], rows), self.codes(self.names[0]))
        for row, coded in enumerate(_is_coded(text, bare)):
            if coded and angles[row].strip():
                problem = (
                    f"is a --missing code, but may be a real value in {name}. Name each column "
                    f"that has the code, as in --missing {self.names[0]}={text[row].strip()}"
                )
                raise BadValueError(text[row], row, problem)
