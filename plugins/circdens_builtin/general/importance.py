"""Draws from an approximation, weighted and resampled to be the posterior's."""

import math
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

import circdens as cd
from circdens.kit import AnyArray, Likelihood, like, total
from circdens_builtin.general.approximation import Approximation, pick

BLOCK = 16
"""So many draws in a row come from one component."""
_LEAPS, _STEPS = 3, (0.15, 0.5)


class Weighted(NamedTuple):
    """On the axes (sample, draw)."""

    parameters: AnyArray
    components: AnyArray
    log_weights: AnyArray
    masses: AnyArray


def _freedom(size: int) -> int:
    """Of Student's law for the draws. In few dimensions heavy tails cost little."""
    return 2 + size + size**2 // 8


def _log_student(squares: AnyArray, size: int) -> AnyArray:
    """Over the standard normal's constant, which the prior has too."""
    half = _freedom(size) / 2
    constant = math.lgamma(half + size / 2) - math.lgamma(half) - size / 2 * math.log(half)
    return constant - (half + size / 2) * cd.namespace(squares).log1p(squares / (2 * half))


def log_proposal(
    near: Approximation, points: AnyArray, components: AnyArray, settings: int
) -> AnyArray:
    """At points shaped (sample, block, draw, parameter), from all modes of each block's setting."""
    xp, size, terms = cd.namespace(points), points.shape[-1], []
    for first in range(0, near.chances.shape[1], settings):
        chance, centre, inverse, volume = (
            pick(part, first + components % settings)
            for part in (near.chances, near.centres, near.inverse_roots, near.log_volumes)
        )
        squares = total(((points - centre[..., None, :]) @ inverse) ** 2)[..., 0]
        terms.append((xp.log(chance + 1e-300) - volume)[..., None] + _log_student(squares, size))
    while len(terms) > 1:
        terms.append(xp.logaddexp(terms.pop(), terms.pop()))
    return terms[0]


def _systematic(chances: AnyArray, count: int, offsets: AnyArray) -> AnyArray:
    """For each row, evenly spread picks in proportion to the chances."""
    xp, (rows, width) = cd.namespace(chances), chances.shape
    laps = like(np.arange(rows)[:, None], chances)
    ladder = xp.cumulative_sum(chances, axis=1) + xp.astype(laps, chances.dtype)
    numbers = like(np.arange(float(rows * count)).reshape(rows, count), chances)
    places = (numbers + offsets) / count
    found = xp.searchsorted(xp.reshape(ladder, (-1,)), xp.reshape(places, (-1,)))
    return xp.clip(xp.reshape(found, (rows, count)) - laps * width, 0, width - 1)


