"""How much a sequence round the circle wiggles."""

import numpy as np
from numpy.typing import ArrayLike


def cyclic_variation(sequence: ArrayLike, tolerance: float = 0.0) -> int:
    """The number of changes of sign in one turn. Terms within `tolerance` of zero are skipped."""
    values = np.asarray(sequence, dtype=np.float64)
    positive = values[np.abs(values) > tolerance] > 0
    return int(np.count_nonzero(positive != np.roll(positive, 1)))


def is_periodically_unimodal(sequence: ArrayLike, tolerance: float = 0.0) -> bool:
    """Whether the sequence rises once and falls once in a turn. A constant one does not."""
    values = np.asarray(sequence, dtype=np.float64)
    return cyclic_variation(np.roll(values, -1) - values, tolerance) == 2
