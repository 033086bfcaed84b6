"""Whether groups differ, by how much, and where."""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import combinations
from typing import TYPE_CHECKING, Any, NamedTuple

import attrs
import numpy as np

from circdens.analyses.sameness import draws_p_value, samples_p_value
from circdens.arrays import Array, centred
from circdens.data import labels
from circdens.data.places import check_comparable
from circdens.errors import InputError
from circdens.plots.comparison import plot_comparison
from circdens.results.compare import Difference, are_joint, difference, overlap, shared_nodes
from circdens.results.estimate import Estimate, check_level, estimate, spread_through
from circdens.results.fit import Fit
from circdens.results.many import LOCATIONS, Answer, answered, columns_of
from circdens.results.summary import DAY_PARTS, Report, Reporting, Row, as_columns, as_rows

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MAX_GROUPS = 30


class Stretch(NamedTuple):
    """An arc on which one group's density is surely the higher."""

    start: float
    end: float
    higher: Any


def compare(*fits: Fit | Sequence[Fit] | Mapping[Any, Fit]) -> "Comparison":
    """Compare two fits or more, given one by one, in a list, or in a mapping from their labels."""
    given: Any = fits[0] if len(fits) == 1 and isinstance(fits[0], Mapping | Sequence) else fits
    if not isinstance(given, Mapping):
        names = ("first", "second") if len(given) == 2 else range(len(given))
        given = dict(zip(names, given, strict=True))
    if not 2 <= len(given) <= MAX_GROUPS:
        raise InputError(f"A comparison needs from 2 to {MAX_GROUPS} fits, not {len(given)}.")
    check_comparable(*given.values())
    return Comparison(dict(given))


def _holm(p_values: Array) -> Array:
    order, adjusted = p_values.argsort(), np.empty(len(p_values))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return adjusted.clip(max=1)


def _p_text(p_value: float) -> str:
    return "below 0.0001" if p_value < 1e-4 else f"{p_value:.2g}"


