"""Hamiltonian Monte Carlo for any model, in the coordinates of Laplace's approximation."""

import math
from collections.abc import Mapping
from functools import lru_cache
from typing import ClassVar, NamedTuple, cast

import attrs
import numpy as np

import circdens as cd
from circdens.compute import Task
from circdens.kit import Array, Likelihood
from circdens_builtin.bridging import bridge
from circdens_builtin.general.approximation import Approximation, approximation
from circdens_builtin.general.importance import log_proposal, weighted

_REACH, _MOST_LEAPS = 1.6, 24
"""A trajectory goes about so far, however short the steps that steep walls force on it."""
_TUNING_SWEEPS = 40
_BRIDGING_DRAWS = 8000
_WEIGHT = "log_importance"


class _Point(NamedTuple):
    component: int
    position: Array
    """Standard normal, if the component's approximation were exact."""
    height: float
    force: Array


@attrs.frozen(eq=False)
class _Landscape:
    likelihood: Likelihood
    near: Approximation

    @property
    def odds(self) -> Array:
        """Of proposing each component. They are flatter than Laplace's, which may be wrong."""
        return np.asarray(np.sqrt(self.near.chances[0]))

    def scaled(self, component: int, position: Array) -> Array:
        centre, root = self.near.centres[0, component], self.near.roots[0, component]
        return np.asarray(centre + position @ root)

    def at(self, component: int, position: Array) -> _Point:
        near, point = self.near, self.scaled(component, position)
        value, gradient = self.likelihood.with_gradient(point * near.scales[component])
        height, slope = value - point @ point / 2, gradient * near.scales[component] - point
        height += near.log_priors[component] + near.log_volumes[0, component]
        return _Point(component, position, height, near.roots[0, component] @ slope)


@lru_cache(maxsize=2)
def _approximated(held: "_Held") -> tuple[Likelihood, Approximation]:
    likelihood = Likelihood.of(held.model, [held.model.nodes(held.observations)], np.asarray)
    return likelihood, approximation(likelihood)


@attrs.frozen
class _Held:
    """The chains of one fit share an approximation. A model need not be hashable."""

    model: cd.Model = attrs.field(eq=id)
    observations: cd.Observations


@attrs.define
class _Chain(cd.Chain):
    landscape: _Landscape
    point: _Point
    rng: np.random.Generator
    pace: cd.Pace = attrs.field(default=cd.Pace(thin=1, patience=30))
    _step: float = 0.4
    _sweeps: int = 0
    _drawn: list[_Point] = attrs.field(factory=list)

    def _settle(self, proposed: _Point, log_ratio: float) -> bool:
        log_ratio += proposed.height - self.point.height
        if accepted := bool(-self.rng.exponential() < log_ratio or self.point.height == -math.inf):
            self.point = proposed
        return accepted

    def _switch(self) -> None:
        """The same position in another component: posterior ratio times the inverse odds."""
        odds, (component, position, *_) = self.landscape.odds, self.point
        other = int(odds.cumsum().searchsorted(self.rng.random() * odds.sum()))
        if other != component:
            proposed = self.landscape.at(other, position)
            self._settle(proposed, math.log(odds[component] / odds[other]))

    def _fly(self) -> bool:
        """One trajectory, accepted by its change in energy."""
        point, step = self.point, self._step * (0.3 + self.rng.random())
        start = momentum = self.rng.standard_normal(len(point.position))
        for _ in range(min(math.ceil(_REACH / self._step), _MOST_LEAPS)):
            momentum = momentum + step / 2 * point.force
            point = self.landscape.at(point.component, point.position + step * momentum)
            if not math.isfinite(point.height):
                return False
            momentum = momentum + step / 2 * point.force
        return self._settle(point, float(np.sum(start**2 - momentum**2)) / 2)

    def _advance(self, draws: int, thin: int) -> None:
        self._drawn = []
        for _ in range(draws):
            # The step is tuned before the first draw, and then left alone.
            for _ in range(thin if self._sweeps else thin + _TUNING_SWEEPS):
                self._switch()
                accepted, self._sweeps = self._fly(), self._sweeps + 1
                if self._sweeps <= _TUNING_SWEEPS:
                    self._step = min(self._step * (1.08 if accepted else 0.8), 0.5)
            self._drawn.append(self.point)

    def task(self, draws: int, thin: int) -> Task:
        return Task(self._advance, (draws, thin))

    def collect(self) -> cd.Block:
        likelihood, near = self.landscape.likelihood, self.landscape.near
        model, settings = likelihood.model, len(likelihood.model.settings()[0])
        components = np.array([point.component for point in self._drawn])
        points = np.array([self.landscape.scaled(*point[:2]) for point in self._drawn])
        heights = np.array([point.height for point in self._drawn])
        heights -= near.log_volumes[0, components]
        proposed = log_proposal(near, points[None, :, None], components[None], settings).ravel()
        parameters = points * near.scales[components]
        traces = {**model.traces(parameters, components % settings), _WEIGHT: heights - proposed}
        return cd.Block(model.densities(parameters, likelihood.nodes.angles[0]), traces)


@attrs.frozen
class Hamiltonian(cd.Sampler):
    """Each sweep is a jump to another setting or mode, and a trajectory. It runs on the host."""

    speed: ClassVar[float] = 10
    handles_exposure: ClassVar[bool] = True

    def objection(self, prior: cd.Prior, observations: cd.Observations) -> str | None:
        return None if isinstance(prior, cd.Model) else "it is for priors that define a model"

    def start(
        self,
        prior: cd.Prior,
        basis: cd.Basis,
        observations: cd.Observations,
        backend: cd.Backend,
        rng: np.random.Generator,
        roughness: float,
    ) -> cd.Chain:
        landscape = _Landscape(*_approximated(_Held(cast(cd.Model, prior), observations)))
        component = int(rng.choice(len(chances := landscape.near.chances[0]), p=chances))
        position = roughness / 2 * rng.standard_normal(landscape.near.scales.shape[1])
        return _Chain(landscape, landscape.at(component, position), rng)

    def log_bayes_factor(
        self, prior: cd.Prior, observations: cd.Observations, traces: Mapping[str, Array], seed: int
    ) -> tuple[float, float]:
        """One bridge, from the approximation to the posterior."""
        both = _approximated(_Held(cast(cd.Model, prior), observations))
        drawn = weighted(*both, _BRIDGING_DRAWS, [rng := np.random.default_rng(seed)])
        return bridge(np.arange(2), [rng.permutation(drawn.log_weights[0]), traces[_WEIGHT]])
