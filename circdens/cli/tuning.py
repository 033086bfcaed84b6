"""Estimate each cell's rate of spikes at each angle, and the evidence that it is tuned."""

import argparse
from typing import Any

from circdens.analyses.neurons import NO_SPIKES, Tunings, tuning
from circdens.cli import groups, outputs
from circdens.cli.columns import number_or_text
from circdens.cli.flags import picked
from circdens.cli.samples import Name, open_table
from circdens.data.columns import as_column
from circdens.data.parsing import parse
from circdens.errors import BadValueError, InputError
from circdens.io import read
from circdens.io.groups import Selector
from circdens.plots.frame import MAX_PANELS
from circdens.plots.rates import plot_rates

_MOST_PRINTED = 20


def _spikes(flags: argparse.Namespace) -> dict[Any, Any]:
    name = flags.spike_angle or flags.spike_time or flags.time
    table = open_table(flags.spikes, flags, [name])
    rows, cells = Selector(table, flags.case).divided(flags.where, flags.by)
    column = as_column(table[name])
    try:
        column = column if flags.spike_angle else parse(column)
    except BadValueError as error:
        raise InputError(f"In {flags.spikes}, {error.describe(table.place)}") from None
    chosen = column if rows is None else column[rows]
    return {Name.of(parts): chosen[own] for parts, own in cells.items()} or {None: chosen}


def _cells(flags: argparse.Namespace) -> Tunings:
    spikes, track = _spikes(flags), read(flags.tracking, columns=[flags.column, flags.time])
    if flags.plot and len(spikes) > MAX_PANELS:
        raise InputError(f"A figure can have {MAX_PANELS} cells. Choose some with --where.")
    options = picked(flags, "axial prior backend") | {"rng": flags.seed}
    options["missing"] = [number_or_text(c) for codes in flags.missing for c in codes.split(",")]
    options["spike_angles" if flags.spike_angle else "spike_times"] = spikes
    unit = number_or_text(flags.unit)
    try:
        cells: Tunings = tuning(track[flags.column], unit, times=track[flags.time], **options)
    except BadValueError as error:
        raise InputError(f"In {flags.tracking}, {error.describe(track.place)}") from None
    if not cells:
        raise InputError(NO_SPIKES)
    return cells


def run(flags: argparse.Namespace) -> None:
    outputs.check_names(flags)
    inputs = [flags.spikes, flags.tracking, flags.join]
    with outputs.drafts([flags.plot, flags.table, flags.summary], inputs) as drafts:
        cells = _cells(flags)
        if flags.summary:
            table = groups.with_labels(cells.table(level=flags.level), flags.by)
            outputs.write_table(drafts[flags.summary], {None: table})
        if flags.plot:
            options = picked(flags, "kind level title")
            outputs.write_figure(drafts[flags.plot], lambda: plot_rates(cells, **options))
        if flags.table:
            tables = {label: cell.table(120, flags.level) for label, cell in cells.items()}
            outputs.write_table(drafts[flags.table], tables)
        if flags.json or not flags.summary or len(cells) <= _MOST_PRINTED:
            reports = {label: cell.report(flags.level) for label, cell in cells.items()}
            outputs.print_reports(reports, flags.json)
        else:
            tuned = sum(cell.is_tuned for cell in cells.values())
            print(f"{tuned:,} of {len(cells.status):,} cells are tuned.")
