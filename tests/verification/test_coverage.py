"""How often intervals hold the truth in simulation. Run with -s to see the figures."""

import numpy as np
import pytest
from scipy import stats
from scipy.optimize import brentq

import circdens as cd
from asv_bench.common import GRID
from asv_bench.targets import sample
from circdens.framework.diagnostics import probe_angles, r_hat_and_ess
from tests.support.audit import SHAPES, TAU, audit, quick_fits, score
from tests.support.series import DEVIATION, INDEPENDENT, MEAN, bursts, cameras, series, timed, truth

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::circdens.ConvergenceWarning")]


def holds(found, truth):
    return found.lower <= truth <= found.upper


def allowance(samples):
    """Two and a half standard errors of a coverage near 93%."""
    return 2.5 * np.sqrt(0.07 * 0.93 / samples)


@pytest.mark.parametrize("size", [30, 100, 500])
def test_overlap(size):
    first, rng = stats.vonmises(2.5), np.random.default_rng(size)
    ones = quick_fits(list(rng.vonmises(0, 2.5, (100, size))))
    for true in (0.2, 0.5, 0.85, 0.95, 1):
        shift = brentq(
            lambda s, t=true: (
                np.minimum(first.pdf(GRID), first.pdf(GRID - s)).mean() * TAU - t + 1e-9
            ),
            0,
            3,
        )
        others = quick_fits(list(rng.vonmises(shift, 2.5, (100, size))))
        coverage, width = score(list(map(cd.overlap, ones, others)), true)
        print(f"\noverlap {true}, N = {size}: coverage {coverage:.2f}, width {width:.2f}")
        assert coverage >= 0.95 - allowance(100)


@pytest.mark.parametrize("size", [10, 30, 100, 1000])
@pytest.mark.parametrize("shape", SHAPES)
def test_every_answer(shape, size):
    scores, too_many, too_few = audit(shape, size, 100)
    figures = ", ".join(f"{name} {c:.2f} ({width:.3g})" for name, (c, width) in scores.items())
    print(f"\n{shape}, N = {size}: {figures}; too many modes {too_many}, too few {too_few}")
    assert min(coverage for coverage, _ in scores.values()) >= 0.9 - allowance(100)
    assert too_many <= 1 / 7 + (shape != "uniform") * allowance(100)
    assert size < 100 or too_few <= 0.02


@pytest.mark.parametrize("kind", INDEPENDENT)
def test_false_alarms(kind):
    samples = [INDEPENDENT[kind](seed) for seed in range(1000, 2000)]
    rate = np.mean([angles.effective_n < 0.9 * angles.n for angles in samples])
    print(f"\n{kind}: {rate:.1%} lose over a tenth")
    assert rate <= 0.01 + 1.6 * np.sqrt(0.01 * 0.99 / len(samples))


def dependent_scores(samples):
    """Coverage of the mean, the resultant length, an arc and the band; the mean's width; KL."""
    fits, at = quick_fits(samples), stats.norm(MEAN, DEVIATION).ppf((np.arange(16) + 0.5) / 16)
    bands, arc = np.array([fit.band(at) for fit in fits]), np.diff(stats.norm.cdf([-0.5, 1]))[0]
    direction, width = score([fit.mean_direction() for fit in fits], MEAN)
    ends = MEAN - DEVIATION / 2, MEAN + DEVIATION
    return {
        "mean": direction,
        "length": score([fit.resultant_length() for fit in fits], np.exp(-(DEVIATION**2) / 2))[0],
        "arc": score([fit.probability(*ends) for fit in fits], arc)[0],
        "band": np.mean((bands[:, 0] <= truth(at)) & (truth(at) <= bands[:, 1])),
        "width": width,
        "kl": cd.losses.kl(truth(GRID), np.array([fit.pdf(GRID) for fit in fits])).mean(),
    }


DEPENDENT = {
    "a series of 2,400": series,
    "12 cameras of 60": cameras,
    "15 cameras of unlike sizes": lambda seed: cameras(
        seed, np.ceil(np.random.default_rng([seed, 1]).lognormal(3.7, 1, 15)).astype(int)
    ),
    "10 cameras, one with 60%": lambda seed: cameras(seed, (540, *[40] * 9)),
    "80 bursts": bursts,
}
MISSED_UNLESS_NAMED = {
    "15 cameras of unlike sizes": "the mean is covered 82% of the time",
    "10 cameras, one with 60%": "the mean is covered 55% of the time",
}


