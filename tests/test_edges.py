"""Intervals whose truth lies at the edge of its range. The slow verification has many more."""

from itertools import pairwise

import numpy as np
import pytest

import circdens as cd
from tests.support.audit import audit, quick_fits, score


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("shape", "size"), [("uniform", 30), ("night only", 100), ("sharp", 10), ("two modes", 100)]
)
def test_every_answer_covers(shape, size):
    """Of 16 samples, an interval of 93% covers under 12 one time in 270."""
    scores, too_many_modes, too_few = audit(shape, size, 16)
    assert {name: found for name, found in scores.items() if found[0] < 0.75} == {}
    assert too_many_modes <= 0.25
    assert too_few == 0


@pytest.mark.thorough
def test_the_overlap_of_one_density_reaches_1_and_of_two_apart_0():
    rng = np.random.default_rng(0)
    fits = quick_fits(list(rng.vonmises(0, 2.5, (16, 100))))
    coverage, width = score([cd.overlap(*pair) for pair in pairwise(fits)], 1)
    assert coverage >= 0.8
    assert width < 0.3
    near, far = quick_fits(list(rng.normal([[1], [4]], 0.1, (2, 100))))
    assert cd.overlap(near, far).lower == 0
    assert cd.overlap(near, far).upper < 0.06


def test_a_tight_sample_shows_its_own_resultant_length():
    fit = cd.fit([66, 75, 86, 88, 88, 93, 97, 101, 118, 130], "degrees", rng=0)
    assert fit.to_dict()["observed"]["resultant_length"] == pytest.approx(0.952, abs=5e-4)
    assert "0.952" in fit.summary()
    assert fit.resultant_length().upper > 0.97


@pytest.mark.parametrize("estimator", ["bayes", "kde", "nnts-aic"])
def test_one_value_gives_no_false_precision(estimator):
    fit = cd.fit([66], "degrees", estimator=estimator, rng=0)
    assert fit.mean_direction().upper - fit.mean_direction().lower > 90
    assert all(mode.probability < 0.5 for mode in fit.modes())


def test_sun_time_is_not_compared_with_clock_time():
    stamps = np.datetime64("2021-06-01") + np.arange(0, 9000, 431).astype("m8[h]")
    sun = cd.fit(cd.Angles.from_sun_times(stamps, 50, 4, tz="UTC"), rng=0)
    for clock in (cd.Angles.from_times(stamps), cd.Angles([1, 5, 9], "hours")):
        with pytest.raises(cd.InputError, match="different clocks"):
            cd.overlap(sun, cd.fit(clock, rng=0))


def test_an_axial_rose_has_the_sectors_of_its_table():
    fit = cd.fit(cd.datasets.feldspar_laths(), "degrees", axial=True, estimator="kde", rng=0)
    petals = fit.plot(kind="rose", sectors=18).patches
    heights = [100 * sector.value for sector in fit.sectors(18)]
    assert [petal.get_height() for petal in petals] == pytest.approx(heights * 2)
