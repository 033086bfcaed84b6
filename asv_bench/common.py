"""What several benchmarks need."""

import time
import warnings

import numpy as np

import circdens as cd

from .slice_baseline import slice_sample
from .targets import sample

GRID = (np.arange(2048) + 0.5) * 2 * np.pi / 2048
PROBES = GRID[::32]

METHODS = {
    "adaptive": {},
    "sieve": {"prior": "sieve"},
    "dpm": {"prior": "dpm"},
    "dpm slice": {"prior": "dpm", "sampler": "slice"},
    "dpm collapsed": {"prior": "dpm", "sampler": "collapsed"},
    "nnts": {"prior": "nnts"},
    "unimodal": {"prior": "unimodal"},
    "nnts-aic": {"estimator": "nnts-aic"},
    "kde": {"estimator": "kde"},
}


def quiet_fit(data, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", cd.FitWarning)
        return cd.fit(data, **{"rng": 0} | options)


def timed(function, *arguments, **options):
    """The result, and the CPU seconds over all threads."""
    start = time.process_time()
    result = function(*arguments, **options)
    return result, time.process_time() - start


def baseline_seconds():
    """One paper-length run of the paper's own sampler, for pc at N = 100."""
    angles = sample("chaos2", 100, 0)
    slice_sample(angles, PROBES, "pc", iterations=10, burn=1)
    return timed(slice_sample, angles, PROBES, "pc")[1]


def require_backend(name):
    """asv skips a benchmark whose setup raises NotImplementedError."""
    try:
        with cd.use_backend(name) as backend:
            return backend
    except cd.PluginError as error:
        raise NotImplementedError(str(error)) from None


def ridge(size, seed=0):
    """Pairs in which the second angle follows the first."""
    rng = np.random.default_rng(seed)
    first = rng.vonmises(0, 1, size)
    return np.column_stack([first, first + rng.vonmises(0, 3, size)]) % (2 * np.pi)
