"""The default fit, and what can be asked of it."""

import pickle

import array_api_strict as strict
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import circdens as cd
from asv_bench.targets import TARGETS, sample

CIRCLE = np.arange(0, 360, 0.05)
RADIANS = np.radians(CIRCLE)


def test_turtles_have_two_opposite_modes(turtles):
    first, second = turtles.modes()
    assert first.location.lower < 63 < first.location.upper
    assert second.location.lower < first.location.value + 180 < second.location.upper
    assert second.probability > 0.85
    assert turtles.mean_direction().value == pytest.approx(64.17, abs=1.5)
    assert turtles.mean_direction().defined
    assert turtles.diagnostics.converged


def test_ants_give_no_comb():
    ants = cd.fit(cd.datasets.ants(), "degrees", rng=0)
    assert ants.data.resolution == 10
    assert [mode.probability > 0.5 for mode in ants.modes()] in ([True], [True, False])


@pytest.mark.xfail(reason="a second is listed, with probability 0.2", raises=AssertionError)
def test_ants_have_one_mode():
    assert len(cd.fit(cd.datasets.ants(), "degrees", rng=0).modes()) == 1


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("target", "size", "most"),
    [
        ("spike", 100, 0.3),
        ("M1", 100, 0.15),
        ("M14", 300, 0.25),
        ("M19", 1000, 0.13),
        ("M10", 20_000, 0.04),
    ],
)
def test_hard_targets_are_fitted_well(target, size, most):
    fit = cd.fit(sample(target, size, 1), rng=0)
    assert cd.losses.l1(TARGETS[target](RADIANS), fit.pdf(RADIANS)) < most


@pytest.mark.parametrize("size", [100, 2000])
def test_data_sharper_than_a_degree(size):
    fit = cd.fit(np.random.default_rng(0).normal(0, 0.5, size), "degrees", rng=0)
    assert (
        cd.losses.l1(stats.norm(180, 0.5).pdf(CIRCLE), fit.pdf(CIRCLE - 180), 360) < 2 / size**0.5
    )


@given(st.floats(0, 1))
def test_ppf_inverts_cdf(turtles, share):
    assert turtles.cdf(turtles.ppf(share)) == pytest.approx(share, abs=1e-9)


def test_the_estimate_is_one_consistent_distribution(turtles):
    values = turtles.pdf(CIRCLE + 0.025)
    np.testing.assert_allclose(turtles.cdf(CIRCLE + 0.05), values.cumsum() * 0.05, atol=1e-6)
    np.testing.assert_allclose(turtles.logpdf(CIRCLE), np.log(turtles.pdf(CIRCLE + 720)))
    for order in (0, 1, -2, 5):
        moment = (values * np.exp(1j * order * np.radians(CIRCLE + 0.025))).mean() * 360
        assert turtles.trigonometric_moment(order) == pytest.approx(moment, abs=1e-6)
    assert stats.kstest(turtles.sample(5000, rng=0), turtles.cdf).pvalue > 1e-3


def test_draws_are_densities_with_the_moments_they_claim(turtles):
    draws = turtles.drawn.take(np.arange(0, 1500, 50))
    values = draws.pdf(RADIANS)
    np.testing.assert_allclose(values.mean(axis=1) * 2 * np.pi, 1, atol=1e-4)
    np.testing.assert_allclose(
        draws.moment(2), values @ np.exp(2j * RADIANS) * RADIANS[1], atol=1e-4
    )
    np.testing.assert_allclose(
        draws.cdf(RADIANS[[3600]])[:, 0], values[:, :3600].sum(axis=1) * RADIANS[1], atol=1e-3
    )


def test_answers_have_the_shape_of_the_question(turtles):
    assert isinstance(turtles.pdf(10), float)
    assert turtles.pdf("NE") == turtles.pdf(45)
    assert turtles.cdf(np.zeros((2, 3))).shape == turtles.band(np.zeros((2, 3)))[0].shape == (2, 3)
    assert turtles.pdf([]).shape == turtles.band([])[0].shape == (0,)
    assert np.isnan([turtles.pdf(np.nan), turtles.cdf(np.inf), turtles.ppf(1.5)]).all()
    assert turtles.draws([1, 2, 3]).shape == (4, turtles.diagnostics.draws, 3)


