"""The CPU time of a converged default fit: python -m asv_bench.convergence N [EVERY]

It fits each benchmark target at that size, or one in every so many.
"""

import sys

import numpy as np

from .common import baseline_seconds, quiet_fit, timed
from .targets import TARGETS, sample

if __name__ == "__main__":
    size, every = int(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else 1
    quiet_fit([1, 2.5])
    seconds, baselines, failed = [], [], []
    for name in list(TARGETS)[::every]:
        fit, taken = timed(quiet_fit, sample(name, size, 0))
        seconds.append(taken)
        baselines.append(baseline_seconds())  # Each time, since a shared machine's speed drifts.
        failed += [] if fit.diagnostics.converged else [name]
    print(
        f"N = {size:,}: median {np.median(seconds):.2f} s, or "
        f"{np.median(np.divide(seconds, baselines)):.3f} baseline runs; "
        f"slowest {max(seconds):.1f} s; {len(seconds) - len(failed)} of {len(seconds)} converged",
        *failed,
    )
