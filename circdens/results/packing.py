"""Lay smooth curves out so that they compress well. Nothing is lost."""

from typing import Any

import numpy as np

from circdens.arrays import Array
from circdens.densities.piecewise import SPARE_BITS


def is_packable(array: Any) -> bool:
    is_table = isinstance(array, np.ndarray) and array.dtype == np.float32 and array.ndim == 2
    return is_table and not (array.view(np.int32) % 2**SPARE_BITS).any()


def packed(curves: Array) -> Array:
    """A float's bits are nearly its logarithm, whose second differences are small."""
    bits = curves.view(np.int32) >> SPARE_BITS
    bends = np.diff(bits, 2, prepend=np.zeros((len(curves), 2), np.int32))
    unsigned = ((bends << 1) ^ (bends >> 31)).astype("<i4", order="C")
    return np.moveaxis(unsigned[..., None].view(np.uint8), -1, 0).copy()


def unpacked(planes: Array) -> Array:
    unsigned = np.moveaxis(planes, 0, -1).copy().view("<i4")[..., 0]
    bits = ((unsigned >> 1) ^ -(unsigned & 1)).cumsum(axis=1).cumsum(axis=1) << SPARE_BITS
    return np.asarray(bits.astype(np.int32).view(np.float32))
