"""Cut a run of stretches where their density changes, and weigh few cuts against many.

Cuts are places between stretches, and include both ends.
"""

import math
from functools import cache
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from circdens.arrays import Array, Integers

_BROADEST = 8
_SOFT_LIMIT = 2.0
"""Features are squashed to this, or a few far rows would pass for a group."""
_RIDGE, _BORROWED = 0.04, 5
_MOST_CUTS = 12
_PLACES = 64
_MOST_BLOCKS = 24
_CHANCE_OF_EQUAL_SIZES = 0.25


def _covariance(seen: Array, values: Array) -> Array:
    """Of the features among these counts. A few rows like all the rest steady a small group's."""
    mean, size = seen @ values / (seen.sum() + 1e-300), seen.sum()
    squares = (values - mean).T * seen @ (values - mean)
    return np.asarray(
        (squares + np.eye(len(mean)) * (_BORROWED + _RIDGE * size)) / (size + _BORROWED)
    )


def _whitening(covariance: Array) -> Array:
    return np.linalg.inv(np.linalg.cholesky(covariance)).T


def _running(parts: Array) -> Array:
    return np.concatenate([np.zeros_like(parts[:1]), parts.cumsum(axis=0)])


class Run(NamedTuple):
    """Totals up to each place."""

    sums: Array
    """Of the features, beyond what is expected."""
    sizes: Array
    seen: Array
    """Counts in cells."""
    values: Array
    """The features on those cells."""

    @classmethod
    def of(cls, seen: Array, expected: Array, values: Array) -> Self:
        values = np.tanh(values[:, :_BROADEST] / _SOFT_LIMIT)
        values /= np.sqrt(seen.sum(axis=0) @ values**2 / seen.sum())
        values = values @ _whitening(_covariance(seen.sum(axis=0), values))
        sums, sizes = _running((seen - expected) @ values), _running(expected.sum(axis=1))
        return cls(sums, sizes, _running(seen), values)

    def covariance(self, start: int, stop: int) -> Array:
        return _covariance(self.seen[stop] - self.seen[start], self.values)

    def gaps(self, start: int, stop: int) -> Array:
        """The sums up to each place in a span, beyond the span's mean and in its own spread."""
        sums, sizes = (part[start : stop + 1] - part[start] for part in (self.sums, self.sizes))
        gaps = sums - np.outer(sizes / sizes[-1], sums[-1])
        return np.asarray(gaps @ _whitening(self.covariance(start, stop)))

    def within(self, cuts: Integers) -> Array:
        """Scores that are about standard normal if the rows within each group are independent."""
        steps = [np.diff(self.gaps(*span), axis=0) for span in pairwise(cuts)]
        return np.asarray(np.vstack(steps) / np.sqrt(np.diff(self.sizes))[:, None])


def clear_cuts(run: Run, features: int) -> Integers:
    """The best cut in the broadest features, and then each further one that is clear by itself."""

    @cache
    def best(start: int, stop: int) -> tuple[float, int]:
        if stop - start < 2:
            return 0.0, start
        before, after = (abs(run.sizes[start + 1 : stop] - run.sizes[end]) for end in (start, stop))
        squares = (run.gaps(start, stop)[1:-1, :features] ** 2).sum(axis=1)
        gains = squares * (before + after + 2) / ((before + 2) * (after + 2))
        return float(gains.max()), start + 1 + int(gains.argmax())

    cuts = [0, len(run.sizes) - 1]
    clear = features + 2 * math.log(cuts[-1])
    while len(cuts) - 2 < _MOST_CUTS:
        gain, place = max(best(*span) for span in pairwise(cuts))
        if len(cuts) > 2 and gain < clear:
            break
        cuts = sorted([*cuts, place])
        for inner in [*range(1, len(cuts) - 1)] * 2:
            cuts[inner] = best(cuts[inner - 1], cuts[inner + 1])[1]
    # Later cuts can leave an earlier one with nothing to explain.
    while len(cuts) > 3:
        gain, inner = min((best(cuts[i - 1], cuts[i + 1])[0], i) for i in range(1, len(cuts) - 1))
        if gain >= clear:
            break
        del cuts[inner]
    return np.array(cuts)


