"""A fitted regression, and the questions it answers."""

import hashlib
import os
import warnings
from collections.abc import Mapping
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np

from circdens.arrays import TAU, Array, Integers, centred, circle_grid
from circdens.data import labels
from circdens.data.angles import Angles
from circdens.data.columns import as_column, named_columns
from circdens.data.groups import label_numbers
from circdens.data.places import read_places
from circdens.densities import CircleDensities, Piecewise
from circdens.errors import FitWarning, InputError
from circdens.framework.registry import name_of
from circdens.framework.regressors import POPULATION, TYPICAL, Design, Regressor, State
from circdens.framework.result import Result, ready
from circdens.plots.regression import plot_regression
from circdens.regression.covariates import Covariate, Factor
from circdens.regression.terms import Terms
from circdens.results.estimate import Estimate, check_level, estimate
from circdens.results.fit import Fit
from circdens.results.many import FITTED, Answer, Fits
from circdens.results.summary import Report, Reporting, Row, data_lines

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SUBJECTS = "subjects"
DRAWS = 600
_EFFECT_ROWS, _EFFECT_DRAWS, _HELD_OUT_DRAWS = 24, 120, 40
_VALUES_AT_ONCE = 2**21


@attrs.frozen
class Effect:
    probability: float
    """That the term changes the density at all, from even odds."""
    size: Estimate
    """The share of the mass that it typically moves, from 0 to 1."""
    turn: Estimate
    """The standard deviation of the rotation that best mimics it, in the data's unit."""


def density_at(values: Array, rows: Integers, radians: Array) -> Array:
    """Straight lines between even nodes, for values shaped (..., row, node)."""
    node, part = np.divmod(radians * (values.shape[-1] / TAU), 1)
    node = np.nan_to_num(node).astype(int)
    left, right = (values[..., rows, (node + i) % values.shape[-1]] for i in (0, 1))
    return np.asarray(left + part * (right - left))


def _against_uniform(draws: CircleDensities) -> tuple[float, float]:
    """Savage and Dickey's ratio, for the first one to four moments, taken as normal."""
    moments = np.column_stack([draws.moment(order) for order in range(1, 5)]).view(np.float64)
    ratios = []
    for size in (2, 4, 6, 8):
        mean, spread = moments.mean(axis=0)[:size], np.cov(moments[:, :size].T) / 0.3**2
        spread += 1e-12 * np.eye(size)
        distance = mean @ np.linalg.solve(spread, mean) / 0.3**2
        ratios.append((distance + np.linalg.slogdet(spread)[1]) / 2)
    value = float(np.logaddexp.reduce(ratios) - np.log(4))
    return value, (1 + abs(value)) * (2 / len(draws)) ** 0.5


