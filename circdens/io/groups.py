"""Choose a table's rows by conditions, and divide them by labels or by parts of a timestamp."""

import operator
import re
from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np
import pyarrow as pa

from circdens.arrays import Array, Integers
from circdens.data.cleaning import Mask
from circdens.data.columns import is_text
from circdens.data.groups import tidy_label
from circdens.data.labels import MONTHS, WEEKDAYS
from circdens.data.parsing import is_date, parse
from circdens.data.stamps import DAY, DateOrder
from circdens.data.times import Zone, months_since_1970, read_stamps
from circdens.data.units import UNITS
from circdens.errors import BadValueError, InputError
from circdens.io.table import Table, plain_name
from circdens.system.progress import announce

MAX_GROUPS = 100_000
PARTS = ("year", "season", "month", "weekday", "hour")
_NAMES = {"season": ("DJF", "MAM", "JJA", "SON"), "month": MONTHS, "weekday": WEEKDAYS}
_ORDERINGS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
Label = tuple[str, ...]


def loosely(label: str) -> str | int:
    """A label without its case or a closing full stop, or its value if it is a whole number."""
    if re.fullmatch(r"-?(0|[1-9]\d*)([.,]0*)?", label):
        return int(re.split("[.,]", label)[0])
    return label.casefold().removesuffix(".") or label


def label_codes(column: Any) -> tuple[Integers, list[str]]:
    """Each row's number in a list of the column's labels, in which "" is none."""
    encoded = column.combine_chunks()
    encoded = getattr(encoded, "dictionary_decode", lambda: encoded)().dictionary_encode("encode")
    return np.asarray(encoded.indices), list(map(tidy_label, encoded.dictionary.to_pylist()))


def _matching(labels: set[str], column: str, wanted: str) -> set[str]:
    if (wanted := tidy_label(wanted)) in labels:
        return {wanted}
    if matches := {label for label in labels if loosely(label) == loosely(wanted)}:
        return matches
    if "," in wanted:
        return set().union(*(_matching(labels, column, part) for part in wanted.split(",")))
    known = ", ".join(sorted(filter(None, labels))[:12])
    raise InputError(f"No row has {column} = {wanted!r}. Its values include: {known}.")


def holds_dates(column: Any) -> bool:
    if is_text(column.type):
        return any(is_date(cell or "") for cell in column[:20].to_pylist())
    return bool(pa.types.is_timestamp(column.type) or pa.types.is_date(column.type))


