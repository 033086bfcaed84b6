"""Laplace's approximation about each mode and under each setting, by Newton's method."""

from typing import NamedTuple

import numpy as np

import circdens as cd
from circdens.kit import AnyArray, Likelihood, like, times, total

_STARTS, _TRIAL_STARTS = 8, 512
_MOST_STEPS, _MOST_HALVINGS = 60, 30
_SETTLED = 0.25  # nats that one more step is expected to gain
_NEARLY_EMPTY = 0.12  # of the uniform density
_HARDLY_RAISED = 2.0
_PRIORS_SHARE = 0.2
_NEAR = 1.0
_HOPELESS = 7.0  # nats behind the best


class Approximation(NamedTuple):
    """Normal components, on the axes (sample, component). Settings cycle fastest among them."""

    chances: AnyArray
    centres: AnyArray
    """In units of the setting's scales, as are the next two."""
    roots: AnyArray
    """Rows of standard normals, times these, have a component's covariance."""
    inverse_roots: AnyArray
    log_volumes: AnyArray
    scales: AnyArray
    """This and the next are the same for every sample."""
    log_priors: AnyArray
    """Of each component's setting."""


class _Climb(NamedTuple):
    points: AnyArray
    factors: AnyArray
    """Cholesky's, of the curvature."""
    log_evidence: AnyArray
    """It is -inf where the climb was given up."""


def _log_determinant(factors: AnyArray) -> AnyArray:
    xp = cd.namespace(factors)
    return xp.sum(xp.log(xp.linalg.diagonal(factors)), axis=-1)


def _curvature(information: AnyArray, scales: AnyArray) -> AnyArray:
    xp = cd.namespace(scales)
    scaled = information * (scales[..., None] * scales[..., None, :])
    identity = xp.eye(scales.shape[-1], dtype=scales.dtype, device=scales.device)
    # The margin keeps it definite, where rounding in a huge diagonal would not.
    return scaled + identity * (1 + 1e-12 * xp.linalg.diagonal(scaled))[..., None]


def _quadratic(likelihood: Likelihood, parameters: AnyArray) -> tuple[AnyArray, ...]:
    """The log-likelihood, its gradient and Fisher's information."""
    at, counts = likelihood(parameters), likelihood.counts
    slopes = likelihood.slopes(parameters, at)
    gradient = times(slopes, counts)
    slopes *= cd.namespace(counts).sqrt(total(counts) * at.chances)[..., None, :]
    return at.value, gradient, slopes @ slopes.mT


def _climb(likelihood: Likelihood, points: AnyArray, scales: AnyArray, hopes: AnyArray) -> _Climb:
    """From starts on (sample, component). Each has a hope for its evidence, and may be given up."""
    xp, points = cd.namespace(points), points + 0.0
    samples, going = like(np.indices(hopes.shape)[0], points), hopes > -xp.inf
    scales = xp.broadcast_to(scales, points.shape)
    factors = like(np.eye(points.shape[-1]), points) + 0 * points[..., None]
    evidence = xp.full_like(points[..., 0], -xp.inf)
    for _ in range(_MOST_STEPS):
        if not xp.any(going):
            break
        own, point, scale = likelihood.take(samples[going]), points[going], scales[going]
        quadratic = _quadratic(own, (point * scale)[:, None, :])
        value, slope, information = (part[:, 0, ...] for part in quadratic)
        height, slope = value - total(point**2)[:, 0] / 2, slope * scale - point
        factors[going] = factor = xp.linalg.cholesky(curvature := _curvature(information, scale))
        step = xp.linalg.solve(curvature, slope[..., None])[..., 0]
        gains = xp.zeros_like(evidence)
        gains[going] = total(slope * step)[:, 0] / 2
        for _ in range(_MOST_HALVINGS):
            trial = point + step
            reached = own((trial * scale)[:, None, :]).value[:, 0] - total(trial**2)[:, 0] / 2
            if not xp.any(is_worse := ~(reached >= height - 1e-3)):
                break
            step = xp.where(is_worse[:, None], step / 2, step)
        points[going], evidence[going] = trial, reached - _log_determinant(factor)
        hope = xp.where(gains > _NEAR, hopes, evidence + 2 * gains)
        hope += _HOPELESS - xp.max(evidence, axis=1, keepdims=True)
        evidence = xp.where(hope > 0, evidence, -xp.inf)
        going = going & (gains > _SETTLED) & (hope > 0)
    return _Climb(points, factors, evidence)


def pick(values: AnyArray, chosen: AnyArray) -> AnyArray:
    """For each sample, the values of some components."""
    xp, (samples, components, *rest) = cd.namespace(values), values.shape
    flat = xp.reshape(chosen + like(np.arange(samples)[:, None] * components, chosen), (-1,))
    found = xp.take(xp.reshape(values, (samples * components, *rest)), flat, axis=0)
    return xp.reshape(found, (*chosen.shape, *rest))


