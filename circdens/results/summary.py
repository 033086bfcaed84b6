"""A fit's main findings: as figures, as text and as HTML."""

import html
import textwrap
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import attrs
import numpy as np

from circdens.arrays import centred
from circdens.data import labels
from circdens.data.angles import Angles
from circdens.data.units import Axis
from circdens.results.estimate import Estimate, Uniformity

if TYPE_CHECKING:
    from circdens.results.base import BaseFit
    from circdens.results.fit import Fit

DAY_PARTS = ("day", "twilight", "night")
_MODES_SHOWN = 8
_FINDINGS = ("visits", "blocks", "pattern", "groups")


class Text(str):
    """A string that a prompt or notebook shows as it is, without quotes."""

    def __repr__(self) -> str:
        return str(self)


def printable(label: str) -> str:
    """Text that may be from a file, with no character that a terminal would act on."""
    return "".join(c if c.isprintable() else " " for c in label)


class Row(NamedTuple):
    name: str
    value: str
    interval: str = ""
    sample: str = ""
    """The sample's own figure."""
    remark: str = ""


@attrs.define
class Report:
    heading: list[str]
    interval: str
    """The title of the column of intervals."""
    figures: dict[str, Any]
    notes: list[str]
    rows: list[Row] = attrs.field(factory=list)

    def add_number(
        self,
        name: str,
        found: Estimate,
        remark: str = "",
        form: str = ".3f",
        observed: float | None = None,
    ) -> None:
        limits = f"{found.lower:{form}} to {found.upper:{form}}"
        sample = "" if observed is None else f"{observed:{form}}"
        self.rows.append(Row(name, f"{found.value:{form}}", limits, sample, remark))

    def add_location(
        self,
        name: str,
        axis: Axis,
        found: Estimate,
        remark: str = "",
        observed: float | None = None,
    ) -> None:
        width = found.upper - found.lower
        value, lower, upper, sample = (
            "" if x is None else labels.position(axis, x, width)
            for x in (found.value, found.lower, found.upper, observed)
        )
        self.rows.append(Row(name, value, f"{lower} to {upper}", sample, remark))

    def _table(self) -> list[tuple[str, ...]]:
        """The rows under their titles, without any column that is empty."""
        titles = Row("", "estimate", self.interval, "sample")
        columns = zip(titles, *self.rows, strict=True)
        return list(zip(*(column for column in columns if any(column[1:])), strict=True))

    def text(self) -> str:
        widths = [max(map(len, column)) for column in zip(*self._table(), strict=True)]
        table = ["   ".join(map(str.ljust, row, widths)).rstrip() for row in self._table()]
        notes = [textwrap.fill(printable(note), 96) for note in self.notes]
        parts = list(map(printable, self.heading)), list(map(printable, table)), notes
        return Text("\n\n".join("\n".join(part) for part in parts if part))

    def html(self) -> str:
        heading = "<br>".join(map(html.escape, self.heading))
        notes = "".join(f"<p>{html.escape(note)}</p>" for note in self.notes)
        return f"<p>{heading}</p>{html_table(self._table())}{notes}"


def as_rows(columns: Mapping[str, Any]) -> list[dict[str, Any]]:
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def as_columns(rows: Sequence[Mapping[str, Any]]) -> dict[str, list[Any]]:
    return {name: [row[name] for row in rows] for name in (rows[0] if rows else ())}


def html_table(rows: Iterable[Iterable[str]]) -> str:
    cell = '<td style="text-align: left">{}</td>'.format
    lines = ("".join(cell(html.escape(text)) for text in row) for row in rows)
    return f"<table>{''.join(f'<tr>{line}</tr>' for line in lines)}</table>"


class Reporting(ABC):
    """Anything that has a summary."""

    __slots__ = ()

    @abstractmethod
    def report(self, level: float = 0.95) -> Report:
        """The main findings, which `summary`, `to_dict` and notebooks show."""

    def summary(self, level: float = 0.95) -> str:
        return self.report(level).text()

    def to_dict(self, level: float = 0.95) -> dict[str, Any]:
        """The summary's figures, as plain values that JSON can hold."""
        return self.report(level).figures

    def _repr_html_(self) -> str:
        return self.report().html()


def add_uniformity(report: Report, found: Uniformity) -> None:
    size, side = abs(found.log_bayes_factor), "against" if found.log_bayes_factor > 0 else "for"
    # The grades of Kass and Raftery (1995).
    grade = "very strong" if size > 5 else "strong" if size > 3 else "positive" if size > 1 else ""
    verdict = f"{grade} evidence {side} uniformity" if grade else "no clear evidence either way"
    remark = f"{verdict}; Monte Carlo error {found.error:.2g}"
    report.rows.append(Row("Log Bayes factor", f"{found.log_bayes_factor:.2f}", remark=remark))
    report.figures["uniformity"] = attrs.asdict(found)


def convergence_advice(fit: "BaseFit") -> str | None:
    if fit.diagnostics is None or fit.diagnostics.converged:
        return None
    return (
        f"The chains did not converge (R-hat {fit.diagnostics.r_hat:.3f}, effective sample size "
        f"{fit.diagnostics.ess:.0f}), so the estimate and its intervals may be off. Ask for a "
        "higher ess, which allows a longer run, and keep to the default prior and sampler."
    )


