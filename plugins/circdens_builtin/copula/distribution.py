"""The copula itself."""

import attrs
import numpy as np
from numpy.typing import ArrayLike

import circdens as cd
from circdens.kit import TAU, Array, Seed, circle_grid, wrap
from circdens_builtin.bases.dvp import DVP
from circdens_builtin.copula.densities import waves
from circdens_builtin.toolkit.mixture import DVPMixture, kernel_moments


def member_waves(degree: int) -> Array:
    """The coefficients, on `waves`, of 2 pi times each member of the basis; one to a row."""
    size, heights = 2 * degree + 1, np.append(1, 2 * kernel_moments(degree)[1:].repeat(2))
    return np.asarray(waves(circle_grid(size), size) * heights)


def as_wave_weights(matrices: Array) -> Array:
    """From doubly stochastic matrices to the weights that `Copulas` holds.

    They are rounded to a part in 16,000, which leaves most at 0 and so saved fits small.
    """
    members = member_waves(matrices.shape[-1] // 2)
    weights = members.T @ matrices @ members / matrices.shape[-1]
    return np.asarray(np.round(weights * 2**14) / 2**14 + 0.0, np.float32)


def _as_doubly_stochastic(values: ArrayLike) -> Array:
    matrix = np.array(values, dtype=np.float64)
    if matrix.ndim != 2 or len(matrix) % 2 == 0 or matrix.shape[0] != matrix.shape[1]:
        raise cd.InputError("A copula of degree n needs a square matrix of side 2n + 1.")
    if not (matrix.min() >= 0 and np.abs([matrix.sum(0) - 1, matrix.sum(1) - 1]).max() < 1e-8):
        raise cd.InputError(
            "The matrix must not be negative, and each row and column must sum to 1."
        )
    return matrix


@attrs.frozen(eq=False)
class DVPCopula:
    """The sum of matrix[i, j] C_i(u) C_j(v) / (2n + 1), on the torus in radians.

    The members sum to a constant, so both margins are exactly uniform.
    """

    matrix: Array = attrs.field(converter=_as_doubly_stochastic)

    @property
    def degree(self) -> int:
        return len(self.matrix) // 2

    def pdf(self, points: ArrayLike) -> Array:
        """The density at points shaped (..., 2)."""
        pairs = np.asarray(points, dtype=np.float64)
        first, second = (
            np.exp(DVP().log_members(pairs[..., axis].ravel(), self.degree)) for axis in (0, 1)
        )
        values: Array = ((self.matrix @ second) * first).sum(axis=0) / len(self.matrix)
        return values.reshape(pairs.shape[:-1])

    def sample(self, n: int, rng: Seed = None) -> Array:
        rng, size = np.random.default_rng(rng), len(self.matrix)
        members = np.divmod(rng.choice(size**2, n, p=self.matrix.ravel() / self.matrix.sum()), size)
        offsets = DVPMixture.member(0, self.degree).sample(2 * n, rng).reshape(n, 2)
        return np.asarray(wrap(np.column_stack(members) * TAU / size + offsets))