def test_band_is_the_quantiles_of_the_draws(turtles):
    at = CIRCLE[::400]
    expected = np.quantile(turtles.draws(at), [0.1, 0.9], axis=(0, 1))
    np.testing.assert_allclose(turtles.band(at, 0.8), expected)
    np.testing.assert_allclose(np.array(turtles.band(CIRCLE, 0.8))[:, ::400], expected, rtol=0.01)


def test_simultaneous_band_holds_whole_draws(turtles):
    at = CIRCLE[::20]

    def held(band):
        return ((band[0] <= (draws := turtles.draws(at))) & (draws <= band[1])).all(axis=-1).mean()

    assert held(turtles.band(at, simultaneous=True)) == pytest.approx(0.95, abs=0.01)
    assert held(turtles.band(at)) < 0.8


@given(st.floats(-360, 360), st.floats(0.001, 359.999))
def test_arcs_add_up(turtles, start, span):
    arc, rest = turtles.probability(start, start + span), turtles.probability(start + span, start)
    assert arc.value + rest.value == pytest.approx(1)
    assert 0 <= arc.lower <= arc.value <= arc.upper <= 1


def test_full_and_empty_arcs(turtles):
    assert turtles.probability(0, 360).lower == turtles.probability(-180, 180).value == 1
    assert turtles.probability(-10, "N") == turtles.probability(-10, 0)
    assert turtles.probability(20, 20).upper == 0
    assert turtles.sectors(4)[0].value == pytest.approx(turtles.probability("NW", "NE").value)


def test_hdr_holds_its_mass_above_one_height(turtles):
    arcs = turtles.hdr(0.8)
    assert len(arcs) == 2
    assert sum(turtles.probability(*arc).value for arc in arcs) == pytest.approx(0.8, abs=1e-3)
    np.testing.assert_allclose(turtles.pdf(arcs), turtles.pdf(arcs[0].start), rtol=0.01)


def test_shape_figures_match_a_known_density():
    fit = cd.fit(np.random.default_rng(0).vonmises(2, 1, 3000), rng=0)
    for found, truth in [
        (fit.activity_level(0.99), np.i0(1) / np.e),
        (fit.peak_to_trough(0.99), np.e**2),
        (fit.resultant_length(0.99), 0.4464),
        (fit.modes(0.99)[0].location, 2),
    ]:
        assert found.lower < truth < found.upper
        assert found.upper - found.lower < 0.7 * truth


def test_origin_moves_the_window_but_not_the_density():
    values = np.random.default_rng(0).normal(-20, 10, 60)
    plain, signed = (cd.fit(values, "degrees", origin=origin, rng=0) for origin in (0, -180))
    assert signed.mean_direction().value == pytest.approx(
        plain.mean_direction().value - 360, abs=0.5
    )
    assert signed.cdf(-180) == 0
    assert signed.trigonometric_moment(1) == pytest.approx(plain.trigonometric_moment(1), abs=0.01)
    assert signed.sectors(8)[0].value == pytest.approx(plain.sectors(8)[0].value, abs=0.02)


def test_interval_across_the_seam_is_unwrapped_but_printed_wrapped():
    fit = cd.fit(np.linspace(-20, 22, 30), "degrees", rng=0)
    found = fit.mean_direction()
    assert found.lower < 0 < found.value < found.upper
    assert f"{found.lower + 360:.1f}° to {found.upper:.1f}°" in fit.summary()


