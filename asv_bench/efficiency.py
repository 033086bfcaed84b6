"""The default sampler's efficiency over the baseline's: python -m asv_bench.efficiency

Inefficiency is the squared Monte Carlo error of the posterior mean, times CPU seconds. Each
sampler's error is measured over independent runs, about the mean of all the default's runs.
"""

import numpy as np

from circdens_builtin import Bayes, RunLength

from .common import PROBES, quiet_fit, timed
from .slice_baseline import slice_sample
from .targets import sample

TARGETS = ("skew0.5", "chaos2", "M13")
# Rare excursions to high degrees make most of the baseline's error, so few runs would miss it.
RUNS = {30: 30, 100: 15, 1000: 6}


def gain(prior, target, size):
    angles, papers_name = sample(target, size, 0), {"sieve": "pd", "dpm": "pc"}[prior]
    length = 40_000 if size < 1000 else 8000

    def ours(seed):
        estimator = Bayes(
            prior=prior, run_length=RunLength(length // 8, length // 80, length // 8000)
        )
        return quiet_fit(angles, estimator=estimator, rng=seed).pdf(PROBES)

    def baseline(seed):
        return slice_sample(angles, PROBES, papers_name, length, length // 4, seed=seed)[0].mean(
            axis=0
        )

    (means, seconds), (theirs, their_seconds) = (
        map(np.array, zip(*(timed(run, seed) for seed in range(runs)), strict=True))
        for run, runs in ((ours, 2 * RUNS[size]), (baseline, RUNS[size]))
    )
    error = means.var(axis=0, ddof=1).mean()
    their_error = ((theirs - means.mean(axis=0)) ** 2).mean() - error / len(means)
    return their_error * np.median(their_seconds) / (error * np.median(seconds))


if __name__ == "__main__":
    for prior in ("dpm", "sieve"):
        gains = np.array([[gain(prior, target, size) for size in RUNS] for target in TARGETS])
        overall = np.exp(np.log(gains.clip(max=200)).mean())
        print(
            f"{prior}: {overall:.0f} times, least {gains.min():.1f}\n{gains.round(1)}", flush=True
        )
