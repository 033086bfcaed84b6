"""A recording's tracked angles, and what each cell's spikes are worth against them."""

import numbers
from collections.abc import Iterable
from functools import cached_property
from typing import Any, NamedTuple, Self

import attrs
import numpy as np

from circdens.arrays import TAU, Array, Integers, wrap
from circdens.data.angles import Angles
from circdens.data.columns import as_column
from circdens.data.lattice import Lattice
from circdens.data.parsing import parse
from circdens.data.places import read_places
from circdens.data.units import Axis
from circdens.dependence.order import is_one_sweep
from circdens.errors import InputError

_BINS, _ORDERS = 120, np.arange(1, 7)
_LONGEST_FRAME = 3
"""A frame lasts until the next, but no more than this many usual frames. The rest is a pause."""
_OTHER_UNIT, _SPIKES_FOR_A_SPAN = 300, 50
_OFFSET, _MOST_STEPS = 0.5, 8192
_FEW_TERMS = 1.8
"""Student's allowance, for a variance that only the slowest few terms show."""
_SHAPES = np.array([_ORDERS**-4.0, _ORDERS**-2.0, (_ORDERS == 2) + 0.02, _ORDERS**-0.5])
_SIGNALS = (np.geomspace(2, 2000, 6)[:, None, None] * _SHAPES).reshape(-1, len(_ORDERS))
"""For each kind of tuning (rows), each wave's variance over that of its noise."""
_ODDS = np.outer(0.5 ** np.arange(6), [4, 4, 1, 1]).ravel()


class Spikes(NamedTuple):
    angles: Angles
    """In bins with exposure. The counts are what the spikes are worth."""
    seconds: float
    log_bayes_factor: float
    level_worth: float
    """How many independent spikes they are worth, for the mean rate."""


def _log_bayes_factor(scores: Array) -> float:
    """From each wave's squared score, which has a mean of 1 without tuning."""
    from scipy.special import logsumexp

    each = (scores * _SIGNALS / (1 + _SIGNALS) - np.log1p(_SIGNALS)).sum(axis=1)
    return float(logsumexp(each, b=_ODDS / _ODDS.sum()))


def _seconds(values: Any, name: str) -> Array:
    column = as_column(values)
    if column.dtype.kind in "mM" or column.ndim > 1:
        raise InputError(f"{name} must be one column of numbers, in seconds.")
    return parse(column) if len(column) else np.zeros(0)


