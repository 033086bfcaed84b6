"""The default's loss and coverage on the benchmark targets, beside twelve other estimators.

peer_losses.csv holds their mean losses on the very same samples. Run with -s to see the figures.
"""

import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import circdens as cd
from asv_bench.common import GRID, quiet_fit, timed
from asv_bench.targets import TARGETS, sample
from circdens_builtin import Bayes

pytestmark = pytest.mark.slow
PEERS = pd.read_csv(Path(__file__).with_name("peer_losses.csv"))


def scores(target, size, seeds, prior="adaptive"):
    """Mean KL loss, L1 loss, and coverage of the 95% band weighted by the true density."""
    truth, estimator = TARGETS[target](GRID), Bayes(prior=prior, ess=200, r_hat=1.05)
    heavy = GRID[truth.cumsum().searchsorted((np.arange(64) + 0.5) / 64 * truth.sum())]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", cd.FitWarning)
        fits = cd.fit_many(
            [sample(target, size, seed) for seed in range(seeds)], estimator=estimator, rng=0
        )
    values, bands = np.array([f.pdf(GRID) for f in fits]), np.array([f.band(heavy) for f in fits])
    covered = (bands[:, 0] <= TARGETS[target](heavy)) & (TARGETS[target](heavy) <= bands[:, 1])
    return cd.losses.kl(truth, values).mean(), cd.losses.l1(truth, values).mean(), covered.mean()


def geometric_mean(values):
    return np.exp(np.log(values).mean())


@pytest.mark.parametrize(("size", "seeds"), [(30, 40), (100, 40), (1000, 20)])
def test_default_beats_every_peer(size, seeds):
    ours = pd.DataFrame(
        [scores(t, size, seeds) for t in TARGETS], list(TARGETS), ["kl", "l1", "coverage"]
    )
    peers = PEERS[PEERS.n == size].set_index(["target", "method"]).sort_index()
    best = peers.drop("M1").groupby("method")[["kl", "l1"]].agg(geometric_mean).min()
    kl, l1 = (geometric_mean(ours.drop("M1")[loss]) for loss in ("kl", "l1"))
    coverage, uniform = ours.drop("M1").coverage.mean(), peers.kl["M1", "kde_ste"]
    print(
        f"\nN = {size}: KL {kl:.4f} (best peer {best.kl:.4f}), L1 {l1:.4f} ({best.l1:.4f}), "
        f"coverage {coverage:.3f}, KL on uniform data {ours.kl['M1']:.4f} (plug-in {uniform:.4f})"
    )
    assert kl < best.kl
    assert l1 < best.l1
    assert ours.kl["M1"] <= uniform
    assert 0.94 <= coverage <= 0.97


def missed(size, reason):
    return pytest.param(size, marks=pytest.mark.xfail(reason=reason, raises=AssertionError))


@pytest.mark.parametrize("size", [30, 100, missed(1000, "the loss is 1.16 times the default's")])
def test_log_gaussian_beside_the_default(size):
    ours, default = (
        np.array([scores(target, size, 10, prior) for target in TARGETS])
        for prior in ("log-gaussian", "adaptive")
    )
    ratio, coverage = geometric_mean(ours[:, 0] / default[:, 0]), ours[:, 2].mean()
    print(f"\nN = {size}: log-Gaussian KL over the default's {ratio:.2f}, coverage {coverage:.3f}")
    assert ratio <= 1.15
    assert coverage >= 0.92


@pytest.mark.parametrize("size", [30, 100, missed(1000, "the loss is 1.05 times the default's")])
def test_unimodal_prior_on_skewed_unimodal_targets(size):
    targets = ("M6", "skew0.25", "skew0.5")
    ratios = {
        t: scores(t, size, 20, "unimodal")[0] / scores(t, size, 20)[0] for t in (*targets, "sharp")
    }
    print(
        f"\nN = {size}: unimodal KL over the default's", {t: f"{r:.2f}" for t, r in ratios.items()}
    )
    assert geometric_mean([ratios[target] for target in targets]) <= 1


@pytest.mark.parametrize("size", [700, 2000, 10_000, 1_000_000])
def test_two_stages_beside_the_exact_sampler(size):
    figures = {}
    for sampler in (None, "allocation-free"):
        rows = []
        for target in sorted(TARGETS)[:: 1 if size < 10**5 else 2]:
            truth = TARGETS[target](GRID)
            heavy = GRID[truth.cumsum().searchsorted((np.arange(64) + 0.5) / 64 * truth.sum())]
            fit, seconds = timed(quiet_fit, sample(target, size, 0), sampler=sampler)
            lower, upper = fit.band(heavy)
            covered = (lower <= TARGETS[target](heavy)) & (TARGETS[target](heavy) <= upper)
            rows.append((2 * size * cd.losses.kl(truth, fit.pdf(GRID)), covered.mean(), seconds))
        losses, coverages, times = np.array(rows).T
        figures[sampler] = geometric_mean(losses), coverages.mean(), np.median(times), times.max()
        print(
            f"\nN = {size}, {sampler}: 2N KL, coverage, median and most s",
            np.round(figures[sampler], 2),
        )
    assert figures[None][0] < 1.5 * figures["allocation-free"][0]
    assert figures[None][1] > 0.9
