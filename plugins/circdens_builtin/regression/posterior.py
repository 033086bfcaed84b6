"""Fit one family: Fisher's scoring for the coefficients, in turn with their sizes."""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy.special import logsumexp

import circdens as cd
from circdens.kit import AnyArray, Array, like, times, to_numpy
from circdens_builtin.regression.scoring import Normal, Point, Problem, Quadratic, normal, on_host
from circdens_builtin.regression.variances import Components, Sizes

_MOST_STEPS, _MOST_HALVINGS, _UPDATES = 25, 8, 2
_SETTLED_GAIN, _SETTLED_SIZE = 0.3, 0.12
_MANY_SUBJECTS = 128
_TRIALS, _WORK = 200, 3e7


class Fitted(NamedTuple):
    """On the host."""

    problem: Problem
    components: Components
    normal: Normal
    wide: Normal
    sizes: Sizes
    log_evidence: float


def _split(problem: Problem, values: Array) -> Point:
    """The shared coefficients' values and a subject's, which are 1 if there are no subjects."""
    if not problem.subjects:
        return Point(values, np.ones(problem.varying))
    return Point(values[: -problem.varying], values[-problem.varying :])


def prior_means(problem: Problem) -> Array:
    bases, size = [mean for _, mean, _ in problem.family.bases], problem.varying
    slopes = np.zeros(size * (problem.columns.shape[1] - 1))
    return np.concatenate([bases[:size], slopes, bases[size:]])


def _moments(found: Normal, means: Array) -> tuple[list[Array], list[Array]]:
    xp = cd.namespace(found.covariance)
    centres, spreads = [found.mean.shared[None, :]], [xp.linalg.diagonal(found.covariance)[None, :]]
    if found.gains.shape[0]:
        gains = found.gains[: min(found.gains.shape[0], _MANY_SUBJECTS), ...]
        passed_on = xp.sum((gains @ found.covariance) * gains, axis=-1)
        if gains.shape[0] == _MANY_SUBJECTS:  # It is small then, and costly.
            passed_on = xp.mean(passed_on, axis=0)
        centres.append(found.mean.own)
        spreads.append(xp.linalg.diagonal(found.own_covariances) + passed_on)
    centres = list(map(to_numpy, centres))
    return [centres[0] - means, *centres[1:]], list(map(to_numpy, spreads))


def _averaged(found: list[Quadratic]) -> Quadratic:
    def mean(parts: Any) -> Any:
        return sum(parts) / len(parts)

    values, gradients, *blocks = zip(*found, strict=True)
    gradient = Point._make(map(mean, zip(*gradients, strict=True)))
    return Quadratic(mean(values), gradient, *map(mean, blocks))


def fitted(problem: Problem, components: Components, start: Point) -> Fitted:
    means, logs = prior_means(problem), np.zeros(len(components.keys))
    point, centre = Point._make(map(problem.send, start)), problem.send(means)
    xp, tolerance = cd.namespace(centre), _SETTLED_GAIN + 2e-3 * problem.subjects

    def variances() -> Point:
        """A wider prior has the same effect on the mode as counts that are worth more."""
        parts = _split(problem, components.variances(logs) * components.boosts)
        return Point._make(like(part, centre) for part in parts)

    def penalty(at: Point) -> float:
        shared, own = variances()
        return float(xp.sum((at.shared - centre) ** 2 / shared) + xp.sum(at.own**2 / own)) / 2

    signs = like(np.random.default_rng(0).choice([-1.0, 1.0], start.own.shape), centre)
    scatter: list[AnyArray] = []

    def around(at: Point) -> list[Point]:
        """Subjects at their best effects would line up too well, and make the peaks too sharp."""
        return [at._replace(own=at.own + offsets) for offsets in scatter] or [at]

    for number in range(_MOST_STEPS):
        here, before = _averaged([problem.quadratic(near) for near in around(point)]), logs
        found = normal(point, here, centre, variances())
        # Sizes wait until the density has its shape, or they would be judged by a flat one.
        for _ in range(_UPDATES if number > 1 else 0):
            sizes = components.updated(logs, *_moments(found, means))
            # Sizes that stand in for each other would swing, so steps get shorter.
            logs = logs + (0.7 * min(5 / number, 1) ** 2 * (sizes.logs - logs)).clip(-1, 1)
            found = normal(point, here, centre, variances())
        trial, height = found.mean, here.value - penalty(point)
        for _ in range(_MOST_HALVINGS):
            reached = np.mean([*map(problem.value, around(trial))]) - penalty(trial)
            if reached > height - 0.01:
                point = trial
                break
            trial = Point._make((a + b) / 2 for a, b in zip(point, trial, strict=True))
        change = np.abs(logs - before).max()
        if number > 2 and reached - height < tolerance and change < _SETTLED_SIZE:
            break
        if problem.subjects and number:
            offsets = times(xp.linalg.cholesky(found.own_covariances), signs)
            offsets = (offsets + scatter[0]) / 2 if number > 4 else offsets
            scatter = [offsets, -offsets]
    shared, own = _split(problem, np.log(components.variances(logs) * components.boosts))
    volume = found.log_volume - (shared.sum() + problem.subjects * own.sum()) / 2
    evidence = problem.value(point) - penalty(point) + volume - sizes.charge
    # A size that is in doubt shrinks the estimate, but must not narrow the draws as well.
    sizes, logs = sizes._replace(logs=logs), np.maximum(logs, sizes.cautious)
    wide = normal(point, here, centre, variances())
    return Fitted(problem, components, on_host(found, point), on_host(wide, point), sizes, evidence)


