"""Fit a file's groups, however many, and make one table of them."""

import argparse
from collections.abc import Iterator, Mapping
from itertools import islice, tee
from typing import Any

from circdens import api
from circdens.cli.flags import picked
from circdens.cli.samples import Name, nothing_left
from circdens.data.angles import Angles
from circdens.errors import InputError
from circdens.framework.interfaces import Estimator
from circdens.framework.registry import resolve
from circdens.results.many import USUAL_ANSWERS, Answer, Fits
from circdens.results.summary import DAY_PARTS
from circdens.system.progress import announce, progress_bar

MOST_KEPT = 1000
"""More groups than this get only their rows in the summary table."""
_AT_ONCE = 250


def method_options(flags: argparse.Namespace) -> dict[str, Any]:
    options = picked(flags, "estimator prior basis sampler backend ess")
    if flags.degree is not None:
        options["estimator"] = resolve(Estimator, flags.estimator).configured(degree=flags.degree)
    return options


def fit_groups(
    samples: Mapping[Any, Angles | None], flags: argparse.Namespace, **options: Any
) -> Fits:
    """Each group's fit is the one that it would have alone, with the same seed."""
    options |= method_options(flags) | {"rng": [flags.seed] * len(samples), "least": flags.least}
    fits: Fits = api.fit_many(samples, **options)
    return fits


def too_few(label: object, size: int, least: int) -> str:
    return f"not fitting {label or 'the file'}: it has {size:,}, and --least is {least:,}."


def announce_unfitted(fits: Fits, least: int) -> None:
    for label, status in fits.status.items():
        if status == "too few":
            announce(too_few(label, fits.sizes[label], least))


def arc_ends(arc: str) -> list[str]:
    if len(ends := arc.split(",")) != 2:
        raise InputError(f"--arc needs the form START,END, not {arc!r}.")
    return ends


def arc_answer(arc: str, level: float) -> Answer:
    start, end = arc_ends(arc)
    return lambda fit: fit.probability(start, end, level)


def _answers(data: Angles, flags: argparse.Namespace) -> dict[str, Answer]:
    unit = data.axes[0].unit
    of_times = {"clock": ["peak", "activity_level"], "year": ["peak", "peak_to_trough"]}
    usual = [*USUAL_ANSWERS[:2], *of_times.get(unit.style, []), *DAY_PARTS * (unit.clock == "sun")]
    names = (flags.answer or usual) + ["log_bayes_factor"] * flags.uniformity
    arcs = {" to ".join(arc_ends(arc)): arc_answer(arc, flags.level) for arc in flags.arc}
    return {name: name for name in names} | arcs


def with_labels(table: dict[str, list[Any]], names: list[str]) -> dict[str, list[Any]]:
    """With a column for each of the labels, in place of the one for the group."""
    groups: list[Name] = table.pop("group")
    headings = [f"{name} label" if name in table else name for name in names]
    return {name: [group.parts[i] for group in groups] for i, name in enumerate(headings)} | table


def fit_all(
    samples: Iterator[tuple[Any, Angles | None]], count: int, flags: argparse.Namespace
) -> tuple[dict[Any, Any], dict[str, list[Any]]]:
    """The fits, unless they are too many to keep; and the summary table, if one is wanted."""
    peeked, samples = tee(samples)
    if not (data := next((angles for _, angles in peeked if angles), None)):
        raise nothing_left(flags)
    del peeked
    _check_torus(data, flags)
    kept, table, answers = dict[Any, Any](), dict[str, list[Any]](), _answers(data, flags)
    with progress_bar("groups", None if count > _AT_ONCE else False) as report:
        for done in range(0, count, _AT_ONCE):
            batch = dict(islice(samples, _AT_ONCE))
            fits = fit_groups(batch, flags, progress=None if count <= _AT_ONCE else False)
            if count <= MOST_KEPT:
                announce_unfitted(fits, flags.least)
                kept |= fits
            for name, column in fits.table(answers, flags.level).items() if flags.summary else ():
                table.setdefault(name, []).extend(column)
            report((done + len(batch)) / count)
    return kept, table and with_labels(table, flags.by)


def _check_torus(data: Angles, flags: argparse.Namespace) -> None:
    for flag in ("sectors", "arc", "hdr", "towards", "summary"):
        if len(data.axes) > 1 and getattr(flags, flag) not in (None, []):
            raise InputError(f"--{flag} is for one column.")
    if flags.plot and flags.by and (len(data.axes) > 1 or flags.kind == "chains"):
        raise InputError("That plot shows one fit. Choose a group with --where in place of --by.")
