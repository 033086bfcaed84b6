"""The paper's priors converge on large samples."""

import pytest

import circdens as cd
from asv_bench.targets import sample

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("prior", "target", "size"),
    [
        ("sieve", "skew0.5", 100_000),
        ("sieve", "chaos4", 100_000),
        ("sieve", "chaos2", 10_000),
        ("dpm", "chaos2", 100_000),
        ("dpm", "M16", 10_000),  # A smooth start cannot find its eight peaks.
    ],
)
def test_a_large_sample_converges(prior, target, size):
    assert cd.fit(sample(target, size, 0), prior=prior, rng=0).diagnostics.converged
