"""The way in: from values to a fit."""

import inspect
import warnings
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import attrs
import numpy as np

from circdens.arrays import Seed
from circdens.compute.backend import Backend
from circdens.data.angles import Angles
from circdens.errors import ConvergenceWarning, FitWarning, InputError, NothingLeftError
from circdens.framework.interfaces import Basis, Estimator, Prior, Sampler
from circdens.framework.registry import resolve, resolve_backend
from circdens.framework.result import ready
from circdens.results.base import BaseFit
from circdens.results.many import FITTED, Fits
from circdens.results.spaces import space_of
from circdens.results.summary import convergence_advice
from circdens.results.widening import widened
from circdens.system.progress import progress_bar
from circdens.system.threads import one_thread

_DATA_OPTIONS = inspect.signature(Angles).parameters.keys()


def fit(
    data: Any,
    unit: Any = None,
    *,
    estimator: Estimator | str = "bayes",
    prior: Prior | str | None = None,
    basis: Basis | str | None = None,
    sampler: Sampler | str | None = None,
    backend: Backend | str | None = None,
    ess: float | None = None,
    rng: Seed = None,
    progress: bool | None = None,
    **data_options: Any,
) -> Any:
    """Estimate a density: a `Fit` for one column of angles, a `TorusFit` for two.

    Args:
        data: An `Angles`, or values to make one from.
        unit: "radians" (the default), "degrees", "compass", "hours", a period or a `Unit`.
        estimator: Like the next four, a registered name or a configured instance.
        prior: "adaptive" by default.
        basis: "dvp" by default.
        sampler: By default, the fastest that supports the prior.
        backend: "numba" by default, or that of an enclosing `use_backend`.
        ess: The effective sample size to run until; 400 by default.
        rng: A seed or a NumPy `Generator`.
        progress: Whether long work shows a bar. By default it does in a terminal or notebook.
        data_options: Passed to `Angles`, such as `missing`, `axial` or `resolution`.
    """
    choices = {"prior": prior, "basis": basis, "sampler": sampler, "ess": ess}
    angles = as_angles(data, unit, data_options)
    return _fit_all({0: (angles, generator(rng))}, estimator, choices, backend, progress)[0]


def fit_many(
    samples: Iterable[Any],
    unit: Any = None,
    *,
    estimator: Estimator | str = "bayes",
    prior: Prior | str | None = None,
    basis: Basis | str | None = None,
    sampler: Sampler | str | None = None,
    backend: Backend | str | None = None,
    ess: float | None = None,
    rng: Seed | list[Seed] = None,
    progress: bool | None = None,
    least: int = 1,
    **data_options: Any,
) -> Any:
    """Fit several samples as one batch. A list gives a list; a mapping or a groupby gives `Fits`.

    The options are those of `fit`. `rng` may also be a list with a seed for each sample, which then
    gets the same result as it would from `fit`. A group that is empty, or has fewer than `least`
    observations, gets a status in place of a fit.
    """
    if hasattr(samples, "columns") and not _is_groupby(samples):
        raise InputError("fit_many takes a list, a mapping or a groupby, not a table.")
    is_named = isinstance(samples, Mapping) or _is_groupby(samples)
    made: dict[Any, Angles | None] = {}
    for label, sample in _groups(samples) if is_named else enumerate(samples):
        try:
            if np.isscalar(sample):
                raise InputError("it is a single value. For one sample, use fit.")
            is_absent = sample is None and is_named
            made[label] = None if is_absent else as_angles(sample, unit, data_options)
        except InputError as error:
            if not (is_named and isinstance(error, NothingLeftError)):
                raise InputError(f"In sample {label}: {error}") from error
            made[label] = None
    if isinstance(rng, list) and len(rng) != len(made):
        raise InputError(f"There are {len(made)} samples but {len(rng)} seeds.")
    rngs = list(map(generator, rng)) if isinstance(rng, list) else generator(rng).spawn(len(made))
    problems = {
        label: (angles, own)
        for (label, angles), own in zip(made.items(), rngs, strict=True)
        if angles is not None and (angles.n >= least or not is_named)
    }
    choices = {"prior": prior, "basis": basis, "sampler": sampler, "ess": ess}
    fits = _fit_all(problems, estimator, choices, backend, progress)
    if not is_named:
        return list(fits.values())
    sizes = {label: angles.n if angles else 0 for label, angles in made.items()}
    status = {label: "too few" if size else "empty" for label, size in sizes.items()}
    status |= {k: "not converged" if convergence_advice(f) else FITTED for k, f in fits.items()}
    return Fits(fits, status, sizes)


