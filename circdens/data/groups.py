"""Labels of groups, subjects and levels, read alike wherever they come from."""

import unicodedata
from typing import Any

import numpy as np
from numpy.typing import NDArray

from circdens.arrays import Array, Integers

_NO_LABEL = {"", "na", "n/a", "nan", "nat", "null", "#n/a", "<na>"}
"""Unlike among values, "none" and "-" are labels, as of a control group."""


def tidy_label(label: object) -> str:
    """As text, or "" if there is none."""
    label = int(label) if isinstance(label, float) and label.is_integer() else label
    text = "" if label is None else " ".join(unicodedata.normalize("NFKC", str(label)).split())
    return "" if text.lower() in _NO_LABEL else text


def label_numbers(column: NDArray[Any]) -> tuple[Integers, list[str]]:
    """Each row's number in a list of the labels, in order of first appearance."""
    values = column.astype(str).tolist() if column.dtype.kind in "mM" else column.tolist()
    tidied = {value: tidy_label(value) for value in dict.fromkeys(values)}
    numbers = {label: number for number, label in enumerate(dict.fromkeys(tidied.values()))}
    return np.array([numbers[tidied[value]] for value in values], np.int64), list(numbers)


def blanks_as_nan(numbers: Integers, labels: list[str]) -> Array:
    return np.where(np.array(labels)[numbers] == "", np.nan, numbers)
