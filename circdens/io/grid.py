"""What text files and worksheets have in common: lines of cells, not all of which are data."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any

from circdens.arrays import Array, Integers

Row = list[str]
HEAD_LINES = 400
"""So many of a file's first lines show its layout."""
COMMENT_MARKS = ("#", "@", "%", "//", "```")


def is_numbered(text: str) -> bool:
    """Whether a comment mark may be the sign in an ID, such as #3."""
    return bool(re.match(r"# ?\d+(\W|$)(?!\w+ )", text))


class Grid(ABC):
    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def row(self, index: int) -> Row:
        """A line's cells as text, without spaces around them."""

    @abstractmethod
    def blank_and_marked(self) -> tuple[Array, Integers]:
        """Whether each line is blank; and the lines that start with a comment mark."""

    @abstractmethod
    def copies_of(self, index: int) -> Integers:
        """The lines that are the same as this one."""

    @abstractmethod
    def column(self, index: int, kept: Array, width: int) -> Iterator[Any]:
        """Arrow chunks of the kept lines' cells. A line with over `width` cells is an error."""

    def place(self, index: int) -> str:
        return f"line {index + 1}"
