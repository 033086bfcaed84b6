"""Test whether two or more groups differ, and say how and where."""

import argparse
from pathlib import Path
from typing import Any

import attrs

from circdens.analyses.comparison import MAX_GROUPS, compare
from circdens.analyses.loading import load
from circdens.cli import groups, outputs
from circdens.cli.flags import picked
from circdens.cli.samples import read_samples
from circdens.data.angles import Angles
from circdens.errors import InputError
from circdens.results.many import columns_of


def gathered(flags: argparse.Namespace) -> dict[str, Any]:
    """Saved fits, and fits of each file or of its groups, by label."""
    found: dict[str, Any] = {}
    stems = {Path(file).stem for file in flags.files}
    for file in flags.files:
        name = Path(file).stem if len(stems) == len(flags.files) else file
        if file.lower().endswith(".npz"):
            found[name] = load(file)
            continue
        prefix = "" if len(flags.files) == 1 else f"{name}: "
        for label, angles in read_samples(file, flags).items():
            found[name if label is None else prefix + label] = angles
    samples = {label: own for label, own in found.items() if isinstance(own, Angles)}
    count = len(found) - sum(angles.n < flags.least for angles in samples.values())
    if not 2 <= count <= MAX_GROUPS:
        raise InputError(
            f"That needs from 2 to {MAX_GROUPS} groups, not {count}. Give two files, "
            "or one with --by COLUMN; --where COLUMN=A,B and --least pick the groups."
        )
    groups.announce_unfitted(fits := groups.fit_groups(samples, flags), flags.least)
    return {label: fit for label, fit in {**found, **fits}.items() if not isinstance(fit, Angles)}


def run(flags: argparse.Namespace) -> None:
    outputs.check_names(flags)
    with outputs.drafts([flags.plot, flags.table], [*flags.files, flags.join]) as drafts:
        comparison = compare(gathered(flags))
        report = comparison.report(flags.level)
        table = comparison.table(flags.level) if flags.table else {}
        for start, end in map(groups.arc_ends, flags.arc):
            for (first, second), pair in comparison.pairs.items():
                found = pair.probability(start, end, flags.level)
                report.add_number(f"From {start} to {end}", found, f"{first} less {second}", "+.3f")
                figures = {"arc": [start, end], "groups": [first, second], **attrs.asdict(found)}
                report.figures.setdefault("arcs", []).append(figures)
                for name, value in columns_of(f"{start} to {end}", found).items():
                    table.setdefault(name, []).append(value)
        if flags.plot:
            options = picked(flags, "level centre title")
            outputs.write_figure(drafts[flags.plot], lambda: comparison.plot(**options))
        if flags.table:
            outputs.write_table(drafts[flags.table], {None: table})
        outputs.print_reports({None: report}, flags.json)
