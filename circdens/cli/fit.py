"""Estimate the density of a column of angles."""

import argparse
from contextlib import ExitStack
from typing import Any

import attrs

from circdens.cli import groups, outputs
from circdens.cli.flags import picked
from circdens.cli.samples import open_columns, samples_in
from circdens.data import labels
from circdens.errors import InputError
from circdens.plots import plot, plot_chains
from circdens.results.estimate import Estimate
from circdens.results.fit import Fit
from circdens.results.summary import Report, Row, add_uniformity, as_rows
from circdens.system.progress import announce

PLOT_FLAGS = "kind level centre simultaneous title"


def _sector_table(fit: Fit, count: int, level: float) -> dict[str, Any]:
    found = fit.sectors(count, level)
    value, lower, upper, names, middles = zip(*map(attrs.astuple, found), strict=True)
    return {
        "sector": names,
        "centre": middles,
        "probability": value,
        "lower": lower,
        "upper": upper,
        "observed": fit.observed.shares(fit.axis.sector_edges(count)),
    }


def _report(fit: Any, flags: argparse.Namespace) -> Report:
    """The summary, and whatever else the flags ask for."""
    report: Report = fit.report(flags.level)
    if flags.uniformity:
        add_uniformity(report, fit.uniformity())
    if flags.towards is not None:
        heading = fit.towards(flags.towards, flags.level)
        remark = f"p-value {heading.p_value:.2g}; log Bayes factor {heading.log_bayes_factor:.1f}"
        report.add_number(f"Component towards {flags.towards}", heading.component, remark)
        report.figures["towards"] = attrs.asdict(heading)
    for ends in map(groups.arc_ends, flags.arc):
        found = fit.probability(ends[0], ends[1], flags.level)
        seen = float(fit.observed.shares(fit.arc_edges(*ends))[0])
        report.add_number(f"From {ends[0]} to {ends[1]}", found, observed=seen)
        figures = {"arc": ends, **attrs.asdict(found), "observed": seen}
        report.figures.setdefault("arcs", []).append(figures)
    if flags.hdr is not None:
        report.figures["hdr"] = [arc._asdict() for arc in fit.hdr(flags.hdr)]
        for arc in report.figures["hdr"]:
            start, end = (labels.position(fit.axis, end) for end in arc.values())
            report.rows.append(Row(f"Densest {flags.hdr:.0%}", f"{start} to {end}"))
    if flags.sectors is not None:
        report.figures["sectors"] = as_rows(_sector_table(fit, flags.sectors, flags.level))
        for row in report.figures["sectors"]:
            found = Estimate(row["probability"], row["lower"], row["upper"])
            report.add_number(f"Sector {row['sector']}", found, "", ".1%", row["observed"])
    return report


def _draw(fits: dict[str | None, Any], flags: argparse.Namespace) -> Any:
    first = next(iter(fits.values()))
    if flags.kind == "chains":
        return plot_chains(first)
    if not isinstance(first, Fit):
        return first.plot(level=flags.level, labels=tuple(flags.column), title=flags.title)
    return plot(fits.get(None, fits), sectors=flags.sectors, **picked(flags, PLOT_FLAGS))


def run(flags: argparse.Namespace) -> None:
    outputs.check_names(flags)
    columns, members = open_columns(flags.file, flags)
    is_many = len(members) > groups.MOST_KEPT
    if is_many and (flags.plot or flags.table or flags.save or flags.json or not flags.summary):
        raise InputError(
            f"{' and '.join(flags.by)} make {len(members):,} groups. Over {groups.MOST_KEPT:,} are "
            "written as one table, with --summary OUT.csv and no other output."
        )
    samples = samples_in(columns, members)
    inputs, names = [flags.file, flags.join], [flags.plot, flags.table, flags.summary]
    with outputs.drafts(names, inputs) as drafts, ExitStack() as stack:
        saved = {} if flags.save is None else outputs.names_for(flags.save, members)
        outputs.check_apart([*drafts, *saved.values()], inputs)
        fits, summary = groups.fit_all(samples, len(members), flags)
        if flags.summary:
            outputs.write_table(drafts[flags.summary], {None: summary})
        if not fits:
            if not flags.summary or flags.plot or flags.table or flags.save:
                raise InputError(f"No group has {flags.least:,} observations, as --least asks.")
            announce(f"wrote {len(members):,} rows to {flags.summary}.")
            return
        saved = {label: saved[label] for label in fits if label in saved}
        drafts |= stack.enter_context(outputs.drafts(saved.values(), inputs))
        reports = {label: _report(fit, flags) for label, fit in fits.items()}
        if flags.plot:
            outputs.write_figure(drafts[flags.plot], lambda: _draw(fits, flags))
        if flags.table:
            tables = {
                label: _sector_table(fit, flags.sectors, flags.level)
                if flags.sectors
                else fit.table(level=flags.level)
                for label, fit in fits.items()
            }
            outputs.write_table(drafts[flags.table], tables)
        for label, name in saved.items():
            fits[label].save(drafts[name])
        outputs.print_reports(reports, flags.json)
