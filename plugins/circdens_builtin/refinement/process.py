"""Update a mixture's draws with the rest of the likelihood, and allow for what it misses.

The mean and covariance of the draws' log masses on some cells make a Gaussian prior. To it is added
a Gaussian process of unknown size and roughness.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import cached_property
from itertools import count
from typing import ClassVar, NamedTuple

import numpy as np
from scipy.special import softmax

from circdens.compute.gaussian import Posterior, posterior
from circdens.kit import TAU, Array

SIZE_RATIO, _LARGEST_SIZE = 2.2, 3.0
_PRIOR_OF_A_SIZE = math.log(0.5 / 12)
_LEAST_WEIGHT, _SLIVER = 0.03, 0.25


class Kernel(NamedTuple):
    correlation: Array
    patches: float
    """About how many independent values it has."""


class _Setting(NamedTuple):
    kernel: int
    size: float
    fit: Posterior
    log_weight: float


def matern(spans: Array, length: float) -> Array:
    """The correlation of cells that go round a circle, and take up these shares of it."""
    if not length:
        return np.eye(len(spans))
    angles = (spans.cumsum() - spans / 2) * (TAU / spans.sum())
    distances = 2 * np.abs(np.sin((angles[:, None] - angles) / 2)) / length
    return np.asarray((1 + distances) * np.exp(-distances))


class Process(ABC):
    unseen: float
    """The share of the sample that the mixture has not seen."""
    slack: ClassVar[float] = 0.0
    """By how many nats a larger process may be less likely, and the search still go on."""

    @property
    def _trust(self) -> float:
        """A sliver of the sample could not rule a process out, so with one it is hardly allowed."""
        return min(self.unseen / _SLIVER, 1.0)

    @property
    @abstractmethod
    def _counts(self) -> Array:
        """Those in each cell that the mixture has not seen."""

    @cached_property
    @abstractmethod
    def _log_masses(self) -> Array:
        """Shaped (draw, cell)."""

    @cached_property
    @abstractmethod
    def _kernels(self) -> list[Kernel]: ...

    def _local(self) -> tuple[Array, float] | None:
        """The covariance of any further freedom that the counts suggest, and a charge for it."""
        return None

    @cached_property
    def _mean(self) -> Array:
        return np.asarray(self._log_masses.mean(axis=0))

    @cached_property
    def _deviations(self) -> Array:
        return np.asarray(self._log_masses - self._log_masses.mean(axis=0))

    @cached_property
    def _covariance(self) -> Array:
        return np.asarray(self._deviations.T @ self._deviations / len(self._deviations))

    def _log_prior(self, step: int) -> float:
        """Of a size, counted upwards from 1. At 0 there is no process."""
        return _PRIOR_OF_A_SIZE + math.log(self._trust) if step else math.log(0.5)

    def _fit(self, local: Array, kernel: int, step: int, near: Posterior | None) -> _Setting:
        least = math.sqrt(self._kernels[kernel].patches * self._trust / self._counts.sum()) / 4
        size = least * SIZE_RATIO ** (step - 1) if step else 0.0
        covariance = self._covariance + local + size**2 * self._kernels[kernel].correlation
        fit = posterior(self._counts, self._mean, covariance, near)
        return _Setting(kernel, size, fit, float(fit.log_evidence) + self._log_prior(step))

    def _search(self, local: Array, plain: _Setting) -> Iterator[_Setting]:
        """For each roughness, ever larger processes until they grow less likely."""
        for kernel in range(len(self._kernels)):
            last = plain._replace(log_weight=float(plain.fit.log_evidence) + self._log_prior(1))
            for step in count(1):
                yield (setting := self._fit(local, kernel, step, last.fit))
                if setting.log_weight < last.log_weight - self.slack:
                    break
                if (last := setting).size * SIZE_RATIO >= _LARGEST_SIZE:
                    break

    @cached_property
    def _settings(self) -> tuple[Array, list[_Setting]]:
        local = np.zeros_like(self._covariance)
        plain = self._fit(local, 0, 0, None)
        if offered := self._local():
            freer = self._fit(offered[0], 0, 0, plain.fit)
            if freer.log_weight - offered[1] > plain.log_weight:
                local, plain = offered[0], freer
        return local, [plain, *self._search(local, plain)]

    @property
    def is_needed(self) -> bool:
        """Whether the counts clearly show something that the mixture lacks."""
        local, settings = self._settings
        chances = softmax([setting.log_weight for setting in settings])
        return bool(local.any() or chances[0] < _LEAST_WEIGHT)

    def _corrections(self, rng: np.random.Generator) -> Array:
        """What to add to each draw's log masses."""
        (local, settings), deviations = self._settings, self._deviations
        weights = softmax([setting.log_weight for setting in settings])
        weights[weights < min(_LEAST_WEIGHT, weights.max())] = 0
        chosen = rng.choice(len(settings), len(deviations), p=weights / weights.sum())
        out = np.empty_like(deviations)
        for number in np.unique(chosen):
            (kernel, size, fit, _), rows = settings[number], chosen == number
            added = local + size**2 * self._kernels[kernel].correlation
            added += (1e-10 * added.max() + 1e-30) * np.eye(len(added))
            normal, noise = rng.standard_normal((2, rows.sum(), len(local)))
            before = deviations[rows] + normal @ np.linalg.cholesky(added).T
            after = fit.conditioned(before, noise)
            after -= after.mean(axis=0)
            # Where counts are few the posterior is skewed. It is the mean masses that must fit.
            skew = np.log(np.exp(after).mean(axis=0))
            mode = posterior(self._counts, self._mean + skew, fit.covariance, fit).mode
            out[rows] = after + mode - deviations[rows]
        return out