@attrs.frozen(eq=False, repr=False)
class Comparison(Reporting):
    """Differences are the first less the second. With more than two fits, take a `pair` first."""

    fits: dict[Any, Fit]
    _answers: dict[Any, Estimate] = attrs.field(factory=dict)

    @property
    def _from_samples(self) -> bool:
        return all(fit.result.shows_data for fit in self.fits.values())

    @cached_property
    def p_value(self) -> float:
        """Of "one distribution". For fits from a regression, it is a tail of their joint draws."""
        if self._from_samples:
            return samples_p_value([fit.data for fit in self.fits.values()])
        return draws_p_value(list(self.fits.values()))

    def pair(self, first: Any, second: Any) -> "Comparison":
        """Of two of the fits, by their labels."""
        if first == second or not {first, second} <= self.fits.keys():
            raise InputError(f"Name two of the groups: {', '.join(map(repr, self.fits))}.")
        return Comparison({label: self.fits[label] for label in (first, second)}, self._answers)

    @cached_property
    def pairs(self) -> dict[tuple[Any, Any], "Comparison"]:
        both = list(combinations(self.fits, 2))
        return {two: self if len(both) == 1 else self.pair(*two) for two in both}

    @property
    def _two(self) -> tuple[Fit, Fit]:
        if len(self.fits) > 2:
            raise InputError("That is for two fits. Choose them with pair, or use table.")
        first, second = self.fits.values()
        return first, second

    def _of_each(self, answer: Answer, level: float) -> list[Estimate]:
        for label, fit in self.fits.items():
            if (key := (label, answer, level)) not in self._answers:
                self._answers[key] = answered(fit, answer, level)
        return [self._answers[label, answer, level] for label in self.fits]

    def difference(self, answer: Answer, level: float = 0.95) -> Estimate:
        """In any answer: a name as for `Fits.table`, or a function from a fit to an `Estimate`."""
        fits, (one, two) = self._two, self._of_each(answer, level)
        value, count = one.value - two.value, min(len(one.draws), len(two.draws))
        first, second = (e.draws[spread_through(len(e.draws), count)] for e in (one, two))
        drawn = first - (second if are_joint(*fits) else np.roll(second, count // 2 + 1))
        if answer in LOCATIONS:
            period = fits[0].axis.period
            value = float(centred(value, period))
            return estimate(value, value + centred(drawn - value, period), level)
        if are_joint(*fits):
            return estimate(value, drawn, level)
        # Built from each one's own interval, which can reach an edge that draws never do.
        below = math.hypot(one.value - one.lower, two.upper - two.value)
        above = math.hypot(one.upper - one.value, two.value - two.lower)
        return Estimate(value, value - below, value + above).with_draws(drawn)

    def mean_direction(self, level: float = 0.95) -> Estimate:
        return self.difference("mean_direction", level)

    def resultant_length(self, level: float = 0.95) -> Estimate:
        return self.difference("resultant_length", level)

    def peak(self, level: float = 0.95) -> Estimate:
        return self.difference("peak", level)

    def activity_level(self, level: float = 0.95) -> Estimate:
        return self.difference("activity_level", level)

    def probability(self, start: float | str, end: float | str, level: float = 0.95) -> Estimate:
        return self.difference(lambda fit: fit.probability(start, end, level), level)

    def overlap(self, level: float = 0.95) -> Estimate:
        return overlap(*self._two, level)

    def band(self, x: Any, level: float = 0.95) -> Difference:
        """The difference of the densities, with a band that holds the whole curve at once."""
        return difference(*self._two, x, level, simultaneous=True)

    def where(self, level: float = 0.95) -> list[Stretch]:
        """The arcs on which that band leaves out 0."""
        places = shared_nodes(self._two)[0]
        _, lower, upper = self.band(places, level)
        signs, names = (lower > 0) * 1 - (upper < 0), list(self.fits)
        starts = np.flatnonzero(signs != np.roll(signs, 1))
        return [
            Stretch(float(places[start]), float(places[stop - 1]), names[int(signs[start] < 0)])
            for start, stop in zip(starts, np.roll(starts, -1), strict=True)
            if signs[start]
        ]

    def _usual(self, level: float) -> dict[str, Estimate]:
        unit = self._two[0].axis.unit
        names = ["mean_direction", "resultant_length", "peak", "activity_level"]
        names += DAY_PARTS * (unit.clock == "sun")
        return {name: self.difference(name, level) for name in names}

    def table(self, level: float = 0.95) -> dict[str, list[Any]]:
        """Columns with a row for each pair. `p_adjusted` allows for their number (Holm)."""
        adjusted = _holm(np.array([pair.p_value for pair in self.pairs.values()]))
        rows = []
        for ((first, second), pair), own in zip(self.pairs.items(), adjusted.tolist(), strict=True):
            row = {"first": first, "second": second, "p_value": pair.p_value, "p_adjusted": own}
            for name, found in {"overlap": pair.overlap(level), **pair._usual(level)}.items():
                row |= columns_of(name, found)
            rows.append(row)
        return as_columns(rows)

    def overlaps(self, level: float = 0.95) -> dict[Any, dict[Any, Estimate]]:
        """The matrix of overlaps, by both labels."""
        matrix = {label: dict.fromkeys(self.fits, Estimate(1.0, 1.0, 1.0)) for label in self.fits}
        for (first, second), pair in self.pairs.items():
            matrix[first][second] = matrix[second][first] = pair.overlap(level)
        return matrix

    def report(self, level: float = 0.95) -> Report:
        check_level(level)
        fits, heading = self.fits, []
        for label, fit in fits.items():
            about = f"{fit.data.n:,} observations"
            if fit.data.effective_n < fit.data.n - 0.5:
                about += f", worth {fit.data.effective_n:,.0f}"
            heading.append(f"{label}: {about if self._from_samples else fit.result.method}")
        heading.append(f"One distribution? p-value {_p_text(self.p_value)}")
        figures: dict[str, Any] = {"groups": list(fits), "p_value": self.p_value, "level": level}
        notes = [f"{label}: {note}" for label, fit in fits.items() for note in fit.result.warnings]
        report = Report(heading, f"{level * 100:g}% interval", figures, notes)
        if len(fits) == 2:
            self._add_differences(report, level)
            return report
        figures["pairs"] = as_rows(self.table(level))
        for row in figures["pairs"]:
            shared = Estimate(row["overlap"], row["overlap_lower"], row["overlap_upper"])
            remark = f"p-value {_p_text(row['p_adjusted'])}, adjusted"
            report.add_number(f"Overlap of {row['first']} and {row['second']}", shared, remark)
        return report

    def _add_differences(self, report: Report, level: float) -> None:
        axis, shared, usual = self._two[0].axis, self.overlap(level), self._usual(level)
        report.heading.append("Differences are {} less {}".format(*self.fits))
        for name, found in usual.items():
            title = name.replace("_", " ").capitalize()
            if name in LOCATIONS:
                value, lower, upper = (labels.offset(axis.unit, x) for x in attrs.astuple(found))
                report.rows.append(Row(title, value, f"{lower} to {upper}"))
            else:
                report.add_number(title, found, form="+.3f")
        report.add_number("Overlap", shared)
        for start, end, higher in (stretches := self.where(level)):
            arc = f"{labels.position(axis, start)} to {labels.position(axis, end)}"
            report.rows.append(Row(f"Higher in {higher}", "", arc))
        report.figures |= {name: attrs.asdict(found) for name, found in usual.items()}
        report.figures["overlap"] = attrs.asdict(shared)
        report.figures["where"] = [stretch._asdict() for stretch in stretches]

    def plot(self, **options: Any) -> "Figure":
        """Two fits above their difference, or a matrix of several. Options are as for `plot`."""
        return plot_comparison(self.fits, self.band, **options)

    def __repr__(self) -> str:
        return f"<Comparison of {len(self.fits)} fits: p-value {_p_text(self.p_value)}>"
