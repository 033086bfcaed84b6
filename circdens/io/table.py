"""Named columns, read only when asked for, and where in the file each row came from."""

import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, cached_property
from typing import Any

import attrs

from circdens.arrays import Integers
from circdens.errors import InputError

MAX_FILE_ROWS = 20_000_000


def check_length(rows: int) -> None:
    if rows > MAX_FILE_ROWS:
        raise InputError(
            f"The file has {rows:,} rows, and the limit is {MAX_FILE_ROWS:,}. Count equal values "
            "first, and give those counts."
        )


def plain_name(name: str) -> str:
    """A column's name without its case, its spacing or a comment mark."""
    return re.sub(r"^#|[\s_]", "", unicodedata.normalize("NFKC", name).strip().casefold())


@attrs.frozen(eq=False, repr=False)
class Table:
    """`table[name]` is an Arrow array, of numbers if the column holds nothing else.

    A name matches whatever its case and spacing. A column's number, from 1, serves too.
    """

    names: list[str]
    length: int
    cells: Callable[[int], Iterator[Any]]
    """The chunks of the column at an index, as the file has them."""
    place: Callable[[int], str]
    """Words that locate a row in the file, such as "line 12"."""
    decimal: str | None = None
    skipped: Mapping[str, int] = attrs.field(factory=dict)
    """How many of the file's lines are no rows of data, for each reason."""

    def __len__(self) -> int:
        return self.length

    def __iter__(self) -> Iterator[str]:
        return iter(self.names)

    def keys(self) -> list[str]:
        return self.names

    def __getitem__(self, name: str | int | list[str]) -> Any:
        """One column; or for a list of names, an Arrow table, as for the torus."""
        import pyarrow as pa

        from circdens.io.numbers import as_numbers

        if isinstance(name, list):
            return pa.table([self[one] for one in name], names=list(map(str, name)))
        numbers = []
        for chunk in self.cells(self.index(name)):
            if (converted := as_numbers(chunk, self.decimal)) is None:
                return self.written(name)
            numbers.append(converted)
        return pa.chunked_array(numbers)

    def written(self, name: str | int) -> Any:
        """A column whose text stays text, as for labels such as 007."""
        import pyarrow as pa

        return pa.chunked_array(list(self.cells(self.index(name))))

    def take(self, rows: Integers) -> "Table":
        def cells(index: int) -> Iterator[Any]:
            yield self._whole(index).take(rows)

        return Table(
            self.names, len(rows), cells, lambda row: self.place(int(rows[row])), self.decimal
        )

    @cached_property
    def _whole(self) -> Callable[[int], Any]:
        """Many groups take rows from one column, which is then read once."""
        import pyarrow as pa

        return cache(lambda index: pa.chunked_array(list(self.cells(index))).combine_chunks())

    def where(self, *conditions: str, **options: Any) -> "Table":
        """The rows that meet conditions such as "species=fox,hare", "speed>=5" or "year<2020".

        Options are `case`, "ignore" or "match"; and for timestamps, `tz` and `date_order`.
        """
        from circdens.io.groups import Selector

        rows, _ = Selector(self, **options).divided(conditions, ())
        return self if rows is None else self.take(rows)

    def by(self, name: str, *others: str, **options: Any) -> dict[Any, "Table"]:
        """A table for each label, or each tuple of labels. Options are as for `where`.

        A name is a column's; or "year", "season", "month", "weekday" or "hour", of the timestamps.
        If several columns have those, write "time:month".
        """
        from circdens.io.groups import Selector

        rows, groups = Selector(self, **options).divided((), (name, *others))
        return {
            label if others else label[0]: self.take(own if rows is None else rows[own])
            for label, own in groups.items()
        }

    def join(self, other: "Table", on: str | Sequence[str] = ()) -> "Table":
        """With the other's columns too, from the row that matches. Those that match none are told.

        They match on every column that both have, or on those named; as in "site=station", if the
        names differ.
        """
        from circdens.io.joining import joined

        return joined(self, other, [on] if isinstance(on, str) else on)

    @property
    def listing(self) -> str:
        return ", ".join(name for name in self.names[:40] if name)

    def index(self, name: str | int) -> int:
        """The place of the column that has this name, or else this number from 1."""
        name, plain = str(name), plain_name(str(name))
        matches = [i for i, own in enumerate(self.names) if own == name]
        matches = matches or [i for i, own in enumerate(self.names) if plain_name(own) == plain]
        if len(matches) > 1:
            numbers = " or ".join(str(i + 1) for i in matches)
            raise InputError(f"Several columns are named {name!r}. Give its number: {numbers}.")
        if matches:
            return matches[0]
        if name.isdecimal() and 1 <= int(name) <= len(self.names):
            return int(name) - 1
        raise InputError(f"There is no column {name!r}. The columns are: {self.listing}.")

    def __repr__(self) -> str:
        return f"<Table of {self.length:,} rows: {self.listing}>"
