"""Comparing groups, and the test of a heading."""

import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats

import circdens as cd
from circdens.analyses.sameness import samples_p_value
from tests.support.comparisons import ALTERNATIVES, NULLS, null_p_values, powers
from tests.support.series import cameras


def quick(values, unit=None, **options):
    return cd.fit(values, unit, prior="log-gaussian", rng=0, **options)


@pytest.fixture(scope="module")
def three():
    rng = np.random.default_rng(0)
    centres = {"early": 23, "late": 2, "same": 23}
    return {name: quick(rng.normal(at, 2, 150) % 24, "hours") for name, at in centres.items()}


@pytest.mark.thorough
@pytest.mark.parametrize("kind", NULLS)
def test_the_p_value_holds_its_level(kind):
    assert (null_p_values(kind, 25) < 0.05).sum() <= stats.binom.ppf(0.999, 25, 0.05)


def test_ignoring_cameras_would_not():
    samples = [cameras(seed).angles(dependence="none") for seed in range(40)]
    assert sum(samples_p_value(samples[i : i + 2]) < 0.05 for i in range(0, 40, 2)) >= 7


@pytest.mark.thorough
def test_it_is_as_powerful_as_watsons():
    ours, watsons = np.mean([powers(kind, 6) for kind in ALTERNATIVES], axis=0)
    assert ours >= watsons > 0.3


@settings(max_examples=10)
@given(st.integers(0, 99), st.integers(-180, 180))
def test_order_and_origin_hardly_matter(seed, origin):
    one, two = np.degrees(np.random.default_rng(seed).vonmises([[0], [0.4]], 2, (2, 25)))
    first, second, moved = (
        cd.Angles(x, "degrees", origin=o) for x, o in ((one, 0), (two, 0), (two, origin))
    )
    p_value = samples_p_value([first, second])
    assert samples_p_value([second, first]) == p_value
    assert samples_p_value([first, moved]) == pytest.approx(p_value, rel=0.4, abs=2e-3)


def test_differences_cross_the_seam(three):
    found = cd.compare(three["late"], three["early"])
    assert found.p_value < 1e-3
    for shift in (found.mean_direction(), found.peak()):
        assert 1 < shift.lower < 3 < shift.upper < 5
    for nothing in (found.resultant_length(), found.activity_level()):
        assert nothing.lower < 0 < nothing.upper
    assert found.probability("00:30", "12:00").lower > 0.3
    assert found.overlap() == cd.overlap(three["late"], three["early"])
    assert {stretch.higher for stretch in found.where()} == {"first", "second"}


def test_like_samples_differ_nowhere(three):
    found = cd.compare(three["early"], three["same"])
    assert found.p_value > 0.05
    assert found.where() == []
    assert cd.compare(three["early"], three["early"]).p_value > 0.99


def test_several_fits(three):
    found = cd.compare(three)
    table = found.table()
    assert [p < 0.01 for p in table["p_adjusted"]] == [True, False, True]
    assert table["overlap"][1] == found.overlaps()["same"]["early"].value
    titles = [ax.get_title() for ax in found.plot().axes]
    assert f"overlap {table['overlap'][0]:.2f}" in titles
    with pytest.raises(cd.InputError, match="pair"):
        found.peak()
    with pytest.raises(cd.InputError, match="different units"):
        cd.compare(three["late"], quick([1, 2.5]))


def test_the_command(command):
    rng = np.random.default_rng(0)
    rows = [f"{g},{rng.normal(at, 30):.1f}" for g, at in (("a", 0), ("b", 60)) for _ in range(40)]
    np.savetxt("two.csv", ["arm,x", *rng.permutation(rows), "c,5"], "%s")
    words = "compare two.csv --column x --unit compass --by arm --least 5 --arc N,E --json"
    status, output, errors = command(*words.split(), "--table", "t.csv", "--plot", "p.png")
    assert (status, "not fitting c" in errors) == (0, True)
    assert json.loads(output)["p_value"] < 1e-3
    assert len(cd.read("t.csv")["N to E_lower"]) == 1


@pytest.mark.parametrize("size", [5, 40])
def test_the_p_value_of_a_heading_matches_simulation(size):
    rng = np.random.default_rng(0)
    values = rng.vonmises(1, 3 / size**0.5, size)
    null = np.cos(rng.uniform(0, 2 * np.pi, (100_000, size))).mean(axis=1)
    for direction in (1, 2.2, 4):
        expected = np.mean(null >= np.cos(values - direction).mean())
        found = quick(values).towards(direction)
        assert found.p_value == pytest.approx(expected, rel=0.1, abs=3e-4)
        kappas = np.geomspace(1e-4, 300, 5000)
        ratios = np.exp(size * (kappas * np.cos(values - direction).mean() - np.log(np.i0(kappas))))
        factor = np.trapezoid(ratios, special.i1e(kappas) / special.i0e(kappas))
        assert found.log_bayes_factor == pytest.approx(np.log(factor), abs=0.02)
