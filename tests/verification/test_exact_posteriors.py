"""The exact cases again, at a quarter of the Monte Carlo error."""

import pytest

from tests.support.agreement import LIMIT
from tests.support.exact_cases import CASES

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("case", CASES)
def test_sampler_matches_exact_posterior_closely(case):
    assert CASES[case](320_000) < LIMIT
