"""What circdens raises and warns of."""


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

    def __init__(self, value: object, row: int, problem: str) -> None:
        super().__init__(value, row, problem)
        self.value, self.row, self.problem = value, row, problem

    def describe(self, place: str) -> str:
        shown = (
            f"{self.value:.10g}" if isinstance(self.value, float) else repr(str(self.value)[:60])
        )
        return f"{shown} ({place}) {self.problem}."

    def __str__(self) -> str:
        return self.describe(f"at index {self.row}")