def _student_noise(rng: np.random.Generator, blocks: int, size: int) -> AnyArray:
    """In pairs of opposite sign."""
    normal = rng.standard_normal((blocks, BLOCK // 2, size), np.float32)
    squares = rng.chisquare(_freedom(size), (blocks, BLOCK // 2, 1))
    noise = normal * np.sqrt(_freedom(size) / squares)
    return np.concatenate([noise, -noise], axis=1)


class _Walkers(NamedTuple):
    """On the axes (sample, block, draw), and then one more."""

    noise: AnyArray
    """Their places, in the units of their components."""
    parameters: AnyArray
    log_weights: AnyArray
    masses: AnyArray
    force: AnyArray
    """The slope of the log posterior in those units, if it was asked for."""


class _Proposal:
    """A component for each block of draws."""

    def __init__(self, likelihood: Likelihood, near: Approximation, chosen: AnyArray) -> None:
        self.likelihood, self.near, self.chosen = likelihood, near, chosen
        self.centres = pick(near.centres, chosen)[..., None, :]
        self.roots = pick(near.roots, chosen)
        self.xp = xp = cd.namespace(chosen)
        self.scales, self.log_priors = (
            xp.reshape(xp.take(part, xp.reshape(chosen, (-1,)), axis=0), (*chosen.shape, 1, -1))
            for part in (near.scales, near.log_priors)
        )

    def at(self, noise: AnyArray, *, with_force: bool = False) -> _Walkers:
        xp, near, (samples, *_, size) = self.xp, self.near, noise.shape
        points = self.centres + noise @ self.roots
        settings = len(self.likelihood.model.settings()[0])
        if near.chances.shape[1] == settings:
            own = pick(xp.log(near.chances + 1e-300) - near.log_volumes, self.chosen)[..., None]
            proposed = own + _log_student(xp.vecdot(noise, noise), size)
        else:
            proposed = log_proposal(near, points, self.chosen, settings)
        ratios = self.log_priors - (xp.vecdot(points, points) / 2 + proposed)[..., None]
        parameters, force = points * self.scales, noise
        found = self.likelihood(flat := xp.reshape(parameters, (samples, -1, size)))
        if with_force:
            slopes = xp.reshape(self.likelihood.gradient(flat, found), noise.shape)
            force = (slopes * self.scales - points) @ self.roots.mT
        values, masses = (xp.reshape(p, (*noise.shape[:-1], -1)) for p in found[:2])
        return _Walkers(noise, parameters, values + ratios, masses, force)


def _moved(
    proposal: _Proposal, start: _Walkers, power: float, rngs: Sequence[np.random.Generator]
) -> _Walkers:
    """One trajectory each, on the proposal times its weights to this power."""
    xp, shape, size = proposal.xp, start.noise.shape[1:-1], start.noise.shape[-1]

    def drawn(law: Callable[[np.random.Generator], AnyArray]) -> AnyArray:
        return like(np.array([law(rng) for rng in rngs]), start.noise)

    def height(at: _Walkers, momentum: AnyArray) -> AnyArray:
        own = _log_student(xp.vecdot(at.noise, at.noise), size) - xp.vecdot(momentum, momentum) / 2
        return own[..., None] + power * at.log_weights

    step = drawn(lambda rng: rng.uniform(*_STEPS, (*shape, 1)))
    momentum, end = drawn(lambda rng: rng.standard_normal((*shape, size))), start
    needed = height(start, momentum) - drawn(lambda rng: rng.exponential(size=(*shape, 1)))
    for _ in range(_LEAPS):
        momentum = momentum + step / 2 * (power * end.force - (1 - power) * end.noise)
        end = proposal.at(end.noise + step * momentum, with_force=True)
        momentum = momentum + step / 2 * (power * end.force - (1 - power) * end.noise)
    accepted = height(end, momentum) > needed
    return _Walkers._make(xp.where(accepted, *pair) for pair in zip(end, start, strict=True))


def weighted(
    likelihood: Likelihood,
    near: Approximation,
    count: int,
    rngs: Sequence[np.random.Generator],
    stages: int = 1,
) -> Weighted:
    """With more stages the draws are annealed towards the posterior, and their weights vary less.

    That is the method of Neal (2001). It needs one mode for each setting.
    """
    xp, (samples, _, size) = cd.namespace(near.centres), near.centres.shape
    blocks = -(-count // BLOCK)
    offsets = like(np.array([rng.random(1) for rng in rngs]), near.chances)
    proposal = _Proposal(likelihood, near, _systematic(near.chances, blocks, offsets))
    noise = like(np.array([_student_noise(rng, blocks, size) for rng in rngs]), offsets)
    walkers, powers = proposal.at(noise, with_force=stages > 1), np.linspace(0, 1, stages + 1) ** 2
    log_weights = float(powers[1]) * walkers.log_weights
    for power, later in pairwise(powers[1:].tolist()):
        walkers = _moved(proposal, walkers, power, rngs)
        log_weights += (later - power) * walkers.log_weights
    parameters = xp.reshape(walkers.parameters, (samples, blocks * BLOCK, -1))
    masses = xp.reshape(walkers.masses, (samples, blocks * BLOCK, -1))
    components = xp.repeat(proposal.chosen, BLOCK, axis=1)
    return Weighted(parameters, components, xp.reshape(log_weights, (samples, -1)), masses)


def pareto_k(weights: AnyArray) -> AnyArray:
    """The shape of each row's upper tail, by the estimator of Zhang and Stephens (2009).

    Above 0.7 the weights cannot be trusted (Vehtari and others, 2024).
    """
    xp, count = cd.namespace(weights), weights.shape[1]
    size = min(count // 5, math.ceil(3 * math.sqrt(count)))
    ordered = xp.sort(weights, axis=1)
    tail = ordered[:, -size:] - ordered[:, -size - 1 : -size] + 1e-12 * ordered[:, -1:]
    spread = like(1 - np.sqrt(32 / (np.arange(32) + 0.5)), weights)
    rates = 1 / tail[:, -1:] + spread / (3 * tail[:, size // 4 : size // 4 + 1])
    shapes = xp.mean(xp.log1p(-rates[..., None] * tail[:, None, :]), axis=-1)
    fits = size * (xp.log(-rates / shapes) - shapes - 1)
    fits = xp.exp(fits - xp.max(fits, axis=1, keepdims=True))
    shape = xp.mean(xp.log1p(-total(rates * fits) / total(fits) * tail), axis=1)
    return (size * shape + 5) / (size + 10)


def resampled(weights: AnyArray, count: int, rngs: Sequence[np.random.Generator]) -> AnyArray:
    """For each sample, the numbers of so many equally weighted draws, in random order."""
    offsets = like(np.array([rng.random(1) for rng in rngs]), weights)
    order = like(np.array([rng.permutation(count) for rng in rngs]), weights)
    return pick(_systematic(weights / total(weights), count, offsets), order)
