"""A Ramachandran plot: contours of a density on the torus, with the data and the margins."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from circdens.arrays import TAU
from circdens.plots import layers
from circdens.plots.frame import COLOURS, Frame, add_legend, label_axis, new_figure
from circdens.plots.text import plain

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from circdens.results.torus import TorusFit

_MOST_POINTS = 3000


def plot_torus(
    fit: "TorusFit",
    ax: "Axes | None" = None,
    *,
    levels: Sequence[float] = (0.5, 0.8, 0.95),
    level: float = 0.95,
    labels: tuple[str, str] | None = None,
    data: bool = True,
    color: str = COLOURS[0],
    title: str | None = None,
) -> "Axes":
    """Shade the smallest regions that hold each of `levels` of the mass, and return the axes.

    The margins have bands at `level`. `labels` names the two axes.
    """
    from matplotlib.colors import to_rgba
    from matplotlib.patches import Patch

    ax, axes = ax or new_figure(6, 6.3).add_subplot(), fit.data.axes
    levels, (nodes, values) = sorted(set(levels), reverse=True), fit.grid
    x, y = (axis.from_radians(np.append(n, TAU)) for axis, n in zip(axes, nodes, strict=True))
    closed = np.pad(values, (0, 1), mode="wrap").T * axes[0].scale * axes[1].scale
    heights = [fit.contour_height(share) * (1 + 1e-9 * i) for i, share in enumerate(levels)]
    shades = [to_rgba(color, alpha) for alpha in np.linspace(0.15, 0.65, len(levels))]
    ax.contourf(x, y, closed, [*heights, 2 * closed.max()], colors=shades)
    ax.contour(x, y, closed, heights, colors=color, linewidths=0.7)
    names = [f"{share:.0%} of the mass" for share in levels]
    entries: list[Any] = [(Patch(color=s), name) for s, name in zip(shades, names, strict=True)]
    if data:
        order = np.random.default_rng(0).permutation(len(fit.data.values))
        shown = fit.data.values[order[:_MOST_POINTS]]
        size = 5 if len(shown) < 1000 else 2
        dots = ax.scatter(shown[:, 0], shown[:, 1], size, color="0.1", alpha=0.55, linewidths=0)
        some = f"{len(shown):,} of " * (len(shown) < len(fit.data.values))
        entries.append((dots, f"data (n = {some}{fit.data.n:,})"))
    for number, line in enumerate((ax.xaxis, ax.yaxis)):
        label_axis(line, axes[number], axes[number].origin)
        if labels:
            plain(line.set_label_text(labels[number]))
    ax.set(xlim=(x[0], x[-1]), ylim=(y[0], y[-1]), box_aspect=1)
    add_legend(ax, entries[::-1], loc="upper center", bbox_to_anchor=(0.55, -0.11), ncols=2)
    top = _draw_margin(ax.inset_axes((0, 1.02, 1, 0.16), sharex=ax), fit, 0, level, color)
    _draw_margin(ax.inset_axes((1.02, 0, 0.16, 1), sharey=ax), fit, 1, level, color)
    if title:
        plain(top.set_title(title))
    return ax


def _draw_margin(ax: "Axes", fit: "TorusFit", axis: int, level: float, color: str) -> "Axes":
    margin = fit.marginal(axis)
    places = layers.curve_places(Frame(ax, margin.axis, margin.axis.origin), [margin])
    fill = ax.fill_betweenx if axis else ax.fill_between
    fill(places, *margin.band(places, level), color=color, alpha=0.22, linewidth=0)
    ax.plot(*(places, margin.pdf(places))[:: -1 if axis else 1], color=color, linewidth=1.2)
    (ax.set_xlim if axis else ax.set_ylim)(0, None)
    ax.set_axis_off()
    return ax
