"""Write a command's files: all of them, or none."""

import argparse
import csv
import json
import math
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

from circdens.errors import InputError
from circdens.results.estimate import check_level
from circdens.results.summary import Report, printable
from circdens.system.files import replacing
from circdens.system.progress import announce

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_PLOT_SUFFIXES = (".png", ".pdf", ".svg", ".eps", ".jpg", ".jpeg", ".tif", ".tiff")


def check_apart(names: Sequence[str], inputs: Sequence[str | None]) -> None:
    if len({Path(name).resolve() for name in names}) < len(names):
        raise InputError("Two outputs have the same name.")
    sources = [Path("/dev/stdin" if name == "-" else name) for name in inputs if name]
    for name in names:
        if Path(name).exists() and any(s.exists() and s.samefile(name) for s in sources):
            raise InputError(
                f"{name} is the input, and will not be overwritten. Choose another name."
            )


@contextmanager
def drafts(
    outputs: Iterable[str | None], inputs: Sequence[str | None]
) -> Iterator[dict[str, Path]]:
    """A draft for each output. They replace their targets together, if the block succeeds."""
    check_apart(names := [name for name in outputs if name is not None], inputs)
    with ExitStack() as stack:
        yield {name: stack.enter_context(replacing(name)) for name in names}
        sys.stdout.flush()  # A report that cannot be printed is a failure too.


def names_for(name: str, labels: Iterable[str | None]) -> dict[str | None, str]:
    """A file for each group. No two differ only in case, which some disks ignore."""
    path, names, taken = Path(name), dict[str | None, str](), set[str]()
    for label in labels:
        if label is None:
            return {None: name}
        plain = re.sub(r"[^\w+-]+", "_", label).encode()[:120].decode(errors="ignore")
        free = (plain if number == 1 else f"{plain}-{number}" for number in count(1))
        taken.add((own := next(one for one in free if one.casefold() not in taken)).casefold())
        names[label] = str(path.with_stem(f"{path.stem}-{own}"))
    return names


def check_names(flags: argparse.Namespace) -> None:
    check_level(flags.level)
    for flag in ("table", "summary", "matrix"):
        suffix = Path(getattr(flags, flag, None) or "").suffix.lower()
        if suffix in (".xlsx", ".xls", ".parquet", ".json", ".tsv"):
            raise InputError(f"--{flag} writes CSV. Give it a name that ends in .csv.")
    if flags.plot is not None and Path(flags.plot).suffix.lower() not in _PLOT_SUFFIXES:
        raise InputError(f"The name after --plot must end in one of {', '.join(_PLOT_SUFFIXES)}.")


def write_figure(path: Path, draw: Callable[[], Any]) -> None:
    """Save the figure, or the figure of the axes, that `draw` returns."""
    import matplotlib
    from matplotlib import pyplot

    matplotlib.use("agg")
    figure: Figure = draw().figure
    figure.savefig(path, dpi=200)
    pyplot.close(figure)


def _as_cell(value: object) -> object:
    if isinstance(value, float):
        return "" if math.isnan(value) else f"{value:.8g}"
    # A spreadsheet would run such text as a formula.
    is_formula = isinstance(value, str) and re.match(r"(?!-?[\d.]+\Z)\s*[=+\-@]", value)
    return f"'{value}" if is_formula else value


def write_table(path: Path, tables: Mapping[Any, Mapping[str, Any]]) -> None:
    """The groups' tables one under another, with a column that names the group."""
    with path.open("w", newline="", encoding="utf-8") as file:
        writer, is_grouped = csv.writer(file), None not in tables
        writer.writerow(map(_as_cell, ["group"] * is_grouped + list(next(iter(tables.values())))))
        for label, columns in tables.items():
            for row in zip(*columns.values(), strict=True):
                writer.writerow(map(_as_cell, (label,) * is_grouped + row))


def print_reports(reports: Mapping[Any, Report], as_json: bool = False) -> None:
    """Under their groups' names, unless the only one is None."""
    if as_json:
        for note in (note for report in reports.values() for note in report.notes):
            announce(note)
        print_json(reports[None].figures if None in reports else figures_by_group(reports))
        return
    headings = ("" if label is None else f"== {printable(label)} ==\n" for label in reports)
    print("\n\n".join(h + r.text() for h, r in zip(headings, reports.values(), strict=True)))


def figures_by_group(reports: Mapping[Any, Report]) -> list[dict[str, Any]]:
    return [{"group": label} | report.figures for label, report in reports.items()]


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2, default=lambda array: array.tolist()))
