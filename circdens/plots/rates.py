"""Tuning curves."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from circdens.plots import layers
from circdens.plots.density import Style, label_figure
from circdens.plots.frame import COLOURS, add_legend, panels
from circdens.plots.text import plain

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from circdens.analyses.neurons import Tuning

_MEASURE = "events a second"


def plot_rates(
    cells: "Mapping[Any, Tuning]",
    ax: "Axes | None" = None,
    *,
    kind: str | None = None,
    level: float = 0.95,
    title: str | None = None,
) -> "Axes":
    """Each panel has its own scale, since cells' rates differ so much."""
    style = Style(kind or ("polar" if ax and ax.name == "polar" else "linear"))
    is_one, is_polar = len(cells) == 1, style.kind != "linear"
    axes = [ax] if is_one else panels(len(cells), is_polar=is_polar, title=title)
    frames = list(map(style.frame, axes, (cell.fit.axis for cell in cells.values())))
    for frame, (label, cell) in zip(frames, cells.items(), strict=True):
        places = layers.curve_places(frame, [cell.fit])
        rates, (lower, upper) = cell.rate(places), cell.band(places, level)
        (line,) = frame.ax.plot(frame.x(places), rates, color=COLOURS[0], linewidth=1.8, zorder=3)
        band = layers.band(frame.ax, frame.x(places), lower, upper, COLOURS[0])
        bars, tallest = layers.bars(frame, *cell.counted())
        entries = [(line, "rate"), (band, f"{level * 100:g}% credible band"), (bars, "counted")]
        frame.finish(1.05 * max(upper.max(), tallest), _MEASURE)
        if not is_one:
            frame.as_panel(f"{label} (log BF {cell.log_bayes_factor:.1f})")
    if is_one:
        add_legend(frame.ax, entries, ncols=3, **frame.below_labels())
        plain(frame.ax.set_title(title or ""))
    else:
        label_figure(frame.ax, entries, frame.axis, _MEASURE)
    return frames[0].ax
