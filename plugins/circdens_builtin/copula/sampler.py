"""Hamiltonian Monte Carlo for a copula, given data that the fitted margins have made uniform."""

import math
from typing import ClassVar, NamedTuple, cast

import attrs
import numpy as np

import circdens as cd
from circdens.arrays import TAU, Array, Integers
from circdens.compute import Record, Task, array_form, new_record, portable, scratch
from circdens.compute.kernels import accumulate, assign, dot, fill
from circdens.compute.linear_algebra import matrix_product, transposed_product
from circdens.compute.random import accepts, new_stream, normal, stride, uniform
from circdens.densities.copulas import waves
from circdens_builtin.copula.distribution import as_wave_weights, member_waves
from circdens_builtin.copula.field import Field, fill_matrix, new_field, pull_back
from circdens_builtin.copula.prior import MAX_STRENGTH, STRENGTH_SPREAD, TYPICAL_STRENGTH, Copula
from circdens_builtin.toolkit.mixture import kernel_moments

_STATE = np.dtype(
    [
        ("random", "u8"),
        ("strength", "f8"),
        ("log_likelihood", "f8"),
        ("step", "f8"),
        ("sweeps", "i8"),
    ],
    align=True,
)
_CELLS = 64
_LEAPS = 5
_TUNING_SWEEPS = 100
_CURRENT, _TRIAL, _GRADIENT, _TRIAL_GRADIENT, _MOMENTUM, _MASS, _DEVIATION, _INFORMATION = range(8)


class _Data(NamedTuple):
    first: Array  # (cell, member): each member's mean over the cell
    second: Array
    cells: Integers  # (axis, count)
    counts: Array
    mixed: Array  # first @ matrix
    pulled: Array


class _Walker(NamedTuple):
    state: Record
    field: Field
    data: _Data
    slopes: Array
    planes: Array  # arrays shaped like the coefficients; see the names above


@portable
def _score_cells(data: _Data) -> float:
    """The log-likelihood, and in `pulled` its gradient in `mixed`."""
    total = 0.0
    for row in range(len(data.pulled)):
        fill(data.pulled[row], 0.0)
    for i in range(len(data.counts)):
        row, members = data.cells[0, i], data.second[data.cells[1, i]]
        density = max(dot(data.mixed[row], members), 1e-100)
        total += data.counts[i] * math.log(density)
        accumulate(data.pulled[row], data.counts[i] / density, members)
    return total


@array_form(_score_cells)
def _score_cells_at_once(data: _Data) -> float:
    grid = data.mixed @ data.second.T
    density = np.maximum(grid[data.cells[0], data.cells[1]], 1e-100)
    grid[:] = 0
    grid[data.cells[0], data.cells[1]] = data.counts / density
    np.matmul(grid, data.second, out=data.pulled)
    return float(data.counts @ np.log(density))


@portable
def _evaluate_trial(walker: _Walker) -> float:
    """The trial coefficients' log-likelihood. Its gradient is left in its plane."""
    if not fill_matrix(walker.field, walker.planes[_TRIAL]):
        return -math.inf
    matrix_product(walker.data.mixed, walker.data.first, walker.field.matrix)
    total = _score_cells(walker.data)
    transposed_product(walker.slopes, walker.data.first, walker.data.pulled)
    pull_back(walker.field, walker.slopes, walker.planes[_TRIAL_GRADIENT])
    return total


@portable
def _copy(planes: Array, target: int, factor: float, source: int) -> None:
    for row in range(planes.shape[1]):
        assign(planes[target, row], factor, planes[source, row])


@portable
def _scaled_squares(planes: Array, plane: int, scale: int) -> float:
    total = 0.0
    for i in range(planes.shape[1]):
        for j in range(planes.shape[2]):
            total += (planes[plane, i, j] / planes[scale, i, j]) ** 2
    return total


@portable
def _energy(planes: Array, position: int, strength: float) -> float:
    """The kinetic energy and the prior's part of the potential."""
    prior = _scaled_squares(planes, position, _DEVIATION) / strength**2
    return (prior + _scaled_squares(planes, _MOMENTUM, _MASS)) / 2


