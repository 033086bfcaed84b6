"""The paper's nAIC and nBIC: maximum likelihood, with the degree chosen by a criterion."""

import math
from collections.abc import Sequence
from functools import partial
from typing import ClassVar

import attrs
import numpy as np

import circdens as cd
from circdens.kit import TAU, Array, Progress, compressed, ready, silent, to_numpy
from circdens_builtin.estimators.bootstrap import resampled
from circdens_builtin.nnts.moments import MAX_DEGREE, as_densities, features
from circdens_builtin.nnts.newton import Maxima, Samples, maximise
from circdens_builtin.validators import between

_MOST_FEATURE_VALUES, _CELLS, _FEW_SITES = 30_000_000, 1024, 400
_NUDGE, _PADDING = 1e-3, 16
_DEGREE = between(0, MAX_DEGREE, whole=True)


@attrs.frozen(kw_only=True)
class NNTSAIC(cd.Estimator):
    """The certified global maximum at each degree up to `max_degree`, and the best by AIC.

    Give `degree` to fix it instead. Bands come from `resamples` bootstrap fits, each of which
    chooses its degree anew.
    """

    criterion: ClassVar[str] = "aic"

    degree: int | None = attrs.field(default=None, validator=attrs.validators.optional(_DEGREE))
    max_degree: int = attrs.field(default=7, validator=_DEGREE)
    resamples: int = attrs.field(default=400, validator=between(20, 100_000, whole=True))

    @property
    def _top(self) -> int:
        return self.max_degree if self.degree is None else self.degree

    def estimate(
        self, observations: cd.Observations, backend: cd.Backend, rng: np.random.Generator
    ) -> cd.Result:
        return self.estimate_many([(observations, rng)], backend, silent)[0]

    def estimate_many(
        self,
        problems: Sequence[tuple[cd.Observations, np.random.Generator]],
        backend: cd.Backend,
        progress: Progress,
    ) -> list[cd.Result]:
        """Samples of like size are fitted together, each at every degree."""
        groups, results = dict[int, list[int]](), dict[int, cd.Result]()
        for number, (own, _) in enumerate(problems):
            groups.setdefault(_width(own), []).append(number)
        batches = []
        for width, group in groups.items():
            most = backend.array_batch if width <= _FEW_SITES else 1
            batches += [group[at : at + most] for at in range(0, len(group), most)]

        def fit(numbers: list[int]) -> None:
            found = self._maxima([problems[number][0] for number in numbers], backend)
            for number, best in zip(numbers, found, strict=True):
                results[number] = self._result(*problems[number], best, backend)
            progress(len(results) / len(problems))

        backend.map(fit, batches)
        return [results[number] for number in range(len(problems))]

    def _result(
        self,
        observations: cd.Observations,
        rng: np.random.Generator,
        best: Maxima,
        backend: cd.Backend,
    ) -> cd.Result:
        sites, size = observations.sites, observations.size
        flat = (
            observations.counts @ np.log(sites.uniform) if sites.binned else -size * math.log(TAU)
        )
        criteria = _criteria(best.log_ratios + flat, size)
        degree = int(self._chosen(criteria))
        how = "fixed" if self.degree is not None else f"by {self.criterion.upper()}"
        unproved = ("The maximum could not be certified as the global one.",)
        return cd.Result(
            density=ready(as_densities(best.moments[degree, : 2 * degree + 1])),
            draws=partial(self._bootstrap, observations, best, backend, int(rng.integers(2**63))),
            method=f"NNTS maximum likelihood, degree {degree} ({how})",
            interval="bootstrap",
            details={
                "degree": degree,
                "log_likelihood": float(criteria["log_likelihood"][degree]),
                "optimality_gap": min(float(best.gaps.max()), 1e308),
                "criteria": {name: column.tolist() for name, column in criteria.items()},
            },
            warnings=() if np.isfinite(best.gaps).all() else unproved,
        )

    def _samples(self, batch: list[cd.Observations], backend: cd.Backend) -> Samples:
        """Short samples are padded with sites that have no count."""
        width = _width(batch[0])
        rows = np.zeros((len(batch), 2 * self._top + 1, width))
        counts = np.zeros((len(batch), width))
        rows[:, 0] = 1
        for number, own in enumerate(batch):
            rows[number, :, : len(own.counts)] = features(own, self._top)
            counts[number, : len(own.counts)] = own.counts
        parts = map(backend.asarray, (rows, counts))
        if width > _FEW_SITES:
            return Samples._make(parts)
        return Samples._make(cd.namespace(p).repeat(p, self._top + 1, axis=0) for p in parts)

    def _maxima(self, batch: list[cd.Observations], backend: cd.Backend) -> list[Maxima]:
        """A sample of many sites, which comes alone, is first fitted in fewer cells."""
        sites = len(batch[0].counts)
        coarse = [batch[0].in_cells(_CELLS)] if sites > 2 * _CELLS else batch
        starts = np.vstack([_starts(own, self._top) for own in coarse])
        best = maximise(rough := self._samples(coarse, backend), backend.asarray(starts))
        if coarse is not batch:
            is_huge = sites * (2 * self._top + 1) > _MOST_FEATURE_VALUES
            exact = [batch[0].in_cells(64 * _CELLS)] if is_huge else batch
            best = maximise(self._samples(exact, backend), best.points, rough)
        each = (np.split(to_numpy(part), len(batch)) for part in best)
        return list(map(Maxima._make, zip(*each, strict=True)))

    def _chosen(self, criteria: dict[str, Array]) -> Array:
        best = criteria[self.criterion].argmin(axis=-1)
        return np.asarray(best if self.degree is None else 0 * best + self.degree)

    def _bootstrap(
        self, observations: cd.Observations, best: Maxima, backend: cd.Backend, seed: int
    ) -> cd.Densities:
        """Every resample starts from the sample's own maximum, lifted clear of zero."""
        widened, counts = resampled(compressed(observations), self.resamples, seed)
        rows, on_device = features(widened, self._top), backend.asarray(counts)
        log_ratios = np.zeros((len(counts), self._top + 1))
        moments = np.zeros((*log_ratios.shape, len(rows)))

        def fit(degree: int) -> None:
            start = best.points[degree, : 2 * degree + 2] * 0.9 ** np.arange(degree + 1).repeat(2)
            samples = Samples(backend.asarray(rows[None, : 2 * degree + 1]), on_device)
            found = maximise(samples, backend.asarray(np.tile(start + _NUDGE, (len(counts), 1))))
            log_ratios[:, degree] = to_numpy(found.log_ratios)
            moments[:, degree, : 2 * degree + 1] = to_numpy(found.moments)

        backend.map(fit, range(self._top, 0, -1) if self.degree is None else [self.degree])
        degrees = self._chosen(_criteria(log_ratios, observations.size))
        return as_densities(moments[np.arange(len(counts)), degrees])


