"""Simulation-based calibration at sample sizes that exact posteriors cannot reach."""

import numpy as np
import pytest

from circdens.testing import calibration_p_value

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("prior", "size", "resolution", "repetitions"),
    [
        ("adaptive", 40, 0, 1000),
        ("adaptive", 40, 2 * np.pi / 360, 500),
        ("adaptive", 600, 0, 400),
        ("adaptive", 4000, 0, 120),
        ("dpm", 200, 0, 300),
        ("sieve", 60, 0, 400),
        ("sieve", 2500, 0, 100),
        ("nnts", 100, 0, 500),
        ("unimodal", 40, 0, 500),
    ],
)
def test_ranks_are_uniform(prior, size, resolution, repetitions):
    assert (
        calibration_p_value(prior, size=size, resolution=resolution, repetitions=repetitions) > 1e-3
    )
