"""One short fit with each estimator and sampler, which every backend must get the same."""

import warnings

import numpy as np

import circdens as cd
from asv_bench.targets import sample
from circdens_builtin import NNTSAIC, Adaptive, Bayes, Copula, RunLength

POINTS = cd.Angles(sample("M8", 12, 0))
CELLS = cd.Angles.from_bins(
    [200, 1600, 360, 80, 1200, 280], np.arange(7), 6, exposure=[1, 2, 1, 1, 1, 1]
)
PAIRS = cd.Angles(np.column_stack([POINTS.values, POINTS.values[::-1].round()]), resolution=(0, 1))
MANY_PAIRS = cd.Angles(PAIRS.values, counts=[13] * 12, resolution=(0, 1))


def _short(**choices):
    return Bayes(chains=2, run_length=RunLength(8), **choices)


CASES = {
    "adaptive": (POINTS, _short()),
    "dpm, with replicas and flights": (CELLS, _short(prior="dpm")),
    "sieve, with refits": (CELLS, _short(prior="sieve")),
    "torus": (PAIRS, _short(prior=Adaptive(tilt=0))),
    "torus, with flights": (MANY_PAIRS, _short(prior=Adaptive(tilt=0))),
    "torus, tilted": (MANY_PAIRS, _short(prior=Adaptive(tilt=0.25))),
    "slice": (POINTS, _short(prior="sieve", sampler="slice")),
    "collapsed": (POINTS, _short(prior="dpm", sampler="collapsed")),
    "rjmcmc": (POINTS, _short(prior="nnts")),
    "unimodal": (POINTS, _short(prior="unimodal")),
    "copula": (PAIRS, _short(prior=Copula(degree=2, harmonics=1))),
    "nnts-aic": (POINTS, NNTSAIC(max_degree=2, resamples=20)),
    "kde": (POINTS, "kde"),
}


def outcome(case, backend):
    data, estimator = CASES[case]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", cd.FitWarning)
        fit = cd.fit(data, estimator=estimator, backend=backend, rng=0)
    return np.append(fit.draws(data.values), fit.pdf(data.values))
