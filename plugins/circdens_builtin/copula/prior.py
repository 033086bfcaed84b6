"""The copula prior, which is fitted in two stages."""

import math
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from typing import ClassVar, cast

import attrs
import numpy as np

import circdens as cd
from circdens.kit import (
    TAU,
    AnyArray,
    Array,
    Integers,
    Nodes,
    Seed,
    circle_grid,
    like,
    resolve,
    times,
)
from circdens_builtin.copula.densities import Copulas, waves
from circdens_builtin.copula.distribution import as_wave_weights, member_waves
from circdens_builtin.validators import between

_STRENGTHS = np.geomspace(0.015, 1.3, 12)
_TYPICAL_STRENGTH, _STRENGTH_SPREAD = 0.3, 1.5
_CELLS = 64
_NEAR = 1e-6
_MOST_ROUNDS, _ROUNDS_AT_ONCE = 50, 6


def balanced(field: AnyArray, tolerance: float) -> AnyArray:
    """Exponentiate, then scale rows and columns in turn until all sum to 1 (Sinkhorn)."""
    xp = cd.namespace(field)
    matrix = xp.exp(xp.clip(field, -200.0, 200.0))
    columns, turned = xp.ones_like(matrix[..., :1]), matrix.mT
    for _ in range(_MOST_ROUNDS):
        for _ in range(_ROUNDS_AT_ONCE):
            rows = 1 / (matrix @ columns)
            previous, columns = columns, 1 / (turned @ rows)
        if xp.max(xp.abs(previous / columns - 1)) < tolerance:
            break
    return rows * matrix * columns.mT


def _change(matrix: AnyArray, field: AnyArray) -> AnyArray:
    """In a balanced matrix, for a small change in its field. The map is its own transpose."""
    xp, size, raw = cd.namespace(matrix), matrix.shape[-1], matrix * field
    by_row, by_column = xp.sum(raw, axis=-1), xp.sum(raw, axis=-2)
    # Only differences between the rows' effects matter, so the 1 / size pins their sum.
    system = like(np.eye(size) * (1 + 1e-9) + 1 / size, matrix) - matrix @ matrix.mT
    rows = times(xp.linalg.inv(system), by_row - times(matrix, by_column))
    return raw - matrix * (rows[..., None] + (by_column - times(matrix.mT, rows))[..., None, :])


def _joined(first: cd.Densities, second: cd.Densities, weights: Array) -> Copulas:
    return Copulas(cast(cd.CircleDensities, first), cast(cd.CircleDensities, second), weights)


def _uniform_cells(sites: cd.Sites, margin: cd.Densities) -> tuple[Array, Integers]:
    """The edges of cells on the copula's scale, and each site's cell."""
    places = cast(cd.CircleDensities, margin).cdf(sites.nodes)[0]
    if sites.binned:
        return TAU * places, np.arange(len(sites))
    return np.linspace(0, TAU, _CELLS + 1), (places * _CELLS).astype(np.int64) % _CELLS


