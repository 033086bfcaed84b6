"""Plots of one or several fits on the circle."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal

import attrs
import numpy as np

from circdens.data import labels
from circdens.data.places import check_comparable, read_places
from circdens.data.units import Axis
from circdens.errors import InputError
from circdens.plots import layers
from circdens.plots.frame import (
    COLOURS,
    DASHES,
    HOLE,
    Frame,
    add_legend,
    figure_of,
    legend_below,
    new_figure,
    panels,
)
from circdens.plots.text import plain

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from circdens.results.fit import Fit

KINDS = ("polar", "linear", "rose")
_MOST_CURVES, _MOST_BANDS, _MOST_IN_MATRIX = 3, 4, 6
_ROSE_HOLE = 0.04
Named = list[tuple[str, "Fit"]]
Entries = list[tuple[Any, str]]


def plot(
    fits: "Fit | Sequence[Fit] | Mapping[Any, Fit]",
    ax: "Axes | None" = None,
    *,
    kind: Literal["polar", "linear", "rose"] | None = None,
    level: float = 0.95,
    simultaneous: bool = False,
    centre: float | str | None = None,
    overlap: bool = False,
    data: bool = True,
    sectors: int | None = None,
    color: str | None = None,
    title: str | None = None,
) -> "Axes":
    """Draw estimates with their bands and data, and return the axes.

    Unless `ax` is given, more than three fits or several roses get a panel each, and an overlap of
    more than two is a matrix of pairs. The first of the figure's axes is then returned.

    Args:
        fits: One fit, a list, or a mapping from label to fit.
        ax: Axes to draw on. A polar plot or a rose needs polar ones.
        kind: By default polar, or linear on ordinary axes and for an overlap.
        centre: The middle of a linear plot: "noon", "midnight" or any value.
        overlap: Whether to shade the area under all the estimates.
        data: Whether to show the observations.
        sectors: The sectors of a rose, as for `Fit.sectors`: by default 16, or 8 for axial data,
            whose sectors each get two petals.
    """
    named = named_fits(fits)
    first, data = named[0][1], data and all(fit.result.shows_data for _, fit in named)
    has_panels = ax is None and len(named) > (1 if kind == "rose" else _MOST_CURVES)
    is_linear = overlap or centre is not None or (has_panels and first.axis.unit.is_time)
    is_linear = is_linear if ax is None else ax.name != "polar"
    kind = kind or ("linear" if is_linear else "polar")
    style = Style(kind, level, simultaneous, centre, data, sectors, color)
    if overlap and ax is None and len(named) > 2:
        return _matrix(named, attrs.evolve(style, kind="linear"), title)
    if has_panels:
        return draw_panels(named, style, title)
    frame = style.frame(ax, first.axis)
    if entries := style.draw(frame, named, overlap=overlap):
        place = {"ncols": min(len(entries), 3)} | frame.below_labels()
        add_legend(frame.ax, entries, **place)
    if title:
        plain(frame.ax.set_title(title))
    return frame.ax


def named_fits(fits: "Fit | Sequence[Fit] | Mapping[Any, Fit]") -> Named:
    if isinstance(fits, Mapping):
        named = [(str(label), fit) for label, fit in fits.items()]
    elif isinstance(fits, Sequence):
        named = [(f"fit {number}", fit) for number, fit in enumerate(fits, 1)]
    else:
        named = [("estimate", fits)]
    if not named:
        raise InputError("There are no fits to plot.")
    check_comparable(*(fit for _, fit in named))
    return named


def start_of(axis: Axis, centre: float | str | None) -> float:
    """Where a linear plot begins."""
    if centre is None:
        return axis.origin
    named = {"noon": axis.period / 2, "midnight": 0.0}
    return float(read_places(named.get(str(centre), centre), axis)) - axis.period / 2


def _sized(label: str, fit: "Fit") -> str:
    return f"{label} (n = {fit.data.n:,})" if fit.result.shows_data else label


@attrs.frozen
class Style:
    kind: str = "linear"
    level: float = 0.95
    simultaneous: bool = False
    centre: float | str | None = None
    data: bool = True
    sectors: int | None = None
    color: str | None = None

    def frame(self, ax: "Axes | None", axis: Axis) -> Frame:
        if (kind := self.kind) not in KINDS:
            raise InputError(f"kind must be one of {', '.join(KINDS)}; not {kind!r}.")
        if ax is None:
            size = (6.4, 4) if kind == "linear" else (5.2, 5.7)
            ax = new_figure(*size).add_subplot(projection=None if kind == "linear" else "polar")
        if (ax.name == "polar") == (kind == "linear"):
            raise InputError(
                'A polar plot or a rose needs axes made with projection="polar"; '
                "a linear plot needs ordinary ones."
            )
        return Frame(ax, axis, start_of(axis, self.centre if kind == "linear" else None))

    def interval(self, fit: "Fit") -> str:
        return f"{self.level * 100:g}% {'simultaneous ' * self.simultaneous}{fit.result.interval}"

    def measure(self, fit: "Fit") -> str:
        """What the heights are."""
        if self.kind == "rose":
            return f"% in each sector, with {self.interval(fit)} interval"
        return f"density per {labels.per(fit.axis.unit)}"

    def draw(self, frame: Frame, named: Named, *, overlap: bool = False) -> Entries:
        """Fill the frame, and return the legend's entries."""
        group = [fit for _, fit in named]
        colours = [self.color] * len(group) if self.color else COLOURS
        quietest = group[0].shape.values.argmin() / len(group[0].shape.values)
        frame.put_scale_at(frame.axis.origin + quietest * frame.axis.period)
        if self.kind == "rose":
            if len(group) > 1:
                raise InputError("A rose shows one fit. Give each group its own axes.")
            top = layers.rose(frame, group[0], self.sectors, self.level, colours[0])
            frame.finish(1.05 * top, self.measure(group[0]), hole=_ROSE_HOLE)
            return []
        entries, top = self._curves(frame, named, colours)
        if overlap:
            entries.append((layers.shared_area(frame, group), "overlap"))
        data = self.data and all(fit.result.shows_data for fit in group)
        if data and len(group) == 1:
            bars, tallest = layers.bars(frame, *layers.histogram(group[0]))
            entries.append((bars, _sized("data", group[0])))
            top = max(top, tallest)
        for row, fit in enumerate(group[:_MOST_BANDS] if data else []):
            layers.rug(frame, fit, colours[row] if len(group) > 1 else "0.2", row, top)
        entries += frame.shade_night()
        frame.finish(1.05 * top, self.measure(group[0]))
        return entries

    def _curves(self, frame: Frame, named: Named, colours: Sequence[str]) -> tuple[Entries, float]:
        """Each estimate and, unless they are many, its band. And the height that they need."""
        entries: Entries = []
        top = 0.0
        for number, (label, fit) in enumerate(named):
            places, colour = layers.curve_places(frame, [fit]), colours[number % len(colours)]
            x, highest = frame.x(places), fit.pdf(places)
            dash = DASHES[number % len(DASHES)]
            (line,) = frame.ax.plot(x, highest, color=colour, linewidth=1.8, ls=dash, zorder=3)
            entries.append((line, label if len(named) == 1 else _sized(label, fit)))
            if fit.result.draws and len(named) <= _MOST_BANDS:
                lower, highest = layers.limits(fit, places, self.level, self.simultaneous)
                band = layers.band(frame.ax, x, lower, highest, colour)
                if len(named) == 1:
                    entries.append((band, f"{self.interval(fit)} band"))
            top = max(top, highest.max())
        return entries, top


