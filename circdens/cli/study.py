"""Run the paper's simulation study, and draw its figures. Run it again to resume."""

import argparse
from pathlib import Path

from circdens import study
from circdens.cli import outputs
from circdens.cli.flags import picked
from circdens.framework.registry import resolve_backend
from circdens.study.design import QUICK
from circdens.study.figures import figures
from circdens.study.tables import findings, summarise
from circdens.system.files import replacing


def _whole_numbers(text: str) -> list[int]:
    return [int(part) for part in text.split(",")]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--out",
        default="study",
        metavar="FOLDER",
        help="for the tables and figures (default: study)",
    )
    add("--quick", action="store_true", help="3 values of alpha and 5 repetitions, to try it out")
    add(
        "--methods",
        type=lambda text: text.split(","),
        metavar="A,B",
        help="pd, pc, nAIC, nBIC, fdbayes, or any registered prior or estimator "
        "(default: those five and adaptive)",
    )
    add("--sizes", type=_whole_numbers, metavar="N,N", help="(default 30,100)")
    add("--alphas", type=int, metavar="COUNT", help="for each family (default 9)")
    add("--repetitions", type=int, help="(default 200)")
    add("--ess", type=float, help="of each Bayesian fit (default 100)")
    add("--r-hat", type=float, help="of each Bayesian fit (default 1.05)")
    add("--seed", type=int, help="(default 0)")
    add("--jobs", type=int, help="processes (default: one for each core)")
    add("--scheduler", metavar="ADDRESS", help="run on this Dask cluster")
    add("--backend", metavar="NAME")


def run(flags: argparse.Namespace) -> None:
    settings = picked(flags, "methods sizes alphas repetitions ess r_hat seed")
    given = {name: value for name, value in settings.items() if value is not None}
    design = study.Design(**(QUICK if flags.quick else {}) | given)
    backend = resolve_backend(flags.backend)
    rows = study.run(design, flags.out, jobs=flags.jobs, scheduler=flags.scheduler, backend=backend)
    cells = summarise(rows)
    for name, table in (("losses.csv", rows), ("means.csv", cells)):
        columns = dict(zip(table[0]._fields, zip(*table, strict=True), strict=True))
        with replacing(Path(flags.out, name)) as draft:
            outputs.write_table(draft, {None: columns})
    for number, draw in enumerate(figures(design, cells, backend), 1):
        with replacing(Path(flags.out, f"figure{number}.png")) as draft:
            outputs.write_figure(draft, draw)
    print("\n".join(findings(rows, cells, design.methods)))
    print(f"\nThe tables and figures are in {flags.out}.")
