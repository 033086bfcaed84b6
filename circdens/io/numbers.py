"""Text columns as numbers, whatever their decimal and thousands marks."""

from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from circdens.data.columns import is_text
from circdens.data.parsing import BLANKS, TWO_MARKS
from circdens.errors import BadValueError

_SPACING = " '\xa0\u202f"
_GROUPED = rf"^[1-9]\d{{0,2}}([,.{_SPACING}]\d{{3}})+$"


def _floats(text: Any) -> Any:
    try:
        return text.cast(pa.float64())
    except pa.ArrowInvalid:
        return None


def as_numbers(cells: Any, decimal: str | None) -> Any:
    """Floats, with nulls for blanks; or None if some cell is no plain number. Other types stay."""
    if not is_text(cells.type):
        return cells
    if decimal != "comma" and (plain := _floats(cells)) is not None:
        return plain
    cells = pc.if_else(pc.is_in(pc.utf8_lower(cells), pa.array(BLANKS)), None, cells)
    if decimal:
        grouping = _SPACING + ("," if decimal == "point" else ".")
        cells = pc.replace_substring_regex(cells, rf"[{grouping}](\d{{3}})", r"\1")
    elif pc.any(pc.match_substring_regex(cells, r"^[1-9]\d{0,2},\d{3}$")).as_py():
        return None  # Only the column's use can tell 1,234 from 1.234.
    return _floats(pc.replace_substring(cells, ",", "."))


def as_amounts(cells: Any, decimal: str | None, *, whole: bool) -> Any:
    """Counts, weights or exposures, in which a mark before three digits may group thousands."""
    if is_text(cells.type) and not decimal:
        marked = cells.filter(pc.match_substring_regex(cells, r"\d\D\d"))
        if pc.all(pc.match_substring_regex(marked, _GROUPED)).as_py():
            first = marked[0].as_py()
            all_have_points = len(marked) == len(cells) and "." in first
            are_whole = pc.all(pc.ends_with(marked, ".000")).as_py()
            if whole and not all_have_points:
                decimal = "comma" if "." in first else "point"
            elif not all_have_points or (whole and not are_whole):
                raise BadValueError(first, pc.index(cells, first).as_py(), TWO_MARKS)
        else:
            cells = pc.replace_substring(cells, ",", ".")
    numbers = as_numbers(cells, decimal)
    return cells if numbers is None else numbers
