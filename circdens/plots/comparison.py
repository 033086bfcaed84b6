"""Two densities above their difference."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from circdens.plots import layers
from circdens.plots.density import Style, named_fits, plot
from circdens.plots.frame import figure_of, legend_below, new_figure
from circdens.plots.text import plain

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from circdens.results.fit import Fit


def plot_comparison(
    fits: "Mapping[Any, Fit]",
    band: Callable[[Any, float], Any],
    title: str | None = None,
    **options: Any,
) -> "Figure":
    if len(fits) > 2:
        return figure_of(plot(fits, overlap=True, title=title, **options))
    figure, named, style = new_figure(6.4, 5.6, title), named_fits(fits), Style(**options)
    axes = figure.subplots(2, height_ratios=[3, 2])
    top, frame = (style.frame(ax, named[0][1].axis) for ax in axes)
    entries = style.draw(top, named, overlap=True)
    top.ax.set_xlabel("")

    ax, places = frame.ax, layers.curve_places(frame, list(fits.values()))
    value, lower, upper = band(places, style.level)
    ax.axhline(0, color="0.4", linewidth=0.8)
    ax.plot(places, value, color="0.1", linewidth=1.5, zorder=3)
    shaded = layers.band(ax, places, lower, upper, "0.3")
    entries.append((shaded, f"{style.level * 100:g}% simultaneous band"))
    if (is_clear := (lower > 0) | (upper < 0)).any():
        marks = ax.fill_between(
            places, 0, 0.04, is_clear, color="0.1", linewidth=0, transform=ax.get_xaxis_transform()
        )
        entries.append((marks, "where they differ"))
    frame.shade_night()
    frame.finish(reach := 1.15 * max(-lower.min(), upper.max()), "difference")
    ax.set_ylim(-reach, reach)
    plain(ax.set_title(f"{named[0][0]} less {named[1][0]}", loc="left", fontsize="small"))
    legend_below(figure, entries, 3)
    figure.align_ylabels()
    return figure
