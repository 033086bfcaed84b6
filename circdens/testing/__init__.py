"""Conformance checks for plugins. Each raises `ConformanceError`, saying what is wrong.

def test_my_basis():
    circdens.testing.check_basis(MyBasis())
"""

from circdens.testing.checks import check_backend, check_basis, check_estimator, check_prior
from circdens.testing.requirements import ConformanceError
from circdens.testing.samplers import calibration_p_value, check_sampler

__all__ = [
    "ConformanceError",
    "calibration_p_value",
    "check_backend",
    "check_basis",
    "check_estimator",
    "check_prior",
    "check_sampler",
]
