"""Petals stacked by speed class."""

from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from circdens.errors import InputError
from circdens.plots.density import Style
from circdens.plots.frame import Frame, add_legend, figure_of, legend_below, new_figure, panels
from circdens.plots.text import plain

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from circdens.analyses.wind import Rose

_HOLE = 0.17


def _petals(frame: Frame, rose: "Rose", level: float) -> tuple[list[Any], float]:
    from matplotlib import colormaps

    ax, axis, count = frame.ax, rose.axis, rose.shares.shape[0]
    laps, width = frame.laps(), frame.x(0.88 * axis.period / count)
    x = frame.x(np.concatenate([axis.sector_middles(count) + lap for lap in laps]))
    heights = np.tile(100 * rose.shares, (len(laps), 1))
    colours = colormaps["viridis"](np.linspace(0.95, 0.1, heights.shape[1]))
    entries, bottoms = list[Any](), heights.cumsum(axis=1) - heights
    for own, bottom, colour, name in zip(
        heights.T, bottoms.T, colours, rose.class_names, strict=True
    ):
        bars = ax.bar(x, own, width, bottom, color=colour, ec="white", linewidth=0.3, zorder=2)
        entries.append((bars[0], name))
    limits = [(sector.lower, sector.upper) for sector in rose.sectors(level)]
    lower, upper = 100 * np.tile(limits, (len(laps), 1)).T
    ax.vlines(x, lower, upper, color="white", linewidth=2, zorder=3)
    whiskers = ax.vlines(x, lower, upper, color="0.1", linewidth=1, zorder=3)
    counted = np.tile(100 * rose.observed.sum(axis=1), len(laps))
    (dots,) = ax.plot(x, counted, "o", ms=3.2, color="0.1", mfc="white", mew=0.8, zorder=4)
    entries += [(whiskers, f"{level * 100:g}% interval"), (dots, "counted")]
    return entries, float(max(upper.max(), counted.max()))


def plot_roses(
    roses: "Mapping[Any, Rose]",
    ax: "Axes | None" = None,
    *,
    level: float = 0.95,
    title: str | None = None,
    speed_label: str = "speed",
) -> "Axes":
    """A panel for each of some labelled roses, all to one scale. Returns the first axes."""
    if len({tuple(rose.classes) for rose in roses.values()}) != 1:
        raise InputError("Roses in one figure need the same classes. Give classes to each.")
    if is_one := len(roses) == 1:
        axes = [ax or new_figure(6.6, 5.2).add_subplot(projection="polar")]
    else:
        axes = panels(len(roses), is_polar=True, title=title)
    frames = list(map(Style("rose").frame, axes, (rose.axis for rose in roses.values())))
    drawn = list(map(partial(_petals, level=level), frames, roses.values()))
    entries, top = drawn[0][0], max(height for _, height in drawn)
    for frame, (label, rose) in zip(frames, roses.items(), strict=True):
        frame.finish(1.04 * top, "", hole=_HOLE * (1 if is_one else 1.5))
        frame.ax.set_xlabel("")
        frame.ax.yaxis.set_major_formatter("{x:g}%")
        quietest = rose.axis.sector_middles(len(rose.shares))[rose.shares.sum(axis=1).argmin()]
        frame.put_scale_at(float(quietest))
        calm = f"calm\n{rose.calm(level).value:.1%}"
        size = "x-small" if is_one else "xx-small"
        frame.ax.text(
            0.5, 0.5, calm, ha="center", va="center", fontsize=size, transform=frame.ax.transAxes
        )
        if not is_one:
            frame.as_panel(f"{label} (n = {rose.n:,})")
    if is_one:
        beside = {"loc": "center left", "bbox_to_anchor": (1.09, 0.5), "alignment": "left"}
        add_legend(axes[0], entries[-3::-1] + entries[-2:], title=speed_label, **beside)
        plain(axes[0].set_title(title or ""))
    else:
        legend_below(figure_of(axes[0]), entries, 7 if len(roses) > 4 else 5, speed_label)
    return axes[0]
