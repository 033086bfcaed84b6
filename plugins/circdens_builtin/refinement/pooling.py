"""Make one set of draws on the circle from those of several models."""

import math
from collections.abc import Callable
from functools import partial
from typing import cast

import attrs
import numpy as np

import circdens as cd
from circdens.kit import TAU, Array, Shape, circle_grid, joined_knots
from circdens_builtin.general.laplace import Laplace
from circdens_builtin.priors.log_gaussian import LogGaussian

_KNOTS, _BATCH_ESS = 160, 800
_ORDERS, _KNEE = np.arange(1, 9), 4
_FAINT_VARIANCE, _PRIOR_WORTH = 1.6, 5
"""The detail's variance is the first over the number of observations, with so many more."""

Kind = tuple[cd.Densities, int, Callable[[], cd.Densities]]
"""Draws, how many of them are wanted, and their mean."""


def mixed(
    kinds: list[Kind], guide: cd.CircleDensities, edges: Array, rng: np.random.Generator
) -> tuple[cd.Densities, Callable[[], cd.Densities]]:
    """The first kind's draws, with the others in random places among them; and the estimate."""
    (first, total, _), *others = kinds
    if not others or others[-1][1] == total:
        return kinds[-1][0], kinds[-1][2]
    own = first.knots if isinstance(first, cd.Piecewise) else Shape(guide).nodes(_KNOTS)
    knots, order = joined_knots([own, edges]), rng.permutation(total)
    *places, rest = np.split(order, np.cumsum([count for _, count, _ in others]))
    values = np.empty((total, len(knots)), np.float32)
    values[rest] = first.take(rest).pdf(knots)
    for (draws, _, _), rows in zip(others, places, strict=True):
        values[rows] = draws.take(np.arange(len(rows)) % len(draws)).pdf(knots)
    shares = [len(rows) / total for rows in (rest, *places)]
    return cd.Piecewise(knots, values), partial(
        _average, [mean for *_, mean in kinds], shares, knots
    )


def _average(
    means: list[Callable[[], cd.Densities]], shares: list[float], knots: Array
) -> cd.Densities:
    gaps = np.diff(knots, append=knots[0] + TAU)
    finer = joined_knots([knots + gaps * part for part in np.arange(4) / 4])
    return cd.Piecewise(
        finer, np.array([shares]) @ np.vstack([mean().pdf(finer) for mean in means])
    )


def log_gaussian(
    observations: cd.Observations, ess: float, seed: int, backend: cd.Backend
) -> cd.Result | None:
    """Draws worth twice `ess`. They come in batches, as weights can fail to reach a high goal."""
    count = math.ceil(2 * ess / _BATCH_ESS)
    problems = [(observations, np.random.default_rng([seed, 1 + i])) for i in range(count)]
    found = [r for r in Laplace().direct(LogGaussian(), problems, backend, _BATCH_ESS, 1) if r]
    if len(found) < 2:
        return found[0] if found else None

    def joined(batches: list[cd.Densities]) -> cd.Piecewise:
        return cd.Piecewise.concatenate(cast(list[cd.Piecewise], batches))

    draws = joined([result.draws() for result in found if result.draws])
    means = joined([result.density() for result in found])
    return attrs.evolve(found[0], density=means.mean, draws=cd.ready(draws))


def with_faint_detail(draws: cd.Piecewise, size: float, rng: np.random.Generator) -> cd.Piecewise:
    """Each draw times random waves, well below the noise in a sample of this size.

    Any smooth prior shrinks such detail to nothing, though the data could not rule it out.
    """
    spectrum = (1 + (_ORDERS / _KNEE) ** 2) ** -1.5
    sizes = np.sqrt(_FAINT_VARIANCE / (size + _PRIOR_WORTH) * spectrum / spectrum.sum())[:, None]
    phases = np.outer(_ORDERS, circle_grid(len(draws.knots)))
    waves = np.vstack([sizes * np.cos(phases), sizes * np.sin(phases)]).astype(np.float32)
    factors = np.exp(rng.standard_normal((len(draws), len(waves)), np.float32) @ waves)
    return cd.Piecewise(draws.knots, draws.values * factors)
