"""The regressor: two families are fitted, and their draws are pooled."""

from collections.abc import Callable
from typing import cast

import attrs
import numpy as np
from scipy.special import expit

import circdens as cd
from circdens.kit import POPULATION, WINDING, AnyArray, Array, Design, Grouped, State, to_numpy
from circdens_builtin.regression.families import Family, Peaks, Waves
from circdens_builtin.regression.posterior import (
    Fitted,
    draws,
    fitted,
    log_bayes_factors,
    prior_means,
)
from circdens_builtin.regression.scoring import Point, Problem, parameters_of
from circdens_builtin.regression.starts import aligning_turns, peaks_in
from circdens_builtin.regression.variances import Components

_DRAWS, _MOST_EFFECTS = 600, 500_000
_TEMPER, _PEAK_CHARGE = 6.0, 3.0
"""Neither family is the truth, so this many nats of evidence count as one. And the peaks were
found in the data, which is charged for."""
_NEGLIGIBLE = 0.05
_NEW_SUBJECTS = 16
_VALUES_AT_ONCE = 2**14


def _set_up(
    family: Family, grouped: Grouped, windings: Array, send: Callable[[Array], AnyArray]
) -> tuple[Problem, Components]:
    is_free, columns = grouped.roles != WINDING, grouped.design.columns
    problem = Problem(family, grouped, _free(columns, grouped.roles), columns @ windings, send)
    terms, roles, worths = grouped.terms[is_free], grouped.roles[is_free], grouped.worths[is_free]
    return problem, Components(family, terms, roles, problem.subjects, worths)


def _free(columns: Array, roles: Array) -> Array:
    return np.column_stack([np.ones(len(columns)), columns[:, roles != WINDING]])


def _fit_waves(grouped: Grouped, turns: Array, send: Callable[[Array], AnyArray]) -> Fitted:
    is_winding = grouped.roles == WINDING
    problem, components = _set_up(Waves(), grouped, turns * is_winding, send)
    shared, size = prior_means(problem), problem.varying
    shared[size : size * problem.columns.shape[1] : size] = turns[~is_winding]
    return fitted(problem, components, Point(shared, np.zeros((problem.subjects, size))))


def _fit_peaks(waves: Fitted, windings: Array) -> Fitted:
    """The peaks are found once the waves' turns and warps are undone, and start with those."""
    old, mode = waves.problem, waves.normal.mean
    parameters = to_numpy(old.parameters(Point._make(map(old.send, mode))))
    straightened = Waves.warped(parameters, old.angles.mean(axis=1))[0]
    starts = peaks_in(straightened.ravel(), old.grouped.counts.ravel(), max(len(old.angles), 12))
    problem, components = _set_up(Peaks(starts), old.grouped, windings, old.send)
    carried = np.zeros((old.varying, problem.varying))
    carried[0, 0], carried[1:3, 2 : 2 + starts.shape[1]] = 1, [np.cos(starts[0]), np.sin(starts[0])]
    shared, width = prior_means(problem), problem.columns.shape[1]
    moves = mode.shared[: width * old.varying].reshape(width, -1) @ carried
    shared[: moves.size] += moves.ravel()
    return fitted(problem, components, Point(shared, mode.own @ carried))


