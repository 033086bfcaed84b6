"""Rows such as "Total" or "Mean", typed among the data."""

import re
from collections import Counter
from collections.abc import Iterator

import numpy as np

from circdens.arrays import Array
from circdens.errors import InputError
from circdens.io.grid import Grid, Row

_HAND_MADE = 2000
"""Summaries are typed by hand, so a longer file is searched only at its foot."""
_FOOT = 12
_PLAIN = r"(grand |sub)?totals?|sum|summe|gesamt|totaal|(mean|average|median)( \w+)?"
_DOUBTFUL = r"avg|sd|st\.? ?dev|std|count|n|min(imum)?|max(imum)?"
"""These are also labels, such as SD for South Dakota, so only the foot is searched for them."""


def _label(row: Row, pattern: str) -> tuple[int, str] | None:
    words = (cell.strip(" :=").lower() for cell in row)
    return next(((i, word) for i, word in enumerate(words) if re.fullmatch(pattern, word)), None)


def _statistics(word: str, values: Array) -> list[float]:
    if re.match("mean|av", word):
        turns = [np.exp(2j * np.pi * values / period).mean() for period in (360, 24)]
        return [values.mean(), *(np.angle(turns) / (2 * np.pi) % 1 * [360, 24])]
    if re.match("s[dt]", word):
        return [values.std(), values.std() * np.sqrt(len(values) / max(len(values) - 1, 1))]
    named = {"med": np.median(values), "min": values.min(), "max": values.max()}
    return [len(values)] if word in ("n", "count") else [named.get(word[:3], values.sum())]


def _numbers(cells: list[str]) -> Iterator[tuple[float, float]]:
    """Each number among the cells, and half its last digit."""
    for cell in cells:
        if found := re.fullmatch(r"(-?\d+)(?:[.,](\d+))?", cell):
            digits = found[2] or ""
            yield float(f"{found[1]}.{digits}"), 0.5 * 10.0 ** -min(len(digits), 9)


def _sums_up(row: Row, word: str, grid: Grid, above: Array, width: int) -> bool:
    """Whether each of the row's numbers is that statistic of its column."""
    checks = []
    for column, cell in enumerate(row[:width]):
        for stated, error in _numbers([cell]):
            cells = [
                text for chunk in grid.column(column, above, width) for text in chunk.to_pylist()
            ]
            values = np.array([value for value, _ in _numbers(list(map(str, cells)))])
            known = _statistics(word, values) if len(values) else []
            checks.append(any(abs(stated - figure) <= error * 1.001 for figure in known))
    return bool(checks) and all(checks)


def summary_lines(grid: Grid, kept: Array, width: int, drop_if_in_doubt: bool) -> list[int]:
    """Last rows that equal their statistic of the rows above. One in doubt is an error."""
    is_short = kept.sum() <= _HAND_MADE
    tail = max(len(kept) - 50 * _HAND_MADE, 0)
    lines = (tail + np.flatnonzero(kept[tail:]))[-_HAND_MADE:].tolist()
    rows = {line: grid.row(line) for line in (lines if is_short else lines[-200:])}
    labels = {line: _label(row, f"{_PLAIN}|{_DOUBTFUL}") for line, row in rows.items()}
    foot: list[int] = []
    while len(foot) < min(_FOOT, len(lines) - 1) and labels[lines[-1 - len(foot)]]:
        foot.append(lines[-1 - len(foot)])
    # A word that rows further up have too is an ordinary label, and so is N among compass points.
    ordinary = Counter(label for line, label in labels.items() if label and line not in foot)
    doubtful = {line: labels[line] for line in foot if labels[line] not in ordinary}
    if len(ordinary) and ordinary.total() < len(rows) / 2:
        doubtful |= {line: found for line, row in rows.items() if (found := _label(row, _PLAIN))}
    above, summaries = kept.copy(), []
    above[list(doubtful)] = False
    for line, label in sorted(doubtful.items()):
        word = label[1] if label else ""
        if drop_if_in_doubt or (line in foot and _sums_up(rows[line], word, grid, above, width)):
            summaries.append(line)
        elif word != "n":
            raise InputError(
                f"{grid.place(line).capitalize()} may be a summary row ({word}), but does not "
                'equal that figure for the rows above. Give summary_rows="drop" or '
                'summary_rows="keep".'
            )
    # If one N is a label, so are the others, though they may equal the count by chance.
    norths = {line for line, label in doubtful.items() if label and label[1] == "n"}
    return summaries if norths <= set(summaries) else sorted(set(summaries) - norths)
