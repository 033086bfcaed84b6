"""The fits of many groups, and one table of them."""

import html
import math
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from functools import partial
from itertools import islice
from typing import Any

import attrs

from circdens.errors import InputError
from circdens.framework.result import ready
from circdens.results.estimate import Estimate, check_level
from circdens.results.fit import Fit
from circdens.results.summary import DAY_PARTS, as_columns, html_table

FITTED = "ok"
USUAL_ANSWERS = ("mean_direction", "resultant_length", "log_bayes_factor")
LOCATIONS = ("mean_direction", "peak")


def _part_of_day(part: str, fit: Fit, level: float) -> Estimate:
    return fit.day_and_night(level=level)[part]


ANSWERS: dict[str, Callable[[Fit, float], Estimate]] = {
    "mean_direction": Fit.mean_direction,
    "resultant_length": Fit.resultant_length,
    "peak": Fit.peak,
    "activity_level": Fit.activity_level,
    "peak_to_trough": Fit.peak_to_trough,
    **{part: partial(_part_of_day, part) for part in DAY_PARTS},
}
Answer = str | Callable[[Fit], Estimate]


def answered(fit: Fit, answer: Answer, level: float) -> Estimate:
    if isinstance(answer, str) and answer not in ANSWERS:
        raise InputError(f"There is no answer {answer!r}. Use {', '.join(ANSWERS)}, or a function.")
    return ANSWERS[answer](fit, level) if isinstance(answer, str) else answer(fit)


def columns_of(name: str, found: Estimate | None) -> dict[str, float]:
    ends = (found.value, found.lower, found.upper) if found else (math.nan,) * 3
    return dict(zip((name, f"{name}_lower", f"{name}_upper"), ends, strict=True))


def row_of(fit: Any, answers: Mapping[str, Answer], level: float) -> dict[str, Any]:
    """It works on copies of the fit, so that no draws stay in memory."""
    has_draws, row = isinstance(fit, Fit) and fit.result.draws is not None, {}
    if has_draws:
        whole = sketched = Fit(fit.data, fit.result)
        if fit.result.sketch:
            sketched = Fit(fit.data, attrs.evolve(fit.result, draws=ready(fit.result.sketch)))
    for name, answer in answers.items():
        if answer == "log_bayes_factor":
            has_one = fit is not None and fit.result.log_bayes_factor is not None
            row[name] = fit.uniformity().log_bayes_factor if has_one else math.nan
        elif not has_draws:
            row |= columns_of(name, None)
        else:
            own = sketched if answer in USUAL_ANSWERS else whole
            row |= columns_of(name, answered(own, answer, level))
    return row


@attrs.frozen(eq=False, repr=False)
class Fits(Mapping[Any, Any]):
    """A mapping from each group's label to its fit. A group with no fit is only in `status`."""

    fits: Mapping[Hashable, Any]
    status: Mapping[Hashable, str]
    """For every group: "ok", "not converged", "empty" or "too few"."""
    sizes: Mapping[Hashable, int]

    def __getitem__(self, label: Hashable) -> Any:
        if label not in self.fits and label in self.status:
            raise KeyError(f"{label!r} has no fit: {self.status[label]}.")
        return self.fits[label]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.fits)

    def __len__(self) -> int:
        return len(self.fits)

    def table(
        self, answers: Sequence[str] | Mapping[str, Answer] = USUAL_ANSWERS, level: float = 0.95
    ) -> dict[str, list[Any]]:
        """Columns with a row for each group, ready for a DataFrame.

        Args:
            answers: Any of "mean_direction", "resultant_length", "log_bayes_factor", "peak",
                "activity_level", "peak_to_trough" and, in sun time, "day", "twilight" and "night".
                Or a mapping from column names to these, or to functions that take a fit and give
                an `Estimate`.
        """
        check_level(level)
        if not isinstance(answers, Mapping):
            answers = {name: name for name in ([answers] if isinstance(answers, str) else answers)}
        rows = []
        for label, status in self.status.items():
            fit = self.fits.get(label)
            row = {"group": label, "status": status, "n": self.sizes[label]}
            row["effective_n"] = fit.data.effective_n if fit else math.nan
            row |= row_of(fit, answers, level)
            rows.append(row | {"notes": " ".join(fit.result.warnings) if fit else ""})
        return as_columns(rows)

    def _repr_html_(self) -> str:
        shown = dict(islice(self.status.items(), 20))
        columns = attrs.evolve(self, status=shown).table(USUAL_ANSWERS[:2])
        rows = [list(columns), *zip(*columns.values(), strict=True)]
        cells = [[f"{v:.4g}" if isinstance(v, float) else str(v) for v in row] for row in rows]
        return f"<p>{html.escape(repr(self))}</p>{html_table(cells)}"

    def __repr__(self) -> str:
        return f"<Fits of {len(self):,} of {len(self.status):,} groups>"
