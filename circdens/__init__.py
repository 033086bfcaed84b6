"""Densities of circular data, with honest uncertainty."""

from circdens import datasets, losses
from circdens.analyses.comparison import Comparison, compare
from circdens.analyses.loading import load
from circdens.analyses.neurons import Tuning, Tunings, tuning
from circdens.analyses.wind import Rose, rose
from circdens.api import fit, fit_many
from circdens.arrays import namespace
from circdens.compute.backend import Backend
from circdens.data.angles import Angles
from circdens.data.units import Unit
from circdens.densities import (
    CircleDensities,
    Densities,
    FourierSeries,
    Mixtures,
    Piecewise,
    Tabulated,
    TorusDensities,
    TorusMixtures,
)
from circdens.errors import ConvergenceWarning, FitWarning, InputError, PluginError
from circdens.framework.diagnostics import Diagnostics
from circdens.framework.hooks import hookimpl
from circdens.framework.interfaces import Basis, Block, Chain, Estimator, Pace, Prior, Sampler
from circdens.framework.models import LinearModel, Model
from circdens.framework.registry import register, use_backend
from circdens.framework.regressors import Regressor
from circdens.framework.result import Result, ready
from circdens.io import Table, read
from circdens.observations import Observations, Sites
from circdens.plots import plot, plot_chains
from circdens.plots.wind import plot_roses
from circdens.regression import Effect, Regression, regress
from circdens.results.compare import difference, overlap
from circdens.results.estimate import Estimate, Mode, Sector
from circdens.results.fit import Fit
from circdens.results.many import Fits
from circdens.results.torus import TorusFit

__all__ = [
    "Angles",
    "Backend",
    "Basis",
    "Block",
    "Chain",
    "CircleDensities",
    "Comparison",
    "ConvergenceWarning",
    "Densities",
    "Diagnostics",
    "Effect",
    "Estimate",
    "Estimator",
    "Fit",
    "FitWarning",
    "Fits",
    "FourierSeries",
    "InputError",
    "LinearModel",
    "Mixtures",
    "Mode",
    "Model",
    "Observations",
    "Pace",
    "Piecewise",
    "PluginError",
    "Prior",
    "Regression",
    "Regressor",
    "Result",
    "Rose",
    "Sampler",
    "Sector",
    "Sites",
    "Table",
    "Tabulated",
    "TorusDensities",
    "TorusFit",
    "TorusMixtures",
    "Tuning",
    "Tunings",
    "Unit",
    "compare",
    "datasets",
    "difference",
    "fit",
    "fit_many",
    "hookimpl",
    "load",
    "losses",
    "namespace",
    "overlap",
    "plot",
    "plot_chains",
    "plot_roses",
    "read",
    "ready",
    "register",
    "regress",
    "rose",
    "tuning",
    "use_backend",
]
