"""A table's columns, as the flags say to read them."""

import argparse
from collections.abc import Iterator
from typing import Any, TypeAlias

import attrs
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from circdens.arrays import Array, Integers
from circdens.data.columns import as_column, is_text
from circdens.errors import BadValueError, InputError
from circdens.io import Table
from circdens.io.groups import Selector, label_codes
from circdens.io.numbers import as_amounts, as_numbers

Code: TypeAlias = float | str


def number_or_text(text: str) -> Code:
    try:
        return float(text)
    except ValueError:
        return text.strip()


def listed_codes(listings: list[str]) -> Iterator[tuple[str, str]]:
    """Each code in flags such as 0,990 or DD=0,990, after its column's name or ""."""
    for name, _, listed in (listing.rpartition("=") for listing in listings):
        yield from ((name.strip(), code) for code in listed.split(",") if code.strip())


def blanked(column: Any, codes: list[Code]) -> Any:
    """With nulls in place of the codes."""
    wanted = {code.casefold() if isinstance(code, str) else code for code in codes}
    distinct = column.unique() if codes else []
    found = [v for v in distinct if number_or_text(str(v).casefold().replace(",", ".")) in wanted]
    return pc.if_else(pc.is_in(column, pa.array(found)), None, column) if found else column


def columns_beside(flags: argparse.Namespace) -> list[str | None]:
    """Those that are read with the angles."""
    amounts = [flags.counts, flags.weights, flags.exposure]
    return [*amounts, flags.blocks, *flags.within, *flags.also_read]


@attrs.define
class Columns:
    """Of the chosen rows alone, which are read together so that all groups are read alike."""

    selector: Selector
    flags: argparse.Namespace
    names: list[str]
    """The one or two that hold angles."""
    rows: Integers | None

    def __attrs_post_init__(self) -> None:
        flags = self.flags
        places = filter(None, [flags.latitude, flags.longitude])
        named_places = [place for place in places if isinstance(number_or_text(place), str)]
        named = [*self.names, *columns_beside(flags), *named_places]
        used = [name for name in named if name and not self.selector.part(name)]
        for name, _ in listed_codes(flags.missing):
            if name and self.table.index(name) not in map(self.table.index, used):
                raise InputError(
                    f"--missing gives codes for {name}, but the fit does not read that column. "
                    "To choose rows by it, use --where."
                )

    @property
    def table(self) -> Table:
        return self.selector.table

    def place(self, row: int) -> str:
        return self.table.place(row if self.rows is None else int(self.rows[row]))

    def _codes_under(self, name: str) -> list[Code]:
        """The codes given with this column's name or, for "", with none."""
        index = self.table.index
        return [
            number_or_text(code)
            for given, code in listed_codes(self.flags.missing)
            if (index(given) == index(name) if given and name else given == name)
        ]

    def codes(self, name: str) -> list[Code]:
        """The codes of a column of angles."""
        return self._codes_under("") + self._codes_under(name)

    def _chosen(self, column: Any) -> Any:
        return column if self.rows is None else column.take(self.rows)

    def values(self, name: str) -> Any:
        column = self._chosen(self.table[name])
        numbers = None if self.rows is None else as_numbers(column, self.table.decimal)
        return column if numbers is None else numbers

    def details(self, name: str) -> Any:
        """A column other than the angles, as written. Only codes given with its name apply."""
        return blanked(self._chosen(self.table.written(name)), self._codes_under(name))

    def blocks(self) -> Array | None:
        """Numbers that follow the order of the labels, and NaN for a blank one."""
        if not self.flags.blocks:
            return None
        column = self.details(self.flags.blocks)
        if is_text(column.type) and (numbers := as_numbers(column, None)) is not None:
            column = numbers if len(numbers.unique()) == len(column.unique()) else column
        if not is_text(column.type):
            return as_column(column)
        codes, labels = label_codes(column)
        ranks = np.unique(labels, return_inverse=True)[1]
        return np.where(np.array(labels) == "", np.nan, ranks)[codes]

    def label_numbers(self, name: str) -> tuple[Integers, list[str]]:
        numbers, labels = self.selector.labels(name)
        return self._chosen(numbers), labels

    def labels(self, names: list[str]) -> Array:
        """A number for each combination of their labels, and NaN where one is blank."""
        numbers = np.zeros(1)
        for codes, labels in map(self.label_numbers, names):
            numbers = np.where(np.array(labels)[codes] == "", np.nan, numbers * len(labels) + codes)
        return numbers

    def amounts(self, name: str | None, *, whole: bool = False) -> Array | None:
        """Counts, weights or exposure."""
        if not name:
            return None
        column = self._without_bare_codes(name)
        return as_column(as_amounts(column, self.table.decimal, whole=whole))

    def _without_bare_codes(self, name: str) -> Any:
        """Beside a missing angle, such a code is missing too. Beside a good one it is in doubt."""
        column = self.details(name)
        # An amount of 0 adds nothing, whether it is real or missing.
        if not (codes := [code for code in self._codes_under("") if code != 0]):
            return column
        cleared = blanked(column, codes)
        in_doubt = pc.and_(cleared.is_null(), column.is_valid())
        for own in self.names:
            in_doubt = pc.and_(in_doubt, blanked(self.values(own), self.codes(own)).is_valid())
        if (row := pc.index(in_doubt, True).as_py()) >= 0:
            problem = (
                f"is a --missing code, but may be a real value in {name}. If it is missing, "
                f"add --missing {name}={column[row]}; if not, give the codes as COLUMN=CODES"
            )
            raise BadValueError(column[row].as_py(), row, problem)
        return cleared
