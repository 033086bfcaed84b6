"""Two ways for a few numbers to describe a density. Covariates and subjects change the numbers.

A family's parameters are first those that may vary, and then those that all rows share. The first
of all turns the whole density.
"""

from abc import ABC, abstractmethod

import attrs
import numpy as np

import circdens as cd
from circdens.kit import AnyArray, Array, like

_HARMONICS, _VARYING_HARMONICS = 16, 3


class Family(ABC):
    @property
    @abstractmethod
    def kinds(self) -> list[tuple[str, float]]:
        """Of each varying parameter: a name for those that share a variance, and a typical size."""

    @property
    @abstractmethod
    def bases(self) -> list[tuple[str, float, float]]:
        """Of each parameter's common value: a name if its size is learnt, a mean and a size."""

    @abstractmethod
    def evaluate(self, parameters: AnyArray, angles: AnyArray, slopes: bool) -> list[AnyArray]:
        """The log density up to a constant, and then if wanted its slope in each parameter."""


def _columns(parameters: AnyArray) -> list[AnyArray]:
    return [parameters[..., i : i + 1] for i in range(parameters.shape[-1])]


@attrs.frozen
class Waves(Family):
    """Harmonics of an angle that is turned and warped, times a sharpness."""

    @property
    def kinds(self) -> list[tuple[str, float]]:
        tilts = [(f"tilt {k}", 0.4 / k) for k in range(1, _VARYING_HARMONICS + 1) for _ in "cs"]
        return [("turn", 0.2), ("warp", 0.1), ("warp", 0.1), ("sharpness", 0.15), *tilts]

    @property
    def bases(self) -> list[tuple[str, float, float]]:
        orders = np.arange(1, _HARMONICS + 1).repeat(2).tolist()
        waves = [
            (f"band {round(2 * np.log2(k))}", 0.0, 1.5 / (1 + (k / 1.8) ** 2.2)) for k in orders
        ]
        return [("", 0.0, 1e-3)] * 4 + waves

    @staticmethod
    def warped(parameters: AnyArray, angles: AnyArray) -> tuple[AnyArray, AnyArray, AnyArray]:
        """And the cosine and sine of the angle that is only turned."""
        xp, (turn, along, across) = cd.namespace(angles), _columns(parameters[..., :3])
        cosine = xp.cos(angles) * xp.cos(turn) + xp.sin(angles) * xp.sin(turn)
        sine = xp.sin(angles) * xp.cos(turn) - xp.cos(angles) * xp.sin(turn)
        return angles - turn - along * cosine - across * sine, cosine, sine

    def evaluate(self, parameters: AnyArray, angles: AnyArray, slopes: bool) -> list[AnyArray]:
        xp, (_, along, across, sharpness) = cd.namespace(angles), _columns(parameters[..., :4])
        warped, cosine, sine = self.warped(parameters, angles)
        waves = [xp.cos(warped), xp.sin(warped)]
        twice = 2 * waves[0]
        waves += [twice * waves[0] - 1, twice * waves[1]]
        while len(waves) < 2 * _HARMONICS:
            waves.append(twice * waves[-2] - waves[-4])
        scale, stacked = xp.exp(xp.clip(sharpness, -8.0, 8.0)), xp.stack(waves, axis=-2)
        heights = (parameters[..., 4:] * scale)[..., None, :]
        logs = (heights @ stacked)[..., 0, :]
        if not slopes:
            return [logs]
        derivative = np.kron(np.diag(np.arange(1, _HARMONICS + 1)), [[0, 1], [-1, 0]])
        fall = (heights @ xp.astype(like(derivative, logs), logs.dtype) @ stacked)[..., 0, :]
        turning = fall * (1 + along * sine - across * cosine)
        moving = xp.stack([turning, fall * cosine, fall * sine, logs], axis=-2)
        return [logs, xp.concat([moving, stacked * scale[..., None]], axis=-2)]


@attrs.frozen(eq=False)
class Peaks(Family):
    """A few leaning von Mises peaks, each with its own place, mass and concentration."""

    starts: Array
    """Rows of places, log masses and log concentrations."""

    @property
    def kinds(self) -> list[tuple[str, float]]:
        own = [("place", 0.12), ("mass", 0.45), ("width", 0.15)]
        return [("turn", 0.2), ("sharpness", 0.3), *(k for k in own for _ in self.starts[0])]

    @property
    def bases(self) -> list[tuple[str, float, float]]:
        widths = np.exp(-self.starts[2] / 2).clip(max=1)
        deviations = [0.8 * widths, np.full(len(widths), 0.8), np.full(len(widths), 0.8)]
        own = zip(self.starts.ravel().tolist(), np.ravel(deviations).tolist(), strict=True)
        return [("", 0.0, 1e-3)] * 2 + [("", *p) for p in own] + [("", 0.0, 0.3)] * len(widths)

    def evaluate(self, parameters: AnyArray, angles: AnyArray, slopes: bool) -> list[AnyArray]:
        xp, count = cd.namespace(angles), self.starts.shape[1]
        turn, sharpness = (p[..., None] for p in _columns(parameters[..., :2]))
        places, masses, levels, leans = (
            parameters[..., 2 + i * count : 2 + (i + 1) * count, None] for i in range(4)
        )
        concentrations = xp.exp(xp.clip(levels + sharpness, -20.0, 16.0))
        offsets = angles - turn - places
        dips = 1 - xp.cos(offsets)
        phases = offsets + leans * dips
        drops = concentrations * (xp.cos(phases) - 1)
        parts = masses + xp.log(concentrations + 0.16) / 2 + drops
        top = xp.max(parts, axis=-2, keepdims=True)
        shares = xp.exp(xp.clip(parts - top, -60.0, None))
        whole = xp.sum(shares, axis=-2, keepdims=True)
        logs = (top + xp.log(whole))[..., 0, :]
        if not slopes:
            return [logs]
        shares /= whole
        pull = shares * concentrations * xp.sin(phases)
        moving = pull * (1 + leans * xp.sin(offsets))
        narrowing = shares * (drops + concentrations / (2 * concentrations + 0.32))
        common = [xp.sum(part, axis=-2, keepdims=True) for part in (moving, narrowing)]
        return [logs, xp.concat([*common, moving, shares, narrowing, -pull * dips], axis=-2)]
