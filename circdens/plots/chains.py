"""A look at how well the chains mixed."""

from typing import TYPE_CHECKING

import numpy as np

from circdens.errors import InputError
from circdens.framework.diagnostics import probe_angles, r_hat_and_ess
from circdens.plots.frame import COLOURS, new_figure

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from circdens.results.base import BaseFit

_RANK_BINS = 16


def plot_chains(fit: "BaseFit") -> "Figure":
    """Traces and rank histograms of the density where it mixed worst, and of each parameter.

    Chains that agree have traces that overlie each other, and flat histograms.
    """
    if fit.diagnostics is None:
        raise InputError(f"This fit ({fit.result.method}) has no chains.")
    probes = probe_angles(fit.observations)
    values = fit.drawn.pdf(probes).reshape(fit.chains, -1, len(probes))
    worst = r_hat_and_ess(values)[1].argmin()
    series = {"density at the\nworst probe": values[..., worst]}
    for name, trace in fit.result.traces.items():
        series[name.replace("_", " ")] = trace.reshape(fit.chains, -1)
    figure = new_figure(7.5, 0.6 + 1.5 * len(series))
    grid = figure.subplots(len(series), 2, squeeze=False, sharex="col", width_ratios=[3, 1])
    jitter = np.random.default_rng(0).random(values[..., 0].size)
    for (left, right), (name, draws) in zip(grid, series.items(), strict=True):
        ranks = np.lexsort([jitter, draws.ravel()]).argsort().reshape(draws.shape) / draws.size
        for chain, (trace, own_ranks) in enumerate(zip(draws, ranks, strict=True)):
            colour = COLOURS[chain % len(COLOURS)]
            left.plot(trace, color=colour, linewidth=0.5, alpha=0.7)
            right.hist(own_ranks, _RANK_BINS, range=(0, 1), histtype="step", color=colour)
        left.set_ylabel(name)
        right.set_yticks([])
    grid[-1, 0].set_xlabel("draw")
    grid[-1, 1].set_xlabel("rank among all chains")
    figure.suptitle(
        f"R-hat {fit.diagnostics.r_hat:.3f}, effective sample size {fit.diagnostics.ess:,.0f}"
    )
    return figure