def _is_groupby(samples: Any) -> bool:
    return type(samples).__name__.endswith("GroupBy")


def _groups(samples: Any) -> Iterator[tuple[Any, Any]]:
    """A data frame's groups come without the columns that define them."""
    if isinstance(samples, Mapping):
        yield from samples.items()
        return
    by = vars(samples).get("by", vars(samples).get("keys"))
    keys = [key for key in (by if isinstance(by, list | tuple) else [by]) if isinstance(key, str)]
    for label, group in samples:
        if hasattr(group, "columns"):
            group = group[[name for name in group.columns if name not in keys]]
        yield label[0] if isinstance(label, tuple) and len(label) == 1 else label, group


def generator(rng: Seed) -> np.random.Generator:
    try:
        return np.random.default_rng(rng)
    except (TypeError, ValueError):
        raise InputError(
            f"The seed must be a whole number from 0, or a Generator; not {rng!r}."
        ) from None


def as_angles(data: Any, unit: Any, options: Mapping[str, Any]) -> Angles:
    for name in options.keys() - _DATA_OPTIONS:
        hint = {"units": "Use unit.", "seed": "Use rng.", "random_state": "Use rng."}.get(name, "")
        hint = "It belongs to Angles.from_times." if name in ("tz", "cycle", "date_order") else hint
        raise TypeError(f"fit has no option {name!r}. {hint}".strip())
    if not isinstance(data, Angles):
        return Angles(data, "radians" if unit is None else unit, **options)
    if unit is not None or options:
        name = next(iter(options), "unit")
        raise InputError(f"Give {name} to Angles itself, not to fit as well.")
    return data


def _fit_all(
    samples: Mapping[Any, tuple[Angles, np.random.Generator]],
    estimator: Estimator | str,
    choices: Mapping[str, Any],
    backend: Backend | str | None,
    progress: bool | None,
) -> dict[Any, BaseFit]:
    given = {name: choice for name, choice in choices.items() if choice is not None}
    configured = resolve(Estimator, estimator).configured(**given)
    problems = [(configured.prepared(data.observations), rng) for data, rng in samples.values()]
    if not configured.fits_torus and any(len(data.axes) > 1 for data, _ in problems):
        raise InputError(f"The {type(configured).__name__} estimator takes one column of angles.")
    with progress_bar("fitting", progress) as report, one_thread():
        results = configured.estimate_many(problems, chosen := resolve_backend(backend), report)
    fits: dict[Any, BaseFit] = {}
    for (label, (angles, rng)), result in zip(samples.items(), results, strict=True):
        density = result.density()
        notes = (*result.warnings, *space_of(angles).cautions(angles, density))
        result = attrs.evolve(result, density=ready(density), warnings=notes)
        result = widened(result, angles, configured, chosen, rng)
        fits[label] = space_of(angles).fit(angles, result)
    for label, one in fits.items():
        which = f"Sample {label}: " if len(fits) > 1 else ""
        if advice := convergence_advice(one):
            warnings.warn(which + advice, ConvergenceWarning, stacklevel=3)
        for message in one.result.warnings:
            warnings.warn(which + message, FitWarning, stacklevel=3)
    return fits
