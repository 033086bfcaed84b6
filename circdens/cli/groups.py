"""Choose rows with --where, and divide them with --by."""

import re
import unicodedata

import numpy as np

from circdens.arrays import Integers
from circdens.cli.table import Table
from circdens.data.parsing import is_blank
from circdens.errors import InputError
from circdens.progress import announce

MAX_GROUPS = 1000


def _tidy(label: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", label).split())


def _loosely(label: str) -> str | int:
    """A label without its case or a closing full stop, or its value if it is a whole number."""
    if re.fullmatch(r"-?(0|[1-9]\d*)([.,]0*)?", label):
        return int(re.split("[.,]", label)[0])
    return "" if is_blank(label) else label.casefold().removesuffix(".")


def _labels(table: Table, column: str, case: str | None, wanted: str | None = None) -> list[str]:
    """A column's labels. Those that differ only in case may be one label, or two, as Aa and aa."""
    cells = table.column(column)
    spelling, firsts = dict[str, str](), dict[str | int, str]()
    for cell in dict.fromkeys(cells):
        label = _tidy(cell)
        first = firsts.setdefault(key := _loosely(label), label)
        is_doubtful = first != label and isinstance(key, str) and bool(key)
        if is_doubtful and case is None and (wanted is None or str(key) in wanted.casefold()):
            raise InputError(
                f"{column} has both {first!r} and {label!r} ({table.place(cells.index(cell))}). "
                "Give --case ignore if they are one label, or --case match if they are two."
            )
        spelling[cell] = label if case == "match" else first
    return [spelling[cell] for cell in cells]


def _matching(labels: set[str], column: str, wanted: str) -> set[str]:
    if (wanted := _tidy(wanted)) in labels:
        return {wanted}
    if matches := {label for label in labels if _loosely(label) == _loosely(wanted)}:
        return matches
    if "," in wanted:
        return set().union(*(_matching(labels, column, part) for part in wanted.split(",")))
    known = ", ".join(sorted(filter(None, labels))[:12])
    raise InputError(f"No row has {column} = {wanted!r}. Its values include: {known}.")


def _conditions(wheres: list[str]) -> dict[str, list[str]]:
    """The values allowed for each column."""
    allowed: dict[str, list[str]] = {}
    for where in wheres:
        column, equals, value = where.partition("=")
        if not equals:
            raise InputError(f"--where needs the form COLUMN=VALUE, not {where!r}.")
        allowed.setdefault(column.strip(), []).append(value)
    return allowed


def select(
    table: Table, wheres: list[str], by: str | None, case: str | None
) -> dict[str | None, Integers]:
    """The row numbers of each group, in order of first appearance."""
    kept = np.ones(table.length, bool)
    for column, values in _conditions(wheres).items():
        cells = _labels(table, column, case, _tidy(",".join(values)))
        labels = set().union(*(_matching(set(cells), column, value) for value in values))
        kept &= np.array([cell in labels for cell in cells])
    if not kept.any():
        raise InputError("No row meets all the --where conditions.")
    if by is None:
        return {None: np.flatnonzero(kept)}
    cells, groups = _labels(table, by, case), dict[str, list[int]]()
    for row in np.flatnonzero(kept).tolist():
        groups.setdefault(cells[row], []).append(row)
    if len(groups) > MAX_GROUPS:
        raise InputError(f"{by} has {len(groups):,} values, and --by allows {MAX_GROUPS:,} groups.")
    if unlabelled := sum(len(groups.pop(label)) for label in list(groups) if is_blank(label)):
        announce(f"leaving out {unlabelled:,} rows that have no {by}.")
    if not groups:
        raise InputError(f"No row has a value for {by}.")
    return {label: np.array(rows) for label, rows in groups.items()}
