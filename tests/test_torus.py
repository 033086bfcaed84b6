"""Two angles at once, and the copula."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import circdens as cd
from asv_bench.common import ridge
from circdens.framework.diagnostics import r_hat_and_ess
from circdens.observations.binning import compressed
from circdens_builtin import Adaptive, Bayes, Copula, DVPCopula
from circdens_builtin.copula.densities import Copulas
from circdens_builtin.estimators.runs import Run
from circdens_builtin.refinement.shear import best_slope
from tests.support.agreement import LIMIT, long_fit

UNITS = ("compass", "hours")
BEARINGS, HOURS = np.arange(1, 360, 2.0), np.arange(0.1, 24, 0.2)
MESH = np.stack(np.meshgrid(BEARINGS, HOURS, indexing="ij"), axis=-1)
CELL = 2 * 0.2


def breezes(size, seed=0):
    """An easterly at 03:00 and a westerly at 15:00."""
    rng = np.random.default_rng(seed)
    is_day = rng.random(size) < 0.6
    bearings = np.round(rng.normal(np.where(is_day, 270, 90), 25), -1) % 360
    return np.column_stack([bearings, rng.normal(np.where(is_day, 15, 3), 2) % 24])


@pytest.fixture(
    scope="module", params=["adaptive", pytest.param("copula", marks=pytest.mark.thorough)]
)
def wind(request):
    return cd.fit(breezes(150), UNITS, prior=request.param, rng=0)


def test_each_axis_has_its_own_unit_and_resolution(wind):
    assert (wind.data.period, wind.data.resolution) == ((360, 24), (10, 0))
    assert wind.pdf(MESH).sum() * CELL == pytest.approx(1, abs=1e-3)
    lower, upper = wind.band([[270, 15], [90, 15]])
    assert upper[1] < lower[0] < wind.pdf([270, 15]) < upper[0]


def test_margins_and_conditionals_agree_with_the_joint(wind):
    joint = wind.pdf(MESH)
    assert cd.losses.l1(joint.sum(axis=1) * 0.2, wind.marginal(0).pdf(BEARINGS), 360) < 0.02
    assert cd.losses.l1(joint.sum(axis=0) * 2, wind.marginal(1).pdf(HOURS), 24) < 0.02
    at_night = wind.conditional(1, "03:06")
    assert cd.losses.l1(joint[:, 15] / joint[:, 15].sum() / 2, at_night.pdf(BEARINGS), 360) < 0.04
    assert at_night.modes()[0].location.value == pytest.approx(90, abs=15)
    assert wind.conditional(0, "W").mean_direction().value == pytest.approx(15, abs=1)


def test_samples_and_percentiles_follow_the_density(wind):
    points = wind.sample(1500, rng=0)
    assert stats.kstest(points[:, 1], wind.marginal(1).cdf).pvalue > 1e-3
    assert stats.kstest(wind.percentile(points) / 100, "uniform").pvalue > 1e-3
    assert wind.percentile([0, 9]) < 3


def test_modes(wind):
    modes = sorted(wind.modes()[:2], key=lambda mode: -mode.mass)
    for mode, (bearing, hour) in zip(modes, [(270, 15), (90, 3)], strict=True):
        assert mode.location[0].value == pytest.approx(bearing, abs=15)
        assert mode.location[1].value == pytest.approx(hour, abs=1.2)
        assert mode.probability > 0.95


def test_mutual_information_of_two_separate_clusters(wind):
    found = wind.mutual_information()
    # The truth is 0.67. A smooth copula cannot be that abrupt.
    assert (
        (0.3 if "copula" in wind.result.method else 0.45)
        < found.lower
        <= found.value
        <= found.upper
        < 0.85
    )


def test_saving(wind, tmp_path):
    wind.save(tmp_path / "wind.npz")
    loaded = cd.load(tmp_path / "wind.npz")
    np.testing.assert_array_equal(loaded.band(MESH[::30, ::30]), wind.band(MESH[::30, ::30]))
    assert loaded.summary() == wind.summary()


@pytest.mark.thorough
@pytest.mark.parametrize("sign", [1, -1])
def test_correlation_of_a_ridge(sign):
    rng = np.random.default_rng(0)
    first = rng.uniform(0, 2 * np.pi, 250)
    fit = cd.fit(np.column_stack([first, sign * first + rng.normal(0, 0.7, 250)]), wrap=True, rng=0)
    found = fit.correlation(0.99)
    assert found.lower < sign * np.exp(-0.49) < found.upper < found.lower + 0.45


def quick_fit(pairs, *unit, **options):
    return long_fit(cd.Angles(pairs, *unit, **options), 200)


def test_correlation_is_the_coefficient_of_fisher_and_lee():
    # So tight a cluster that the prior's share of the density would swamp its variance.
    pairs = np.random.default_rng(0).multivariate_normal([0, 2], [[3e-3, 2e-3], [2e-3, 3e-3]], 40)
    first, second = np.sin(pairs.T[:, None] - pairs.T[..., None])
    expected = (first * second).sum() / np.sqrt((first**2).sum() * (second**2).sum())
    found = quick_fit(pairs).correlation()
    assert found.value == pytest.approx(expected)
    assert 0.2 < found.lower < 2 / 3 < found.upper < 0.9


@pytest.mark.thorough
def test_constant_columns_share_no_information():
    assert quick_fit(np.ones((300, 2)), resolution=0).mutual_information().lower == 0


@pytest.mark.thorough
def test_mutual_information_of_a_thin_ridge():
    rng = np.random.default_rng(0)
    pairs = rng.uniform(0, 2 * np.pi, (500, 1)) + [0, 1] * rng.normal(0, 0.04, (500, 1))
    found = quick_fit(pairs, wrap=True).mutual_information()
    assert 3 < found.lower < np.log(2 * np.pi) - stats.norm(0, 0.04).entropy() < found.upper


@pytest.mark.thorough
def test_rounding_does_not_weaken_the_correlation():
    first = np.random.default_rng(0).uniform(0, 360, 2000)
    pairs = np.column_stack([first, first + np.random.default_rng(1).normal(0, 29, 2000)]) % 360
    exact, rounded = (
        quick_fit(x, "degrees").correlation() for x in (pairs, np.round(pairs / 45) * 45)
    )
    # At the middles of the cells, the coefficient is 0.08 lower.
    assert rounded.value == pytest.approx(exact.value, abs=0.02)
    assert rounded.upper - rounded.lower > exact.upper - exact.lower


@pytest.mark.thorough
@pytest.mark.parametrize(("noise", "step"), [(3, 1), (5, 10), (0, 1e-9)])
def test_a_near_perfect_correlation_has_a_narrow_interval(noise, step):
    rng = np.random.default_rng(0)
    pairs = rng.uniform(0, 360, (100, 1)) + [0, 1] * rng.normal(0, noise, (100, 1))
    found = quick_fit(np.round(pairs / step) * step % 360, "degrees").correlation(0.99)
    assert 0.95 < found.lower <= np.exp(-(np.radians(noise) ** 2)) <= found.upper + 1e-9


@pytest.mark.thorough
@pytest.mark.parametrize(
    "pairs", [[[1, 2]], [[1, 2], [2, 3], [3, 4]], [[1, angle] for angle in range(6)]]
)
def test_too_little_data_rule_out_no_correlation(pairs):
    fit = quick_fit(pairs, resolution=0)
    assert (fit.correlation().lower, fit.correlation().upper) == (-1, 1)
    assert np.isfinite(fit.mutual_information().upper)
    assert fit.mutual_information().lower == 0


@pytest.mark.thorough
def test_many_pairs_get_a_second_stage_that_finds_what_the_mixture_misses(tmp_path):
    rng, size = np.random.default_rng(0), 250_000
    pairs = rng.vonmises([1, 4], 1.5, (size, 2)) % (2 * np.pi)
    # Too faint for the mixture's share of the sample to show.
    pairs = pairs[rng.random(size) < 0.8 + 0.2 * np.sin(4 * pairs[:, 0]) * np.sin(4 * pairs[:, 1])]
    fit = cd.fit(pairs, estimator=Bayes(ess=50, r_hat=1.1, chains=2), rng=0)
    at = np.pi / 8 * np.array([[1, 9], [3, 9], [3, 11], [1, 11]])
    truth = stats.vonmises(1.5).pdf(at - [1, 4]).prod(axis=1) * [1.25, 0.75, 1.25, 0.75]
    assert (np.abs(fit.pdf(at) - truth) < LIMIT * fit.draws(at).std(axis=(0, 1))).all()
    assert np.log(fit.pdf(at) / truth) @ [-1, 1, -1, 1] < 0.25 * 2 * np.log(1.25 / 0.75)
    np.testing.assert_allclose(fit.draws(at).mean(axis=(0, 1)), fit.pdf(at), rtol=0.03)
    assert fit.marginal(1).mean_direction().value == pytest.approx(4, abs=0.02)
    fit.save(tmp_path / "fit.npz")
    np.testing.assert_array_equal(cd.load(tmp_path / "fit.npz").band(at), fit.band(at))


@pytest.mark.thorough
def test_a_small_samples_draws_vary_in_detail_but_keep_their_mass_and_mean():
    pairs = np.random.default_rng(1).vonmises(1, 2, (60, 2))
    side = np.linspace(0, 2 * np.pi, 128, endpoint=False)
    default, plain = (cd.fit(pairs, sampler=s, rng=0) for s in (None, "allocation-free"))
    totals = default.drawn.take(np.arange(50)).on_grid(side, side).sum(axis=(1, 2)) * side[1] ** 2
    assert np.abs(totals - 1).mean() < 0.01
    means = default.draws(pairs).mean(axis=(0, 1))
    assert np.abs(np.log(means / default.pdf(pairs))).mean() < 0.03
    wide, narrow = (np.log(fit.draws(pairs)).std(axis=(0, 1)).mean() for fit in (default, plain))
    assert 1.05 < wide / narrow < 1.4


@pytest.mark.thorough
def test_draws_keep_their_mass_beside_an_empty_stretch():
    rng = np.random.default_rng(0)
    second = rng.uniform(1, 3.6, 20_000)
    pairs = np.column_stack([rng.vonmises(second, 2), second])
    fit = cd.fit(pairs, estimator=Bayes(ess=50, r_hat=1.2, chains=2), rng=0)
    side = np.linspace(0, 2 * np.pi, 600, endpoint=False)
    totals = fit.drawn.take(np.arange(20)).on_grid(side, side).sum(axis=(1, 2)) * side[1] ** 2
    np.testing.assert_allclose(totals, 1, atol=0.01)
    assert fit.marginal(1).probability(3.7, 0.9).upper < 0.002


@pytest.mark.parametrize("spread", [0.1, 10])
@pytest.mark.thorough
def test_fine_detail_in_one_angle_is_followed(spread, tmp_path):
    """A sector of the second angle is twice as full. The thin ridge is sheared, which hides it."""
    rng, size, sector = np.random.default_rng(0), 40_000, (3.0, 3.1)
    second = np.append(rng.uniform(0, 2 * np.pi, size), rng.uniform(*sector, size // 63))
    pairs = rng.permutation(np.column_stack([rng.normal(second, spread), second]) % (2 * np.pi))
    fit = cd.fit(pairs, estimator=Bayes(ess=50, r_hat=1.1, chains=2), rng=0)
    assert ("diagonal" in fit.result.method) == (spread < 1)
    assert not fit.result.warnings

    def share(angles):
        return np.mean((sector[0] < angles) & (angles < sector[1]))

    found, error = fit.marginal(1).probability(*sector), np.sqrt(share(second) / size)
    assert found.value == pytest.approx(share(second), abs=LIMIT * error)
    assert 0.6 < (found.upper - found.lower) / (4 * error) < 1.6
    assert share(fit.sample(size, rng=0)[:, 1]) == pytest.approx(found.value, abs=LIMIT * error)
    side = np.linspace(0, 2 * np.pi, 720, endpoint=False)
    grid = fit.density.on_grid(side, side)[0] * side[1]
    for axis in (0, 1):
        np.testing.assert_allclose(grid.sum(1 - axis), fit.marginal(axis).pdf(side), rtol=0.01)
    given = fit.conditional(0, 3.0).pdf([2.95, 3.05])
    assert given[1] / given[0] == pytest.approx(2, rel=0.25)
    fit.save(tmp_path / "fit.npz")
    np.testing.assert_array_equal(
        cd.load(tmp_path / "fit.npz").band(pairs[:9]), fit.band(pairs[:9])
    )


@pytest.mark.thorough
@pytest.mark.parametrize(("slope", "step"), [(1, 1e-9), (-1, 1)])
def test_a_ridge_two_degrees_wide_is_followed(slope, step, tmp_path):
    rng = np.random.default_rng(0)
    first = np.degrees(rng.vonmises(1, 2, 500))
    pairs = np.column_stack([first, 30 + slope * first + rng.normal(0, 2, 500)])
    fit = cd.fit(np.round(pairs / step) * step % 360, "degrees", ess=100, rng=0)
    for axis, known, centre in [(0, 60, 30 + slope * 60), (1, 30 + slope * 60, 60)]:
        other = fit.conditional(axis, known % 360)
        assert other.probability((centre - 2) % 360, (centre + 2) % 360).value == pytest.approx(
            0.683, abs=0.06
        )
    assert fit.marginal(1).mean_direction().value == pytest.approx((30 + slope * 57.3) % 360, abs=7)
    drawn = fit.sample(2000, rng=0)
    assert stats.iqr((drawn @ [-slope, 1]) % 360) == pytest.approx(2.7, rel=0.15)
    grid = fit.density.on_grid(*np.radians(drawn[:9].T))[0]
    np.testing.assert_allclose(
        grid.diagonal(), fit.density.pdf(np.radians(drawn[:9]))[0], rtol=0.01
    )
    fit.save(tmp_path / "fit.npz")
    np.testing.assert_array_equal(cd.load(tmp_path / "fit.npz").pdf(drawn), fit.pdf(drawn))


@pytest.mark.parametrize(("axes", "most_seen"), [(1, 500), (2, 600)])
@pytest.mark.thorough
def test_intervals_do_not_jump_where_the_second_stage_begins(axes, most_seen):
    values, widths = np.random.default_rng(0).vonmises(1, 2, (most_seen + 1, axes)), []
    for size in (most_seen, most_seen + 1):
        fit = cd.fit(values[:size].squeeze(), estimator=Bayes(ess=100, r_hat=1.05), rng=0)
        widths.append(fit.draws(values[:20].squeeze()).std(axis=(0, 1)).mean())
    assert widths[1] == pytest.approx(widths[0], rel=0.2)


@pytest.mark.thorough
def test_chains_that_are_far_too_slow_give_way_to_the_second_stage(monkeypatch):
    absorb, last = Run.absorb, []

    def noting_the_size(run):
        last[:] = [run.observations.size]
        absorb(run)

    def stuck_on_all_pairs(values):
        r_hats, sizes = r_hat_and_ess(values)
        return r_hats, sizes if last[0] < 400 else np.ones(1)

    monkeypatch.setattr(Run, "absorb", noting_the_size)
    monkeypatch.setattr("circdens_builtin.estimators.runs.r_hat_and_ess", stuck_on_all_pairs)
    pairs = np.random.default_rng(0).vonmises(1, 2, (400, 2))
    fit = cd.fit(pairs, estimator=Bayes(ess=50, r_hat=1.1, chains=2), rng=0)
    assert last == [pytest.approx(160)]
    assert fit.diagnostics.converged
    truth = stats.vonmises(2, 1).pdf(pairs).prod(axis=1)
    assert np.abs(np.log(fit.pdf(pairs) / truth)).mean() < 0.15


def at_compass_points(pairs):
    return cd.Angles(np.round(pairs * 8 / np.pi) % 16, 16).observations


def test_round_clusters_on_a_diagonal_are_not_sheared():
    rng = np.random.default_rng(0)
    pairs = rng.vonmises(rng.choice([-2, 0, 2], (400, 1)), 30, (400, 2))
    assert best_slope(cd.Angles(pairs).observations) == best_slope(at_compass_points(pairs)) == 0


@pytest.mark.parametrize("spread", [0.05, 0.1])
def test_a_ridge_thinner_than_the_rounding_is_sheared(spread):
    for rng in map(np.random.default_rng, range(6)):
        pairs = rng.uniform(0, 2 * np.pi, (250, 1)) + [0, 1] * rng.normal(0, spread, (250, 1))
        assert best_slope(at_compass_points(pairs)) == 1


@pytest.mark.thorough
def test_tilted_atoms_fit_a_ridge_better():
    data, held_out = cd.Angles(ridge(100)), ridge(2000, 1)
    priors = Adaptive(), Adaptive(tilt=0)
    tilted, upright = (long_fit(data, 1000, prior=p, sampler="allocation-free") for p in priors)
    assert tilted.logpdf(held_out).mean() > upright.logpdf(held_out).mean() + 0.02


@pytest.mark.parametrize("size", [1000, 50_000])
def test_cells_are_finer_for_a_thin_ridge(size):
    first = np.random.default_rng(0).uniform(0, 2 * np.pi, size)
    thin, wide = (np.column_stack([first, first + np.sin(99 * first) * w]) for w in (0.03, 1))
    widths = [
        np.median(compressed(cd.Angles(x, wrap=True).observations).axes[0].widths)
        for x in (thin, wide)
    ]
    assert widths[0] < widths[1] / 3


def test_independent_data_give_a_flat_copula():
    pairs = np.random.default_rng(0).vonmises([0, 2], [1, 4], (300, 2))
    fit, at = cd.fit(pairs, prior="copula", rng=0), pairs[:50]
    product = fit.marginal(0).pdf(at[:, 0]) * fit.marginal(1).pdf(at[:, 1])
    np.testing.assert_allclose(fit.pdf(at), product, rtol=0.15)
    assert fit.mutual_information().upper < 0.04


def test_large_samples_of_pairs_are_binned():
    binned = compressed(cd.Angles(breezes(200_000), UNITS).observations)
    assert binned.size == 200_000
    assert len(binned.counts) < 4000


def test_what_is_for_one_angle_says_so():
    for options in ({"prior": "dpm"}, {"estimator": "kde"}):
        with pytest.raises(cd.InputError, match=r"one (angle|column)"):
            cd.fit(breezes(9), UNITS, **options)
    with pytest.raises(cd.InputError, match="two columns"):
        cd.fit([1, 2], prior=Copula())


def random_copula(degree, seed):
    parameters = np.random.default_rng(seed).normal(0, 0.5, 16)
    return DVPCopula(Copula(degree=degree, harmonics=2).matrices(parameters))


@given(st.integers(1, 12), st.integers(0, 999))
def test_copula_margins_are_exactly_uniform(degree, seed):
    side = np.linspace(0, 2 * np.pi, 32, endpoint=False)
    values = random_copula(degree, seed).pdf(np.stack(np.meshgrid(side, side), axis=-1))
    np.testing.assert_allclose(
        [values.mean(axis=0), values.mean(axis=1)], (2 * np.pi) ** -2, rtol=1e-8
    )


def test_copula_samples_follow_its_density():
    copula, side = random_copula(6, 0), (np.arange(60) + 0.5) * np.pi / 30
    expected = (
        copula.pdf(np.stack(np.meshgrid(side, side, indexing="ij"), -1))
        .reshape(6, 10, 6, 10)
        .sum((1, 3))
    )
    counts = np.histogram2d(*copula.sample(20_000, rng=0).T, 6, [(0, 2 * np.pi)] * 2)[0]
    assert stats.chisquare(counts.ravel(), expected.ravel() * 20_000 / expected.sum()).pvalue > 1e-3


@pytest.mark.thorough
def test_copula_sampler_matches_importance_sampling_from_the_prior():
    flat = cd.Result(density=lambda: cd.FourierSeries([]))
    prior = Copula(degree=4, harmonics=2, fitted_margins=(flat, flat))
    # Middles of the sampler's own cells, so that both methods see the same likelihood.
    first = (np.arange(0, 64, 6) + 0.5) * np.pi / 32
    pairs, at = np.column_stack([first, np.roll(first, 1)]), np.array([[1.0, 0.4], [1.0, 3.5]])
    weights = prior.sample(12_000, rng=0).weights
    drawn = Copulas(*[cd.FourierSeries(np.zeros((len(weights), 1)))] * 2, weights)
    importance = drawn.pdf(pairs).prod(axis=1)
    importance /= importance.sum()
    expected = importance @ drawn.pdf(at)
    variance = importance**2 @ (drawn.pdf(at) - expected) ** 2
    fit = long_fit(cd.Angles(pairs, resolution=0), 2000, draws=2000, prior=prior)
    batches = fit.draws(at).reshape(40, -1, 2).mean(axis=1)
    error = np.sqrt(variance + batches.var(axis=0) / 39)
    assert (np.abs(batches.mean(axis=0) - expected) < LIMIT * error).all()
    assert (np.abs(expected - (2 * np.pi) ** -2) > 2 * LIMIT * error).all()
