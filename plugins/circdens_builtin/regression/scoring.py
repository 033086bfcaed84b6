"""The likelihood and its normal approximation, on the array API.

A row's varying parameters are its columns times shared coefficients, plus its subject's own. So the
curvature is an arrow of small blocks, and the cost is linear in the number of subjects.
"""

import math
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any, NamedTuple

import attrs
import numpy as np

import circdens as cd
from circdens.kit import TAU, AnyArray, Array, Grouped, like, times, to_numpy, total
from circdens_builtin.regression.families import Family

_NODES = 96
_VALUES_AT_ONCE = 2**14


class Point(NamedTuple):
    shared: AnyArray
    """For each column, the intercept first, its coefficient on each varying parameter; and then
    the parameters that never vary."""
    own: AnyArray
    """Shaped (subject, varying parameter)."""


class Quadratic(NamedTuple):
    value: float
    gradient: Point
    shared: AnyArray
    """The blocks of Fisher's information, this and the next two."""
    own: AnyArray
    crossed: AnyArray


class Normal(NamedTuple):
    mean: Point
    covariance: AnyArray
    """Of the shared coefficients."""
    own_covariances: AnyArray
    """Given those."""
    gains: AnyArray
    """How far each subject's effects fall as the shared coefficients rise."""
    log_volume: float


class _Sent(NamedTuple):
    """A problem's arrays, on the backend."""

    angles: AnyArray
    widths: AnyArray
    counts: AnyArray
    columns: AnyArray
    offsets: AnyArray
    subjects: AnyArray
    ends: AnyArray
    """Of each subject's rows, after a 0."""


def parameters_of(shared: AnyArray, columns: AnyArray, own: AnyArray, varying: int) -> AnyArray:
    """For rows of columns. Any leading axes of `shared` and `own` are draws."""
    xp, split = cd.namespace(shared), columns.shape[1] * varying
    moved = columns @ xp.reshape(shared[..., :split], (*shared.shape[:-1], -1, varying)) + own
    fixed = shared[..., None, split:]
    return xp.concat([moved, xp.broadcast_to(fixed, (*moved.shape[:-1], fixed.shape[-1]))], axis=-1)


def _over_nodes(values: AnyArray) -> AnyArray:
    """A sum over a short last axis, at which NumPy's own is slow."""
    return sum((values[..., node] for node in range(1, values.shape[-1])), values[..., 0])


