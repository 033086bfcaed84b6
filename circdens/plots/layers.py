"""The parts of a density plot."""

from typing import TYPE_CHECKING, Any

import numpy as np

from circdens.arrays import TAU, Array, wrap
from circdens.plots.frame import DATA_GREY, Frame
from circdens.plots.text import plain

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from circdens.results.fit import Fit

_NODES = 1200
_MOST_RUG_MARKS = 500


def curve_places(frame: Frame, fits: "list[Fit]") -> Array:
    """Places across the frame that resolve every fit."""
    period = frame.axis.period
    nodes = np.concatenate([fit.axis.from_radians(fit.shape.nodes(_NODES)) for fit in fits])
    places = frame.start + np.unique(np.append(wrap(nodes - frame.start, period), 0))
    laps = [places + lap for lap in frame.laps()] if frame.is_polar else [places]
    return np.append(laps, frame.stop)


def limits(fit: "Fit", places: Array, level: float, simultaneous: bool) -> Array:
    """The band. What dependence adds to it is measured with noise, which is evened out here."""
    from scipy.ndimage import gaussian_filter1d

    found, middle = np.array(fit.band(places, level, simultaneous)), fit.pdf(places) + 1e-300
    if fit.data.dependence.errors is None:
        return found
    return np.asarray(middle * gaussian_filter1d(found / middle, _NODES / 80, mode="wrap"))


def band(ax: "Axes", x: Any, lower: Any, upper: Any, colour: str) -> Any:
    return ax.fill_between(x, lower, upper, color=colour, alpha=0.22, linewidth=0, zorder=2)


def shared_area(frame: Frame, fits: "list[Fit]") -> Any:
    places = curve_places(frame, fits)
    shared = np.min([fit.pdf(places) for fit in fits], axis=0)
    style: dict[str, Any] = {"facecolor": "0.9", "edgecolor": "0.6", "hatch": "////"}
    return frame.ax.fill_between(frame.x(places), 0, shared, linewidth=0, zorder=1, **style)


def overlap(*pair: "Fit") -> float:
    """The size of that area."""
    axis = pair[0].axis
    places = axis.from_radians(np.linspace(0, TAU, 2**14, endpoint=False))
    return float(np.min([fit.pdf(places) for fit in pair], axis=0).mean() * axis.period)


def overlap_squares(ax: "Axes", names: list[str], fits: "list[Fit]") -> None:
    sizes = np.full((len(fits) - 1,) * 2, np.nan)
    for row, column in np.argwhere(np.tri(len(sizes))).tolist():
        size = sizes[row, column] = overlap(fits[row + 1], fits[column])
        shade = "white" if size > 0.6 else "black"
        ax.text(column, row, f"{size:.2f}", ha="center", va="center", color=shade, size="x-small")
    squares = ax.imshow(sizes, cmap="Blues", vmin=0, vmax=1)
    ax.figure.colorbar(squares, ax=ax, label="overlap", shrink=0.6)
    ax.set_yticks(range(len(sizes)), names[1:], fontsize="small")
    slanted: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
    ax.set_xticks(range(len(sizes)), names[:-1], fontsize="small", **slanted)
    ax.spines[:].set_visible(False)
    for label in ax.get_xticklabels() + ax.get_yticklabels():
        plain(label)


def histogram(fit: "Fit") -> tuple[Array, Array]:
    """Edges and heights, in the data's unit. Bins never split the cells of rounded data."""
    observations = fit.data.observations.evened()
    sites, counts = observations.sites, observations.counts
    wanted = 18 if fit.data.n < 60 else 24 if fit.data.n < 400 else 36 if fit.data.n < 5000 else 72
    if sites.binned:
        group = 1 if len(sites) <= 1.5 * wanted else round(len(sites) / wanted)
        firsts = np.arange(round(len(sites) / group)) * group
        edges = np.append(sites.nodes[firsts], sites.nodes[-1])
        totals = np.add.reduceat(counts, firsts)
    else:
        step = fit.data.lattices[0].uneven * sites.resolution  # Heaps lie inside bars.
        width = step * max(round(TAU / wanted / step), 1) if step else TAU / wanted
        edges = np.append(np.arange(round(TAU / width)) * width, TAU)
        start = -3 / 7 * step  # Nearly half a step, and whole days of a week.
        totals = np.histogram(wrap(sites.nodes - start), edges, weights=counts)[0]
        edges += start
    edges = fit.axis.from_radians(edges)
    return edges, totals / counts.sum() / np.diff(edges)


def bars(frame: Frame, edges: Array, heights: Array) -> tuple[Any, float]:
    """Their artist, and the height that they need."""
    # Each bar is traced through several points, so that it curves on a polar plot.
    outline = np.linspace(edges[:-1], edges[1:], 6, axis=1).ravel()
    period = frame.axis.period
    outline -= period * np.floor((edges[0] - frame.start) / period + 0.5)
    x = np.concatenate([outline + lap for lap in frame.laps()])
    y = np.resize(heights.repeat(6), len(x))
    style: dict[str, Any] = {"facecolor": DATA_GREY, "edgecolor": "none", "alpha": 0.8, "zorder": 1}
    return frame.ax.fill_between(frame.x(x), 0, y, **style), float(heights.max())


def rug(frame: Frame, fit: "Fit", colour: str, row: int, top: float) -> None:
    """A mark for each value of a small sample, unless rounding would pile the marks up."""
    data = fit.data
    is_coarse = data.lattices[0].step > fit.axis.period / 100
    if len(data.values) > _MOST_RUG_MARKS or is_coarse:
        return
    values = frame.start + wrap(data.values - frame.start, fit.axis.period)
    x = frame.x(np.concatenate([values + lap for lap in (frame.laps() if frame.is_polar else [0])]))
    mark = top * (-0.05 if frame.is_polar else 0.03)
    style = {"color": colour, "linewidth": 0.6, "alpha": 0.7, "zorder": 4, "clip_on": False}
    frame.ax.vlines(x, row * mark, (row + 0.9) * mark, **style)  # type: ignore[arg-type]


def rose(frame: Frame, fit: "Fit", sectors: int | None, level: float, colour: str) -> float:
    """A petal for each sector's percentage, with a whisker for its interval. Returns the top."""
    count = (8 if fit.axis.axial else 16) if sectors is None else sectors
    found, width = fit.sectors(count, level), fit.axis.period / count
    middles = np.concatenate([fit.axis.sector_middles(count) + lap for lap in frame.laps()])
    value, lower, upper = (
        np.resize([100 * getattr(sector, part) for sector in found], len(middles))
        for part in ("value", "lower", "upper")
    )
    x = frame.x(middles)
    frame.ax.bar(x, value, frame.x(0.9 * width), color=colour, alpha=0.6, zorder=2)
    frame.ax.vlines(x, lower, upper, color="0.15", linewidth=1.1, zorder=3)
    return float(upper.max())