@portable
def _leap(planes: Array, strength: float, kick: float, drift: float) -> None:
    for i in range(planes.shape[1]):
        for j in range(planes.shape[2]):
            spring = planes[_TRIAL, i, j] / (strength * planes[_DEVIATION, i, j]) ** 2
            planes[_MOMENTUM, i, j] += kick * (planes[_TRIAL_GRADIENT, i, j] - spring)
            planes[_TRIAL, i, j] += drift * planes[_MOMENTUM, i, j] / planes[_MASS, i, j] ** 2


@portable
def _settle(walker: _Walker, log_ratio: float, proposed: float) -> bool:
    accepted = accepts(walker.state, log_ratio + proposed - walker.state.log_likelihood)
    if accepted:
        walker.state.log_likelihood = proposed
        _copy(walker.planes, _CURRENT, 1.0, _TRIAL)
        _copy(walker.planes, _GRADIENT, 1.0, _TRIAL_GRADIENT)
    return accepted


@portable
def _fly(walker: _Walker) -> bool:
    """One trajectory. A coefficient's mass is its posterior precision under independence."""
    state, planes, strength = walker.state, walker.planes, walker.state.strength
    for i in range(planes.shape[1]):
        for j in range(planes.shape[2]):
            precision = planes[_INFORMATION, i, j] + (strength * planes[_DEVIATION, i, j]) ** -2
            planes[_MASS, i, j] = math.sqrt(precision)  # held as its root
            planes[_MOMENTUM, i, j] = planes[_MASS, i, j] * normal(state)
    _copy(planes, _TRIAL, 1.0, _CURRENT)
    _copy(planes, _TRIAL_GRADIENT, 1.0, _GRADIENT)
    before, step, proposed = (
        _energy(planes, _CURRENT, strength),
        state.step * (0.3 + uniform(state)),
        0.0,
    )
    for leap in range(_LEAPS):
        _leap(planes, strength, step if leap else step / 2, step)
        proposed = _evaluate_trial(walker)
        if proposed == -math.inf:
            return False
    _leap(planes, strength, step / 2, 0.0)
    return _settle(walker, before - _energy(planes, _TRIAL, strength), proposed)


@portable
def _log_strength_prior(strength: float) -> float:
    if strength >= MAX_STRENGTH:
        return -math.inf
    return -0.5 * (math.log(strength / TYPICAL_STRENGTH) / STRENGTH_SPREAD) ** 2


@portable
def _change_strength(walker: _Walker) -> None:
    """Step the strength with the coefficients fixed, and then with the coefficients following."""
    state, planes = walker.state, walker.planes
    count, squares = planes[0].size, _scaled_squares(planes, _CURRENT, _DEVIATION)
    for follow in (False, False, True, True):
        change = stride(state) * (
            2.0 ** (1 - 6 * uniform(state)) if follow else 1.3 / math.sqrt(count)
        )
        new = state.strength * math.exp(change)
        log_ratio = _log_strength_prior(new) - _log_strength_prior(state.strength)
        if log_ratio == -math.inf:
            continue
        if follow:
            _copy(planes, _TRIAL, math.exp(change), _CURRENT)
            accepted = _settle(walker, log_ratio, _evaluate_trial(walker))
        else:
            accepted = accepts(
                state, log_ratio - count * change - squares * (new**-2 - state.strength**-2) / 2
            )
        if accepted:
            state.strength = new


@portable
def _advance(walker: _Walker, matrices: Array, strengths: Array, thin: int) -> None:
    state = walker.state
    for draw in range(len(matrices)):
        # The step is tuned before the first draw, and then left alone.
        for _ in range(thin if state.sweeps else thin + _TUNING_SWEEPS):
            _change_strength(walker)
            accepted = _fly(walker)
            state.sweeps += 1
            if state.sweeps <= _TUNING_SWEEPS:
                state.step *= 1.06 if accepted else 0.85
        fill_matrix(walker.field, walker.planes[_CURRENT])
        for row in range(len(walker.slopes)):
            assign(matrices[draw, row], 1.0, walker.field.matrix[row])
        strengths[draw] = state.strength


