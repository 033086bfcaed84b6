"""The p-value of "one distribution", for two samples or more.

The samples' means are compared on waves in the angles and in their pooled ranks. The statistic is
a likelihood ratio, averaged over shifts, changes of spread and new peaks.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from circdens.arrays import TAU, Array, wrap
from circdens.data.angles import Angles
from circdens.data.units import Axis
from circdens.dependence.record import interpolation
from circdens.results.compare import drawn_together, shared_nodes
from circdens.results.fit import Fit
from circdens.results.observed import Observed

_CELLS, _SECTORS = 128, 8
_ORDERS = np.arange(1, 9)
_NO_RANKS = np.zeros(len(_ORDERS))
_SIGNALS = np.array(
    [
        [5, 0, *_NO_RANKS],
        [3, 2, *_NO_RANKS],
        [0, 0, *(6 / _ORDERS**2)],
        [0, 0, *(2.5 / (1 + (_ORDERS / 3.5) ** 4))],
    ]
)
"""For each kind of difference (rows), each wave's variance over that of its noise."""
_MOST_SHUFFLED = 600
_BATCH, _MOST_BATCHES, _ENOUGH = 2000, 10, 200
_LARGEST_FEATURE = 3.0


class _Sample(NamedTuple):
    """On the shared cells."""

    counts: Array
    inflation: Array
    """The variance of each count over its mean, which weights and exposure make uneven."""
    errors: Array
    freedom: float


def _on(axis: Axis, radians: Array, other: Axis) -> Array:
    """The same places, from another axis's origin."""
    return np.asarray(other.to_radians(axis.from_radians(radians)))


