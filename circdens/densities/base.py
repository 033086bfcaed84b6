"""What every batch of densities can do."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Self

import attrs
import numpy as np

from circdens.arrays import AnyArray, Array, Complex, Integers
from circdens.compute.backend import Backend


class Densities(ABC):
    """Some densities on one space. A point estimate is a batch of one.

    Methods give one row for each density.
    """

    kind: ClassVar[str] = ""
    """Its name in a saved fit. A plugin offers its own kinds by `circdens_densities`."""

    def parts(self) -> dict[str, Any]:
        """What to save: arrays, and other batches."""
        return attrs.asdict(self, recurse=False)  # type: ignore[arg-type]

    @classmethod
    def from_parts(cls, parts: Mapping[str, Any], backend: Backend) -> Self:
        return cls(**parts)

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def pdf(self, angles: AnyArray) -> AnyArray:
        """The densities at any angles."""

    @abstractmethod
    def mean(self) -> "Densities":
        """The average density, as a batch of one."""

    @abstractmethod
    def take(self, indices: Integers) -> Self:
        """The densities at these positions."""

    @classmethod
    @abstractmethod
    def concatenate(cls, batches: Sequence[Self]) -> Self:
        """One batch of all the densities, in order."""


class CircleDensities(Densities):
    """Densities per radian. `pdf` takes a flat array of angles."""

    @abstractmethod
    def cdf(self, angles: Array) -> Array:
        """The mass from zero up to each angle. It gains 1 with every turn."""

    @abstractmethod
    def moment(self, order: int) -> Complex:
        """The mean of exp(i * order * angle) under each density."""

    @abstractmethod
    def mean(self) -> "CircleDensities": ...


class TorusDensities(Densities):
    """Densities per square radian. `pdf` takes points shaped (n, 2)."""

    @abstractmethod
    def on_grid(self, first: Array, second: Array) -> Array:
        """The densities on a grid, shaped (density, first, second)."""

    @abstractmethod
    def marginal(self, axis: int) -> CircleDensities:
        """The densities of one axis."""

    @abstractmethod
    def conditional(self, axis: int, angle: float) -> CircleDensities:
        """The densities of the other axis, where this one has the given angle."""

    @abstractmethod
    def sample(self, count: int, rng: np.random.Generator) -> Array:
        """Points from each density, shaped (density, count, 2)."""
