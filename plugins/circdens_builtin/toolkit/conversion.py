"""From other densities to mixtures of the basis."""

import math
from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import ArrayLike

import circdens as cd
from circdens.kit import TAU, Array, Complex, circle_grid, wrap
from circdens_builtin.toolkit.mixture import DVPMixture, check_degree, kernel_moments

Density = Callable[[Array], ArrayLike]
_WORST_CONDITION = 1e7
_ROUNDING = 1e-15


def _degrees_to_try(least: int, most: int) -> Iterator[int]:
    degree = least
    while degree < most:
        yield degree
        degree += 1 + degree // 200
    yield most


def _as_member(moments: Complex) -> DVPMixture | None:
    degree = len(moments)
    member = DVPMixture.member(round(float(np.angle(moments[0])) / TAU * (2 * degree + 1)), degree)
    return member if np.abs(member.moments[1:] - moments).max() < 1e-13 else None


def from_moments(moments: ArrayLike, max_degree: int = 50_000) -> DVPMixture:
    """Theorem 2.3: a mixture equal to the density with these moments of order 1, 2, ...

    The degree is raised until no coefficient is negative. It grows like 1 / (least density).
    """
    check_degree(max_degree)
    given = np.trim_zeros(np.atleast_1d(np.asarray(moments, dtype=np.complex128)), "b")
    if given.ndim != 1 or not np.isfinite(given).all() or len(given) > max_degree:
        raise cd.InputError("The moments must be one row of finite numbers, up to max_degree long.")
    if not len(given):
        return DVPMixture([1.0])
    if member := _as_member(given):
        return member
    spectrum, nodes = np.append(1, given.conj()), max(2**16, 64 * len(given))
    if (least := np.fft.irfft(spectrum, nodes).min() * nodes / TAU) < _ROUNDING:
        raise cd.InputError(
            f"The density's least value is {least:.2g}. Only positive densities, and the basis's "
            "own members, are mixtures."
        )
    for degree in _degrees_to_try(len(given), max_degree):
        shrinkage = kernel_moments(degree)[: len(spectrum)]
        if shrinkage[-1] * _WORST_CONDITION >= 1:
            coefficients = np.fft.irfft(spectrum / shrinkage, 2 * degree + 1)
            if coefficients.min() >= -_ROUNDING / shrinkage[-1] / len(coefficients):
                return DVPMixture(coefficients.clip(0) / coefficients.clip(0).sum())
    reason = f"the density falls to {least:.2g}"
    if shrinkage[-1] * _WORST_CONDITION < 1:
        reason = (
            f"dividing out the kernel's moment of order {len(given)} would leave too few digits"
        )
    raise cd.InputError(
        f"No degree up to {max_degree:,} will do, because {reason}. Raise max_degree."
    )


def project(density: Density, degree: int) -> DVPMixture:
    """The operator T_n of equation (3.3): each member gets the density's mass in its own cell."""
    check_degree(degree)
    size = 2 * degree + 1
    pieces = size * math.ceil(4096 / size)
    nodes, weights = np.polynomial.legendre.leggauss(4)
    angles = circle_grid(pieces)[:, None] + (nodes + 1) * math.pi / pieces - math.pi / size
    values = np.reshape(density(wrap(angles.ravel())), angles.shape)
    masses = (values @ weights).reshape(size, -1).sum(axis=1)
    return DVPMixture(masses / masses.sum())


def de_la_vallee_poussin_mean(density: Density, degree: int) -> cd.FourierSeries:
    """The operator of equations (3.7) and (3.8): the density convolved with the kernel."""
    shrinkage = np.trim_zeros(kernel_moments(degree), "b")
    spectrum = np.fft.rfft(np.asarray(density(circle_grid(max(2**16, 8 * len(shrinkage))))))
    return cd.FourierSeries((spectrum[: len(shrinkage)].conj() / spectrum[0] * shrinkage)[1:])