def _shared_edges(samples: Sequence[Angles]) -> Array:
    """Of cells of about equal mass, none finer than the coarsest rounding; on the first's axis."""
    axis, sites = samples[0].axes[0], [data.observations.sites for data in samples]
    coarsest = int(np.argmax([own.resolution * own.binned for own in sites]))
    if sites[coarsest].binned:
        edges = _on(samples[coarsest].axes[0], sites[coarsest].nodes, axis)
    else:
        places = np.hstack([_on(d.axes[0], d.observations.sites.centres, axis) for d in samples])
        points = np.unique(np.round(wrap(places[:: len(places) // 20_000 + 1]), 9))
        edges = (points + np.append(points[1:], points[0] + TAU)) / 2
        edges = np.append(edges, edges[0] + TAU)
    counts = [Observed(d).shares(_on(axis, edges, d.axes[0])) * d.n for d in samples]
    below = np.sum(counts, axis=0).cumsum()
    cuts = below.searchsorted(below[-1] * np.arange(1, _CELLS) / _CELLS) + 1
    # An empty stretch keeps to itself, so that a cell's middle is near its data.
    used = np.flatnonzero(np.diff(below, prepend=0) > 0)[:: len(below) // (4 * _CELLS) + 1]
    kept = np.concatenate([[0, len(edges) - 1], cuts, cuts - 1, used])
    return np.asarray(edges[np.unique(kept.clip(0, len(edges) - 1))])


def _sample(data: Angles, axis: Axis, edges: Array) -> _Sample:
    edges, observed, found = _on(axis, edges, data.axes[0]), Observed(data), data.dependence
    counts, inflation = observed.shares(edges) * observed.size, np.ones(len(edges) - 1)
    middles, effort = (edges[1:] + edges[:-1]) / 2, data.observations.effort
    if effort is not None:
        bins = data.observations.sites.nodes
        own = effort[bins.searchsorted(bins[0] + wrap(middles - bins[0]), "right") - 1]
        inflation = np.divide(1, own, out=np.full(len(own), np.inf), where=own > 0)
    elif data.given and (weights := data.given.beside.get("weights")) is not None:
        sector = ((counts.cumsum() - counts / 2) * _SECTORS / counts.sum()).astype(int)
        places = edges[0] + wrap(data.axes[0].to_radians(data.values) - edges[0])
        row = sector[edges[:-1].searchsorted(places, "right") - 1]
        relative = weights / np.average(weights, weights=data.counts)
        sums = [np.bincount(row, data.counts * part, _SECTORS + 1) + 1 for part in (relative, 1)]
        inflation = (sums[0] / sums[1])[sector]
    errors = np.zeros((0, len(middles)))
    if found.errors is not None:
        errors = found.errors @ interpolation(found.knots[0], middles)
    return _Sample(counts, inflation, errors, found.freedom)


def _waves(angles: Array, shares: Array) -> Array:
    """Shaped (cell, wave, cosine or sine). In each pair they are uncorrelated, with variance 1."""
    ranks = TAU * (shares.cumsum() - shares / 2)
    phases = np.column_stack([angles, 2 * angles, np.outer(ranks, _ORDERS)])
    waves = np.stack([np.cos(phases), np.sin(phases)], axis=-1)
    for _ in range(2):
        waves = waves.clip(-_LARGEST_FEATURE, _LARGEST_FEATURE)  # Strays must not rule.
        waves = waves - np.tensordot(shares, waves, 1)
        variances, directions = np.linalg.eigh(np.einsum("c,cwi,cwj->wij", shares, waves, waves))
        is_real = variances > 1e-9 * variances[:, -1:] + 1e-20
        scales = is_real / np.sqrt(np.where(is_real, variances, 1))
        waves = np.einsum("cwi,wij->cwj", waves, directions * scales[:, None])
    return np.asarray(waves)


def _statistic(means: Array, precisions: Array) -> Array:
    """From means shaped (trial, sample, feature), and precisions shaped (sample, feature)."""
    from scipy.special import logsumexp

    common = (means * precisions).sum(axis=1, keepdims=True) / precisions.sum(axis=0)
    squares = ((means - common) ** 2 * precisions).sum(axis=1)
    signals = (_SIGNALS / np.sqrt(len(precisions) - 1)).repeat(2, axis=1)
    charges = (len(precisions) - 1) * np.log1p(signals).sum(axis=1)
    return np.asarray(logsumexp((squares @ (signals / (1 + signals)).T - charges) / 2, axis=1))


def _shuffler(samples: Sequence[_Sample], waves: Array) -> Callable[[np.random.Generator], Array]:
    counts = np.round([sample.counts for sample in samples]).astype(int)
    rows, sizes = waves.repeat(counts.sum(axis=0), axis=0), counts.sum(axis=1)
    labels = np.tile(np.arange(len(sizes), dtype=np.int16).repeat(sizes), (_BATCH, 1))

    def shuffled(rng: np.random.Generator) -> Array:
        mixed = rng.permuted(labels, axis=1)
        return np.stack([(mixed == n) @ rows / size for n, size in enumerate(sizes)], axis=1)

    return shuffled


def _noise(sample: _Sample, shares: Array, waves: Array) -> tuple[Array, Array]:
    """Rows whose squares sum to the means' covariance: from counting, and from dependence."""
    variances = shares * sample.inflation
    variances /= variances.sum() * sample.counts.sum()
    counting = np.linalg.qr(np.sqrt(variances)[:, None] * waves).R
    return counting, (sample.errors * shares) @ waves


def samples_p_value(data: Sequence[Angles]) -> float:
    """By shuffling the rows of small independent samples, and otherwise from normal means."""
    data = sorted(data, key=lambda own: (own.n, Observed(own).mean_direction))
    edges = _shared_edges(data)
    samples = [_sample(own, data[0].axes[0], edges) for own in data]
    used = np.isfinite([s.inflation for s in samples]).all(axis=0)
    used &= np.any([s.counts > 1e-9 for s in samples], axis=0)
    samples = [
        _Sample(s.counts[used], s.inflation[used], s.errors[:, used], s.freedom) for s in samples
    ]
    counts = np.array([sample.counts for sample in samples])
    if used.sum() < 2 or not counts.any(axis=1).all():
        return 1.0
    shares = counts.sum(axis=0) / counts.sum()
    waves = _waves(((edges[1:] + edges[:-1]) / 2)[used], shares).reshape(len(shares), -1)
    noises = [_noise(sample, shares, waves) for sample in samples]
    variances = np.array([(np.vstack(noise) ** 2).sum(axis=0) for noise in noises])
    precisions = 1 / (variances.reshape(len(samples), -1, 2).mean(axis=2).repeat(2, axis=1) + 1e-30)

    def normal(rng: np.random.Generator) -> Array:
        means = []
        for sample, noise in zip(samples, noises, strict=True):
            counting, rest = (rng.standard_normal((_BATCH, len(part))) @ part for part in noise)
            freedom = sample.freedom or 1
            means.append(counting + rest * np.sqrt(freedom / rng.chisquare(freedom, (_BATCH, 1))))
        return np.stack(means, axis=1)

    is_plain = all(not s.errors.size and (s.inflation == 1).all() for s in samples)
    may_shuffle = is_plain and np.allclose(counts, counts.round(), 0, 1e-6)
    trial = _shuffler(samples, waves) if may_shuffle and counts.sum() < _MOST_SHUFFLED else normal
    seen = _statistic((counts @ waves / counts.sum(axis=1, keepdims=True))[None], precisions)
    rng, beyond, trials = np.random.default_rng(0), 1, 1
    while beyond < _ENOUGH and trials < _MOST_BATCHES * _BATCH:
        beyond += int(np.count_nonzero(_statistic(trial(rng), precisions) >= seen - 1e-9))
        trials += _BATCH
    return beyond / trials


def draws_p_value(fits: Sequence[Fit]) -> float:
    """How far "no difference" lies in the tail of the draws: of the clearest of a few moments."""
    from scipy.special import chdtrc

    places, weights = shared_nodes(fits)
    waves = np.exp(1j * np.outer(fits[0].axis.to_radians(places), _ORDERS[:4])) * weights[:, None]
    moments, tails = np.array(drawn_together(fits, places)) @ waves, []
    for gaps in (moments[1:] - moments[0]).T:
        gaps = np.hstack([gaps.real, gaps.imag])
        spread = np.cov(gaps.T) + 1e-14 * np.eye(gaps.shape[1])
        distance = gaps.mean(axis=0) @ np.linalg.solve(spread, gaps.mean(axis=0))
        tails.append(chdtrc(len(spread), distance))
    return float(np.clip(min(tails) * len(tails), 1 / (1 + moments.shape[1]), 1))
