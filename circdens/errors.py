"""What circdens raises and warns of."""

from collections.abc import Callable
from typing import Any


class InputError(ValueError):
    """Data or settings that cannot be used. The message names the cause and the remedy."""


class NothingLeftError(InputError):
    """A sample in which every row is missing or counts for nothing."""


class PluginError(InputError):
    """A plugin that is unknown, broken, unavailable or unable to work with the others chosen."""


class FitWarning(UserWarning):
    """A fit that should not be taken at face value."""


class ConvergenceWarning(FitWarning):
    """Chains that reached their cap before they agreed."""


class BadValueError(InputError):
    """One value that cannot be used, and the row (from 0) that holds it."""

    def __init__(self, value: object, row: int, problem: str, other: int | None = None) -> None:
        """If it is at odds with an `other` row, the problem has {} for that row's place."""
        super().__init__(value, row, problem, other)
        self.value, self.row, self.problem, self.other = value, row, problem, other

    def describe(self, place: Callable[[int], str]) -> str:
        value = self.value
        shown = f"{value:.15g}" if isinstance(value, float) else repr(str(value)[:60])
        problem = self.problem
        if self.other is not None:
            problem = problem.replace("{}", place(self.other))
        return f"{shown} ({place(self.row)}) {problem}."

    def __str__(self) -> str:
        return self.describe(lambda row: f"at index {row}")


def refuse_any(is_bad: Any, values: Any, problem: str) -> None:
    """Raise for the first bad number in a column. The problem may have a field for that number."""
    if is_bad.any():
        value = float(values[row := int(is_bad.argmax())])
        raise BadValueError(value, row, problem.format(value))
