"""Hand a fit to ArviZ."""

from typing import Any

import numpy as np

from circdens.arrays import TAU
from circdens.errors import InputError
from circdens.framework.diagnostics import probe_angles
from circdens.results.base import MAX_DRAWN_VALUES, BaseFit

_VALUES_AT_ONCE = 2**21


def to_datatree(fit: BaseFit) -> Any:
    """The density at the probe angles, the prior's parameters, and each observation's likelihood.

    That likelihood is per unit of the data. For a rounded value it is the mean over its cell.
    """
    if fit.diagnostics is None:
        raise InputError(f"This fit ({fit.result.method}) has no posterior draws.")
    data, shape = fit.data, (fit.chains, len(fit.drawn) // fit.chains, -1)
    repeats = data.counts.astype(np.int64) if (data.counts % 1 == 0).all() else None
    if len(fit.drawn) * (len(data.counts) if repeats is None else repeats.sum()) > MAX_DRAWN_VALUES:
        raise InputError(f"The pointwise log-likelihoods would pass {MAX_DRAWN_VALUES:,} values.")
    scale = np.prod([axis.scale for axis in data.axes])
    rows = np.arange(len(data.counts)).repeat(1 if repeats is None else repeats)
    sites, values = data.site_of_rows()[rows], data.values[rows]
    pointwise = np.empty((len(fit.drawn), len(rows)))
    parts = min(1 + pointwise.size // _VALUES_AT_ONCE, len(pointwise))
    for some in np.array_split(np.arange(len(fit.drawn)), parts):
        own = data.observations.log_ratios(fit.drawn.take(some))[:, sites]
        own += np.log(scale / TAU ** len(data.axes))
        pointwise[some] = own * data.counts if repeats is None else own
    probes = probe_angles(fit.observations)
    posterior = {name: trace.reshape(shape[:2]) for name, trace in fit.result.traces.items()}
    posterior["density"] = fit.drawn.pdf(probes).reshape(shape) * scale
    places = data.axes[0].from_radians(probes) if probes.ndim == 1 else np.arange(len(probes))
    coordinates, dimensions = {"probe": places}, {"density": ["probe"]}
    return from_groups(posterior, pointwise.reshape(shape), values, coordinates, dimensions)


def from_groups(
    posterior: dict[str, Any],
    pointwise: Any,
    values: Any,
    coordinates: dict[str, Any],
    dimensions: dict[str, list[str]],
) -> Any:
    try:
        from arviz_base import from_dict
    except ImportError:
        raise ImportError(
            'to_arviz needs ArviZ: install circdens with its "arviz" extra.'
        ) from None
    groups = {"log_likelihood": {"angle": pointwise}, "observed_data": {"angle": values}}
    dimensions = dimensions | {"angle": ["observation"]}
    return from_dict({"posterior": posterior, **groups}, coords=coordinates, dims=dimensions)
