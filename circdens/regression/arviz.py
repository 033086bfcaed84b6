"""Hand a regression to ArviZ."""

from typing import Any

import numpy as np

from circdens.arrays import circle_grid
from circdens.errors import InputError
from circdens.framework.regressors import Design
from circdens.regression.model import Regression, density_at
from circdens.results.arviz import from_groups
from circdens.results.base import MAX_DRAWN_VALUES

_CHAINS, _DRAWS, _PROBES = 2, 600, 12


def to_datatree(model: Regression) -> Any:
    """The draws are independent. They are laid out as two chains, which ArviZ's checks need."""
    data, units, axis = model.data, model.units, model.data.axes[0]
    if _DRAWS * max(len(data.values), len(units["sizes"]) * model.nodes) > MAX_DRAWN_VALUES:
        raise InputError(f"The draws for every row would pass {MAX_DRAWN_VALUES:,} values.")
    design = Design(model.terms.columns(units["values"]), units["subjects"])
    drawn = model.regressor.densities(model.state, design, circle_grid(model.nodes), _DRAWS)
    drawn = drawn[np.random.default_rng(0).permutation(_DRAWS)] / axis.period
    drawn = drawn.reshape(_CHAINS, -1, *drawn.shape[1:])
    likelihoods = density_at(drawn, units["of_rows"], axis.to_radians(data.values))
    return from_groups(
        {"density": drawn[..., :: model.nodes // _PROBES]},
        np.log(likelihoods, dtype=float) * data.counts,
        data.values,
        {"probe": axis.from_radians(circle_grid(_PROBES))},
        {"density": ["group", "probe"]},
    )