@attrs.frozen(kw_only=True)
class Copula(cd.Model):
    """Each margin has the prior `margins`. The copula's matrix is a balanced exp(field).

    The field is a sum of products of waves, of orders p and q up to `harmonics`, with normal
    coefficients of deviation strength * (2 / (p^2 + q^2)). The strength takes twelve values with
    log-normal odds, so data that show no dependence shrink the whole field away.
    """

    fits_torus: ClassVar[bool] = True
    uses_basis: ClassVar[bool] = True
    is_nearly_linear: ClassVar[bool] = True

    margins: cd.Prior | str = "adaptive"
    degree: int = attrs.field(default=20, validator=between(1, 60, whole=True))
    harmonics: int = attrs.field(default=4, validator=between(1, 12, whole=True))
    fitted_margins: tuple[cd.Result, ...] = attrs.field(default=(), repr=False)
    """Set by the first stage, with the next."""
    edges: tuple[Array, ...] = attrs.field(default=(), repr=False, eq=False)

    def scales(self) -> Array:
        orders = np.arange(1, self.harmonics + 1).repeat(2)
        return np.outer(_STRENGTHS, 2 / np.add.outer(orders**2, orders**2))

    def odds(self) -> Array:
        scores = np.log(_STRENGTHS / _TYPICAL_STRENGTH) / _STRENGTH_SPREAD
        return np.asarray(np.exp(-(scores**2) / 2))

    def traces(self, parameters: Array, settings: Integers) -> Mapping[str, Array]:
        return {"strength": _STRENGTHS[settings]}

    @cached_property
    def _shapes(self) -> Array:
        return waves(circle_grid(2 * self.degree + 1), 2 * self.harmonics + 1)[:, 1:]

    def matrices(self, parameters: AnyArray, tolerance: float = 1e-12) -> AnyArray:
        shapes, side = like(self._shapes, parameters), 2 * self.harmonics
        square = cd.namespace(parameters).reshape(parameters, (*parameters.shape[:-1], side, side))
        return balanced(shapes @ square @ shapes.mT, tolerance)

    @cached_property
    def _members(self) -> list[Array]:
        """For each axis, each member's mean (columns) over each cell."""
        size = 2 * self.degree + 1
        orders, members = (np.arange(size) + 1) // 2, member_waves(self.degree).T / math.sqrt(size)
        means = (
            waves((e[1:] + e[:-1]) / 2, size) * np.sinc(np.outer(np.diff(e), orders) / TAU)
            for e in self.edges
        )
        return [(mean @ members).clip(1e-50) for mean in means]

    def nodes(self, observations: cd.Observations) -> Nodes:
        """Every pair of cells. The model knows where they are, so their angles go unused."""
        cells = enumerate(self._cells(observations))
        first, second = (observations.along(axis, cell) for axis, (_, cell) in cells)
        areas = np.outer(*map(np.diff, self.edges)).ravel().clip(1e-30) / TAU**2
        pairs = first.astype(np.int64) * (len(self.edges[1]) - 1) + second
        return Nodes(0 * areas, np.log(areas), np.bincount(pairs, observations.counts, len(areas)))

    def _on_cells(self, matrices: AnyArray) -> AnyArray:
        first, second = (like(members, matrices) for members in self._members)
        return cd.namespace(first).reshape(first @ matrices @ second.mT, (*matrices.shape[:-2], -1))

    def log_density(self, parameters: AnyArray, angles: AnyArray) -> AnyArray:
        return cd.namespace(parameters).log(self._on_cells(self.matrices(parameters, _NEAR)))

    def slopes(self, parameters: AnyArray, angles: AnyArray) -> AnyArray:
        matrix, size = self.matrices(parameters, _NEAR)[..., None, :, :], len(self._shapes)
        fields = np.einsum("ip,jq->pqij", self._shapes, self._shapes).reshape(-1, size, size)
        return self._on_cells(_change(matrix, like(fields, matrix))) / self._on_cells(matrix)

    def with_gradient(
        self, parameters: Array, angles: Array
    ) -> tuple[Array, Callable[[Array], Array]]:
        first, second = self._members
        values = first @ (matrix := self.matrices(parameters, _NEAR)) @ second.T

        def gradient(weights: Array) -> Array:
            pulled = _change(matrix, first.T @ (weights.reshape(values.shape) / values) @ second)
            return np.asarray(self._shapes.T @ pulled @ self._shapes).ravel()

        return np.log(values).ravel(), gradient

    def densities(self, parameters: Array, angles: Array) -> Copulas:
        """Each copula is joined to a draw of each margin, picked by its parameters' low digits."""
        picks = np.abs(parameters[:, :2].T) * 1e4 % 1
        drawn = [(margin.draws or margin.density)() for margin in self.fitted_margins]
        first, second = (drawn[i].take((picks[i] * len(drawn[i])).astype(int)) for i in (0, 1))
        matrices = self.matrices(parameters.astype(float), _NEAR)
        return _joined(first, second, as_wave_weights(matrices))

    def _cells(self, observations: cd.Observations) -> list[tuple[Array, Integers]]:
        both = zip(observations.axes, self.fitted_margins, strict=True)
        return [_uniform_cells(sites, margin.density()) for sites, margin in both]

    def objection(self, basis: cd.Basis, observations: cd.Observations) -> str | None:
        return None if len(observations.axes) == 2 else "it needs two columns of angles"

    def prepared(
        self,
        observations: cd.Observations,
        fit: Callable[[cd.Prior | str, cd.Observations], cd.Result],
    ) -> "Copula":
        if len(observations.axes) != 2:
            return self
        margins = (fit(self.margins, observations.margin(axis)) for axis in (0, 1))
        staged = attrs.evolve(self, fitted_margins=self.fitted_margins or tuple(margins))
        return attrs.evolve(staged, edges=tuple(edges for edges, _ in staged._cells(observations)))

    def sample(self, count: int, *, basis: cd.Basis | str = "dvp", rng: Seed = None) -> Copulas:
        rng = np.random.default_rng(rng)
        matrices = self.matrices(self.drawn_parameters(count, rng)[0])
        prior: cd.Prior = resolve(cd.Prior, self.margins)
        first, second = (prior.sample(count, basis=basis, rng=rng) for _ in range(2))
        return _joined(first, second, as_wave_weights(matrices))

    def estimate(self, draws: cd.Densities) -> cd.Densities:
        first, second = (margin.density() for margin in self.fitted_margins)
        assert isinstance(draws, Copulas)
        return _joined(first, second, draws.weights.mean(axis=0, dtype=float)[None])

    def warnings(self, traces: Mapping[str, Array]) -> Iterator[str]:
        for axis, margin in enumerate(self.fitted_margins):
            yield from (f"Margin {axis}: {warning}" for warning in margin.warnings)
            if margin.diagnostics and not margin.diagnostics.converged:
                yield f"The chains of margin {axis} did not converge. Ask for a higher ess."
