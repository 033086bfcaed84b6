"""The model of equation (2.4), by formulas that are stable from degree 0 to 50,000 and beyond."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Self

import attrs
import numpy as np
from numpy.typing import ArrayLike

import circdens as cd
from circdens.kit import TAU, Array, Complex, Integers, Seed, centred, wrap
from circdens_builtin.bases.dvp import DVP, log_peak
from circdens_builtin.toolkit.shape import is_periodically_unimodal

MAX_DEGREE = 1_000_000
_VALUES_AT_ONCE = 2**20
_REACH = 12
"""Members more than this many standard deviations away are passed over, unless they matter."""


def check_degree(degree: int) -> None:
    if not (isinstance(degree, int | np.integer) and 0 <= degree <= MAX_DEGREE):
        raise cd.InputError(
            f"A degree must be a whole number from 0 to {MAX_DEGREE:,}, not {degree!r}."
        )


def _log_moment_steps(degree: int, count: int) -> Array:
    orders = np.arange(1, count + 1)
    return np.log1p((1 - 2 * orders) / (degree + orders))


def kernel_moments(degree: int) -> Array:
    """Equation (2.2): binom(2n, n - p) / binom(2n, n) for p = 0, ..., n."""
    check_degree(degree)
    logs = np.append(0.0, _log_moment_steps(degree, degree).cumsum())
    return np.asarray(np.exp(logs, out=np.zeros(degree + 1), where=logs > -700))


def _as_coefficients(values: ArrayLike) -> Array:
    coefficients = np.array(values, dtype=np.float64)
    if coefficients.ndim != 1 or len(coefficients) % 2 == 0:
        raise cd.InputError("A mixture of degree n has 2n + 1 coefficients, in one row.")
    if not (coefficients.min() >= 0 and abs(coefficients.sum() - 1) < 1e-8):
        raise cd.InputError("The coefficients must not be negative, and must sum to 1.")
    return np.asarray(coefficients / coefficients.sum())


@attrs.frozen(eq=False)
class DVPMixture:
    """The density with weight `coefficients[j]` on the member centred on 2 pi j / (2n + 1)."""

    coefficients: Array = attrs.field(converter=_as_coefficients)

    @classmethod
    def member(cls, index: int, degree: int) -> Self:
        """The basis density C_{j,n} of equation (2.1)."""
        check_degree(degree)
        return cls(np.arange(2 * degree + 1) == index % (2 * degree + 1))

    @property
    def degree(self) -> int:
        return len(self.coefficients) // 2

    @cached_property
    def _half_window(self) -> int:
        return min(self.degree, math.ceil(_REACH * math.sqrt(2 * self.degree) / math.pi))

    def _by_window(self, x: Array, half: int, reduce: Callable[[Integers, Array], Array]) -> Array:
        """Apply `reduce` to the unwrapped indices of members near each angle, and the offsets."""
        spacing, parts = TAU / len(self.coefficients), []
        for part in np.array_split(x, len(x) * (2 * half + 1) // _VALUES_AT_ONCE + 1):
            nearest = np.floor(part / spacing + 0.5).astype(np.int64)
            members = nearest[:, None] + np.arange(-half, half + 1)
            parts.append(reduce(members, part[:, None] - members * spacing))
        return np.concatenate(parts)

    def logpdf(self, x: ArrayLike) -> Array:
        """Accurate in the far tails too, where a Fourier sum would be negative."""
        from scipy.special import logsumexp

        def total(members: Integers, offsets: Array) -> Array:
            with np.errstate(divide="ignore"):
                log_weights = np.log(self.coefficients.take(members, mode="wrap"))
            log_kernels = DVP().log_kernel(offsets, self.degree)
            return np.asarray(logsumexp(log_weights + log_kernels, axis=1))

        angles = centred(_finite(x).ravel())
        values = self._by_window(angles, self._half_window, total)
        doubtful = values < log_peak(self.degree) - _REACH**2 / 2 + 36
        if self._half_window < self.degree and doubtful.any():
            values[doubtful] = self._by_window(angles[doubtful], self.degree, total)
        return values.reshape(np.shape(x))[()]

    def pdf(self, x: ArrayLike) -> Array:
        return np.exp(self.logpdf(x))

    def cdf(self, x: ArrayLike) -> Array:
        """The mass from zero up to x. It gains 1 with every turn."""
        from scipy.special import stdtr

        size, before = len(self.coefficients), np.append(0.0, self.coefficients.cumsum())

        def mass_below(members: Integers, offsets: Array) -> Array:
            # For a member's offset U, sqrt(2n + 1) tan(U / 2) is Student's t on 2n + 1 degrees.
            shares = stdtr(size, math.sqrt(size) * np.tan(offsets.clip(-math.pi, math.pi) / 2))
            turns, first = np.divmod(members[:, 0], size)
            near = (self.coefficients.take(members, mode="wrap") * shares).sum(axis=1)
            return np.asarray(turns + before[first] + near)

        angles = _finite(x)
        masses = self._by_window(np.append(0.0, angles), self._half_window, mass_below)
        return np.asarray(masses[1:] - masses[0]).reshape(angles.shape)[()]

    def ppf(self, q: ArrayLike) -> Array:
        """The inverse of `cdf`, in [0, 2 pi]."""
        from scipy.optimize.elementwise import find_root

        q = np.asarray(q, dtype=np.float64)
        inside = (q > 0) & (q < 1)
        angles = np.where((q == 0) | (q == 1), q * TAU, np.nan)
        if inside.any():
            bracket = np.zeros(inside.sum()), np.full(inside.sum(), TAU)
            angles[inside] = find_root(self._excess, bracket, args=(q[inside],)).x
        return angles[()]

    def _excess(self, x: Array, q: Array) -> Array:
        return np.asarray(self.cdf(x) - q)

    def sample(self, n: int, rng: Seed = None) -> Array:
        """Theorem 2.1, with the arccosine written as an arcsine, which keeps its digits."""
        rng, size = np.random.default_rng(rng), len(self.coefficients)
        centres = rng.choice(size, n, p=self.coefficients) * TAU / size
        distances = 2 * np.arcsin(np.sqrt(rng.beta(0.5, 0.5 + self.degree, n)))
        return np.asarray(wrap(centres + rng.choice([-1, 1], n) * distances))

    @cached_property
    def moments(self) -> Complex:
        """The trigonometric moments of order 0 to n. All higher ones are zero."""
        return np.asarray(kernel_moments(self.degree) * np.fft.rfft(self.coefficients).conj())

    def trigonometric_moment(self, p: int) -> complex:
        moment = complex(self.moments[abs(p)]) if abs(p) <= self.degree else 0j
        return moment if p >= 0 else moment.conjugate()

    def elevate(self, degree: int) -> Array:
        """Lemma 2.2: the same density's coefficients at a higher degree. Some may be negative."""
        check_degree(degree)
        if degree < self.degree:
            raise cd.InputError(f"Degree {self.degree} cannot be elevated to {degree}.")
        steps = _log_moment_steps(self.degree, self.degree) - _log_moment_steps(degree, self.degree)
        ratios = np.exp(np.append(0.0, steps.cumsum()).clip(-700))
        return np.fft.irfft(np.fft.rfft(self.coefficients) * ratios, 2 * degree + 1)

    def total_variation_bound(self) -> float:
        """Theorem 2.4(ii)."""
        steps = np.abs(np.roll(self.coefficients, -1) - self.coefficients)
        return float(steps.sum() * len(steps) / TAU)

    def _on_fine_grid(self) -> Array:
        nodes = max(4096, 2 ** (16 * self.degree).bit_length())
        return np.fft.irfft(self.moments.conj(), nodes) * nodes / TAU

    def total_variation(self) -> float:
        """The integral of the derivative's size, from a fine grid."""
        values = self._on_fine_grid()
        return float(np.abs(np.roll(values, -1) - values).sum())

    def is_unimodal(self) -> bool:
        """Whether the density is periodically unimodal. It may be when its coefficients are not."""
        values = self._on_fine_grid()
        return is_periodically_unimodal(values, tolerance=1e-14 * values.max())


def _finite(x: ArrayLike) -> Array:
    angles = np.asarray(x, dtype=np.float64)
    if not np.isfinite(angles).all():
        raise cd.InputError("The angles must be finite.")
    return angles
