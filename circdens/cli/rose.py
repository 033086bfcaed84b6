"""Make a wind rose: the share of each sector and speed class, with intervals."""

import argparse
from typing import Any

import numpy as np

from circdens.analyses.wind import Rose, checked_speeds, rose, round_classes
from circdens.cli import groups, outputs
from circdens.cli.columns import number_or_text
from circdens.cli.flags import picked
from circdens.cli.samples import located, open_columns
from circdens.data.columns import as_column
from circdens.errors import InputError
from circdens.plots.frame import MAX_PANELS
from circdens.plots.wind import plot_roses
from circdens.system.progress import announce


def _roses(flags: argparse.Namespace) -> dict[Any, Rose]:
    if len(flags.column) != 1:
        raise InputError("Name the directions with --column, once.")
    flags.unit, flags.also_read = flags.unit or ["compass"], [flags.speed]
    columns, members = open_columns(flags.file, flags)
    if len(members) > (most := MAX_PANELS if flags.plot else groups.MOST_KEPT):
        raise InputError(f"There are {len(members):,} groups, and the limit is {most:,}.")
    with located(columns, slice(None), None):
        speeds = checked_speeds(columns.amounts(flags.speed)) * flags.speed_scale
    (name,), blocks, roses = columns.names, columns.blocks(), {}
    directions = as_column(columns.values(name))
    options = groups.method_options(flags) | picked(flags, "sectors axial wrap form dependence")
    options.update(unit=number_or_text(flags.unit[0]), missing=columns.codes(name), rng=flags.seed)
    options["resolution"] = number_or_text((flags.resolution or ["auto"])[0])
    classes = flags.classes.split(",") if flags.classes else round_classes(speeds)
    for label, rows in members.items():
        if (size := np.count_nonzero(speeds[rows] >= 0)) < flags.least:
            announce(groups.too_few(label, int(size), flags.least))
            continue
        with located(columns, rows, label):
            own = None if blocks is None else blocks[rows]
            roses[label] = rose(directions[rows], speeds[rows], classes, blocks=own, **options)
    if not roses:
        raise InputError("No group has enough observations for a rose.")
    return roses


def run(flags: argparse.Namespace) -> None:
    outputs.check_names(flags)
    with outputs.drafts([flags.plot, flags.table], [flags.file, flags.join]) as drafts:
        roses = _roses(flags)
        if flags.plot:
            options = picked(flags, "level title") | {
                "speed_label": flags.speed_label or flags.speed
            }
            outputs.write_figure(drafts[flags.plot], lambda: plot_roses(roses, **options))
        if flags.table:
            tables = {label: one.table(flags.level) for label, one in roses.items()}
            outputs.write_table(drafts[flags.table], tables)
        reports = {label: one.report(flags.level) for label, one in roses.items()}
        outputs.print_reports(reports, flags.json)
