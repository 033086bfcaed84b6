"""What a plugin may need beyond `circdens` and `circdens.compute`. The built-ins use no more."""

from circdens.arrays import (
    TAU,
    AnyArray,
    Array,
    Complex,
    Integers,
    Seed,
    centred,
    circle_grid,
    like,
    times,
    to_numpy,
    total,
    wrap,
)
from circdens.densities.kernel_table import KernelTable, LogKernel, fitted_row
from circdens.densities.mixtures import CENTRE, MASS, MEAN_WEIGHT, ROW
from circdens.densities.piecewise import joined_knots, moment_weights, quadrature_weights
from circdens.densities.torus_grid import TorusGrid
from circdens.framework.diagnostics import probe_angles, r_hat_and_ess
from circdens.framework.likelihood import Likelihood
from circdens.framework.registry import name_of, registry, resolve, resolve_backend
from circdens.framework.regressors import (
    DETAIL,
    MAIN,
    POPULATION,
    TYPICAL,
    WINDING,
    Design,
    Grouped,
    State,
)
from circdens.framework.result import ready
from circdens.observations.binning import FINE_CELLS, compressed
from circdens.observations.nodes import Nodes
from circdens.results.profile import Shape, in_parts, some
from circdens.results.reweighted import Reweighted
from circdens.system.processes import exit_with
from circdens.system.progress import Progress, announce, progress_bar, silent

__all__ = [
    "CENTRE",
    "DETAIL",
    "FINE_CELLS",
    "MAIN",
    "MASS",
    "MEAN_WEIGHT",
    "POPULATION",
    "ROW",
    "TAU",
    "TYPICAL",
    "WINDING",
    "AnyArray",
    "Array",
    "Complex",
    "Design",
    "Grouped",
    "Integers",
    "KernelTable",
    "Likelihood",
    "LogKernel",
    "Nodes",
    "Progress",
    "Reweighted",
    "Seed",
    "Shape",
    "State",
    "TorusGrid",
    "announce",
    "centred",
    "circle_grid",
    "compressed",
    "exit_with",
    "fitted_row",
    "in_parts",
    "joined_knots",
    "like",
    "moment_weights",
    "name_of",
    "probe_angles",
    "progress_bar",
    "quadrature_weights",
    "r_hat_and_ess",
    "ready",
    "registry",
    "resolve",
    "resolve_backend",
    "silent",
    "some",
    "times",
    "to_numpy",
    "total",
    "wrap",
]
