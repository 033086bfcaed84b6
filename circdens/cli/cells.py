"""Rewrite numbers and dates as people type them into the forms that the library reads."""

import re
from collections.abc import Callable

from circdens.data.parsing import clock_time
from circdens.errors import BadValueError

_MONTH_NAMES = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
]
_GROUPED = re.compile(r"[1-9]\d{0,2}([,. '\xa0\u202f])\d{3}(\1\d{3})*")
_DECIMAL_COMMA = re.compile(r"(?<=\d),(?=\d)")
_DATE = re.compile(
    r"(\d{1,4})[-/. :](\d\d?|[a-z]{3,9})[-/. :](\d{1,4})(?:[t, ]+(.*?))? ?(z|utc|[+-]\d\d:?\d\d)?"
)


def month_number(text: str) -> int | None:
    """From 1 to 12, for an English month's name or its first letters."""
    stem = text.strip().lower().removesuffix(".")
    return next(
        (n for n, name in enumerate(_MONTH_NAMES, 1) if len(stem) >= 3 and name.startswith(stem)),
        None,
    )


def with_points(cells: list[str]) -> list[str]:
    """Decimal commas as points."""
    joined = "\0".join(cells)
    return _DECIMAL_COMMA.sub(".", joined).split("\0") if "," in joined else cells


def numbers(cells: list[str], decimal: str | None, *, whole: bool = False) -> list[str]:
    """Amounts, whose marks may be decimal ones or may group thousands."""
    if decimal:
        grouping = str.maketrans("", "", " '\xa0\u202f" + ("," if decimal == "point" else "."))
        return with_points([cell.translate(grouping) for cell in cells])
    marked = [(row, cell.strip()) for row, cell in enumerate(cells) if re.search(r"\d\D\d", cell)]
    if not marked or not all(_GROUPED.fullmatch(cell) for _, cell in marked):
        return with_points(cells)
    all_have_points = len(marked) == len(cells) and "." in marked[0][1]
    if whole and not all_have_points:
        return [re.sub(r"(?<=\d)\D(?=\d)", "", cell) for cell in cells]
    if all_have_points and (not whole or all(cell.endswith(".000") for _, cell in marked)):
        return cells
    problem = "may have a decimal mark or a thousands mark. Give --decimal point or --decimal comma"
    raise BadValueError(marked[0][1], marked[0][0], problem)


def _date_order(dates: dict[int, re.Match[str]], order: str | None, needs_date: bool) -> str:
    unclear = {row: m for row, m in dates.items() if len(m[1]) < 4 and m[2].isdigit()}
    if order or not unclear:
        return order or "dmy"
    for field, implied in ((1, "dmy"), (2, "mdy")):
        if any(int(match[field]) > 12 for match in unclear.values()):
            return implied
    if not needs_date:
        return "dmy"
    row, match = next(iter(unclear.items()))
    problem = "may have the day or the month first. Give --date-order dmy or --date-order mdy"
    raise BadValueError(match.string, row, problem)


def iso_timestamps(cells: list[str], order: str | None, *, needs_date: bool) -> list[str]:
    """Dates such as 31/07/2021 6:30 pm in ISO form. Anything unclear is left for the parser."""
    is_iso: Callable[[str], object] = re.compile(
        r"\d{4}-\d\d-\d\d([T ](?!24)\d\d:\d\d[\d:.+\-Z]*)?"
    ).fullmatch
    odd = {
        row: " ".join(cell.lower().split()) for row, cell in enumerate(cells) if not is_iso(cell)
    }
    dates = {row: match for row, text in odd.items() if (match := _DATE.fullmatch(text))}
    order, cells = _date_order(dates, order, needs_date), list(cells)
    for row, match in dates.items():
        day, month, year, time, zone = match.groups()
        if len(day) == 4:
            day, year = year, day
        elif order == "mdy" and month.isdigit():
            day, month = month, day
        if len(year) < 4 and needs_date:
            raise BadValueError(cells[row], row, "needs a year of four digits")
        if (hours := clock_time(time or "0")) is not None:
            minutes, second = divmod(min(round(hours * 3600), 86_399), 60)
            date = (
                f"{year if len(year) == 4 else 2000}-{month_number(month) or month:0>2}-{day:0>2}"
            )
            offset = "Z" if zone in ("z", "utc") else zone or ""
            clock = f"T{minutes // 60:02}:{minutes % 60:02}:{second:02}{offset}"
            cells[row] = date + clock if time else date
    return cells
