"""Estimate how a density changes with covariates, and among subjects."""

import argparse
from functools import partial
from typing import Any

import numpy as np

from circdens.cli import groups, outputs
from circdens.cli.columns import Columns, number_or_text
from circdens.cli.flags import picked
from circdens.cli.samples import located, open_columns, samples_in
from circdens.data.angles import Angles
from circdens.data.parsing import parse
from circdens.errors import InputError
from circdens.io.groups import holds_dates
from circdens.io.numbers import as_numbers
from circdens.regression import Regression, regress
from circdens.results.estimate import Estimate
from circdens.results.summary import Report


def _pair(text: str, flag: str, form: str) -> tuple[str, str]:
    name, sign, value = text.partition("=")
    if not sign:
        raise InputError(f"{flag} needs the form {form}, not {text!r}.")
    return name.strip(), value.strip()


def _labels(columns: Columns, name: str) -> Any:
    numbers, labels = columns.label_numbers(name)
    is_missing = not columns.selector.part(name) and columns.details(name).is_null()
    return np.where(is_missing, "", np.array(labels, object)[numbers])


def _covariate(columns: Columns, name: str) -> Any:
    """Numbers if it holds numbers, and otherwise labels."""
    if columns.selector.part(name):
        return _labels(columns, name)
    if holds_dates(column := columns.details(name)):
        raise InputError(
            f"{name} holds dates. Give --cyclic {name}=year, or --covariate {name}:year."
        )
    if (numbers := as_numbers(column, columns.table.decimal)) is not None:
        return _labels(columns, name) if "dict" in str(numbers.type) else numbers
    distinct = column.unique().drop_null().to_pylist()
    numeric = sum(isinstance(number_or_text(v.replace(",", ".")), float) for v in distinct)
    if numeric > max(5, len(distinct) / 2):
        return parse(column)  # One slip must not turn numbers into labels.
    return _labels(columns, name)


def _cyclic(columns: Columns, name: str, unit: str) -> Angles:
    flags, column = columns.flags, columns.details(name)
    if holds_dates(column) or unit in ("week", "year"):
        cycle: Any = "day" if unit == "hours" else unit
        options = {"tz": flags.tz, "date_order": flags.date_order, "resolution": 0}
        return Angles.from_times(column, cycle, dependence="none", **options)
    numbers = as_numbers(column, columns.table.decimal)
    values = column if numbers is None else numbers
    return Angles(values, number_or_text(unit), dependence="none", resolution=0)


def _fitted(flags: argparse.Namespace) -> Regression:
    if flags.by:
        raise InputError("regress takes no --by. Give that column as a --covariate.")
    cyclic = dict(_pair(text, "--cyclic", "COLUMN=UNIT") for text in flags.cyclic)
    flags.also_read = [*flags.covariate, *flags.factor, *cyclic, flags.subjects]
    columns, members = open_columns(flags.file, flags)
    ((_, data),) = samples_in(columns, members)
    with located(columns, slice(None), None):
        covariates = {name: _covariate(columns, name) for name in flags.covariate}
        covariates |= {name: _labels(columns, name) for name in flags.factor}
        covariates |= {name: _cyclic(columns, name, unit) for name, unit in cyclic.items()}
        subjects = flags.subjects and _labels(columns, flags.subjects)
    options = {"interactions": flags.interaction, "backend": flags.backend, "rng": flags.seed}
    return regress(data, covariates=covariates, subjects=subjects, **options)


def _add_curve(report: Report, curve: dict[str, list[Any]], name: str) -> None:
    report.figures["curve"], against = curve, next(iter(curve))
    for at, *found in zip(*curve.values(), strict=True):
        place = f"{at:.3g}" if isinstance(at, float) else at
        report.add_number(f"{name} at {against} = {place}", Estimate(*found), form=".3g")


def run(flags: argparse.Namespace) -> None:
    outputs.check_names(flags)
    at = dict(_pair(text, "--at", "COVARIATE=VALUE") for text in flags.at)
    if flags.answer and flags.arc:
        raise InputError("Give one answer: --answer or --arc.")
    answer = groups.arc_answer(flags.arc, flags.level) if flags.arc else flags.answer
    if answer and len(covariates := flags.covariate + flags.factor) == 1 and not flags.cyclic:
        flags.against = flags.against or covariates[0]
    if answer and not flags.against:
        raise InputError("An answer is followed across a covariate. Name it with --against.")
    with outputs.drafts([flags.plot, flags.table, flags.save], [flags.file, flags.join]) as drafts:
        model, where = _fitted(flags), {"at": at, "subject": flags.subject, "level": flags.level}
        reports: dict[str | None, Report] = {None: model.report(flags.level)}
        if at or flags.subject:
            one = model.at(model.usual() | at, flags.subject).report(flags.level)
            reports[None].figures["at"] = one.figures
            reports |= {} if flags.json else {"At those values": one}
        if flags.plot:
            label = flags.arc and "share from {} to {}".format(*groups.arc_ends(flags.arc))
            options = where | picked(flags, "centre title") | {"label": label}
            draw = partial(model.plot, flags.against, answer, **options)
            outputs.write_figure(drafts[flags.plot], draw)
        wants_curve = answer and (flags.table or not flags.plot)
        if curve := wants_curve and model.curve(answer, flags.against, **where):
            _add_curve(reports[None], curve, flags.answer or f"Share in {flags.arc}")
        if flags.table:
            outputs.write_table(drafts[flags.table], {None: curve or model.table(flags.level)})
        if flags.save:
            model.save(drafts[flags.save])
        outputs.print_reports(reports, flags.json)