def _pilots(likelihood: Likelihood) -> AnyArray:
    """Modes to start from: one under a middling setting, or several from the best prior draws."""
    model, counts = likelihood.model, likelihood.counts
    xp, (table, _) = cd.namespace(counts), model.settings()
    if model.is_nearly_linear:
        scales = like(np.quantile(table, 0.6, axis=0), counts)
        points = 0 * scales * counts[..., :1]
    else:
        drawn, settings = model.drawn_parameters(_TRIAL_STARTS, np.random.default_rng(0))
        trials, widths = (like(a, counts) + 0 * counts[..., :1] for a in (drawn, table[settings]))
        heights = likelihood(trials).value - total((trials / widths) ** 2)[..., 0] / 2
        best = xp.argsort(-heights, axis=1)[:, :_STARTS]
        points, scales = pick(trials / widths, best), pick(widths, best)
    return _climb(likelihood, points, scales, xp.full_like(points[..., 0], xp.inf)).points * scales


def _from_pilots(likelihood: Likelihood, pilots: AnyArray, scales: AnyArray) -> _Climb:
    """The first step under every setting shares the pilot's curvature, and rules most out."""
    xp, samples = cd.namespace(pilots), pilots.shape[0]
    value, slope, information = (p[:, :, None, ...] for p in _quadratic(likelihood, pilots))
    masses = likelihood(pilots).masses
    curvature, pilots = _curvature(information, scales), pilots[:, :, None, :]
    pull = scales * (slope + times(information, pilots))
    points = xp.linalg.solve(curvature, pull[..., None])[..., 0]
    moves = points * scales - pilots
    gain = total(moves * (slope - times(information, moves) / 2))[..., 0]
    guess = value + gain - total(points**2)[..., 0] / 2
    guess = xp.reshape(guess - _log_determinant(xp.linalg.cholesky(curvature)), (samples, -1))
    hope = guess + xp.reshape(xp.abs(gain), (samples, -1)) / 2
    points = xp.reshape(points, (samples, -1, scales.shape[-1]))
    hope = xp.where(hope + _HOPELESS >= xp.max(guess, axis=1, keepdims=True), hope, -xp.inf)
    scales = xp.tile(scales, (pilots.shape[1], 1))
    stepped, widths = likelihood(points * scales), xp.exp(likelihood.nodes.log_weights)[:, None, :]
    # A parabola charges for lowering a density that is already near 0, though that costs nothing.
    lowest = xp.min(masses / widths, axis=(1, 2))[:, None]
    is_lowered = xp.min(stepped.masses / widths, axis=2) < _HARDLY_RAISED * lowest
    hope = xp.where((lowest < _NEARLY_EMPTY) & is_lowered, xp.inf, hope)
    # Where there are no data the step is blind, and may have raised a false peak.
    is_false = stepped.value < likelihood(0 * points[:, :1, :]).value
    return _climb(likelihood, xp.where(is_false[..., None], 0.0, points), scales, hope)


def approximation(likelihood: Likelihood) -> Approximation:
    table, priors = likelihood.model.settings()
    xp, pilots = cd.namespace(likelihood.counts), _pilots(likelihood)
    starts = pilots.shape[1]
    scales = like(np.tile(table, (starts, 1)), pilots)
    log_priors = like(np.log(np.tile(priors, starts)), pilots)
    points, factors, evidence = _from_pilots(likelihood, pilots, like(table, pilots))
    if not xp.all(xp.any(live := xp.isfinite(evidence), axis=1)):
        name = type(likelihood.model).__name__
        raise cd.PluginError(f"{name}.log_density is NaN or infinite wherever it was tried.")
    weights = xp.exp(evidence + log_priors - xp.max(evidence + log_priors, axis=1, keepdims=True))
    roots = factors + 0.0
    roots[live] = xp.linalg.inv(factors[live])
    if likelihood.model.is_nearly_linear:
        own = likelihood.take(like(np.indices(live.shape)[0], points)[live])
        own_scales = xp.broadcast_to(scales, points.shape)[live]
        points[live] += _skew(own, points[live], own_scales, roots[live])
    chances, volumes = weights / total(weights), -_log_determinant(factors)
    found = Approximation(chances, points, roots, factors, volumes, scales, log_priors)
    return found if likelihood.model.is_nearly_linear else _with_the_prior(found, len(table))


def _with_the_prior(near: Approximation, settings: int) -> Approximation:
    """As further components. They reach whatever the modes miss, and so bound the weights."""
    xp = cd.namespace(near.chances)
    chances, centres, roots, _, volumes = (p[:, :settings, ...] for p in near[:5])
    identity = 0 * roots + like(np.eye(roots.shape[-1]), roots)
    shares = 0 * chances + _PRIORS_SHARE * xp.exp(near.log_priors[:settings])
    added = shares, 0 * centres, identity, identity, 0 * volumes
    own = near._replace(chances=near.chances * (1 - _PRIORS_SHARE))
    joined = [xp.concat(pair, axis=1) for pair in zip(own[:5], added, strict=True)]
    return Approximation._make(joined + [xp.concat([p, p[:settings, ...]]) for p in near[5:]])


def _skew(likelihood: Likelihood, points: AnyArray, scales: AnyArray, roots: AnyArray) -> AnyArray:
    """How far the mean lies from the mode, to second order. Low counts pull it down."""
    parameters = (points * scales)[:, None, :]
    at, xp = likelihood(parameters), cd.namespace(points)
    whitened = (roots * scales[:, None, :]) @ likelihood.slopes(parameters, at)[:, 0, ...]
    excess = (total(likelihood.counts) * at.chances)[:, 0, :] * xp.sum(whitened**2, axis=1)
    return -times(roots.mT, times(whitened, excess)) / 2
