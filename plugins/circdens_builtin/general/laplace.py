"""Fit a batch of models at once, by Laplace's approximation and importance weights."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from typing import ClassVar, cast

import attrs
import numpy as np

import circdens as cd
from circdens.kit import AnyArray, Array, Likelihood, Nodes, like, moment_weights, to_numpy, total
from circdens_builtin.general.approximation import Approximation, approximation, pick
from circdens_builtin.general.hamiltonian import Hamiltonian
from circdens_builtin.general.importance import Weighted, pareto_k, resampled, weighted

_MOST_K = 0.7
_DRAWS_PER_ESS = (1.35, 4, 20)
"""For each try in turn."""
_ANNEALED_DRAWS_PER_ESS, _STAGES = 2.2, (8, 24)
"""A linear model's slopes cost little, so annealing takes the place of its last try."""
_KEPT_PER_ESS = 1.25
_MOST_VALUES = 2**25


@attrs.frozen
class Laplace(Hamiltonian):
    """Independent draws, in milliseconds, on the backend's own arrays.

    If their weights fail Pareto's diagnostic, the fit goes on with the Hamiltonian sampler.
    """

    speed: ClassVar[float] = 20

    def direct(
        self,
        prior: cd.Prior,
        problems: Sequence[tuple[cd.Observations, np.random.Generator]],
        backend: cd.Backend,
        ess: float,
        chains: int,
    ) -> list[cd.Result | None]:
        model, results = cast(cd.Model, prior), dict[int, cd.Result]()
        laid, groups = [model.nodes(own) for own, _ in problems], dict[object, list[int]]()
        for number, nodes in enumerate(laid):
            shapes = tuple(np.shape(cast(Array, part)) for part in nodes)
            groups.setdefault(shapes, []).append(number)
        kept = chains * math.ceil(_KEPT_PER_ESS * ess / chains)
        parts = [
            group[at : at + backend.array_batch]
            for group in groups.values()
            for at in range(0, len(group), backend.array_batch)
        ]

        tries = [(draws, 1) for draws in _DRAWS_PER_ESS]
        if isinstance(model, cd.LinearModel):
            tries[-1:] = [(_ANNEALED_DRAWS_PER_ESS, stages) for stages in _STAGES]

        def fit(numbers: list[int]) -> None:
            nodes, rngs = [laid[n] for n in numbers], [problems[n][1] for n in numbers]
            likelihood = Likelihood.of(model, nodes, backend.asarray)
            batch = _Batch(likelihood, approximation(likelihood), numbers, nodes, rngs)
            results.update(batch.results(ess, kept, chains, tries))

        backend.map(fit, parts)
        return list(map(results.get, range(len(problems))))


@attrs.frozen
class _Batch:
    likelihood: Likelihood
    near: Approximation
    numbers: list[int]
    nodes: list[Nodes]
    rngs: list[np.random.Generator]

    def _only(self, row: int) -> "_Batch":
        one, rows = like(np.array([row]), self.near.chances), slice(row, row + 1)
        near = Approximation._make([*(part[rows, ...] for part in self.near[:-2]), *self.near[-2:]])
        lists = self.numbers[rows], self.nodes[rows], self.rngs[rows]
        return _Batch(self.likelihood.take(one), near, *lists)

    def results(
        self, ess: float, kept: int, chains: int, tries: Sequence[tuple[float, int]]
    ) -> Iterator[tuple[int, cd.Result]]:
        (per_ess, stages), *later = tries
        count = max(math.ceil(per_ess * ess), 200)
        if count * len(self.nodes[0].angles) > _MOST_VALUES * _DRAWS_PER_ESS[0] / per_ess:
            return
        drawn = weighted(self.likelihood, self.near, count, self.rngs, stages)
        xp, count = cd.namespace(drawn.masses), drawn.log_weights.shape[1]
        peak = xp.max(drawn.log_weights, axis=1, keepdims=True)
        weights = xp.exp(drawn.log_weights - peak) + 1e-300
        figures = [total(weights) ** 2 / total(weights**2), pareto_k(weights)[:, None]]
        figures.append(peak + xp.log(total(weights) / count))
        summaries = self._summaries(drawn, weights, resampled(weights, kept, self.rngs))
        for row, (size, k, evidence) in enumerate(to_numpy(xp.concat(figures, axis=1)).tolist()):
            # Where weights hardly vary, k says nothing of their few outliers.
            if size >= ess and (k <= _MOST_K or size > 0.7 * count):
                diagnostics = cd.Diagnostics(1.0, size, True, chains, kept // chains, count, k)
                error = math.sqrt(max(1 / size - 1 / count, 0))
                result = self._result(self.nodes[row], *(part[row] for part in summaries))
                factor = cd.ready((evidence, error)) if result.sketch else None
                result = attrs.evolve(result, diagnostics=diagnostics, log_bayes_factor=factor)
                yield self.numbers[row], result
            elif later and size / count * math.prod(later[-1]) > 0.7:
                yield from self._only(row).results(ess, kept, chains, later)

    def _summaries(self, drawn: Weighted, weights: AnyArray, chosen: AnyArray) -> list[Array]:
        """All that leaves the device: the draws' parameters and first moments, and their mean."""
        xp = cd.namespace(weights)
        means = (weights[:, None, :] @ drawn.masses)[:, 0, :]
        waves = np.zeros((*means.shape, 2))
        if not self.likelihood.model.fits_torus:
            waves = moment_weights(np.array([nodes.angles for nodes in self.nodes]), 1)
        moments = pick(drawn.masses @ like(waves, means), chosen)
        parameters = xp.astype(pick(drawn.parameters, chosen), xp.float32)
        return list(map(to_numpy, [parameters, pick(drawn.components, chosen), means, moments]))

    def _result(
        self, nodes: Nodes, parameters: Array, components: Array, mean: Array, moments: Array
    ) -> cd.Result:
        model = self.likelihood.model
        draws = partial(model.densities, parameters, nodes.angles)
        traces = model.traces(parameters, components % len(model.settings()[0]))
        if model.fits_torus or type(model).estimate is not cd.Prior.estimate:
            density = model.estimate(draws())
        else:
            density = cd.Piecewise(nodes.angles, [mean] / np.exp(nodes.log_weights)).smoothed()
        sketch = None if model.fits_torus else cd.FourierSeries(moments @ [[1], [1j]])
        return cd.Result(density=cd.ready(density), draws=draws, traces=traces, sketch=sketch)