@attrs.frozen(eq=False)
class Problem:
    family: Family
    grouped: Grouped
    columns: Array
    """With the intercept, and without windings."""
    turns: Array
    """What windings add to each row's turn."""
    send: Callable[[Array], AnyArray]

    @property
    def varying(self) -> int:
        return len(self.family.kinds)

    @property
    def subjects(self) -> int:
        return max(int(self.grouped.design.subjects.max()) + 1, 0)

    @cached_property
    def angles(self) -> Array:
        """Shaped (cell, node). A wide cell has several."""
        edges = self.grouped.edges
        parts = max(math.ceil(np.diff(edges).max() / TAU * _NODES - 0.34), 1)
        offsets = np.diff(edges)[:, None] * (np.arange(parts) + 0.5) / parts
        return np.asarray(edges[:-1, None] + offsets)

    @cached_property
    def _sent(self) -> _Sent:
        edges, subjects = self.grouped.edges, self.grouped.design.subjects.clip(0)
        offsets = np.outer(self.turns, np.arange(self.varying) == 0)
        arrays = self.angles.ravel().astype(np.float32), np.diff(edges) / TAU, self.grouped.counts
        ends = np.append(0, np.bincount(subjects).cumsum())
        sent: list[Any] = [*arrays, self.columns, offsets, subjects, ends]
        return _Sent._make(map(self.send, sent))

    def parameters(self, point: Point) -> AnyArray:
        columns, offsets, subjects = self._sent.columns, self._sent.offsets, self._sent.subjects
        if self.subjects:
            offsets = offsets + cd.namespace(columns).take(point.own, subjects, axis=0)
        return parameters_of(point.shared, columns, offsets, self.varying)

    def _parts(self, point: Point, slopes: bool) -> Iterator[tuple[AnyArray, ...]]:
        """For some rows at a time: the log-likelihood, and if wanted its slope and information."""
        angles, widths, xp = self._sent.angles, self._sent.widths, cd.namespace(point.shared)
        parameters = xp.astype(self.parameters(point), xp.float32)
        step = _VALUES_AT_ONCE // angles.shape[0] + 1
        rows = parameters.shape[0]
        for at in range(0, rows, step):
            some = slice(at, min(at + step, rows))
            logs, *rest = self.family.evaluate(parameters[some, :], angles, slopes)
            counts, shape = self._sent.counts[some, :], (-1, *self.angles.shape)
            logs = xp.astype(logs - xp.max(logs, axis=1, keepdims=True), xp.float64)
            heights = xp.reshape(xp.exp(xp.clip(logs, -80.0, None)), shape)
            chances = _over_nodes(heights) * widths
            chances /= total(chances)
            value = xp.sum(counts * xp.log(chances / widths))
            if not slopes:
                yield (value,)
                continue
            (found,) = rest
            if self.angles.shape[1] > 1:
                shares = xp.astype(heights / _over_nodes(heights)[..., None], xp.float32)
                by_node = xp.reshape(found, (*found.shape[:2], *shape[1:]))
                found = _over_nodes(by_node * shares[:, None, ...])
            found -= found @ xp.astype(chances, xp.float32)[..., None]
            roots = xp.astype(xp.sqrt(total(counts) * chances + 1e-20), xp.float32)
            weighted = found * roots[:, None, :]
            yield value, times(found, xp.astype(counts, xp.float32)), weighted @ weighted.mT

    def value(self, point: Point) -> float:
        """The log-likelihood, less the uniform density's."""
        return sum(float(value) for (value,) in self._parts(point, False))

    def _by_subject(self, values: AnyArray) -> AnyArray:
        xp, ends = cd.namespace(values), self._sent.ends
        if self.subjects in (0, values.shape[0]):
            return values[: self.subjects, ...]
        running = xp.take(xp.cumulative_sum(values, axis=0, include_initial=True), ends, axis=0)
        return running[1:, ...] - running[:-1, ...]

    def quadratic(self, point: Point) -> Quadratic:
        xp, columns, size = cd.namespace(point.shared), self._sent.columns, self.varying
        values, slopes, blocks = zip(*self._parts(point, True), strict=True)
        slope, block = (xp.astype(xp.concat(parts), xp.float64) for parts in (slopes, blocks))
        rows, width = columns.shape
        pulls = [xp.reshape(columns.mT @ slope[:, :size], (-1,)), xp.sum(slope[:, size:], axis=0)]
        products = xp.reshape(columns[:, :, None] * columns[:, None, :], (rows, -1))
        moving = products.mT @ xp.reshape(block[:, :size, :size], (rows, -1))
        moving = xp.permute_dims(xp.reshape(moving, (width, width, size, size)), (0, 2, 1, 3))
        between = columns.mT @ xp.reshape(block[:, :size, size:], (rows, -1))
        moving, between = (xp.reshape(part, (width * size, -1)) for part in (moving, between))
        fixed = xp.sum(block[:, size:, size:], axis=0)
        upper, lower = xp.concat([moving, between], axis=1), xp.concat([between.mT, fixed], axis=1)
        used = slice(0, rows if self.subjects else 0)
        crossed = [
            self._by_subject(columns[used, i, None, None] * block[used, :size, :size])
            for i in range(width)
        ]
        crossed.append(self._by_subject(block[used, :size, size:]))
        gradient = Point(xp.concat(pulls), self._by_subject(slope[used, :size]))
        value, shared = sum(map(float, values)), xp.concat([upper, lower])
        return Quadratic(value, gradient, shared, crossed[0], xp.concat(crossed, axis=-1))


def on_host(found: Normal, mean: Point) -> Normal:
    covariance, own, gains = map(to_numpy, found[1:4])
    return Normal(Point._make(map(to_numpy, mean)), covariance, own, gains, found.log_volume)


def normal(at: Point, found: Quadratic, means: AnyArray, variances: Point) -> Normal:
    """The posterior, if the likelihood were the quadratic. Subjects are eliminated first."""
    xp, size = cd.namespace(means), means.shape[0]

    def with_prior(information: AnyArray, own: AnyArray) -> AnyArray:
        # The margin covers the rounding of single precision.
        added = 1 / own + 1e-6 * xp.linalg.diagonal(information)
        return information + like(np.eye(own.shape[-1]), own) * added[..., None]

    own = xp.linalg.inv(with_prior(found.own, variances.own))
    gains, own_step = own @ found.crossed, times(own, found.gradient.own - at.own / variances.own)
    flat = xp.reshape(found.crossed, (-1, size))
    precision = with_prior(found.shared, variances.shared) - flat.mT @ xp.reshape(gains, (-1, size))
    pull = found.gradient.shared - (at.shared - means) / variances.shared
    covariance = xp.linalg.inv(precision)
    step = covariance @ (pull - xp.reshape(own_step, (-1,)) @ flat)
    mean = Point(at.shared + step, at.own + own_step - gains @ step)
    volume = xp.sum(xp.linalg.slogdet(own)[1]) - xp.linalg.slogdet(precision)[1]
    return Normal(mean, covariance, own, gains, float(volume) / 2)
