"""Choose rows with --where, and divide them with --by."""

import numpy as np

from circdens.arrays import Integers
from circdens.cli.table import Table, plain_name
from circdens.data.parsing import is_blank
from circdens.errors import InputError
from circdens.progress import announce

MAX_GROUPS = 1000


def _loosely(text: str) -> str | float:
    """A label without its case and padding, or its value if it is a number."""
    try:
        return float(text.replace(",", ".")) if not is_blank(text) else ""
    except ValueError:
        return plain_name(text)


def _matching(labels: set[str], column: str, wanted: str) -> set[str]:
    if matches := {label for label in labels if _loosely(label) == _loosely(wanted)}:
        return matches
    if "," in wanted:
        return set().union(*(_matching(labels, column, part) for part in wanted.split(",")))
    known = ", ".join(sorted({label.strip() for label in labels if label.strip()})[:12])
    raise InputError(f"No row has {column} = {wanted!r}. Its values include: {known}.")


def conditions(wheres: list[str]) -> dict[str, list[str]]:
    """The values allowed for each column."""
    allowed: dict[str, list[str]] = {}
    for where in wheres:
        column, equals, value = where.partition("=")
        if not equals:
            raise InputError(f"--where needs the form COLUMN=VALUE, not {where!r}.")
        allowed.setdefault(column.strip(), []).append(value)
    return allowed


def select(table: Table, wheres: list[str], by: str | None) -> dict[str | None, Integers]:
    """The row numbers of each group, in order of first appearance."""
    kept = np.ones(table.length, bool)
    for column, values in conditions(wheres).items():
        cells = table.column(column)
        labels = set().union(*(_matching(set(cells), column, value) for value in values))
        kept &= np.array([cell in labels for cell in cells])
    if not kept.any():
        raise InputError("No row meets all the --where conditions.")
    if by is None:
        return {None: np.flatnonzero(kept)}
    cells, groups = table.column(by), dict[str, list[int]]()
    for row in np.flatnonzero(kept).tolist():
        groups.setdefault(cells[row].strip(), []).append(row)
    if len(groups) > MAX_GROUPS:
        raise InputError(f"{by} has {len(groups):,} values, and --by allows {MAX_GROUPS:,} groups.")
    if unlabelled := sum(len(groups.pop(label)) for label in list(groups) if is_blank(label)):
        announce(f"leaving out {unlabelled:,} rows that have no {by}.")
    if not groups:
        raise InputError(f"No row has a value for {by}.")
    return {label: np.array(rows) for label, rows in groups.items()}
