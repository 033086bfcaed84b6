"""A Gaussian process on the log density."""

from functools import cache

import attrs
import numpy as np

import circdens as cd
from circdens.kit import AnyArray, Array, circle_grid, like

_PLAIN, _LOCAL = 12, 8
_NONE, _FAINT, _SOME = (1e-8, 6, 2), (0.02, 6, 1), (0.15, 3, 1.5)
_SPECTRA = (
    # For the plain harmonics and for the local ones: their variance, their knee and their decay.
    ((0.003, 2, 2), _NONE),
    ((0.03, 1, 3), _NONE),
    ((0.15, 8, 6), _FAINT),
    ((0.6, 1, 1.5), _NONE),
    ((0.6, 8, 6), _FAINT),
    ((0.6, 1, 3), (3, 4, 2)),
    ((2.5, 1, 8), _NONE),
    ((2.5, 2, 3), _NONE),
    ((2.5, 2, 2), _SOME),
    ((2.5, 4, 6), _NONE),
    ((2.5, 8, 6), (0.1, 6, 2)),
    ((2.5, 8, 6), (1, 6, 2)),
    ((10, 1, 1.5), _FAINT),
    ((12, 2, 3), _NONE),
    ((30, 1, 2), _NONE),
    ((300, 1, 4), _FAINT),
    ((1e3, 4, 3), _NONE),
    ((2e3, 1, 8), _NONE),
    ((5e5, 1, 20), _NONE),
    ((1e9, 1, 30), _NONE),
)
"""Chosen on asv_bench/tuning_targets.py, and on narrower peaks of the same kinds."""
_FOLDS = range(2, 7)


def _spectrum(count: int, variance: float, knee: float, decay: float) -> Array:
    shape = (1 + (np.arange(1, count + 1) / knee) ** 2) ** -decay
    return np.asarray(variance * shape / shape.sum())


@cache
def _variances() -> Array:
    rows = [
        np.append(_spectrum(_PLAIN, *plain), _spectrum(_LOCAL, *local)) for plain, local in _SPECTRA
    ]
    for fold in _FOLDS:
        rows.append(np.append(_spectrum(_PLAIN, 0.015, 2, 1.5), _spectrum(_LOCAL, *_NONE)))
        rows[-1][[fold - 1, 2 * fold - 1]] += 1.5, 0.03
    return np.array(rows)


def _waves(angles: AnyArray, count: int) -> list[AnyArray]:
    xp = cd.namespace(angles)
    waves = [cosine := xp.cos(angles), sine := xp.sin(angles)]
    for _ in range(count - 1):
        waves += [waves[-2] * cosine - waves[-1] * sine, waves[-1] * cosine + waves[-2] * sine]
    return waves


@attrs.frozen(kw_only=True)
class LogGaussian(cd.LinearModel):
    """Twelve harmonics with normal coefficients, under one of 25 spectra.

    The spectra run from nearly flat to a peak of a twentieth of a degree, and five of them are
    nearly symmetric, with two to six peaks.
    """

    local: bool = True
    """Whether eight more harmonics run in the nodes' order, and so fastest where data are dense.
    They follow a spike on a broad background. Without them the prior is blind to the data."""

    def scales(self) -> Array:
        return np.sqrt(_variances()[:, : None if self.local else _PLAIN]).repeat(2, axis=1)

    def features(self, angles: AnyArray) -> AnyArray:
        xp, ranks = cd.namespace(angles), circle_grid(angles.shape[-1])
        plain = xp.stack(_waves(angles, _PLAIN), axis=-2)
        if not self.local:
            return plain
        local = like(np.array(_waves(ranks, _LOCAL)), angles)
        return xp.concat(
            [plain, xp.broadcast_to(local, (*angles.shape[:-1], *local.shape))], axis=-2
        )