@attrs.frozen
class MovingPeaks(cd.Regressor):
    """Peaks turn, move apart, sharpen, and grow or shrink, with each covariate and subject.

    The size of each kind of change is learnt for each term, and may be next to nothing. The draws
    are from Laplace's approximation.
    """

    def fit(self, grouped: Grouped, backend: cd.Backend, rng: np.random.Generator) -> State:
        turns = aligning_turns(grouped)
        # A peak that seems to move far may really fade while another grows, so both are tried.
        tried = [
            (_fit_waves(grouped, start, backend.asarray), start)
            for start in (turns, 0 * turns)[: 1 + int(turns.any())]
        ]
        waves, turns = max(tried, key=lambda pair: pair[0].log_evidence)
        windings = turns * (grouped.roles == WINDING)
        peaks = _fit_peaks(waves, windings)
        starts = cast(Peaks, peaks.problem.family).starts
        lead = peaks.log_evidence - waves.log_evidence - _PEAK_CHARGE * starts.shape[1]
        chance = expit(lead / _TEMPER)
        share = float(np.clip((chance - _NEGLIGIBLE) / (1 - 2 * _NEGLIGIBLE), 0, 1))
        count = int(np.clip(_MOST_EFFECTS // (waves.problem.subjects + 1), 100, _DRAWS))
        of_peaks, of_waves = log_bayes_factors(peaks, rng), log_bayes_factors(waves, rng)
        factors = share * of_peaks + (1 - share) * of_waves
        factors[grouped.terms[windings != 0]] = np.inf
        state = {"share": np.array(share), "windings": windings, "roles": grouped.roles}
        state |= {"log_bayes_factors": factors, "starts": starts}
        for name, one, part in (("peaks", peaks, share), ("waves", waves, 1 - share)):
            drawn = draws(one, int(part * count) + 2, rng)
            state |= {f"{name} {key}": array for key, array in drawn.items()}
        return state

    def densities(self, state: State, design: Design, angles: Array, draws: int) -> Array:
        share, families = float(state["share"]), {"peaks": Peaks(state["starts"]), "waves": Waves()}
        if not draws:
            modes = [
                _densities(state, *named, design, angles, np.zeros(1, int))
                for named in families.items()
            ]
            return np.asarray(share * modes[0] + (1 - share) * modes[1])
        # Opposite draws stay together, and any first few have the families in proportion.
        pairs = np.arange(draws) // 2
        is_peaks = np.floor((pairs + 1) * share + 0.5) > np.floor(pairs * share + 0.5)
        values = np.empty((draws, len(design.subjects), len(angles)), np.float32)
        for (name, family), own in zip(families.items(), (is_peaks, ~is_peaks), strict=True):
            if own.any():
                numbers = 1 + np.arange(own.sum()) % (len(state[f"{name} shared"]) - 1)
                values[own] = _densities(state, name, family, design, angles, numbers)
        return values


def _evaluated(family: Family, parameters: Array, angles: Array) -> Array:
    rows = parameters.reshape(-1, parameters.shape[-1]).astype(np.float32)
    parts = np.array_split(rows, len(rows) * len(angles) // _VALUES_AT_ONCE + 1)
    logs = np.concatenate([family.evaluate(p, angles.astype(np.float32), False)[0] for p in parts])
    values = np.exp((logs - logs.max(axis=1, keepdims=True)).clip(-60))
    values /= values.mean(axis=1, keepdims=True)
    return np.reshape(values, (*parameters.shape[:-1], -1))


def _new_subjects(size: int) -> Array:
    """A few standard normal rows with no mean and unit variance. The turn is left out."""
    half = np.random.default_rng(0).standard_normal((_NEW_SUBJECTS, size))
    left, _, right = np.linalg.svd(half, full_matrices=False)
    half = left @ right
    half *= np.sqrt(_NEW_SUBJECTS / (half**2).sum(axis=0)) * (np.arange(size) > 0)
    return np.vstack([half, -half])


def _densities(
    state: State, name: str, family: Family, design: Design, angles: Array, numbers: Array
) -> Array:
    size, (columns, subjects) = len(family.kinds), design
    own = np.zeros((len(numbers), len(subjects), size))
    own[:, subjects >= 0] = state[f"{name} own"][np.ix_(numbers, subjects[subjects >= 0])]
    own[..., 0] += columns @ state["windings"]
    shared = state[f"{name} shared"][numbers]
    parameters = parameters_of(shared, _free(columns, state["roles"]), own, size)
    values = _evaluated(family, parameters, angles)
    deviations = state[f"{name} deviations"][numbers]
    # An average over subjects is smooth, and costly, so it is worked out on fewer nodes.
    fewer = angles[::3] if len(angles) % 3 == 0 and len(angles) > 200 else angles
    for row in np.flatnonzero(subjects == POPULATION):
        many = parameters[:, row, None].repeat(2 * _NEW_SUBJECTS, axis=1)
        many[..., :size] += deviations[:, None] * _new_subjects(size)
        spectra = np.fft.rfft(_evaluated(family, many, fewer).mean(axis=1), norm="forward")
        # Subjects' turns blur the density with a normal curve, which is done exactly.
        spectra *= np.exp(-((deviations[:, :1] * np.arange(spectra.shape[1])) ** 2) / 2)
        values[:, row] = np.fft.irfft(spectra, len(angles), norm="forward").clip(1e-7)
    return values
