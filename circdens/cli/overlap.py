"""Estimate how much the densities of two or more groups overlap."""

import argparse
from typing import Any

import attrs

from circdens.analyses.comparison import compare
from circdens.cli import outputs
from circdens.cli.compare import gathered
from circdens.cli.fit import PLOT_FLAGS
from circdens.cli.flags import picked
from circdens.plots import plot
from circdens.results.estimate import Estimate
from circdens.results.summary import Report


def _matrix(overlaps: dict[Any, dict[Any, Estimate]]) -> dict[str, list[Any]]:
    """Three squares, one under another: the overlaps, and their lower and upper limits."""
    rows = [(end, label) for end in ("value", "lower", "upper") for label in overlaps]
    # A space tells a heading from a group of the same name.
    figure, group = (name + " " * (name in overlaps) for name in ("figure", "group"))
    return {
        figure: [end.replace("value", "overlap") for end, _ in rows],
        group: [label for _, label in rows],
        **{two: [getattr(overlaps[one][two], end) for end, one in rows] for two in overlaps},
    }


def run(flags: argparse.Namespace) -> None:
    outputs.check_names(flags)
    inputs = [*flags.files, flags.join]
    with outputs.drafts([flags.plot, flags.table, flags.matrix], inputs) as drafts:
        comparison = compare(fits := gathered(flags))
        overlaps = comparison.overlaps(flags.level)
        reports = {label: fit.report(flags.level) for label, fit in fits.items()}
        if flags.plot:
            options = picked(flags, PLOT_FLAGS)
            outputs.write_figure(drafts[flags.plot], lambda: plot(fits, overlap=True, **options))
        if flags.table:
            tables = {label: fit.table(level=flags.level) for label, fit in fits.items()}
            outputs.write_table(drafts[flags.table], tables)
        if flags.matrix:
            outputs.write_table(drafts[flags.matrix], {None: _matrix(overlaps)})
        _print({(a, b): overlaps[a][b] for a, b in comparison.pairs}, reports, flags.json)


def _print(
    pairs: dict[tuple[str, str], Estimate], reports: dict[str, Report], as_json: bool
) -> None:
    if as_json:
        overlaps = [{"groups": pair, **attrs.asdict(shared)} for pair, shared in pairs.items()]
        outputs.print_json({"overlaps": overlaps, "groups": outputs.figures_by_group(reports)})
        return
    summary = Report([], next(iter(reports.values())).interval, {}, [])
    for (first, second), shared in pairs.items():
        summary.add_number(f"{first} and {second}", shared)
    outputs.print_reports(reports)
    print(f"\n== Overlap ==\n{summary.text()}")
