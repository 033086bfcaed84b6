"""Everything that one chain knows, in the form that portable code reads."""

from typing import Annotated, NamedTuple

import numpy as np

from circdens.compute.kernels import Table
from circdens.kit import Array, Integers
from circdens_builtin.priors.mixture import MAX_ATOMS

SLOTS = 2 * MAX_ATOMS + 4
"""Room for every atom, a proposed change to each, and a few spares."""
MOST_AXES = 2
MOST_LEVELS = MOST_AXES + 1
"""An atom's levels are its log sharpness on each axis, and then any that its family adds."""

_ByAxis = Annotated[Array, float, MOST_AXES]
_ByLevel = Annotated[Array, float, MOST_LEVELS]
_ByAtomAndAxis = Annotated[Array, float, SLOTS, MOST_AXES]


class Sample:
    node_count: Annotated[Integers, int, MOST_AXES]
    binned: Annotated[Integers, int, MOST_AXES]
    observed: float


class Prior:
    shares_degree: int
    own_levels: int
    """How many of an atom's levels are its own."""
    flat_base: int
    """Whether an atom from the prior has a uniform mean."""
    # The `Ceiling` on each axis.
    top_level: _ByAxis
    dip: _ByAxis
    cell_middle: _ByAxis
    cell_width: _ByAxis
    # The `SharpnessLaw`.
    typical: _ByLevel
    scale: _ByLevel
    variety: _ByLevel
    variety_spread: float
    # The `DirichletProcess`.
    typical_concentration: float
    concentration_spread: float
    most_concentration: float


class Proposal:
    """Some atoms leave, and those staged just past the last atom take their place."""

    leaving_count: int
    leaving: Annotated[Integers, int, SLOTS]
    staged_count: int
    copied_from: Annotated[Integers, int, SLOTS]


class Tempering:
    power: float
    """Of the likelihood: below 1 in a replica, or in the warm-up."""
    log_likelihood: float


class State:
    """The fields of a chain's record: its parts, its hyperparameters and its atoms."""

    sample: Sample
    prior: Prior
    proposal: Proposal
    tempering: Tempering
    random: np.uint64
    sweeps: int
    overflowed: int
    """Set if a sampler with seating ran out of slots."""

    concentration: float
    rung: int
    level_mean: _ByLevel
    level_deviation: _ByLevel

    dust: float
    anchored: int
    """Set while `mass` holds the masses' anchors."""
    atoms: int
    mass: Annotated[Array, float, SLOTS]
    location: _ByAtomAndAxis
    level: Annotated[Array, float, SLOTS, MOST_LEVELS]
    # These three follow from an atom's levels and location.
    row: _ByAtomAndAxis
    centre: _ByAtomAndAxis
    spread: _ByAtomAndAxis
    odds: Annotated[Array, float, SLOTS]
    """Of being picked, or another figure that a move keeps for each atom."""


LOG_DENSITY, CUMULATIVE_MASS = range(2)
"""The rows of `Mixture.base`."""


class Mixture(NamedTuple):
    """One chain's state, its model as tables, and its working space."""

    state: State
    table: Table
    rungs: Array
    log_rung_prior: Array
    base: Array
    nodes: Array  # (axis, node)
    members: Integers  # (axis, observation)
    counts: Array
    effort: Array  # empty if it is even
    uniform: Array  # the uniform density's column
    columns: Array  # (atom, observation): each atom's likelihood
    density: Array  # the mixture's likelihood
    trial: Array
    work: Array
