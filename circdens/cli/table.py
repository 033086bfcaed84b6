"""Named columns of text, and where each row came from."""

import re
import unicodedata
from collections.abc import Callable

import attrs

from circdens.errors import InputError


def plain_name(name: str) -> str:
    """A column's name without its case, its spacing or a comment mark."""
    return re.sub(r"^#|[\s_]", "", unicodedata.normalize("NFKC", name).strip().casefold())


@attrs.frozen
class Table:
    names: list[str]
    length: int
    cells: Callable[[int], list[str]]
    place: Callable[[int], str]
    """Words that locate a row in the file, such as "line 12"."""

    @property
    def listing(self) -> str:
        return ", ".join(name for name in self.names[:40] if name)

    def column(self, name: str) -> list[str]:
        return self.cells(self.index(name))

    def index(self, name: str) -> int:
        """The place of the column that has this name, or else this number from 1."""
        matches = [i for i, own in enumerate(self.names) if own == name]
        matches = matches or [
            i for i, own in enumerate(self.names) if plain_name(own) == plain_name(name)
        ]
        if len(matches) > 1:
            numbers = " or ".join(str(i + 1) for i in matches)
            raise InputError(f"Several columns are named {name!r}. Give its number: {numbers}.")
        if matches:
            return matches[0]
        if name.isdecimal() and 1 <= int(name) <= len(self.names):
            return int(name) - 1
        raise InputError(f"There is no column {name!r}. The columns are: {self.listing}.")
