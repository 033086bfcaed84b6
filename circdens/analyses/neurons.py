"""Tuning curves: a cell's rate of spikes at each angle of a tracked direction."""

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np

from circdens import api
from circdens.analyses.tracking import Session, Spikes
from circdens.arrays import TAU, Array, Seed, circle_grid
from circdens.data.angles import Angles
from circdens.errors import InputError
from circdens.plots.rates import plot_rates
from circdens.results.estimate import Estimate, estimate, interval
from circdens.results.fit import Fit
from circdens.results.many import Fits
from circdens.results.profile import some
from circdens.results.summary import Report, Reporting

if TYPE_CHECKING:
    from matplotlib.axes import Axes

THRESHOLD = 3.0
"""The log Bayes factor above which a cell is called tuned."""
NO_SPIKES = "No spike falls in a frame that has an angle. Are both times in seconds?"


def tuning(
    tracked: Any,
    unit: Any = None,
    *,
    times: Any,
    spike_times: Any = None,
    spike_angles: Any = None,
    prior: Any = "log-gaussian",
    backend: Any = None,
    rng: Seed = None,
    progress: bool | None = None,
    **data_options: Any,
) -> Any:
    """Estimate a cell's rate at each angle: a `Tuning`; or for a mapping of cells, `Tunings`.

    Args:
        tracked: The angle in each frame, as an `Angles` or values to make one from.
        times: Each frame's time in seconds; or one number, the seconds from frame to frame.
        spike_times: In seconds. Spikes in a frame with no angle, or in a pause, are left out.
        spike_angles: In place of their times, in the order in which they came. The evidence is
            then weaker, since drift cannot be told from the animal's own slow turning.
        data_options: Passed to `Angles`, such as `missing` or `axial`.
    """
    if (spike_times is None) == (spike_angles is None):
        raise InputError("Give either spike_times or spike_angles.")
    if not isinstance(tracked, Angles):
        data_options = {"dependence": "none", "resolution": 0, "wrap": True} | data_options
    session = Session.of(api.as_angles(tracked, unit, data_options), times)
    given = spike_times if spike_angles is None else spike_angles
    read = session.at_times if spike_angles is None else session.at_angles
    cells = given if isinstance(given, Mapping) else {"": given}
    spikes = {}
    for label, own in cells.items():
        try:
            spikes[label] = read(own)
        except InputError as error:
            raise InputError(f"In cell {label}: {error}" if label != "" else str(error)) from None
    if spike_angles is None:
        session.check_clock(cells.values())
    samples = {label: own and own.angles for label, own in spikes.items()}
    fits = api.fit_many(samples, prior=prior, backend=backend, rng=rng, progress=progress)
    found = {label: Tuning(fit, own) for label, fit in fits.items() if (own := spikes[label])}
    if isinstance(given, Mapping):
        return Tunings(found, fits.status, fits.sizes)
    if not found:
        raise InputError(NO_SPIKES)
    return found[""]