@attrs.define
class _Chain(cd.Chain):
    walker: _Walker
    margins: list[cd.Densities]
    rng: np.random.Generator
    pace: cd.Pace = attrs.field(default=cd.Pace(thin=1, patience=15))
    _output: tuple[Array, Array] = attrs.field(init=False)

    def task(self, draws: int, thin: int) -> Task:
        self._output = np.zeros((draws, *self.walker.slopes.shape)), np.zeros(draws)
        return Task(_advance, (self.walker, *self._output, thin))

    def collect(self) -> cd.Block:
        """Each copula is joined to a random draw of each margin."""
        matrices, strengths = self._output
        picks = zip(self.margins, self.rng.random((len(matrices), 2)).T, strict=True)
        first, second = (drawn.take((pick * len(drawn)).astype(np.int64)) for drawn, pick in picks)
        return cd.Block(
            cd.Copulas(first, second, as_wave_weights(matrices)), {"strength": strengths}
        )


def _uniform_cells(sites: cd.Sites, margin: cd.Densities, degree: int) -> tuple[Array, Integers]:
    """Cells on the copula's scale: each member's mean over them, and each site's cell."""
    places = margin.cdf(sites.nodes)[0]
    if sites.binned:
        edges, cell = TAU * places, np.arange(len(sites))
    else:
        edges, cell = np.linspace(0, TAU, _CELLS + 1), (places * _CELLS).astype(np.int64) % _CELLS
    orders = (np.arange(2 * degree + 1) + 1) // 2
    means = waves((edges[1:] + edges[:-1]) / 2, len(orders)) * np.sinc(
        np.outer(np.diff(edges), orders) / TAU
    )
    return (means @ member_waves(degree).T / math.sqrt(len(orders))).clip(0), cell


@attrs.frozen
class Hamiltonian(cd.Sampler):
    """Each sweep is a trajectory in the field's coefficients, and steps in its strength."""

    speed: ClassVar[float] = 10

    def objection(self, prior: cd.Prior, observations: cd.Observations) -> str | None:
        return None if isinstance(prior, Copula) else "it is for the copula prior"

    def start(
        self,
        prior: cd.Prior,
        basis: cd.Basis,
        observations: cd.Observations,
        backend: cd.Backend,
        rng: np.random.Generator,
        roughness: float,
    ) -> cd.Chain:
        prior = cast(Copula, prior)
        (first, rows), (second, columns) = (
            _uniform_cells(sites, margin.density(), prior.degree)
            for sites, margin in zip(observations.axes, prior.fitted_margins, strict=True)
        )
        cells = [observations.along(0, rows), observations.along(1, columns)]
        pairs, inverse = np.unique(cells, axis=1, return_inverse=True)
        counts = np.bincount(inverse, observations.counts)
        data = _Data(
            first,
            second,
            np.ascontiguousarray(pairs),
            counts,
            scratch(*first.shape),
            scratch(*first.shape),
        )
        strength, planes = 0.05 * 10**roughness, np.zeros((8, *prior.deviations.shape))
        shrinkage = np.resize(
            np.append(kernel_moments(prior.degree)[1:], np.zeros(12)), prior.harmonics
        ).repeat(2)
        planes[_INFORMATION] = observations.size / 4 * np.outer(shrinkage, shrinkage) ** 2
        planes[_DEVIATION], planes[_CURRENT] = (
            prior.deviations,
            rng.normal(0, strength * prior.deviations),
        )
        # So low a likelihood has the first proposal accepted, which sets the gradient.
        state = new_record(
            _STATE, random=new_stream(rng), strength=strength, log_likelihood=-1e300, step=0.4
        )
        field = new_field(prior.degree, prior.harmonics)
        walker = _Walker(state, field, data, scratch(*field.matrix.shape), planes)
        return _Chain(walker, [(m.draws or m.density)() for m in prior.fitted_margins], rng)
