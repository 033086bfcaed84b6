"""From angles, covariates and subjects to a `Regression`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from circdens.api import as_angles, generator
from circdens.arrays import Array, Seed, circle_grid
from circdens.compute.backend import Backend
from circdens.data.angles import Angles
from circdens.data.cleaning import sift
from circdens.data.columns import as_column, named_columns
from circdens.data.groups import blanks_as_nan, label_numbers
from circdens.errors import InputError
from circdens.framework.registry import resolve, resolve_backend
from circdens.framework.regressors import TYPICAL, Regressor, State
from circdens.regression.covariates import covariate_of, raw_values
from circdens.regression.model import Regression
from circdens.regression.rows import Study
from circdens.regression.terms import Terms
from circdens.system.threads import one_thread

MAX_SUBJECTS = 20_000
_CELLS, _MOST_VALUES = 96, 1_000_000
_CELLS_IN_PEAK = 4
_MOST_FITS = 4


def regress(
    data: Any,
    unit: Any = None,
    *,
    covariates: Any = None,
    subjects: Any = None,
    interactions: Sequence[str | tuple[str, str]] = (),
    regressor: Regressor | str = "moving-peaks",
    backend: Backend | str | None = None,
    rng: Seed = None,
    **data_options: Any,
) -> Regression:
    """Estimate the whole density as a function of covariates and subjects.

    Args:
        data: An `Angles`, or values to make one from, as for `fit`.
        covariates: A mapping or a data frame, with a row for each value. A column of numbers is
            continuous, one of labels is a factor, and an `Angles` is cyclic.
        subjects: A label for each value, such as its camera or animal.
        interactions: Pairs of covariates whose effects depend on each other, such as "season:ghm".
    """
    study, labels = _study(as_angles(data, unit, data_options), covariates, subjects, interactions)
    chosen: Regressor = resolve(Regressor, regressor)
    runner, seed = resolve_backend(backend), int(generator(rng).integers(2**63))
    worth, cells, units = study.first_worth(), _CELLS, len(study.design.subjects)
    boosts = np.ones(len(study.terms.names))
    with one_thread():
        for _ in range(_MOST_FITS):
            grouped, fitted_worth = study.grouped(worth, boosts, cells), worth
            state: State = chosen.fit(grouped, runner, np.random.default_rng(seed))
            densities = chosen.densities(state, study.design, circle_grid(2 * cells), 0)[0]
            worth, dependence = study.remaining(ranks := study.ranks(densities))
            boosts = study.boosts(ranks, worth)
            is_blurred = np.median(densities.max(axis=1)) * _CELLS_IN_PEAK > cells
            if is_blurred and len(grouped.edges) > cells and 4 * cells * units < _MOST_VALUES:
                cells *= 4
            elif worth.sum() > 0.7 * fitted_worth.sum():
                break
    used = study.data.replace(counts=fitted_worth, dependence=dependence)
    sizes = np.bincount(study.units)
    rows = {"values": study.unit_values, "subjects": study.design.subjects, "sizes": sizes}
    rows["of_rows"] = study.units
    return Regression(used, study.terms, labels, chosen, state, rows, 3 * cells)


def _study(
    data: Angles, covariates: Any, subjects: Any, interactions: Sequence[str | tuple[str, str]]
) -> tuple[Study, list[str]]:
    if len(data.axes) > 1:
        raise InputError("regress takes one column of angles. Give the other as a covariate.")
    raw = {name: raw_values(name, given) for name, given in named_columns(covariates).items()}
    columns = {name: values for name, (values, _) in raw.items()}
    labels: list[str] = []
    if subjects is not None:
        numbers, labels = label_numbers(as_column(subjects))
        columns["the subjects"] = blanks_as_nan(numbers, labels)
    source, rows = data.source, data.rows()
    for name, column in columns.items():
        if len(column) != source.length:
            raise InputError(f"There are {source.length:,} values, but {len(column):,} in {name}.")
    reasons = [
        (f"missing {name.replace('the subjects', 'subject')}", np.isnan(own[source.kept]))
        for name, own in columns.items()
    ]
    kept, excluded = sift(reasons, rows.counts)
    columns = {name: own[source.kept][kept] for name, own in columns.items()}
    rows = rows.take(np.arange(len(rows.counts))[kept])
    data = data.replace(
        values=data.values[kept],
        counts=data.counts[kept],
        n=int(rows.counts.sum()),
        excluded={**data.excluded, **excluded},
    )
    numbered = np.full(len(rows.counts), TYPICAL)
    if subjects is not None:
        present, numbered = np.unique(columns["the subjects"], return_inverse=True)
        labels = [labels[int(number)] for number in present]
        if not 2 <= len(labels) <= MAX_SUBJECTS:
            raise InputError(
                f"There must be from 2 to {MAX_SUBJECTS:,} subjects, not {len(labels):,}."
            )
    made = [covariate_of(name, columns[name], extra) for name, (_, extra) in raw.items()]
    values: Array = np.column_stack([np.zeros((len(numbered), 0)), *(own for _, own in made)])
    terms = Terms([covariate for covariate, _ in made], _pairs(interactions, list(raw)))
    terms.check(values, numbered)
    return Study(data, rows, terms, values, numbered), labels


def _pairs(
    interactions: Sequence[str | tuple[str, str]], names: list[str]
) -> list[tuple[int, int]]:
    pairs = []
    for given in [interactions] if isinstance(interactions, str) else interactions:
        pair = given.split(":") if isinstance(given, str) else list(given)
        if len(set(pair)) != 2 or len(pair) != 2 or not set(pair) <= set(names):
            raise InputError(f'An interaction names two covariates, as in "a:b"; not {given!r}.')
        pairs.append((names.index(pair[0]), names.index(pair[1])))
    return list(dict.fromkeys(pairs))