@attrs.frozen(eq=False, repr=False)
class Regression(Reporting):
    """A density for any values of the covariates, for the population or for one subject."""

    data: Angles
    terms: Terms
    subjects: list[str]
    regressor: Regressor
    state: State
    units: Mapping[str, Array]
    """The `values`, `subjects` and `sizes` of the groups of rows that share a density; and
    `of_rows`, each row's group."""
    nodes: int

    @property
    def method(self) -> str:
        return f"{name_of(self.regressor)} regression"

    @cached_property
    def _identity(self) -> str:
        content = b"".join(array.tobytes() for _, array in sorted(self.state.items()))
        return hashlib.sha256(content).hexdigest()[:16]

    def covariate(self, name: str) -> Covariate:
        known = {covariate.name: covariate for covariate in self.terms.covariates}
        if name not in known:
            raise InputError(f"There is no covariate {name!r}. They are: {', '.join(known)}.")
        return known[name]

    def _design(self, covariates: Any, subjects: Any) -> tuple[Design, Array]:
        given = named_columns(covariates)
        if lacking := [c.name for c in self.terms.covariates if c.name not in given]:
            raise InputError(f"Give a value for {' and '.join(lacking)} too.")
        numbers = np.array([POPULATION if self.subjects else TYPICAL])
        if subjects is not None:
            codes, named = label_numbers(as_column(subjects))
            known = {label: number for number, label in enumerate(self.subjects)}
            numbers = np.array([known.get(label, numbers[0]) for label in named])[codes]
        read = [c.read(given[c.name]) for c in self.terms.covariates]
        try:
            numbers, *read = np.broadcast_arrays(numbers, *read)
        except ValueError:
            raise InputError("The covariates and the subjects differ in length.") from None
        values = np.column_stack([np.zeros((len(numbers), 0)), *read])
        if np.isnan(values).any():
            raise InputError("A covariate's value is missing.")
        return Design(self.terms.columns(values), numbers), values

    def usual(self) -> dict[str, Any]:
        """Each factor's commonest level, and each other covariate's median."""
        found, sizes = dict[str, Any](), self.units["sizes"]
        for covariate, values in zip(self.terms.covariates, self.units["values"].T, strict=True):
            if isinstance(covariate, Factor):
                commonest = np.bincount(values.astype(int), sizes).argmax()
                found[covariate.name] = covariate.levels[commonest]
            else:
                middle = np.quantile(values, 0.5, weights=sizes, method="inverted_cdf")
                axis = getattr(covariate, "axis", None)
                found[covariate.name] = float(axis.from_radians(middle) if axis else middle)
        return found

    def at(self, covariates: Mapping[str, Any] | None = None, subject: Any = None) -> Fit:
        """An ordinary fit: for one subject or, with None, averaged over subjects."""
        given = {self.covariate(name).name: [value] for name, value in (covariates or {}).items()}
        design, values = self._design(given, None if subject is None else [subject])
        if subject is not None and design.subjects[0] < 0:
            known = ", ".join(self.subjects[:8]) or "none"
            raise InputError(f"There is no subject {subject!r}. The subjects include: {known}.")
        said = (c.beyond(value) for c, value in zip(self.terms.covariates, values[0], strict=True))
        for note in (notes := tuple(filter(None, said))):
            warnings.warn(note, FitWarning, stacklevel=2)
        angles = circle_grid(self.nodes)
        drawn = self.regressor.densities(self.state, design, angles, DRAWS)[:, 0]
        draws = Piecewise(angles, drawn.astype(np.float32))
        place = [f"{name} = {value}" for name, (value,) in given.items()]
        if self.subjects:
            place.append("over subjects" if subject is None else f"subject {subject}")
        result = Result(
            density=ready(Piecewise(angles, self._estimates(design, drawn[:, None])).smoothed()),
            draws=ready(draws),
            log_bayes_factor=partial(_against_uniform, draws),
            method=", ".join([self.method, *place]),
            shows_data=False,
            warnings=notes,
            source=self._identity,
        )
        return Fit(self.data, result)

    def _estimates(self, design: Design, draws: Array) -> Array:
        """The draws err on the wide side, and the best fit on the narrow. This is between them."""
        best = self.regressor.densities(self.state, design, circle_grid(self.nodes), 0)[0]
        return np.asarray((best + draws.mean(axis=0, dtype=float)) / 2)

    def across(
        self, name: str, at: Mapping[str, Any] | None = None, subject: Any = None, points: int = 21
    ) -> Fits:
        """Fits for each level of a factor, or across a covariate's range. Others are as `usual`."""
        others, grid = self.usual() | dict(at or {}), self.covariate(name).grid(points)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", FitWarning)  # Each fit carries its own.
            fits = {value: self.at(others | {name: value}, subject) for value in grid}
        return Fits(fits, dict.fromkeys(fits, FITTED), dict.fromkeys(fits, self.data.n))

    def curve(
        self, answer: Answer, against: str, level: float = 0.95, **options: Any
    ) -> dict[str, list[Any]]:
        """Columns of a covariate, and an answer's value, lower and upper. Options go to `across`.

        The answer is a name as for `Fits.table`, or a function from a fit to an `Estimate`.
        """
        table = self.across(against, **options).table({"value": answer}, level)
        names = {against: "group", "value": "value", "lower": "value_lower", "upper": "value_upper"}
        return {name: table[key] for name, key in names.items()}

    def _effect(self, number: int, level: float) -> Effect:
        from scipy.special import expit

        subjects, is_subjects = self.units["subjects"], number == len(self.terms.names)
        sizes = 1 / np.bincount(subjects)[subjects] if is_subjects else self.units["sizes"]
        order = np.random.default_rng(0).permutation(len(sizes))
        quantiles = (np.arange(_EFFECT_ROWS) + 0.5) / _EFFECT_ROWS
        rows = order[sizes[order].cumsum().searchsorted(quantiles * sizes.sum())]
        columns = self.terms.columns(self.units["values"][rows])
        typical, angles = np.full(len(rows), TYPICAL), circle_grid(self.nodes // 3)
        with_term = Design(columns, subjects[rows] if is_subjects else typical)
        without = Design(columns * (self.terms.numbers != number), typical)
        changed = self.regressor.densities(self.state, with_term, angles, _EFFECT_DRAWS)
        plain = self.regressor.densities(self.state, without, angles, _EFFECT_DRAWS)
        moved = np.abs(changed - plain).mean(axis=(1, 2)) / 2
        match = np.fft.irfft(np.fft.rfft(changed) * np.fft.rfft(plain).conj(), 1440)
        turns = np.exp(1j * circle_grid(1440)[match.argmax(axis=-1)])
        turned = centred(np.angle(turns / turns.mean(axis=1, keepdims=True))).std(axis=1)
        probability = float(expit(self.state["log_bayes_factors"][number]))
        turned /= self.data.axes[0].scale
        found = (estimate(np.median(drawn), drawn, level) for drawn in (moved, turned))
        size, turn = (e if probability > (1 + level) / 2 else e.reaching(0) for e in found)
        return Effect(probability, size, turn)

    def effects(self, level: float = 0.95) -> dict[str, Effect]:
        """Each term's by name, and as "subjects" the variation among those."""
        check_level(level)
        names = self.terms.names + [SUBJECTS] * bool(self.subjects)
        return {name: self._effect(number, level) for number, name in enumerate(names)}

    def logpdf(self, x: Any, covariates: Any = None, subjects: Any = None) -> Array:
        """The log density of each of some rows, such as held-out ones, per unit of the data.

        A subject that the fit has not seen gets the population's density.
        """
        axis = self.data.axes[0]
        places = x.in_all_rows(x.values) if isinstance(x, Angles) else read_places(x, axis)
        places = np.atleast_1d(places)
        design, _ = self._design(covariates, subjects)
        if (rows := len(design.subjects)) not in (1, len(places)):
            raise InputError(f"There are {len(places):,} values, but {rows:,} rows.")
        distinct, unit = np.unique(np.column_stack(design), axis=0, return_inverse=True)
        values = len(distinct) * self.nodes * _HELD_OUT_DRAWS
        parts = np.array_split(distinct, values // _VALUES_AT_ONCE + 1)
        designs = (Design(part[:, :-1], part[:, -1].astype(int)) for part in parts)
        drawn = partial(self.regressor.densities, self.state, angles=circle_grid(self.nodes))
        means = np.vstack([self._estimates(d, drawn(d, draws=_HELD_OUT_DRAWS)) for d in designs])
        return np.asarray(np.log(density_at(means, unit, axis.to_radians(places)) / axis.period))

    def table(self, level: float = 0.95) -> dict[str, list[Any]]:
        """Columns with a row for each term, ready for a DataFrame."""
        effects = self.effects(level)
        columns: dict[str, list[Any]] = {"term": list(effects)}
        columns["probability"] = [effect.probability for effect in effects.values()]
        for name in ("size", "turn"):
            for end, suffix in (("value", ""), ("lower", "_lower"), ("upper", "_upper")):
                columns[name + suffix] = [getattr(getattr(e, name), end) for e in effects.values()]
        return columns

    def report(self, level: float = 0.95) -> Report:
        effects, data = self.effects(level), self.data
        among = f", with {len(self.subjects):,} subjects" * bool(self.subjects)
        figures = {"n": data.n, "effective_n": data.effective_n, "excluded": dict(data.excluded)}
        figures |= {"method": self.method, "level": level, "subjects": len(self.subjects)}
        figures["effects"] = {name: attrs.asdict(effect) for name, effect in effects.items()}
        heading = [*data_lines(data), f"Method: {self.method}{among}"]
        report = Report(heading, f"{level * 100:g}% credible interval", figures, [])
        for name, effect in effects.items():
            turn = labels.length(data.axes[0].unit, float(f"{effect.turn.value:.2g}"))
            remark = f"matters with probability {effect.probability:.2f}"
            remark += f"; turns it by {turn} (SD)" * (effect.turn.lower > 0)
            report.add_number(f"Mass moved by {name}", effect.size, remark, ".1%")
        report.rows += [Row("Terms", "none")] * (not effects)
        return report

    def plot(
        self, against: str | None = None, answer: Answer | None = None, **options: Any
    ) -> "Figure":
        """Panels for a factor's levels, or a heat map over another covariate; or an answer's curve.

        By default there is a part for every covariate. Options are `at`, `subject`, `level`,
        `centre`, `title` and the answer's `label`.
        """
        return plot_regression(self, against, answer, **options)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the whole model to one file, for `load`."""
        from circdens.regression.storage import save

        save(self, path)

    def to_arviz(self) -> Any:
        """A DataTree of draws of the density for each group of rows, and of the likelihoods."""
        from circdens.regression.arviz import to_datatree

        return to_datatree(self)

    def __repr__(self) -> str:
        terms = ", ".join(self.terms.names) or "no covariates"
        return f"<Regression of {self.data.n:,} observations on {terms}>"
