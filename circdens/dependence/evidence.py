"""Whether stretches of rows differ by more than chance, and whether a few groups explain it.

Scores are shaped (stretch, feature), and would be independent standard normals if the rows were
independent. Their cosine transform puts slow change into its first few terms.
"""

from typing import NamedTuple

import numpy as np

from circdens.arrays import Array, Integers
from circdens.dependence.partition import Changes, Run, clear_cuts

FEW_GROUPS = 6
_FEATURES = np.array([2, 4, 8, 32])
_FALSE_ALARMS = np.array([4e-4, 1e-4, 5e-5, 3e-5])
"""For each of some ten tests on so many features. Dependence is likeliest in the broadest."""
_CLEAR_ECHO = 3.0  # standard errors
_FEW, _MANY = range(2, FEW_GROUPS), range(FEW_GROUPS + 2, 25)
_LOG_ODDS_OF_FEW, _AMONG_UNITS = 1.0, -2.0
"""Just enough that a file of two to five groups is taken for many once in a hundred."""


class Verdict(NamedTuple):
    is_dependent: bool = False
    groups: int = 0
    """How many unlike groups there are, if there are only a few."""
    blocks: Integers | None = None
    """Each stretch's block, if the rows could be independent within many blocks."""


def _excess(scores: Array) -> int:
    """How many of the broadest features show a clear excess in their slowest terms, or 0."""
    from scipy.fft import dct
    from scipy.special import chdtrc

    squares = (dct(scores, axis=0, norm="ortho") ** 2).cumsum(axis=0).cumsum(axis=1)
    lasts = np.unique(np.minimum(2 ** np.arange(2, 13), len(scores)))[:, None] - 1
    broadest = np.minimum(_FEATURES, scores.shape[1])
    squares, terms = squares[lasts, broadest - 1], lasts * broadest
    if not (chdtrc(terms, squares) < _FALSE_ALARMS).any():
        return 0
    excess = np.maximum(squares / terms, 1)
    return int(broadest[(terms * (excess - 1 - np.log(excess))).max(axis=0).argmax()])


def _echoes(scores: Array) -> bool:
    products = np.vecdot(scores[1:, :2], scores[:-1, :2])
    return bool(products.sum() > _CLEAR_ECHO * np.sqrt(products @ products))


def judge(seen: Array, expected: Array, values: Array, *, are_units: bool = False) -> Verdict:
    """From each stretch's counts in cells, what is expected there, and the features on them.

    Stretches that `are_units`, such as cameras, are the blocks if there are any.
    """
    scores = (seen - expected) @ values / np.sqrt(expected.sum(axis=1, keepdims=True))
    if len(scores) < 2 or not scores.size or not (features := _excess(scores)):
        return Verdict()
    run = Run.of(seen, expected, values)
    features = min(max(features, 4), run.values.shape[1])
    cuts = clear_cuts(run, features)
    if len(scores) <= FEW_GROUPS:
        return Verdict(groups=len(cuts) - 1)
    if _echoes(within := run.within(cuts)):
        return Verdict(True)
    changes = Changes(run, cuts, features)
    few, groups = changes.evidence(_FEW, 2)
    many, blocks = changes.everywhere() if are_units else changes.evidence(_MANY, 0)
    few += _AMONG_UNITS if are_units else _LOG_ODDS_OF_FEW
    if len(cuts) - 1 <= FEW_GROUPS and few > many and not _excess(within):
        return Verdict(groups=max(len(groups), len(cuts)) - 1)
    return Verdict(True, blocks=np.arange(len(blocks) - 1).repeat(np.diff(blocks)))