def draw_panels(named: Named, style: Style, title: str | None) -> "Axes":
    """A panel for each fit, all to one scale."""
    axes = panels(len(named), is_polar=style.kind != "linear", title=title)
    frames = [style.frame(ax, fit.axis) for ax, (_, fit) in zip(axes, named, strict=True)]
    for frame, (_, fit) in zip(frames, named, strict=True):
        entries = style.draw(frame, [("estimate", fit)])
    top, first = max(ax.get_ylim()[1] for ax in axes), named[0][1]
    for frame, (label, fit) in zip(frames, named, strict=True):
        frame.finish(top, "", hole=_ROSE_HOLE if style.kind == "rose" else HOLE)
        frame.as_panel(_sized(label, fit))
    label_figure(axes[0], entries, first.axis, style.measure(first))
    return axes[0]


def label_figure(ax: "Axes", entries: Entries, axis: Axis, measure: str) -> None:
    """One legend for all the panels, which has the horizontal axis's name as its title."""
    figure, name = figure_of(ax), axis.unit.name
    if ax.name == "polar":
        name = f"{name}; {measure}"
    else:
        figure.supylabel(measure, fontsize="medium")
    if not entries:
        plain(figure.supxlabel(name, fontsize="small"))
        return
    entries = [(artist, label.partition(" (n =")[0]) for artist, label in entries]
    legend_below(figure, entries, len(entries), name)


def _matrix(named: Named, style: Style, title: str | None) -> "Axes":
    """Each pair's shaded overlap and its size; or for many groups, the sizes alone."""
    count, axis = len(named), named[0][1].axis
    if count > _MOST_IN_MATRIX:
        side = min(3 + 0.35 * count, 12)
        ax = new_figure(side + 1, side, title).add_subplot()
        layers.overlap_squares(ax, [_sized(*own) for own in named], [fit for _, fit in named])
        return ax
    figure, frames = new_figure(7.2, 1 + 5.2 * (count - 1) / count, title), []
    for row, column in zip(*np.tril_indices(count), strict=True):
        frame = style.frame(figure.add_subplot(count, count, int(row * count + column + 1)), axis)
        own = attrs.evolve(style, color=COLOURS[row])
        if row == column:
            entries, heading = own.draw(frame, [("estimate", named[row][1])]), _sized(*named[row])
        else:
            pair = [named[number][1] for number in (column, row)]
            shaded = layers.shared_area(frame, pair)
            heading = f"overlap {layers.overlap(*pair):.2f}"
            for number, fit in zip((column, row), pair, strict=True):
                places = layers.curve_places(frame, [fit])
                frame.ax.plot(places, fit.pdf(places), color=COLOURS[number], linewidth=1.2)
            frame.shade_night()
        frames.append((frame, heading, row == count - 1, column == 0))
    top = max(frame.ax.get_ylim()[1] for frame, *_ in frames)
    for frame, heading, is_lowest, is_first in frames:
        frame.finish(top, "")
        frame.as_panel(heading.replace(" (n", "\n(n") if count > 4 else heading)
        frame.ax.tick_params(labelbottom=is_lowest, labelleft=is_first)
        frame.ax.tick_params(axis="x", labelrotation=90 * (count > 3))
    label_figure(frames[0][0].ax, [*entries, (shaded, "overlap")], axis, style.measure(named[0][1]))
    return frames[0][0].ax
