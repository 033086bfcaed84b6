"""Dependent rows whose density is known, and independent ones that could be mistaken for them.

Each takes a seed. Angles are in radians.
"""

from typing import NamedTuple

import numpy as np
from scipy import stats
from scipy.signal import lfilter

import circdens as cd
from asv_bench.tuning_targets import sample

TAU = 2 * np.pi
MEAN, DEVIATION = 2.0, 0.9
START = np.datetime64("2021-03-01", "ms")


def truth(angles):
    """The density of every dependent sample here."""
    return stats.norm(MEAN, DEVIATION).pdf(np.add.outer(angles, TAU * np.arange(-1, 2))).sum(-1)


class Dependent(NamedTuple):
    values: np.ndarray
    labels: np.ndarray

    def angles(self, declared=False, **options):
        return cd.Angles(self.values % TAU, blocks=self.labels if declared else None, **options)


def series(seed, size=2400, correlation=0.9):
    noise = np.random.default_rng(seed).normal(0, np.sqrt(1 - correlation**2), size + 1000)
    values = MEAN + DEVIATION * lfilter([1], [1, -correlation], noise)[1000:]
    return Dependent(values, np.arange(size) // 24)


def cameras(seed, sizes=(60,) * 12, shared=0.2):
    """`shared` is the part of the variance that lies between cameras."""
    rng, camera = np.random.default_rng(seed), np.repeat(np.arange(len(sizes)), sizes)
    own = rng.normal(0, np.sqrt(shared), len(sizes))[camera]
    scores = own + rng.normal(0, np.sqrt(1 - shared), len(camera))
    return Dependent(MEAN + DEVIATION * scores, camera)


def timed(rows, seed):
    """As a table of images has them: each label's timestamps in order, one label after another."""
    times = stamps(rows.values, np.random.default_rng(seed).integers(365, size=len(rows.values)))
    return times[np.lexsort([times, rows.labels])]


def bursts(seed, visits=80, jitter=0.002):
    """Visits of very unlike lengths, about nine rows on average."""
    rng = np.random.default_rng(seed)
    visit = np.repeat(np.arange(visits), np.ceil(rng.lognormal(1.5, 1.1, visits)).astype(int))
    values = rng.normal(MEAN, DEVIATION, visits)[visit] + rng.normal(0, jitter, len(visit))
    return Dependent(values, visit)


def stamps(radians, days):
    return START + ((days + radians % TAU / TAU) * 86_400_000).astype("m8[ms]")


def _mixed(seed, size=None):
    return sample(seed, size or (30, 100, 400, 2000)[seed // 5 % 4], seed)


def _sorted_in_groups(values, groups):
    return np.concatenate([np.sort(part) for part in np.array_split(values, groups)])


def _poisson_stamps(seed):
    rng, days = np.random.default_rng(seed), (3, 10, 60, 400)[seed % 4]
    times = np.append(rng.normal(1.5, 0.02, 2000), rng.uniform(0, TAU, 1000))
    return np.sort(stamps(times, rng.integers(days, size=len(times))).astype("M8[s]"))


def _stacked(seed, arrange=np.array):
    sizes = np.random.default_rng(seed).integers(30, 300, 2 + seed % 4)
    return np.concatenate([arrange(_mixed(9 * seed + i, size)) for i, size in enumerate(sizes)])


def _mildly_unlike(seed):
    rng, step = np.random.default_rng(seed), (0.4, 0.8, 1.5, 2.5)[seed % 4]
    sizes = rng.choice([40, 100, 400], 2 + seed % 3)
    return rng.vonmises(step * rng.permutation(len(sizes)).repeat(sizes), 3)


def _groups_of_cameras(seed):
    """The groups differ, and their cameras do not."""
    values = _mildly_unlike(seed)
    rows = Dependent(values, np.arange(len(values)) // (20, 10)[seed % 2])
    return timed(rows, seed)


INDEPENDENT = {
    "in no order": lambda s: cd.Angles(_mixed(s)),
    "rounded": lambda s: cd.Angles(np.round(_mixed(s) / TAU * 16) % 16, 16),
    "weighted": lambda s: cd.Angles(x := _mixed(s), weights=1 + 0.2 * np.cos(x)),
    "sorted": lambda s: cd.Angles(np.sort(_mixed(s))[::-1]),
    "sorted from another zero": lambda s: cd.Angles((np.sort(_mixed(s)) + 2) % TAU),
    "sorted as text": lambda s: cd.Angles(
        sorted(np.degrees(_mixed(s, 600)).round() % 360, key=str), 360
    ),
    "sorted in groups": lambda s: cd.Angles(
        _sorted_in_groups(_mixed(s, 600), (2, 7, 30, 150)[s % 4])
    ),
    "rounded, sorted in groups": lambda s: cd.Angles(
        _sorted_in_groups(np.round(_mixed(s, 600) / TAU * 16) % 16, (3, 7, 30)[s % 3]), 16
    ),
    "partly sorted": lambda s: cd.Angles(np.append((x := _mixed(s, 300))[:200], np.sort(x[200:]))),
    "dense timestamps": lambda s: cd.Angles.from_times(_poisson_stamps(s)),
    "dense times of day": lambda s: cd.Angles(
        (_poisson_stamps(s) - START).astype(float) / 3.6e6 % 24, 24
    ),
    "stacked groups": lambda s: cd.Angles(_stacked(s)),
    "stacked groups of one shape": lambda s: cd.Angles(_mildly_unlike(s) % TAU),
    "stacked groups of like cameras": lambda s: cd.Angles.from_times(_groups_of_cameras(s)),
    "like cameras": lambda s: cd.Angles.from_times(timed(cameras(s, (30,) * (3 + s % 20), 0), s)),
    "stacked, sorted groups": lambda s: cd.Angles(_stacked(s, np.sort)),
}
