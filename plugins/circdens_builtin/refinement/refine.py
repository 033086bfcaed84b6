"""Turn a mixture's draws into the default fit's."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple, cast

import attrs
import numpy as np
from scipy.special import expit

import circdens as cd
from circdens.kit import FINE_CELLS, TAU, compressed, some
from circdens_builtin.refinement import torus_process
from circdens_builtin.refinement.cells import choose_cells, without_heaps
from circdens_builtin.refinement.circle_process import CircleProcess
from circdens_builtin.refinement.pooling import Kind, log_gaussian, mixed, with_faint_detail
from circdens_builtin.refinement.steps import Steps
from circdens_builtin.refinement.torus_cells import Cells, choose_grid

_ALL_SEEN, _MOST_SEEN, _SEEN_IF_LUMPY = 500, 2900, 800
"""The mixture sees a small sample whole, and a large one as if it were smaller."""
_ALL_PAIRS_SEEN, _MOST_PAIRS_SEEN = 600, 1000
_SHARE_OF_PAIRS_SEEN, _SHARE_IF_SLOW, _FEWEST_PAIRS_SEEN = 0.6, 0.4, 150
_PAIRS_TRIAL = 16
_LOG_ODDS_OF_STEPS = -6.0
_NEGLIGIBLE = 0.1
_POOLED_SHARE = 0.5
_POOLED_SLACK = 6.0
"""Nats of evidence by which the log-Gaussian prior may lag, and keep half its share."""
_COARSEST_POINTS = TAU / 3600


class Refined(NamedTuple):
    draws: cd.Densities
    estimate: Callable[[], cd.Densities]
    parts: tuple[str, ...]
    """What the draws hold besides the mixture."""
    log_gain: float
    """What the rest of the likelihood adds to the mixture's log Bayes factor."""
    steps_log_bayes_factor: float
    quicker: "Refinement | TorusRefinement | None" = None
    """One whose mixture sees less, and so mixes sooner."""
    trial: float = 0.0
    """How many times their first run the chains may need, before that one is worth its loss."""

    def log_bayes_factor(self, of_mixture: float) -> float:
        odds = _LOG_ODDS_OF_STEPS
        both = np.logaddexp(of_mixture + self.log_gain, odds + self.steps_log_bayes_factor)
        return float(both - np.logaddexp(0, odds))


def rough_log_bayes_factor(draws: cd.Densities, observations: cd.Observations) -> float:
    """The mixture's mean log-likelihood ratio, less a charge for its freedom.

    The rate was fitted to bridge sampling, which takes far longer; the error is 1 to 4. There is
    no charge for finding a narrow peak, since the steps' cells were given it too.
    """
    ratios, size = observations.log_ratios(some(draws, 300)), observations.size
    gain, freedom = (part @ observations.counts for part in (ratios.mean(0), ratios.var(0)))
    charge = 0.45 * freedom * math.log1p(size / (freedom + 1e-9))
    return float(gain - charge)