def _data_line(data: Angles) -> str:
    columns = []
    for axis, lattice in zip(data.axes, data.lattices, strict=True):
        text = ("axial " if axis.axial else "") + (axis.unit.name or f"period {axis.period:g}")
        if data.edges is not None:
            text += f", in {len(data.counts)} bins"
        elif lattice.step:
            how = "mostly rounded" if lattice.heaped else "rounded"
            text += f", {how} to {labels.length(axis.unit, lattice.step)}"
        columns.append(text)
    line = f"{data.n:,} observation{'s' * (data.n != 1)} of {' and '.join(columns)}"
    if data.effective_n < data.n - 0.5:
        line += f"; worth {data.effective_n:,.0f} independent ones"
    if data.excluded:
        line += "; left out: " + ", ".join(f"{n:,} {why}" for why, n in data.excluded.items())
    return line


def _dependence_lines(data: Angles) -> list[str]:
    found = data.dependence
    cycles = {"week": "weeks", "year": "years"}.get(data.axes[0].unit.style, "days")
    findings = {
        f"bursts or copies, counted as {found.visits:,} visits": found.visits,
        f"{found.blocks:,} blocks": found.blocks,
        "a series, in which rows resemble those near them": found.pattern == "series",
        f"{cycles} differ by more than chance": found.pattern == "cycles",
    }
    if not any(findings.values()):
        return []
    line = "Dependence allowed for: " + "; ".join(text for text, holds in findings.items() if holds)
    if found.effect > 1.1:
        line += f"; for fine detail the rows are worth {data.counts.sum():,.0f}"
    return [line]


def data_lines(data: Angles) -> list[str]:
    return [_data_line(data), *_dependence_lines(data)]


def _likelier_unit(fit: "BaseFit") -> str | None:
    data = fit.data
    smaller = {360: ("radians", 6.3), 24: ("day", 1)}
    other, limit = smaller.get(int(data.axes[0].unit.period), (None, 0))
    values = centred(data.values[:1000], data.axes[0].period)
    fills_it = np.abs(values).max() <= limit and np.ptp(values) > limit / 2
    return other if data.n >= 10 and fills_it and (values % 1).any() else None


def begin_report(fit: "BaseFit", level: float) -> Report:
    """What was fitted, how, and any reason for caution."""
    data, result, diagnostics = fit.data, fit.result, fit.diagnostics
    heading = [*data_lines(data), f"Method: {result.method}"]
    if diagnostics and diagnostics.pareto_k is not None:
        heading.append(
            f"Converged: Pareto k {diagnostics.pareto_k:.2f}, effective sample size "
            f"{diagnostics.ess:,.0f}"
        )
    elif diagnostics:
        verdict = "Converged" if diagnostics.converged else "NOT CONVERGED"
        heading.append(
            f"{verdict}: R-hat {diagnostics.r_hat:.3f}, effective sample size "
            f"{diagnostics.ess:,.0f}, {diagnostics.chains} chain{'s' * (diagnostics.chains > 1)}"
        )
    notes = [note for note in (convergence_advice(fit), *result.warnings) if note]
    if data.dependence.groups:
        notes.append(
            f"The rows look like {data.dependence.groups} groups, one after another, that differ. "
            "This fit describes them together, in these proportions. To tell them apart, fit "
            "each by itself (--by); if they stand for many such groups, name them as blocks."
        )
    if suspect := _likelier_unit(fit):
        notes.append(f'The values are all so small that their unit may really be "{suspect}".')
    figures = {
        "n": data.n,
        "effective_n": data.effective_n,
        "dependence": {name: getattr(data.dependence, name) for name in _FINDINGS},
        "excluded": dict(data.excluded),
        "period": data.period,
        "resolution": data.resolution,
        "method": result.method,
        "level": level,
        "diagnostics": attrs.asdict(diagnostics) if diagnostics else None,
        **result.details,
        "notes": notes,
    }
    return Report(heading, f"{level * 100:g}% {result.interval} interval", figures, notes)


def describe(fit: "Fit", level: float) -> Report:
    report, axis = begin_report(fit, level), fit.axis
    if fit.result.draws is None:
        return report
    direction = fit.mean_direction(level)
    length = fit.resultant_length(level)
    modes = fit.modes(level)
    activity, ratio = fit.activity_level(level), fit.peak_to_trough(level)
    report.figures |= {
        "mean_direction": attrs.asdict(direction),
        "resultant_length": attrs.asdict(length),
        "modes": [attrs.asdict(mode) for mode in modes],
        "activity_level": attrs.asdict(activity),
        "peak_to_trough": attrs.asdict(ratio),
    }
    name = "Mean time" if axis.unit.is_time else "Mean axis" if axis.axial else "Mean direction"
    remark = "" if direction.defined else "undefined: the data favour no side clearly"
    names = ("mean_direction", "resultant_length")
    seen = {key: getattr(fit.observed, key) if fit.result.shows_data else None for key in names}
    report.figures["observed"] = seen
    report.add_location(name, axis, direction, remark, seen["mean_direction"])
    report.add_number("Resultant length", length, observed=seen["resultant_length"])
    for number, mode in enumerate(modes[:_MODES_SHOWN], 1):
        remark = f"real with probability {mode.probability:.2f}; {mode.mass:.0%} of the mass"
        report.add_location(f"Mode {number}", axis, mode.location, remark)
    if all(mode.probability < 0.5 for mode in modes):
        report.rows.append(Row("Clear modes", "none", remark="the density may be flat"))
    if len(modes) > _MODES_SHOWN:
        report.rows.append(Row("Lower modes", str(len(modes) - _MODES_SHOWN)))
    if axis.unit.style in ("clock", "number"):
        report.add_number("Activity level", activity)
    if axis.unit.clock == "sun":
        for part, share in fit.day_and_night(level=level).items():
            report.figures[part] = attrs.asdict(share)
            remark = "within an hour of sunrise or sunset" * (part == "twilight")
            report.add_number(part.capitalize(), share, remark, ".1%")
    if axis.unit.style in ("week", "year"):
        report.add_number("Peak to trough", ratio, form=".3g")
    return report
