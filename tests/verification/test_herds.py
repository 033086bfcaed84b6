"""How often shuffled herds are found, and how often independent rows pass for them."""

import numpy as np
import pytest

import circdens as cd
from asv_bench.targets import TARGETS, sample

pytestmark = pytest.mark.slow


def share_shrunk(size, step, mean_herd, repeats):
    rng, shrunk = np.random.default_rng(size), []
    for seed in range(500, 500 + repeats):
        for target in TARGETS:
            values = np.degrees(sample(target, size, seed))
            values = (values / step).round() * step % 360 if step else values
            rows = rng.permutation(values.repeat(rng.geometric(1 / mean_herd, size)))
            shrunk.append(cd.Angles(rows, "degrees", wrap=True).dependence.visits > 0)
    return np.mean(shrunk)


@pytest.mark.parametrize(("step", "least"), [(0, 0.9), (1, 0.85), (5, 0.5)])
def test_herds_are_found(step, least):
    found = {mean: [share_shrunk(n, step, mean, 5) for n in (100, 300)] for mean in (3, 1.5)}
    print(f"\nstep {step}, by mean size, of 100 and 300 herds:", np.round([*found.values()], 2))
    assert min(found[3]) > least


@pytest.mark.parametrize("step", [1, 5, 10, 15, 22.5])
def test_independent_rows_are_left_alone(step):
    shares = [share_shrunk(size, step, 1, 10) for size in (100, 300, 1000, 10_000)]
    print(f"\nstep {step}:", np.round(shares, 3))
    assert max(shares) < 0.01
