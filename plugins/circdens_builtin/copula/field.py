"""From a smooth field on the torus to a doubly stochastic matrix, and the gradient back."""

import math
from typing import NamedTuple

import numpy as np

from circdens.arrays import Array, circle_grid
from circdens.compute import array_form, portable, scratch
from circdens.compute.kernels import dot
from circdens.compute.linear_algebra import matrix_product, transposed_product
from circdens.densities.copulas import waves

_MOST_ROUNDS = 1000
_GRADIENT_ROUNDS = 12


class Field(NamedTuple):
    """The field is shapes.T @ coefficients @ shapes, on the grid of the basis's centres."""

    shapes: Array  # (wave, centre)
    shapes_by_centre: Array
    half: Array  # (wave, centre)
    matrix: Array
    scales: Array  # of the rows, and of the columns


def new_field(degree: int, harmonics: int) -> Field:
    size = 2 * degree + 1
    by_centre = np.ascontiguousarray(waves(circle_grid(size), 2 * harmonics + 1)[:, 1:])
    return Field(
        by_centre.T.copy(),
        by_centre,
        scratch(2 * harmonics, size),
        scratch(size, size),
        scratch(3, size),
    )


@portable
def _balance(matrix: Array, scales: Array) -> bool:
    """Exponentiate, then scale rows and columns in turn until all sum to 1 (Sinkhorn)."""
    size, rows, columns, sums = len(matrix), scales[0], scales[1], scales[2]
    for i in range(size):
        columns[i] = 1.0
        for j in range(size):
            matrix[i, j] = math.exp(min(max(matrix[i, j], -200.0), 200.0))
    for _ in range(_MOST_ROUNDS):
        for j in range(size):
            sums[j] = 0.0
        for i in range(size):
            rows[i] = 1 / dot(matrix[i], columns)
            for j in range(size):
                sums[j] += rows[i] * matrix[i, j]
        error = 0.0
        for j in range(size):
            error = max(error, abs(sums[j] * columns[j] - 1))
            columns[j] = 1 / sums[j]
        if error < 1e-9:
            for i in range(size):
                for j in range(size):
                    matrix[i, j] *= rows[i] * columns[j]
            return True
    return False


@array_form(_balance)
def _balance_at_once(matrix: Array, scales: Array) -> bool:
    np.exp(matrix.clip(-200, 200), out=matrix)
    columns = np.ones(len(matrix))
    for _ in range(_MOST_ROUNDS):
        rows = 1 / (matrix @ columns)
        previous, columns = columns, 1 / (rows @ matrix)
        if np.abs(previous / columns - 1).max() < 1e-9:
            matrix *= np.outer(rows, columns)
            return True
    return False


@portable
def fill_matrix(field: Field, coefficients: Array) -> bool:
    """False if the field is too wild to balance. The prior leaves such fields out."""
    matrix_product(field.half, coefficients, field.shapes)
    transposed_product(field.matrix, field.shapes, field.half)
    return _balance(field.matrix, field.scales)


@portable
def _centre(slopes: Array, matrix: Array, means: Array) -> None:
    """Take out the row and column effects that balancing would undo, and weight by the matrix."""
    size = len(matrix)
    for _ in range(_GRADIENT_ROUNDS):
        for j in range(size):
            means[j] = 0.0
        for i in range(size):
            mean = dot(slopes[i], matrix[i])
            for j in range(size):
                slopes[i, j] -= mean
                means[j] += slopes[i, j] * matrix[i, j]
        for i in range(size):
            for j in range(size):
                slopes[i, j] -= means[j]
    for i in range(size):
        for j in range(size):
            slopes[i, j] *= matrix[i, j]


@array_form(_centre)
def _centre_at_once(slopes: Array, matrix: Array, means: Array) -> None:
    for _ in range(_GRADIENT_ROUNDS):
        slopes -= (slopes * matrix).sum(axis=1, keepdims=True)
        slopes -= (slopes * matrix).sum(axis=0)
    slopes *= matrix


@portable
def pull_back(field: Field, slopes: Array, gradient: Array) -> None:
    """From a gradient in the matrix, which is overwritten, to nearly that in the coefficients."""
    _centre(slopes, field.matrix, field.scales[2])
    matrix_product(field.half, field.shapes, slopes)
    matrix_product(gradient, field.half, field.shapes_by_centre)