def test_overlap_and_difference():
    rng = np.random.default_rng(0)
    first = cd.fit(rng.normal(6, 2, 400), "hours", rng=0)
    second = cd.fit(rng.normal(9, 2, 400), "hours", origin=-12, rng=0)
    shared = cd.overlap(first, second)
    assert shared.lower < 2 * stats.norm.cdf(-0.75) < shared.upper < shared.lower + 0.15
    gap = cd.difference(first, second, [5, 7.5, 10])
    assert np.sign([gap.lower, gap.upper]).tolist() == [[1, -1, -1], [1, 1, -1]]
    with pytest.raises(cd.InputError, match="different units"):
        cd.overlap(first, cd.fit([1, 2], rng=0))


def test_evaluation_answers_on_the_callers_device(turtles):
    device = strict.Device("device1")
    at = strict.asarray([[0.1, 0.5], [0.7, 0.9]], device=device)
    series = cd.fit(turtles.data, estimator="nnts-aic")
    for fit in (turtles, series):
        for method in (fit.pdf, fit.logpdf, fit.cdf, fit.ppf, lambda x, fit=fit: fit.band(x)[1]):
            answer = method(at)
            assert answer.device == device
            on_host = np.asarray(answer.to_device(strict.Device("CPU_DEVICE")))
            np.testing.assert_allclose(on_host, method([[0.1, 0.5], [0.7, 0.9]]))
    for loss in cd.losses.LOSSES.values():
        assert loss(turtles.pdf(at), series.pdf(at)).device == device


def test_losses_of_a_known_pair():
    flat, cardioid = np.full(len(RADIANS), 1 / (2 * np.pi)), (1 + np.cos(RADIANS)) / (2 * np.pi)
    found = [loss(cardioid, flat) for loss in cd.losses.LOSSES.values()]
    exact = [1 - np.log(2), 2 / np.pi, (4 * np.pi) ** -0.5, (1 - 2 * 2**0.5 / np.pi) ** 0.5]
    assert found == pytest.approx(exact, rel=1e-5)


def test_a_fit_can_be_sent_to_another_process(turtles):
    assert pickle.loads(pickle.dumps(turtles)).summary() == turtles.summary()


def test_notebook_display_keeps_labels_as_text():
    fit = cd.fit([1, 2], cd.Unit(10, name="<script>"), rng=0)
    assert "&lt;script&gt;" in fit._repr_html_()


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda fit: fit.band(0, 95), "level"),
        (lambda fit: fit.band(np.nan), "finite"),
        (lambda fit: fit.sectors(0), "count"),
        (lambda fit: fit.sample(-1), "whole number"),
        (lambda fit: fit.draws(np.zeros(10**6)), "limit"),
        (lambda fit: cd.fit(fit.data, "degrees"), "Angles itself"),
        (lambda fit: cd.fit(fit.data, ess=10**9), "ess"),
        (lambda fit: cd.fit(fit.data, rng="a"), "seed"),
        (lambda fit: cd.fit(fit.data, estimator="kde", prior="dpm"), "takes no prior"),
        (lambda fit: cd.fit_many([[1], []]), "sample 1"),
        (lambda fit: cd.fit_many([1, 2]), "use fit"),
    ],
)
def test_bad_questions(turtles, ask, message):
    with pytest.raises(cd.InputError, match=message):
        ask(turtles)


def test_arviz_compares_priors_by_loo():
    from arviz_stats import loo

    data = cd.Angles(np.degrees(sample("spike", 80, 0)), "degrees")
    adaptive, fixed = cd.fit(data, rng=0), cd.fit(data, prior="dpm", rng=0)
    tree = adaptive.to_arviz()
    np.testing.assert_allclose(tree["log_likelihood"]["angle"], np.log(adaptive.draws(data.values)))
    assert loo(tree).elpd > loo(fixed.to_arviz()).elpd + 10


def test_arviz_gets_one_likelihood_for_each_counted_observation():
    fit = cd.fit([10, 20, 40], "degrees", counts=[2, 1, 3], rng=0)
    pointwise = fit.to_arviz()["log_likelihood"]["angle"].values
    assert pointwise.shape[-1] == 6
    np.testing.assert_allclose(
        np.exp(pointwise[..., 2]), fit.draws(np.arange(15.05, 25, 0.1)).mean(-1), rtol=1e-3
    )