@attrs.frozen(eq=False)
class Session:
    axis: Axis
    starts: Array
    """Of the frames that have an angle, as are the next two."""
    lengths: Array
    bins: Integers

    @classmethod
    def of(cls, tracked: Angles, times: Any) -> Self:
        if len(tracked.axes) > 1:
            raise InputError("Tuning is to one column of angles.")
        radians = tracked.in_all_rows(tracked.rows().radians[0])
        is_step = isinstance(times, numbers.Real)
        starts = np.arange(len(radians)) * float(times) if is_step else _seconds(times, "times")
        if len(starts) != len(radians):
            raise InputError(
                f"There are {len(radians):,} tracked angles, but {len(starts):,} times."
            )
        starts, radians = starts[np.isfinite(starts)], radians[np.isfinite(starts)]
        steps = np.diff(starts)
        if len(steps) < 10 or steps.min() < 0 or not (usual := np.median(steps)) > 0:
            raise InputError("Tracking needs over ten frames, whose times rise.")
        lengths = np.append(np.where(steps > _LONGEST_FRAME * usual, usual, steps), usual)
        kept = ~np.isnan(radians) & (lengths > 0)
        return cls(tracked.axes[0], starts[kept], lengths[kept], _bin_of(radians[kept]))

    @cached_property
    def exposure(self) -> Array:
        return np.bincount(self.bins, self.lengths, _BINS)

    @cached_property
    def _waves(self) -> Array:
        """Shaped (bin, wave). They are waves in the share of time, so they are uncorrelated."""
        shares = self.exposure / self.exposure.sum()
        waves = np.exp(1j * TAU * np.outer(shares.cumsum() - shares / 2, _ORDERS))
        return np.asarray(waves - shares @ waves)

    @cached_property
    def _steps(self) -> Integers:
        """Frames are gathered into steps, so that a cell's cost does not grow with the session."""
        return np.arange(len(self.bins)) * min(_MOST_STEPS, len(self.bins)) // len(self.bins)

    @cached_property
    def _occupancy(self) -> Any:
        """Seconds, shaped (step, bin)."""
        from scipy.sparse import csr_array

        return csr_array((self.lengths, (self._steps, self.bins)), (self._steps[-1] + 1, _BINS))

    @cached_property
    def _spectra(self) -> Array:
        """Of each wave, as the angle moves through the session."""
        paths = (self._occupancy @ self._waves) / self._occupancy.sum(axis=1)[:, None]
        return np.asarray(np.abs(np.fft.fft(paths, axis=0, norm="ortho")) ** 2)

    def check_clock(self, trains: Iterable[Any]) -> None:
        """Milliseconds or samples on one side would leave a few spikes in a few frames."""
        times = np.concatenate([np.zeros(0), *(_seconds(own, "Spike times") for own in trains)])
        if len(times := times[np.isfinite(times)]) < _SPIKES_FOR_A_SPAN:
            return
        spans = np.ptp(times), self.starts[-1] - self.starts[0]
        if max(spans) > _OTHER_UNIT * min(spans):
            raise InputError(
                f"The spikes span {spans[0]:,.4g} s, and the tracking {spans[1]:,.4g} s. Are both "
                "in seconds? If so, give only the times that both cover."
            )

    def at_times(self, spike_times: Any) -> Spikes | None:
        times = _seconds(spike_times, "Spike times")
        frames = self.starts.searchsorted(times, "right") - 1
        ends = self.starts[frames] + self.lengths[frames] * (1 + 1e-6)
        frames = frames[(frames >= 0) & (times < ends)]
        if not len(frames):
            return None
        counts = np.bincount(self.bins[frames], minlength=_BINS)
        train = np.bincount(self._steps[frames], minlength=self._occupancy.shape[0])

        def effects(rates: Array) -> tuple[Array, Array]:
            """Each wave's variance over all shifts of the train in time, against Poisson's."""
            expected = self._occupancy @ rates
            # Bursts and drift both scale with the rate. This evens out a sharp curve's share.
            relative = expected / expected.mean() + 1e-12
            powers = np.abs(np.fft.fft((train - expected) / np.sqrt(relative).clip(min=0.5))) ** 2
            plain = (expected / relative.clip(min=0.25)).sum()
            variances = powers @ self._spectra / self._spectra.sum(axis=0).clip(1e-12)
            return (variances / plain).clip(1), powers / plain

        level = effects(np.full(_BINS, len(frames) / self.exposure.sum()))[0]
        around, powers = effects(_smoothed(counts) / _smoothed(self.exposure).clip(1e-12))
        drift = 1 + _FEW_TERMS * (max(powers[1:3].mean(), powers[1:9].mean()) - 1)
        return self._spikes(counts, len(times), level, around[:3].max(), drift)

    def at_angles(self, spike_angles: Any) -> Spikes | None:
        if not len(spike_angles):
            return None
        places = np.ravel(read_places(spike_angles, self.axis))
        radians = self.axis.to_radians(places[np.isfinite(places)])
        bins = _bin_of(radians)
        if not len(bins := bins[self.exposure[bins] > 0]):
            return None
        rows = Angles(wrap(radians), resolution=0, wrap=True)
        effect = rows.n / rows.cautious_n
        if not is_one_sweep(radians):  # Bursts too slight to be sure of must still count.
            slow = np.fft.fft(self._waves[bins, 0], norm="ortho")[1 : len(bins) // 8 + 1][:64]
            effect = max(effect, (np.abs(slow) ** 2).sum() / max(len(slow), 1))
        counts = np.bincount(bins, minlength=_BINS)
        return self._spikes(counts, len(places), np.array(effect), effect, effect)

    def _spikes(
        self, counts: Array, given: int, null_effects: Array, effect: float, level_effect: float
    ) -> Spikes:
        edges = self.axis.from_radians((np.arange(_BINS + 1) - _OFFSET) * TAU / _BINS)
        size = int(counts.sum())
        angles = Angles.assemble(
            values=self.axis.wrap((edges[1:] + edges[:-1]) / 2),
            counts=counts / min(effect, size),
            n=size,
            excluded={"with no tracked angle": given - size} if given > size else {},
            axes=(self.axis,),
            lattices=(Lattice(self.axis.period / _BINS),),
            edges=edges,
            exposure=self.exposure,
        )
        noise = self.exposure @ np.abs(self._waves) ** 2 / self.exposure.sum() * size * null_effects
        evidence = _log_bayes_factor(np.abs(counts @ self._waves) ** 2 / noise.clip(1e-12))
        level_worth = max(size / max(level_effect, 1), 1)
        return Spikes(angles, float(self.exposure.sum()), evidence, level_worth)


def _bin_of(radians: Array) -> Integers:
    """Bins are centred on multiples of three degrees, so no edge falls on a whole degree."""
    return np.floor(radians * (_BINS / TAU) + _OFFSET).astype(np.int64) % _BINS


def _smoothed(values: Array) -> Array:
    from scipy.ndimage import gaussian_filter1d

    return np.asarray(gaussian_filter1d(values.astype(float), _BINS / 50, mode="wrap"))
