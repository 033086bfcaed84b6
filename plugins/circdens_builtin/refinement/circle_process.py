"""The second stage on the circle, where a density may also have sharp edges."""

import math
from functools import cached_property

import attrs
import numpy as np
from scipy.special import logsumexp, softmax

import circdens as cd
from circdens.kit import TAU, Array, Integers
from circdens_builtin.refinement.cells import knots_in, places
from circdens_builtin.refinement.process import Kernel, Process, matern

_KNOTS = 512
_LENGTHS = (0.3, 0.08, 0.02, 0.0)  # in radians; the last is white noise
_REACHES = np.array([0.004, 0.016, 0.064, 0.25])  # as shares of all the cells
_CLIFF_VARIANCE, _TYPICAL_CLIFFS = 4.0, 2
_JUMP = 1.0  # nats between neighbouring cells


@attrs.frozen(eq=False)
class CircleProcess(Process):
    cells: cd.Observations
    """With the part of the counts that the mixture has not seen."""
    unseen: float
    mixture: cd.Densities
    jumps: Array
    """The rise in log density at the start of each cell, if the density were made of steps."""

    @property
    def _counts(self) -> Array:
        return self.cells.counts

    @cached_property
    def _knots(self) -> Array:
        return knots_in(self.cells.sites, max(_KNOTS // len(self.cells.counts), 2) + 1)

    @cached_property
    def _shapes(self) -> Array:
        """The mixture's draws, shaped (draw, cell, knot)."""
        firsts = self._knots[:, :-1]
        values = self.mixture.pdf(firsts.ravel()).astype(np.float32).reshape(-1, *firsts.shape)
        values += 1e-20
        return np.dstack([values, np.roll(values[..., 0], -1, axis=1)])

    def _masses(self, values: Array) -> Array:
        weights = np.convolve(
            np.ones(values.shape[-1] - 1, np.float32), np.full(2, 0.5, np.float32)
        )
        sums = (values.reshape(-1, len(weights)) @ weights).reshape(values.shape[:2])
        return np.asarray(sums * (self.cells.sites.widths / weights.sum()))

    @cached_property
    def _log_masses(self) -> Array:
        return np.log(self._masses(self._shapes))

    @cached_property
    def _mean(self) -> Array:
        effort = 1 if self.cells.effort is None else self.cells.effort + 1e-100
        return np.asarray(self._log_masses.mean(axis=0) + np.log(effort))

    @cached_property
    def _kernels(self) -> list[Kernel]:
        """Distance is half in angle and half in mass, so that a sharp peak has detail too."""
        spans = self.cells.sites.uniform + softmax(self._log_masses.mean(axis=0))
        return [Kernel(matern(spans, length), TAU / (length + 0.02)) for length in _LENGTHS]

    @cached_property
    def _cliffs(self) -> Integers:
        """The cells at whose start the counts jump, and the mixture does not."""
        heights = self._log_masses.mean(axis=0) - np.log(self.cells.sites.widths)
        missed = np.abs(self.jumps) - np.sign(self.jumps) * (heights - np.roll(heights, 1))
        return np.flatnonzero((np.abs(self.jumps) > _JUMP) & (missed > _JUMP))

    def _local(self) -> tuple[Array, float] | None:
        """Changes that fade with distance from each cliff, apart on its two sides."""
        if not len(self._cliffs):
            return None
        cells = len(self._mean)
        after = (np.arange(cells) - self._cliffs[:, None]) % cells
        distances = np.vstack([after, cells - 1 - after])
        changes = np.exp(-distances / (cells * _REACHES)[:, None, None]).reshape(-1, cells)
        return _CLIFF_VARIANCE * changes.T @ changes, self._picking

    @property
    def _picking(self) -> float:
        """The charge for having picked the cliffs out from all the cells."""
        return len(self._cliffs) * math.log(len(self._mean) / _TYPICAL_CLIFFS)

    @property
    def log_bayes_factor(self) -> float:
        """Of these counts against the uniform density, given the mixture's."""
        cells, (local, settings) = self.cells, self._settings
        level = cells.sites.uniform * (1 if cells.effort is None else cells.effort + 1e-100)
        evidence = logsumexp([setting.log_weight for setting in settings])
        return float(evidence - cells.counts @ np.log(level) - local.any() * self._picking)

    def _between_cells(self, corrections: Array) -> Array:
        """A parabola in each cell that keeps its mean and meets its neighbours, except at jumps."""
        widths, x = self.cells.sites.widths, places(self._knots.shape[1]).astype(np.float32)
        rises = np.roll(corrections, -1, axis=1) - corrections
        rises = (rises * np.exp(-((rises.mean(axis=0) / _JUMP) ** 4))).astype(np.float32)
        near = (widths / (widths + np.roll(widths, -1))).astype(np.float32)
        ends = np.stack([np.roll(rises * (near - 1), 1, axis=1), rises * near], axis=-1)
        curves = np.array([(1 - x) * (1 - 3 * x), x * (3 * x - 2)])
        return np.asarray(ends.reshape(-1, 2) @ curves).reshape(self._shapes.shape)

    def draws(self, rng: np.random.Generator) -> cd.Piecewise:
        corrections = self._corrections(rng)
        values = self._shapes * np.exp(self._between_cells(corrections))
        masses = softmax(self._log_masses + corrections, axis=1)
        values *= (masses / self._masses(values)).astype(np.float32)[..., None]
        return cd.Piecewise(self._knots.ravel(), values.reshape(len(values), -1))