def _log_factors(mean: Array, covariance: Array, fitted_variances: Array, trials: Array) -> Array:
    """Against no effect, for each row of trial variances. Leading axes are subjects."""
    precision = np.linalg.inv(covariance)
    pull, roots = (precision @ mean[..., None])[:, None, :, 0] * np.sqrt(trials), np.sqrt(trials)
    information = (precision - np.diag(1 / fitted_variances))[:, None]
    system = np.eye(trials.shape[1]) + information * roots[..., None] * roots[:, None]
    gain = np.vecdot(pull, np.linalg.solve(system, pull[..., None])[..., 0])
    return np.asarray((gain - np.linalg.slogdet(system)[1]).sum(axis=0) / 2)


def log_bayes_factors(fit: Fitted, rng: np.random.Generator) -> Array:
    """For each term, over its sizes' prior. The fitted sizes count too, at their rough chance."""
    components, found, factors = fit.components, fit.normal, []
    trials = components.variances(np.vstack([fit.sizes.logs, components.from_prior(_TRIALS, rng)]))
    for term in range(components.term_of.max() + 1):
        own = np.flatnonzero(components.term_of[components.members] == term)
        if own[0] < len(found.covariance):
            mean = found.mean.shared[None, own]
            covariance = found.covariance[np.ix_(own, own)][None]
        else:
            mean = found.mean.own
            covariance = found.own_covariances + found.gains @ found.covariance @ found.gains.mT
        count = int(np.clip(_WORK / (len(mean) * (len(own) + 10) ** 3), 8, _TRIALS))
        boosted = trials[: count + 1, own] * (boost := components.boosts[own[0]])
        best, *others = _log_factors(mean * math.sqrt(boost), covariance, boosted[0], boosted)
        charge = 1.0 + np.count_nonzero(components.term_of == term)
        factors.append(np.logaddexp(logsumexp(others) - math.log(count), best - charge))
    return np.array(factors)


def draws(fit: Fitted, count: int, rng: np.random.Generator) -> dict[str, Array]:
    """The mode comes first in each array."""
    found, own = fit.wide, fit.wide.own_covariances

    def noise(*shape: int) -> Array:
        half = rng.standard_normal(((count + 1) // 2, *shape))
        pairs = np.stack([half, -half], 1).reshape(2 * len(half), *shape)
        return np.concatenate([0 * half[:1], pairs])

    values, vectors = np.linalg.eigh(found.covariance)
    moves = noise(len(values)) @ (vectors * np.sqrt(values.clip(0))).T
    spread = np.linalg.cholesky((own + own.mT) / 2) @ noise(*own.shape[:2]).transpose(1, 2, 0)
    moves /= np.sqrt(fit.components.boosts[: len(values)])
    effects = found.mean.own[..., None] + spread - found.gains @ moves.T
    logs = np.vstack([fit.sizes.logs, fit.components.drawn(fit.sizes.chances, len(moves) - 1, rng)])
    return {
        "shared": found.mean.shared + moves,
        "own": effects.transpose(2, 0, 1).astype(np.float32),
        "deviations": np.sqrt(fit.components.variances(logs)[:, -fit.problem.varying :]),
    }