@attrs.frozen(kw_only=True)
class NNTSBIC(NNTSAIC):
    """The same, with the degree chosen by BIC."""

    criterion: ClassVar[str] = "bic"


def _width(sample: cd.Observations) -> int:
    """Its sites, padded. A result must not depend on the other samples in its batch."""
    return -(-len(sample.counts) // _PADDING) * _PADDING


def _starts(sample: cd.Observations, top: int) -> Array:
    """For each degree, the root of a density that has the sample's moments, tapered.

    Its roots lie off the circle, where no observation can be cut off by a zero.
    """
    raw = features(sample, top) @ sample.counts / sample.size
    moments = np.append(1, (raw[1::2] - 1j * raw[2::2]) / 2)
    orders = np.arange(len(moments))
    tapers = (1 - orders / (orders[:, None] + 1.0)).clip(0) ** 0.7
    nodes = 8 * len(orders)
    heights = np.fft.irfft(moments * tapers, nodes) * nodes
    cepstrum = np.fft.rfft(np.log(heights.clip(0.05)))[:, : len(orders)] / nodes
    cepstrum[:, 0] /= 2
    roots = np.fft.fft(np.exp(np.fft.ifft(cepstrum, nodes) * nodes))[:, : len(orders)] / nodes
    return np.asarray(np.tril(roots + _NUDGE).view(np.float64))


def _criteria(log_likelihood: Array, size: float) -> dict[str, Array]:
    degrees = np.arange(log_likelihood.shape[-1])
    return {
        "degree": degrees,
        "log_likelihood": log_likelihood,
        "aic": 4 * degrees - 2 * log_likelihood,
        "bic": 2 * degrees * math.log(size) - 2 * log_likelihood,
    }
