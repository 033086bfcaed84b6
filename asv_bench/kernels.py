"""The vector kernels and the basis toolkit."""

from typing import ClassVar

import numpy as np

from circdens.compute import Task, kernels, linear_algebra, portable
from circdens_builtin import DVP, Adaptive
from circdens_builtin.toolkit import DVPMixture

from .common import GRID, require_backend

accumulate, log_likelihood, look_up = kernels.accumulate, kernels.log_likelihood, kernels.look_up
cholesky, gram = linear_algebra.cholesky, linear_algebra.gram
KERNELS = ["density", "cumulative", "accumulate", "log_likelihood", "gram and cholesky"]


@portable
def _repeat(kernel, table, rows, square):
    for turn in range(1000):
        if kernel < 2:
            look_up(rows[0], rows[1], table, kernel, 20.5, 0.006 * turn, rows[2])
        elif kernel == 2:
            accumulate(rows[0], 0.5, rows[1])
        elif kernel == 3:
            rows[0, 0] += log_likelihood(rows[1], rows[2])
        else:
            gram(square, rows, len(rows))
            cholesky(square, len(rows))


class Kernels:
    params: ClassVar = [KERNELS, ["numpy", "numba", "cupy"], [100, 1000]]
    param_names: ClassVar = ["kernel", "backend", "n"]

    def setup(self, kernel, backend, n):
        rows, table = np.random.default_rng(0).random((24, n)), Adaptive().ladder(DVP()).table
        self.backend = require_backend(backend)
        self.task = Task(_repeat, (KERNELS.index(kernel), table.portable, rows, np.zeros((24, 24))))
        self.backend.run([self.task])

    def time_1000_calls(self, kernel, backend, n):
        self.backend.run([self.task])


class Toolkit:
    params: ClassVar = [["logpdf", "cdf"], [10, 1000, 50_000]]
    param_names: ClassVar = ["function", "degree"]

    def setup(self, function, degree):
        mixture = DVPMixture(np.random.default_rng(0).dirichlet(np.ones(2 * degree + 1)))
        self.function = getattr(mixture, function)
        self.function(0.0)

    def time_256_angles(self, function, degree):
        self.function(GRID[::8])
