"""How large each term's effects are, of each kind. A size may be next to nothing.

Each size has its own posterior, on a grid, with the others held where they are.
"""

from functools import cached_property
from typing import NamedTuple

import attrs
import numpy as np
from scipy.special import logsumexp, softmax

from circdens.kit import DETAIL, Array, Integers
from circdens_builtin.regression.families import Family

_GRID = np.append(-4.5, np.linspace(-2.5, 3.5, 21))
"""Logs of a size over its typical value. The first stands for no effect."""
_SLAB = np.exp(-(_GRID[1:] ** 2) / 2) / np.exp(-(_GRID[1:] ** 2) / 2).sum()
_BASE = (1 + _GRID**2 / 3) ** -2.5 / ((1 + _GRID**2 / 3) ** -2.5).sum()
_RATES = np.array([0.08, 0.25, 0.6])
"""A term that matters changes few kinds of thing, or many. Subjects surely differ in several."""
_SUBJECT_RATES, _SUBJECT_LOG_ODDS = np.array([0.5, 0.75, 0.95]), 5.0
_CAUTION = 4
_DETAIL_SIZE = 0.4


class Sizes(NamedTuple):
    logs: Array
    """For each component, as on the grid."""
    cautious: Array
    """The same, at the high end of what each may be."""
    chances: Array
    """Of each place on the grid."""
    charge: float
    """The log evidence that is lost by not knowing them."""


@attrs.frozen(eq=False)
class Components:
    """Groups of coefficients that share a size: the shared ones, and then a subject's."""

    family: Family
    terms: Integers
    """Of the columns after the intercept, as is the next."""
    roles: Integers
    subjects: int
    worths: Array
    """Of the same columns: how many times more the counts say of each than they seem to."""

    @cached_property
    def _table(self) -> list[tuple[tuple[int, int, str], float]]:
        """Each coefficient's component, as (term, role, kind), and its typical size."""
        kinds, last = self.family.kinds, int(self.terms.max(initial=-1)) + 1
        bases = [((-1, 0, name), size) for name, _, size in self.family.bases]
        columns = [
            ((term, role, kind), size * (_DETAIL_SIZE if role == DETAIL else 1))
            for term, role in zip(self.terms.tolist(), self.roles.tolist(), strict=True)
            for kind, size in kinds
        ]
        own = [((last, 0, kind), size) for kind, size in kinds if self.subjects]
        return bases[: len(kinds)] + columns + bases[len(kinds) :] + own

    @cached_property
    def keys(self) -> list[tuple[int, int, str]]:
        return list(dict.fromkeys(key for key, _ in self._table))

    @cached_property
    def members(self) -> Integers:
        return np.array([self.keys.index(key) for key, _ in self._table])

    @cached_property
    def typical(self) -> Array:
        return np.array([size for _, size in self._table])

    @cached_property
    def term_of(self) -> Integers:
        return np.array([term for term, _, _ in self.keys])

    @cached_property
    def boosts(self) -> Array:
        """The worth of each coefficient's column."""
        size = len(self.family.kinds)
        own = np.append(1, self.worths).repeat(size)
        return np.append(own, np.ones(len(self._table) - len(own)))

    @cached_property
    def _is_subjects(self) -> Array:
        return np.asarray(self.term_of > self.terms.max(initial=-1))

    @cached_property
    def _rates(self) -> Array:
        return np.where(self._is_subjects[:, None], _SUBJECT_RATES, _RATES)

    def variances(self, logs: Array) -> Array:
        return np.asarray((self.typical * np.exp(logs[..., self.members])) ** 2)

    def _log_likelihoods(self, logs: Array, means: list[Array], spreads: list[Array]) -> Array:
        """At each place on the grid, from each coefficient's posterior mean and variance."""
        variances, start, each = self.variances(logs) * self.boosts, 0, []
        for mean, spread in zip(means, spreads, strict=True):
            own = slice(start, start := start + mean.shape[1])
            precision = (1 / spread - 1 / variances[own]).clip(0)
            trials = (self.typical[own, None] * np.exp(_GRID)) ** 2 * self.boosts[own, None]
            signal = precision[..., None] * trials
            pull = (mean**2 / spread**2 * self.boosts[own])[..., None]
            each.append((pull * trials / (1 + signal) - np.log1p(signal)).sum(axis=0) / 2)
        return np.asarray((self.members == np.arange(len(self.keys))[:, None]) @ np.vstack(each))

    def updated(self, logs: Array, means: list[Array], spreads: list[Array]) -> Sizes:
        """The lists have a row for the shared coefficients, and then any table of the subjects'."""
        fits = self._log_likelihoods(logs, means, spreads)
        fits -= fits.max(axis=1, keepdims=True)
        slab = logsumexp(fits[:, 1:], axis=1, b=_SLAB)
        log_factors = (slab - fits[:, 0])[:, None]
        either = np.logaddexp(log_factors + np.log(self._rates), np.log1p(-self._rates))
        # A term must matter at all, before any of its kinds can.
        others = (self.term_of == self.term_of[:, None]) @ either - either
        others += _SUBJECT_LOG_ODDS * self._is_subjects[:, None] - np.log(len(_RATES))
        of_rates = softmax(np.pad(others, [(0, 0), (1, 0)]), axis=1)[:, 1:]
        present = (of_rates * self._rates).sum(axis=1)
        priors = np.column_stack([1 - present, np.outer(present, _SLAB)])
        priors[self.term_of < 0] = _BASE
        is_fixed = np.array([not kind for _, _, kind in self.keys])
        evidence = logsumexp(fits, axis=1, b=priors)
        chances = priors * np.exp(fits - evidence[:, None])
        found = np.where(is_fixed, 0, np.log(chances @ np.exp(_GRID)))
        here = np.array([np.interp(log, _GRID, fit) for log, fit in zip(logs, fits, strict=True)])
        cautious = np.where(is_fixed, 0, np.log(chances @ np.exp(_CAUTION * _GRID)) / _CAUTION)
        return Sizes(found, cautious, chances, float((here - evidence)[~is_fixed].sum()))

    def drawn(self, chances: Array, count: int, rng: np.random.Generator) -> Array:
        """Logs of sizes, each from its own row of chances."""
        places = (chances.cumsum(axis=1) < rng.random((count, len(chances), 1))).sum(axis=-1)
        places = places.clip(max=len(_GRID) - 1)
        return np.asarray(_GRID[places] + rng.uniform(-0.15, 0.15, places.shape))

    def from_prior(self, count: int, rng: np.random.Generator) -> Array:
        """The same for terms that matter, each of which changes at least one kind of thing."""
        logs = self.drawn(np.tile(np.append(0, _SLAB), (len(self.keys), 1)), count, rng)
        luck = rng.random(logs.shape)
        luckiest = np.where(self.term_of == self.term_of[:, None], luck[:, None], 1).min(axis=-1)
        rates = self._rates.T[np.arange(count) % len(_RATES)]
        return np.where((luck < rates) | (luck == luckiest), logs, _GRID[0])
