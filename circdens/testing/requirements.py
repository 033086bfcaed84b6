"""What the checks have in common."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import cast

import numpy as np

from circdens.arrays import TAU, circle_grid
from circdens.densities import CircleDensities, Densities

GRID = circle_grid(4096)


class ConformanceError(AssertionError):
    """A plugin breaks a promise of its interface."""


def require(holds: object, message: str) -> None:
    if not holds:
        raise ConformanceError(message)


@contextmanager
def calling(what: str) -> Iterator[None]:
    """Report any error as the failure of this call."""
    try:
        yield
    except ConformanceError:
        raise
    except Exception as error:
        raise ConformanceError(f"{what} raised {type(error).__name__}: {error}") from error


def require_densities(densities: object, count: int, what: str) -> None:
    require(
        isinstance(densities, Densities), f"{what} must be circdens.Densities, not {densities!r}."
    )
    assert isinstance(densities, Densities)
    require(len(densities) == count, f"{what} must hold {count} densities, not {len(densities)}.")
    values = densities.pdf(GRID)
    require(
        np.isfinite(values).all() and values.min() >= 0,
        f"{what} must be finite and never negative.",
    )
    worst = np.abs(values.mean(axis=1) * TAU - 1).max()
    require(worst < 0.01, f"{what} must integrate to 1 over radians, but is off by {worst:.2g}.")
    # A series that dips below zero is cut off there, and then no longer matches its own cdf.
    halves = values[:, : len(GRID) // 2].mean(axis=1) * TAU / 2
    gap = np.abs(cast(CircleDensities, densities).cdf(np.array([TAU / 2]))[:, 0] - halves).max()
    require(gap < 0.05, f"The cdf of {what} must be the integral of its pdf.")