@attrs.frozen(eq=False)
class Refinement:
    observations: cd.Observations
    seed: int
    backend: cd.Backend
    pooled_ess: float
    """The fit's goal, if log-Gaussian draws may join the mixture's, as for the default; or 0."""
    most_seen: int = _MOST_SEEN

    @cached_property
    def _power(self) -> float:
        size = self.observations.size
        return min(math.sqrt(_ALL_SEEN / size), self.most_seen / size, 1.0)

    @cached_property
    def _fine(self) -> cd.Observations:
        return self.observations.in_cells(FINE_CELLS if self._power < 1 else FINE_CELLS // 8)

    @cached_property
    def for_mixture(self) -> cd.Observations:
        if self._power == 1:
            return compressed(self.observations)
        return compressed(self._fine.with_counts(self._fine.counts * self._power))

    def __call__(self, mixture: cd.Densities) -> Refined:
        rng, size = np.random.default_rng(self.seed), self.observations.size
        guide = cast(cd.CircleDensities, some(mixture, 200).mean())
        cells = choose_cells(self._fine, guide, 128 if size < 4000 else 256)
        steps, process, gain = Steps(cells), None, 0.0
        if self._power < 1:
            rest = cells.with_counts(cells.counts * (1 - self._power))
            process = CircleProcess(rest, 1 - self._power, mixture, steps.jumps(rng))
            gain = process.log_bayes_factor
        smooth = rough_log_bayes_factor(mixture, self.for_mixture) + gain
        chance = expit(_LOG_ODDS_OF_STEPS + steps.log_bayes_factor - smooth)
        stepped = round(_ramp(chance) * len(mixture))

        kinds: list[Kind] = [(mixture, len(mixture), mixture.mean)]
        parts, edges = list[str](), np.zeros(0)
        if process and stepped < len(mixture):
            kinds = [(draws := process.draws(rng), len(mixture), draws.mean)]
            parts.append("a Gaussian process")
        if pooled := round(self._pooled_share(smooth) * (len(mixture) - stepped)):
            other = cast(cd.Result, self._log_gaussian)
            draws = with_faint_detail(cast(cd.Piecewise, other.draws and other.draws()), size, rng)
            kinds.append((draws, pooled, other.density))
            parts.append("log-Gaussian draws")
        if stepped:
            kinds.append((draws := steps.draws(stepped, rng), stepped, draws.mean))
            parts, edges = [*parts, "steps"], draws.knots
        # If the detail is the process's in any case, little is lost.
        is_lumpy = process and self._power * size > 2 * _SEEN_IF_LUMPY and process.is_needed
        quicker = attrs.evolve(self, most_seen=_SEEN_IF_LUMPY) if is_lumpy else None
        found = mixed(kinds, guide, edges, rng)
        return Refined(*found, tuple(parts), gain, steps.log_bayes_factor, quicker)

    @property
    def first_stretch(self) -> float:
        """The chains' first run, over the usual one. Pooled draws are independent."""
        return 1 - self._most_pooled

    @property
    def _most_pooled(self) -> float:
        """The process takes over as the sample grows."""
        share = _POOLED_SHARE * self._power**2
        return share if self.pooled_ess and share > _NEGLIGIBLE else 0.0

    @cached_property
    def _log_gaussian(self) -> cd.Result | None:
        return log_gaussian(self.observations, self.pooled_ess, self.seed, self.backend.host)

    def _pooled_share(self, of_mixture: float) -> float:
        """A mixture's bands miss what its kernels cannot show. Other draws make up for it."""
        if not (self._most_pooled and self._log_gaussian and self._log_gaussian.log_bayes_factor):
            return 0.0
        lead = self._log_gaussian.log_bayes_factor()[0] - of_mixture
        return self._most_pooled * _ramp(expit((lead + _POOLED_SLACK) / 1.5))


@attrs.frozen(eq=False)
class TorusRefinement:
    observations: cd.Observations
    seed: int
    seen: float = attrs.field()
    """What the pairs are worth to the mixture."""

    @seen.default
    def _usually_seen(self) -> float:
        if (size := self.observations.size) <= _ALL_PAIRS_SEEN:
            return size
        return min(_SHARE_OF_PAIRS_SEEN * math.sqrt(_ALL_PAIRS_SEEN * size), _MOST_PAIRS_SEEN)

    @property
    def _power(self) -> float:
        return self.seen / self.observations.size

    @property
    def first_stretch(self) -> float:
        """The second stage costs more than the chains' usual first run."""
        return 2.0 if self._power < 1 else 1.0

    @cached_property
    def for_mixture(self) -> cd.Observations:
        whole = compressed(self.observations)
        return whole.with_counts(whole.counts * self._power)

    @cached_property
    def _cells(self) -> Cells:
        return choose_grid(self.observations)

    def __call__(self, mixture: cd.Densities) -> Refined:
        mixture, rng = cast(cd.TorusMixtures, mixture), np.random.default_rng(self.seed)
        fewer = _SHARE_IF_SLOW * self.seen
        quicker = attrs.evolve(self, seen=fewer) if fewer >= _FEWEST_PAIRS_SEEN else None
        rest = 0.0, -math.inf, quicker, _PAIRS_TRIAL / self.first_stretch
        if self._power == 1:
            draws = torus_process.with_faint_detail(mixture, self.observations, rng)
            return Refined(draws, mixture.mean, (), *rest)
        draws = torus_process.TorusProcess(self._cells, 1 - self._power, mixture).draws(rng)
        return Refined(draws, draws.mean, ("a Gaussian process",), *rest)


def can_refine(observations: cd.Observations) -> bool:
    """For coarse values it needs the cells that they stand for."""
    return all(sites.binned or sites.resolution < _COARSEST_POINTS for sites in observations.axes)


def refinement_for(
    observations: cd.Observations, rng: np.random.Generator, backend: cd.Backend, pooled_ess: float
) -> Refinement | TorusRefinement | None:
    if not can_refine(observations):
        if len(observations.axes) > 1 or observations.size <= _ALL_SEEN:
            return None
        observations = without_heaps(observations)
    if len(observations.axes) == 1:
        return Refinement(observations, int(rng.integers(2**63)), backend, pooled_ess)
    is_wanted = pooled_ess or observations.size > _ALL_PAIRS_SEEN
    return TorusRefinement(observations, int(rng.integers(2**63))) if is_wanted else None


def _ramp(chance: float) -> float:
    return float(np.clip((chance - _NEGLIGIBLE) / (1 - 2 * _NEGLIGIBLE), 0, 1))
