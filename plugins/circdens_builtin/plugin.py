"""The entry point: the built-ins register through the same hooks as anyone else."""

import circdens as cd
import circdens_builtin as builtin
from circdens_builtin.copula.densities import Copulas
from circdens_builtin.refinement.margins import Raked
from circdens_builtin.refinement.shear import Sheared


@cd.hookimpl
def circdens_bases() -> dict[str, type[cd.Basis]]:
    return {"dvp": builtin.DVP}


@cd.hookimpl
def circdens_priors() -> dict[str, type[cd.Prior]]:
    return {
        "adaptive": builtin.Adaptive,
        "log-gaussian": builtin.LogGaussian,
        "sieve": builtin.Sieve,
        "dpm": builtin.DPM,
        "nnts": builtin.NNTS,
        "unimodal": builtin.Unimodal,
        "copula": builtin.Copula,
    }


@cd.hookimpl
def circdens_samplers() -> dict[str, type[cd.Sampler]]:
    return {
        "allocation-free": builtin.AllocationFree,
        "collapsed": builtin.Collapsed,
        "slice": builtin.Slice,
        "rjmcmc": builtin.ReversibleJump,
        "arcs": builtin.ArcSampler,
        "laplace": builtin.Laplace,
        "hamiltonian": builtin.Hamiltonian,
    }


@cd.hookimpl
def circdens_estimators() -> dict[str, type[cd.Estimator]]:
    return {
        "bayes": builtin.Bayes,
        "nnts-aic": builtin.NNTSAIC,
        "nnts-bic": builtin.NNTSBIC,
        "kde": builtin.KDE,
    }


@cd.hookimpl
def circdens_regressors() -> dict[str, type[cd.Regressor]]:
    return {"moving-peaks": builtin.MovingPeaks}


@cd.hookimpl
def circdens_densities() -> dict[str, type[cd.Densities]]:
    return {kind.kind: kind for kind in (Copulas, Raked, Sheared)}


@cd.hookimpl
def circdens_backends() -> dict[str, type[cd.Backend]]:
    return {
        "numba": builtin.NumbaBackend,
        "numpy": builtin.NumpyBackend,
        "cupy": builtin.CupyBackend,
    }
