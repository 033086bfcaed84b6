"""Blocks of dependent rows, and the note on rows that look like a series."""

import numpy as np
import pytest

import circdens as cd
from asv_bench.targets import sample
from tests.support.series import wrapped_autoregression

SERIES = wrapped_autoregression(2400, 0)
DAYS = np.arange(2400) // 24


def test_blocks_shrink_the_sample_and_widen_intervals():
    naive, blocked = cd.fit(SERIES, rng=0), cd.fit(SERIES, blocks=DAYS, rng=0)
    # The mean of such a series has (1 + 0.9) / (1 - 0.9) times the variance.
    assert 2400 / 25 < blocked.data.effective_n < 2400 / 10
    widths = [fit.mean_direction().upper - fit.mean_direction().lower for fit in (naive, blocked)]
    assert widths[1] > 3 * widths[0]
    assert "blocks=" in naive.summary()
    assert "blocks=" not in blocked.summary()


def test_blocks_of_independent_rows_cost_little():
    assert cd.Angles(sample("M9", 2400, 0), blocks=DAYS).effective_n > 1600


def test_copies_count_about_once():
    copies = np.repeat(sample("M9", 100, 0), 10)
    labels = np.repeat([f"camera {number}" for number in range(100)], 10)
    assert 60 < cd.Angles(copies, blocks=labels).effective_n <= 100


@pytest.mark.parametrize(
    "values",
    [
        sample("M9", 500, 0),
        np.sort(sample("M9", 500, 0)),
        np.sort(sample("M9", 500, 0).round(1))[::-1],
        np.concatenate([np.sort(sample("M9", 100, seed)) for seed in range(5)]),
        np.append(sample("sharp", 200, 0), sample("M3", 200, 0)),
    ],
    ids=[
        "independent",
        "sorted",
        "sorted with ties",
        "sorted in groups",
        "one group after another",
    ],
)
def test_rows_that_are_no_series(values):
    assert not cd.Angles(values).looks_serial
