"""Checks for bases, priors, estimators and backends."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from circdens.api import fit
from circdens.arrays import TAU, Array
from circdens.compute import Record, Task, new_record, portable
from circdens.compute.backend import Backend
from circdens.compute.kernels import accumulate, log_likelihood
from circdens.compute.random import uniform
from circdens.data.angles import Angles
from circdens.densities import Densities, TorusDensities
from circdens.framework.interfaces import Basis, Estimator, Prior
from circdens.framework.registry import resolve, resolve_backend
from circdens.framework.result import Result
from circdens.losses import l1
from circdens.testing.requirements import GRID, calling, require, require_densities


def _member_heights(basis: Basis, degree: int) -> Array:
    """Check one degree's members, and return the height of each once normalised."""
    with calling(f"size({degree})"):
        size = basis.size(degree)
    require(
        isinstance(size, int | np.integer) and size >= 1,
        f"size({degree}) must be a whole number from 1.",
    )
    method = f"{'log_kernel' if basis.has_kernel else 'log_members'} at degree {degree}"
    with calling(method), np.errstate(divide="ignore", invalid="ignore"):
        if basis.has_kernel:
            offsets = np.linspace(-math.pi, math.pi, len(GRID) + 1)
            logs = np.asarray(basis.log_kernel(offsets.copy(), degree))[None]
            shape = (1, len(offsets))
        else:
            logs, shape = np.asarray(basis.log_members(GRID.copy(), degree)), (size, len(GRID))
    require(
        logs.shape == shape,
        f"{method} must give a value for each angle and member: {shape}, not {logs.shape}.",
    )
    require(
        np.isfinite(logs.max(axis=1)).all(),
        f"{method} must be finite, or -inf where the density is zero; never NaN or +inf.",
    )
    values = np.exp(logs - logs.max(axis=1, keepdims=True))
    if basis.has_kernel:
        require(
            abs(values[0, 0] - values[0, -1]) < 1e-3,
            f"{method} must be periodic: the same at -pi and pi.",
        )
        require(
            values[0, len(GRID) // 2] > 0.1, f"{method} must have its peak at or near the offset 0."
        )
    return np.asarray(1 / (TAU * values.mean(axis=1)))


def check_basis(basis: Basis | str, degrees: Sequence[int] = (1, 2, 5, 20, 60)) -> None:
    """Its members are densities that sharpen with the degree, and a fit with them finds a peak."""
    basis = resolve(Basis, basis)
    heights = [_member_heights(basis, degree).mean() for degree in degrees]
    require(heights[-1] > 1.05 * heights[0], "The members must sharpen as the degree rises.")
    if basis.has_kernel:
        heights.append(_member_heights(basis, 50_000).mean())
        require(
            heights[-1] > 1.5 * heights[-2],
            "The kernel must go on sharpening at high degrees. Is it the log that is returned?",
        )
    sample = np.random.default_rng(0).vonmises(1, 2, 80)
    with calling("A fit with the basis"):
        fitted = fit(sample, basis=basis, prior="adaptive" if basis.has_kernel else "sieve", rng=0)
    require(
        fitted.pdf(1) > 2 * fitted.pdf(1 + math.pi), "A fit with the basis missed a plain peak."
    )


def _on_circle(densities: Densities) -> Densities:
    return densities.conditional(0, 1.0) if isinstance(densities, TorusDensities) else densities


def check_prior(prior: Prior | str, basis: Basis | str = "dvp") -> None:
    """Its draws are random densities that follow the seed, and some sampler can fit with it."""
    prior = resolve(Prior, prior)
    with calling("sample"):
        first, again, other = (prior.sample(20, basis=basis, rng=seed) for seed in (0, 0, 1))
    sample = np.random.default_rng(0).vonmises(1, 1, (20, 1 + isinstance(first, TorusDensities)))
    first, again, other = map(_on_circle, (first, again, other))
    require_densities(first, 20, "A sample from the prior")
    require(
        np.array_equal(first.pdf(GRID), again.pdf(GRID)),
        "sample must take its randomness from rng.",
    )
    require(not np.allclose(first.pdf(GRID), other.pdf(GRID)), "sample must vary with rng.")
    with calling("A fit with the prior"):
        fitted = fit(sample, prior=prior, basis=basis, rng=0)
    require_densities(_on_circle(fitted.density), 1, "The prior's estimate")


def check_estimator(estimator: Estimator | str) -> None:
    """It gives a density near the truth, the same for the same seed, from points or from cells."""
    estimator = resolve(Estimator, estimator)
    sample, backend = np.random.default_rng(0).vonmises(1, 1, 300), resolve_backend()
    truth = np.exp(np.cos(GRID - 1)) / (TAU * np.i0(1))
    for kind, step in (
        ("exact points", 0),
        ("rounded values, which come as counts in cells", TAU / 36),
    ):
        observations = Angles(sample, resolution=step).observations
        counts = observations.counts.copy()
        with calling(f"estimate, on {kind},"):
            result, again = (
                estimator.estimate(observations, backend, np.random.default_rng(0))
                for _ in range(2)
            )
            require(
                isinstance(result, Result),
                f"estimate must return a circdens.Result, not {result!r}.",
            )
            require_densities(result.density(), 1, "The estimate")
            if result.draws:
                require_densities(result.draws().take(np.arange(5)), 5, "The draws")
        values = result.density().pdf(GRID)[0]
        require(
            np.array_equal(counts, observations.counts),
            "estimate must not change the observations.",
        )
        require(
            np.array_equal(values, again.density().pdf(GRID)[0]),
            "estimate must take its randomness from rng.",
        )
        error = l1(truth, values)
        require(
            error < 0.3,
            f"The estimate has an L1 error of {error:.2f} on 300 von Mises angles as {kind}.",
        )


class _Parts(NamedTuple):
    state: Record
    values: Array


@portable
def _exercise(parts: _Parts, shared: Array, factor: float) -> None:
    accumulate(parts.values, factor * uniform(parts.state), shared[: len(parts.values)])
    parts.state.total = log_likelihood(parts.values, parts.values)


def check_backend(backend: Backend | str) -> None:
    """It runs every task, writes back arrays and records, and gives the reference's numbers."""
    backend, shared = resolve_backend(backend), np.linspace(1, 2, 40)
    layout = np.dtype([("random", "u8"), ("total", "f8")], align=True)

    def outcome(runner: Backend) -> list[_Parts]:
        parts = [_Parts(new_record(layout, random=k), np.ones(3 + 7 * k)) for k in range(5)]
        with calling("run"):
            runner.run([])
            runner.run([Task(_exercise, (part, shared, k + 0.5)) for k, part in enumerate(parts)])
        return parts

    for got, wanted in zip(outcome(backend), outcome(resolve_backend("numpy")), strict=True):
        require(
            np.allclose(got.values, wanted.values, rtol=1e-12),
            "run must leave each task's results in its arrays, in float64.",
        )
        require(
            got.state["random"] == wanted.state["random"],
            "run must write each task's records back.",
        )
        require(
            math.isclose(got.state["total"], wanted.state["total"], rel_tol=1e-10),
            "run must keep float64 accuracy.",
        )
    plain: list[int] = []
    with calling("run, given a task in plain Python,"):
        backend.run([Task(plain.append, (1,))])
    require(plain == [1], "run must call a program that is not portable as it is.")
    require(backend.map(abs, [-3, 1, -2]) == [3, 1, 2], "map must keep the order of its items.")