@attrs.frozen(eq=False, repr=False)
class Tuning(Reporting):
    """Rates are in events a second, and angles in the data's unit."""

    fit: Fit
    """The curve's shape as a density, with every answer of a fit, such as its `peak`."""
    spikes: Spikes

    @property
    def log_bayes_factor(self) -> float:
        """For tuning, against a rate that does not depend on the angle. Over 3 is strong."""
        return self.spikes.log_bayes_factor

    @property
    def is_tuned(self) -> bool:
        return self.log_bayes_factor > THRESHOLD

    @property
    def mean_rate(self) -> float:
        return self.fit.data.n / self.spikes.seconds

    def _rates(self, densities: Any, radians: Array) -> Array:
        observations = self.fit.data.observations
        watched = observations.sites.likelihood(densities) @ observations.effort
        return np.asarray(densities.pdf(radians) * (TAU * self.mean_rate / watched[:, None]))

    def _drawn(self, radians: Array) -> Array:
        rates, size = self._rates(some(self.fit.drawn), radians), self.spikes.level_worth
        return rates * np.random.default_rng(0).gamma(size + 0.5, 1 / size, (len(rates), 1))

    def rate(self, x: Any) -> Array:
        radians, shape = self.fit.points(x)
        return np.asarray(self._rates(self.fit.density, radians).reshape(shape))[()]

    def band(self, x: Any, level: float = 0.95) -> tuple[Array, Array]:
        radians, shape = self.fit.points(x)
        lower, upper = interval(np.ravel(self.rate(x)), self._drawn(radians), level)
        return lower.reshape(shape)[()], upper.reshape(shape)[()]

    @property
    def highest_rate(self) -> float:
        return float(self._rates(self.fit.density, circle_grid(720)).max())

    def peak_rate(self, level: float = 0.95) -> Estimate:
        """At the estimate's highest point."""
        summit = np.array([self.fit.shape.values.argmax() * self.fit.shape.step])
        return estimate(self.highest_rate, self._drawn(summit)[:, 0], level)

    def counted(self, bins: int = 30) -> tuple[Array, Array]:
        """Edges, and the spikes between them over the time spent there; 0 if there was none."""
        data = self.fit.data
        assert data.edges is not None
        assert data.exposure is not None
        cuts = np.unique(np.arange(bins) * len(data.counts) // bins)
        spikes, seconds = (np.add.reduceat(a, cuts) for a in (data.counts, data.exposure))
        return data.edges[[*cuts, -1]], spikes * data.n / spikes.sum() / seconds.clip(1e-9)

    def table(self, points: int = 360, level: float = 0.95) -> dict[str, Array]:
        """Columns of angle, rate, lower and upper, ready for a DataFrame."""
        angles = self.fit.axis.from_radians(circle_grid(points))
        lower, upper = self.band(angles, level)
        return {"angle": angles, "rate": self.rate(angles), "lower": lower, "upper": upper}

    def report(self, level: float = 0.95) -> Report:
        data, fit = self.fit.data, self.fit
        heading = [
            f"{data.n:,} spikes in {self.spikes.seconds:,.0f} s, or {self.mean_rate:.3g} a second; "
            f"worth {data.effective_n:,.0f} independent ones"
        ]
        heading += [f"Left out: {count:,} {why}" for why, count in data.excluded.items()]
        verdict = "tuned" if self.is_tuned else "not clearly tuned"
        heading.append(f"Log Bayes factor for tuning: {self.log_bayes_factor:.1f}; {verdict}")
        direction = fit.mean_direction(level)
        length = fit.resultant_length(level)
        top = self.peak_rate(level)
        figures: dict[str, Any] = {"n": data.n, "effective_n": data.effective_n}
        figures |= {"mean_rate": self.mean_rate, "log_bayes_factor": self.log_bayes_factor}
        figures["tuned"] = self.is_tuned
        named = {"mean_direction": direction, "resultant_length": length, "peak_rate": top}
        figures |= {name: attrs.asdict(found) for name, found in named.items()}
        notes, remark = list(fit.result.warnings), "" if direction.defined else "undefined"
        report = Report(heading, f"{level * 100:g}% credible interval", figures, notes)
        report.add_location("Preferred direction", fit.axis, direction, remark)
        report.add_number("Resultant length", length)
        report.add_number("Peak rate", top, "events a second", ".3g")
        return report

    def plot(self, ax: "Axes | None" = None, **options: Any) -> "Axes":
        """The rate, its band and the counted rates. Options are `kind`, `level` and `title`."""
        return plot_rates({"": self}, ax, **options)

    def __repr__(self) -> str:
        spikes, evidence = self.fit.data.n, self.log_bayes_factor
        return f"<Tuning of {spikes:,} spikes: log Bayes factor {evidence:.1f}>"


@attrs.frozen(eq=False, repr=False)
class Tunings(Fits):
    """A mapping from each cell's label to its `Tuning`. A silent cell is only in `status`."""

    def table(
        self,
        answers: Sequence[str] | Mapping[str, Any] = ("mean_direction", "resultant_length"),
        level: float = 0.95,
    ) -> dict[str, list[Any]]:
        """Columns with a row for each cell. The answers are those of `Fits.table`."""
        shapes = {label: cell.fit for label, cell in self.fits.items()}
        columns = Fits(shapes, self.status, self.sizes).table(answers, level)
        cells = [self.fits.get(label) for label in self.status]
        columns["mean_rate"] = [cell.mean_rate if cell else math.nan for cell in cells]
        columns["peak_rate"] = [cell.highest_rate if cell else math.nan for cell in cells]
        columns["log_bayes_factor"] = [c.log_bayes_factor if c else math.nan for c in cells]
        columns["tuned"] = [bool(cell and cell.is_tuned) for cell in cells]
        return columns | {"notes": columns.pop("notes")}

    def plot(self, **options: Any) -> "Axes":
        """A panel for each cell."""
        return plot_rates(self.fits, None, **options)
