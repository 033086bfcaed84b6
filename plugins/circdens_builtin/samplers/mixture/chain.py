"""Start a mixture's chain, and carry its draws from portable code to the host."""

import math
from typing import Any, NamedTuple

import attrs
import numpy as np

import circdens as cd
from circdens.arrays import TAU, Array, Integers, wrap
from circdens.compute import Record, Task, portable, scratch
from circdens.compute.programs import Function
from circdens.densities.mixtures import CENTRE, MASS, MEAN_WEIGHT, ROW
from circdens_builtin.priors.ladder import LEVEL, Ladder
from circdens_builtin.samplers.mixture.state import SLOTS, Mixture

RUNG, CONCENTRATION, LEVEL_MEAN, LEVEL_DEVIATION = range(4)


class Output(NamedTuple):
    """Room for the draws of one task."""

    atoms: Array
    starts: Integers
    parameters: Array


@portable
def begin_draw(state: Record, output: Output, draw: int) -> None:
    output.starts[draw + 1] = output.starts[draw]
    output.parameters[draw, RUNG] = state.rung
    output.parameters[draw, CONCENTRATION] = state.concentration
    output.parameters[draw, LEVEL_MEAN] = state.level_mean[0]
    output.parameters[draw, LEVEL_DEVIATION] = state.level_deviation[0]


@portable
def record_atom(state: Record, output: Output, draw: int, atom: int, mean_weight: float) -> None:
    line = output.atoms[output.starts[draw + 1]]
    output.starts[draw + 1] += 1
    line[MASS], line[MEAN_WEIGHT] = state.mass[atom], mean_weight
    for axis in range(state.axes):
        line[ROW + 2 * axis] = state.row[atom, axis]
        line[CENTRE + 2 * axis] = state.centre[atom, axis]


def scatter_atoms(
    mixture: Mixture, observations: cd.Observations, rng: np.random.Generator, roughness: float
) -> None:
    """Put equal atoms on the data: a few broad ones, or many as narrow as the gaps between them."""
    state, counts = mixture.state, observations.counts
    count = round(2 + roughness * min(2 * math.sqrt(observations.size), 22))
    weights = counts / counts.sum() if counts.any() else None
    locations = observations.centres[rng.choice(len(counts), count, p=weights)]
    # Atoms exactly opposite each other would leave the first moves to rounding error.
    locations = wrap(locations + rng.normal(0, 1e-4, locations.shape), TAU)
    gaps = np.abs(np.angle(np.exp(1j * (locations[:, None] - locations)))).max(axis=-1)
    widths = np.sort(gaps, axis=1)[:, min(2, count - 1)].clip(0.01, 1)
    levels = (roughness * np.log(2 / widths**2))[:, None].clip(max=state["top_level"])
    if state["shares_degree"]:
        state["rung"] = np.abs(mixture.rungs[LEVEL] - np.median(levels)).argmin()
        levels[:] = mixture.rungs[LEVEL, state["rung"]]
    state["atoms"] = count
    state["mass"][:count] = (1 - state["dust"]) / count
    state["location"][:count, : state["axes"]] = locations
    state["level"][:count] = levels
    state["level_mean"] = levels.mean(axis=0)
    state["level_deviation"] = np.maximum(levels.std(axis=0), state["variety"])


@attrs.define
class MixtureChain(cd.Chain):
    """A chain whose program is called as program(mixture, *extras, output, thin)."""

    program: Function
    mixture: Mixture
    extras: tuple[Any, ...]
    ladder: Ladder
    backend: cd.Backend
    pace: cd.Pace
    _output: Output = attrs.field(init=False)

    def task(self, draws: int, thin: int) -> Task:
        starts, width = np.zeros(draws + 1, np.int64), 2 + 2 * self.mixture.state["axes"]
        atoms = scratch(draws * SLOTS, width, rows_wanted=lambda: int(starts[-1]))
        self._output = Output(atoms, starts, np.zeros((draws, 4)))
        return Task(self.program, (self.mixture, *self.extras, self._output, thin))

    def collect(self) -> cd.Block:
        state, (atoms, starts, parameters) = self.mixture.state, self._output
        if state["overflowed"]:
            raise cd.InputError(
                "The mixture needs more atoms than there is room for. Lower the "
                "concentration or, if the data are rounded, give their resolution."
            )
        traces = {"atoms": np.diff(starts)}
        if state["shares_degree"]:
            traces["degree"] = self.ladder.degrees[parameters[:, RUNG].astype(np.int64)]
        else:
            traces["level_mean"] = parameters[:, LEVEL_MEAN]
            traces["level_deviation"] = parameters[:, LEVEL_DEVIATION]
        if state["concentration_spread"]:
            traces["concentration"] = parameters[:, CONCENTRATION]
        kept = np.array(atoms[: starts[-1]])
        kind = cd.Mixtures if state["axes"] == 1 else cd.TorusMixtures
        return cd.Block(kind(self.ladder.table, kept, starts, self.backend), traces)