@pytest.mark.parametrize("declared", [False, True])
@pytest.mark.parametrize("kind", DEPENDENT)
def test_dependent_rows(kind, declared, request):
    if kind in MISSED_UNLESS_NAMED and not declared:
        request.applymarker(pytest.mark.xfail(reason=MISSED_UNLESS_NAMED[kind]))
    samples = [DEPENDENT[kind](seed) for seed in range(1000, 1200)]
    if "bursts" in kind:
        rows = [rows.values[np.unique(rows.labels, return_index=True)[1]] for rows in samples]
    else:
        rows = [rows.angles(dependence="none") for rows in samples]
    plain, found = dependent_scores(rows), dependent_scores([s.angles(declared) for s in samples])
    for name, scores in [("plain", plain), ("declared" if declared else "found", found)]:
        print(f"\n{kind}, {name}:", {answer: f"{value:.3g}" for answer, value in scores.items()})
    assert found["kl"] <= (1.5 if "bursts" in kind else 1.05) * plain["kl"]
    coverage = [found[answer] for answer in ("mean", "length", "arc", "band")]
    assert min(coverage) >= 0.93 - allowance(200)


@pytest.mark.parametrize("kind", [kind for kind in DEPENDENT if "cameras" in kind])
def test_unnamed_cameras_with_timestamps(kind):
    times = [timed(DEPENDENT[kind](seed), seed) for seed in range(1000, 1200)]
    fits = quick_fits(list(map(cd.Angles.from_times, times)))
    coverage, width = score([fit.mean_direction() for fit in fits], MEAN * 24 / TAU)
    print(f"\n{kind}, with timestamps: coverage {coverage:.2f}, width {width * TAU / 24:.2f}")
    assert coverage >= 0.93 - allowance(200)


@pytest.mark.parametrize("cases", [[("M9", 100), ("M14", 100)], [("M19", 1000)]])
def test_reported_ess_agrees_with_the_spread_between_runs(cases):
    ratios = []
    for target, size in cases:
        fits = cd.fit_many([sample(target, size, 0)] * 60, rng=0)
        draws = [fit.draws(probe_angles(fit.observations)) for fit in fits]
        # The ESS is that of ranks, so the runs are compared on the share of draws below the median.
        median = np.median(np.concatenate(draws, axis=1), axis=(0, 1))
        spread = np.var([(d < median).mean(axis=(0, 1)) for d in draws], axis=0, ddof=1)
        claimed = np.mean([1 / r_hat_and_ess(d)[1] for d in draws], axis=0) / 4
        ratios.append(np.median(spread / claimed))
    print("\nvariance between runs over the variance that the ESS implies:", np.round(ratios, 2))
    assert 0.5 < min(ratios) <= max(ratios) < 1.5


@pytest.mark.parametrize(
    ("size", "step", "spread"),
    [
        (30, 0, 0.7),
        (250, 0, 0.7),
        (250, np.pi / 8, 0.7),
        (250, 0, 0.035),
        (250, np.pi / 8, 0.2),
        (250, np.pi / 8, 0.1),
    ],
)
def test_dependence_along_a_ridge(size, step, spread):
    rng, variance = np.random.default_rng(0), spread**2
    samples = rng.uniform(0, 2 * np.pi, (100, size, 1)) + [0, 1] * rng.normal(
        0, variance**0.5, (100, size, 1)
    )
    samples = np.round(samples / step) * step if step else samples
    information = np.log(2 * np.pi) - stats.norm(0, spread).entropy()
    # One at a time, since each fit keeps its grids.
    held = [
        (holds(fit.correlation(), np.exp(-variance)), holds(fit.mutual_information(), information))
        for fit in (cd.fit(pairs, wrap=True, rng=0) for pairs in samples)
    ]
    coverage = dict(zip(("correlation", "information"), np.mean(held, axis=0), strict=True))
    print(
        f"\nN = {size}, step {step:.2f}, SD {spread}:",
        {name: f"{value:.2f}" for name, value in coverage.items()},
    )
    assert min(coverage.values()) >= 0.88