class Changes:
    """Blocks with Gaussian means, which vary as those of the clear groups do."""

    def __init__(self, run: Run, cuts: Integers, features: int) -> None:
        sizes = np.diff(run.sizes[cuts])
        means = np.diff(run.sums[cuts, :features], axis=0) / sizes[:, None]
        trust = sizes / (sizes + 30)
        variances, ways = np.linalg.eigh(means.T * trust @ means / trust.sum())
        variances = np.maximum(variances - np.average(1 / sizes, weights=trust), 1e-2 / sizes.sum())
        kept = variances >= variances.max() / 4
        ways, self.variances = ways[:, kept], variances[kept]
        noise = np.repeat(
            [
                np.diag(ways.T @ run.covariance(*span)[:features, :features] @ ways)
                for span in pairwise(cuts)
            ],
            np.diff(cuts),
            axis=0,
        )
        self.pulls = _running(np.diff(run.sums[:, :features], axis=0) @ ways / noise)
        self.precisions = _running(np.diff(run.sizes)[:, None] / noise)
        self.shares, self.size = run.sizes / run.sizes[-1], round(run.sizes[-1])
        self.places = np.union1d(cuts, np.linspace(0, cuts[-1], _PLACES + 1).astype(int))

    def _log_ratios(self, starts: Integers, stops: Integers) -> Array:
        """Of each span's likelihood as one block, and as rows like all the rest."""
        pulls = self.pulls[stops] - self.pulls[starts]
        shrunk = 1 + abs(self.precisions[stops] - self.precisions[starts]) * self.variances
        return np.asarray((pulls**2 * self.variances / shrunk - np.log(shrunk)).sum(axis=-1) / 2)

    def _of_any_sizes(self, most: int, evenness: int) -> tuple[Array, Array]:
        """For 1, 2, ... blocks, the log ratio over all cuts; and each place's best place before."""
        shares = self.shares[self.places]
        lengths = shares - shares[:, None]
        with np.errstate(divide="ignore"):
            prior = np.log((lengths > 0) * lengths**evenness * np.gradient(shares))
        spans = np.stack([prior + self._log_ratios(self.places[:, None], self.places), prior])
        totals, ratios, before = spans[:, 0], [], [np.zeros(len(shares), int)]
        for _ in range(most):
            ratios.append(totals[0, -1] - totals[1, -1])
            paths = totals[:, :, None] + spans
            totals = np.logaddexp.reduce(paths, axis=1)
            before.append(paths[0].argmax(axis=0))
        return np.array(ratios), np.array(before)

    def everywhere(self) -> tuple[float, Integers]:
        """As `evidence`, for a cut at every place."""
        cuts = np.arange(len(self.shares))
        return float(self._log_ratios(cuts[:-1], cuts[1:]).sum()), cuts

    def evidence(self, counts: range, evenness: int) -> tuple[float, Integers]:
        """The log Bayes factor of so many blocks, and their likeliest cuts.

        Their sizes are equal, as in an experiment, or Dirichlet with parameter `1 + evenness`.
        """
        counts = range(counts.start, min(counts.stop, _MOST_BLOCKS + 1, len(self.places)))
        if not counts:
            return -math.inf, self.places
        ratios, before = self._of_any_sizes(counts[-1], evenness)
        options = []
        for count in counts:
            path = [len(self.places) - 1]
            for step in reversed(before[:count]):
                path.append(step[path[-1]])
            unequal = math.log(1 - _CHANCE_OF_EQUAL_SIZES) + ratios[count - 1]
            options.append((unequal, self.places[path[::-1]]))
            # Unequal sizes would add up to a multiple of their number only one time in so many.
            if self.size % count == 0:
                cuts = np.unique(self.shares.searchsorted(np.arange(count + 1) / count - 1e-9))
                ratio = self._log_ratios(cuts[:-1], cuts[1:]).sum()
                options.append((math.log(_CHANCE_OF_EQUAL_SIZES * count) + ratio, cuts))
        logs = np.array([log for log, _ in options])
        return float(np.logaddexp.reduce(logs) - math.log(len(counts))), options[logs.argmax()][1]
