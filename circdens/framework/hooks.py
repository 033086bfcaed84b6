"""The hooks through which every plugin registers, the built-in ones included."""

from collections.abc import Mapping

import pluggy

from circdens.compute.backend import Backend
from circdens.densities import Densities
from circdens.framework.interfaces import Basis, Estimator, Prior, Sampler
from circdens.framework.regressors import Regressor

hookspec = pluggy.HookspecMarker("circdens")
hookimpl = pluggy.HookimplMarker("circdens")


@hookspec
def circdens_bases() -> Mapping[str, type[Basis]] | None:
    """Bases by name."""


@hookspec
def circdens_priors() -> Mapping[str, type[Prior]] | None:
    """Priors by name."""


@hookspec
def circdens_samplers() -> Mapping[str, type[Sampler]] | None:
    """Samplers by name."""


@hookspec
def circdens_estimators() -> Mapping[str, type[Estimator]] | None:
    """Estimators by name."""


@hookspec
def circdens_regressors() -> Mapping[str, type[Regressor]] | None:
    """Regressors by name."""


@hookspec
def circdens_densities() -> Mapping[str, type[Densities]] | None:
    """Kinds of density that say how they are saved, each under its `kind`."""


@hookspec
def circdens_backends() -> Mapping[str, type[Backend]] | None:
    """Backends by name."""
