"""Dense linear algebra for portable code. Matrices use their first `size` rows and columns."""

import math

import numpy as np

from circdens.arrays import Array
from circdens.compute.kernels import dot
from circdens.compute.programs import array_form, portable


@portable
def gram(out: Array, rows: Array, size: int) -> None:
    """The inner products of the rows, in the lower triangle at least."""
    for i in range(size):
        for j in range(i + 1):
            out[i, j] = dot(rows[i], rows[j])


@array_form(gram)
def _gram(out: Array, rows: Array, size: int) -> None:
    out[:size, :size] = rows[:size] @ rows[:size].T


@portable
def cholesky(matrix: Array, size: int) -> float:
    """Replace the lower triangle by its Cholesky factor, and return the factor's log determinant.

    That is NaN if the matrix is not positive definite.
    """
    log_determinant = 0.0
    for i in range(size):
        row = matrix[i]
        for j in range(i):
            row[j] = (row[j] - dot(row[:j], matrix[j])) / matrix[j, j]
        pivot = row[i] - dot(row[:i], row)
        if not pivot > 0:
            return math.nan
        row[i] = math.sqrt(pivot)
        log_determinant += math.log(row[i])
    return log_determinant


@array_form(cholesky)
def _cholesky(matrix: Array, size: int) -> float:
    try:
        matrix[:size, :size] = np.linalg.cholesky(matrix[:size, :size])
    except np.linalg.LinAlgError:
        return math.nan
    return float(np.log(matrix.diagonal()[:size]).sum())


@portable
def solve_lower(vector: Array, factor: Array, size: int) -> None:
    """Replace the vector by (factor^-1) vector."""
    for i in range(size):
        vector[i] = (vector[i] - dot(vector[:i], factor[i])) / factor[i, i]


@array_form(solve_lower)
def _solve_lower(vector: Array, factor: Array, size: int) -> None:
    vector[:size] = np.linalg.solve(factor[:size, :size], vector[:size])


@portable
def solve_transposed(vector: Array, factor: Array, size: int) -> None:
    """Replace the vector by (factor^-T) vector."""
    for i in range(size - 1, -1, -1):
        vector[i] /= factor[i, i]
        for j in range(i):
            vector[j] -= factor[i, j] * vector[i]


@array_form(solve_transposed)
def _solve_transposed(vector: Array, factor: Array, size: int) -> None:
    vector[:size] = np.linalg.solve(factor[:size, :size].T, vector[:size])
