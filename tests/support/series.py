"""Correlated series of angles whose margin is known."""

import numpy as np
from scipy.signal import lfilter


def wrapped_autoregression(size, seed, correlation=0.9, mean=2.0, deviation=0.9):
    noise = np.random.default_rng(seed).normal(0, np.sqrt(1 - correlation**2), size + 200)
    return (mean + deviation * lfilter([1], [1, -correlation], noise)[200:]) % (2 * np.pi)