@attrs.frozen
class Selector:
    """A name is a column's, or a part of a timestamp such as "time:month", or just "month"."""

    table: Table
    case: str | None = None
    tz: Zone = None
    date_order: DateOrder | None = None

    def _is_column(self, name: str) -> bool:
        return plain_name(name) in map(plain_name, self.table.names)

    def part(self, name: str) -> str | None:
        part = name.rpartition(":")[2].strip().lower()
        return part if part in PARTS and not self._is_column(name) else None

    def _clock(self, name: str) -> Array:
        return read_stamps(self.table[name], self.tz, None, self.date_order).clock

    def _only_stamps(self, part: str) -> str:
        firsts = enumerate(self.table.names[:40])
        names = [name for i, name in firsts if holds_dates(next(self.table.cells(i)))]
        if len(names) != 1:
            raise InputError(
                f"There is no column {part!r}. To take it from timestamps, name their column, as "
                f"in {(names or ['time'])[0]}:{part}. The columns are: {self.table.listing}."
            )
        return names[0]

    def _part_numbers(self, name: str, part: str) -> Array:
        """Months, seasons and weekdays count from 1."""
        clock = self._clock(name.rpartition(":")[0] or self._only_stamps(part))
        months = months_since_1970(clock)
        numbers = {
            "year": 1970 + months // 12,
            "season": 1 + (months + 1) % 12 // 3,
            "month": 1 + months % 12,
            "weekday": 1 + (clock // DAY + 3) % 7,
            "hour": clock % DAY // 3600,
        }
        return np.where(np.isnan(clock), np.nan, numbers[part])

    def labels(self, name: str, wanted: str | None = None) -> tuple[Integers, list[str]]:
        """Labels that differ only in case may be one label, or two, as Aa and aa."""
        if part := self.part(name):
            distinct, codes = np.unique(self._part_numbers(name, part), return_inverse=True)
            known = dict(enumerate(_NAMES.get(part, ()), 1))
            return codes, [known.get(n) or tidy_label(n) for n in distinct.tolist()]
        (codes, labels), firsts = label_codes(self.table.written(name)), dict[str | int, str]()
        for code, label in enumerate(labels):
            first = firsts.setdefault(key := loosely(label), label)
            is_doubtful = first != label and isinstance(key, str) and self.case is None
            if is_doubtful and (wanted is None or str(key) in wanted.casefold()):
                place = self.table.place(int((codes == code).argmax()))
                raise InputError(
                    f"{name} has both {first!r} and {label!r} ({place}). "
                    'Give case="ignore" if they are one label, or case="match" if they are two.'
                )
            labels[code] = label if self.case == "match" else first
        numbers = {label: number for number, label in enumerate(dict.fromkeys(labels))}
        return np.array([numbers[label] for label in labels])[codes], list(numbers)

    def _is_among(self, name: str, values: list[str]) -> Mask:
        if names := _NAMES.get(self.part(name) or ""):
            known = {str(number): label for number, label in enumerate(names, 1)}
            values = [known.get(v.strip(), v) for value in values for v in value.split(",")]
        codes, labels = self.labels(name, tidy_label(",".join(values)))
        wanted = set().union(*(_matching(set(labels), name, value) for value in values))
        return np.asarray(np.array([label in wanted for label in labels])[codes])

    def _sides(self, name: str, value: str) -> tuple[Array, float]:
        """A column and a value as numbers that can be ordered. A date stands for its whole day."""
        is_stamp, unit = is_date(value), UNITS["hours"] if ":" in value else None
        try:
            if is_stamp:
                limit = read_stamps([value], self.tz, None, self.date_order).clock[0]
            else:
                limit = parse([value], unit)[0]
        except BadValueError:
            limit = np.nan
        if np.isnan(limit):
            raise InputError(f"{name} can be compared with a number, date or time; not {value!r}.")
        if part := self.part(name):
            return self._part_numbers(name, part), limit
        if is_stamp:
            return self._clock(name) // (step := 1 if unit else DAY), limit // step
        if unit and holds_dates(self.table[name]):
            return self._clock(name) % DAY / 3600, limit
        return parse(self.table[name], unit), limit

    def _meets(self, conditions: Sequence[str]) -> Mask:
        allowed, kept = dict[str, list[str]](), np.ones(len(self.table), bool)
        for condition in conditions:
            name, sign, value = condition.partition("=")
            if not (sign and self._is_column(name)):
                if not (found := re.fullmatch(r"(.+?)([<>!=]=|[<>=])(.*)", condition, re.DOTALL)):
                    raise InputError(
                        f"A condition has the form COLUMN=VALUE, or has !=, <, <=, > or >=; "
                        f"not {condition!r}."
                    )
                name, sign, value = found.groups()
            if sign in _ORDERINGS:
                kept &= _ORDERINGS[sign](*self._sides(name.strip(), value.strip()))
            elif sign == "!=":
                kept &= ~self._is_among(name.strip(), [value])
            else:
                allowed.setdefault(name.strip(), []).append(re.sub(r"^=(?=\w+$)", "", value))
        for name, values in allowed.items():
            kept &= self._is_among(name, values)
        return kept

    def divided(
        self, conditions: Sequence[str], names: Sequence[str]
    ) -> tuple[Integers | None, dict[Label, Integers]]:
        """The rows that meet the conditions and have all their labels, or None if all do; and each
        group's places among those. Groups come in order of appearance, or of the calendar."""
        try:
            kept, columns = self._meets(conditions), [self.labels(name) for name in names]
        except BadValueError as error:
            raise InputError(error.describe(self.table.place)) from None
        if not kept.any():
            raise InputError("No row meets all the conditions.")
        for name, (codes, labels) in zip(names, columns, strict=True):
            is_labelled = np.array(list(map(bool, labels)))[codes]
            if unlabelled := np.count_nonzero(kept & ~is_labelled):
                announce(f"leaving out {unlabelled:,} rows that have no {name}.")
            if not (kept := kept & is_labelled).any():
                raise InputError(f"No row has a value for {name}.")
        rows = None if kept.all() else np.flatnonzero(kept)
        if not names:
            return rows, {}
        columns, group = [(codes[kept], labels) for codes, labels in columns], np.zeros(1, np.int64)
        for codes, labels in columns:
            _, firsts, group = np.unique(group * len(labels) + codes, True, True)
        if len(firsts) > MAX_GROUPS:
            raise InputError(
                f"{' and '.join(names)} make {len(firsts):,} groups. The limit is {MAX_GROUPS:,}."
            )
        members = np.split(group.argsort(kind="stable"), np.bincount(group).cumsum()[:-1])
        order = np.arange(len(firsts)) if names[1:] or self.part(names[0]) else firsts.argsort()
        return rows, {
            tuple(labels[codes[firsts[n]]] for codes, labels in columns): members[n] for n in order
        }
