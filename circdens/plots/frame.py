"""Axes that are laid out and labelled in the data's own unit."""

import base64
import io
import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, cast

import attrs
import numpy as np

from circdens.arrays import TAU, Array
from circdens.data import labels
from circdens.data.units import Axis
from circdens.errors import InputError
from circdens.plots.text import plain

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from matplotlib.projections.polar import PolarAxes

COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#8C6D31")
"""Told apart by readers with the common kinds of colour blindness."""
DASHES = ("-", "--", "-.", ":")
DATA_GREY, GRID_GREY = "0.82", "0.88"
NIGHT = "#27335C"
MAX_PANELS = 60
HOLE = 0.3
"""The radius of a polar plot's zero line, as a share of the density axis."""


def new_figure(width: float, height: float, title: str | None = None) -> "Figure":
    from matplotlib import pyplot

    figure = pyplot.figure(figsize=(width, height))
    figure.set_layout_engine("constrained", w_pad=0.08, h_pad=0.06)
    if title:
        plain(figure.suptitle(title))
    return figure


def panels(count: int, *, is_polar: bool, title: str | None = None) -> "list[Axes]":
    """A figure of small plots that is as wide as a journal's page."""
    if count > MAX_PANELS:
        raise InputError(
            f"A figure can have {MAX_PANELS} panels, not {count:,}. Plot fewer groups."
        )
    across = count if count < 4 else 2 if count == 4 else 3 if count <= 12 else 4
    down, side = math.ceil(count / across), min(7.2 / across, 3.3)
    height = side + 0.15 if is_polar else 0.6 * side + 0.3
    figure = new_figure(side * across, 0.7 + down * height, title)
    projection = "polar" if is_polar else None
    return [figure.add_subplot(down, across, n + 1, projection=projection) for n in range(count)]


def figure_of(ax: "Axes") -> "Figure":
    return cast("Figure", ax.get_figure(root=True))


def as_html(draw: "Callable[[Axes], object]") -> str:
    """A small polar picture for a notebook. pyplot does not know of it, so it is shown once."""
    from matplotlib.figure import Figure

    figure, picture = Figure(figsize=(4.6, 4.9), layout="constrained"), io.BytesIO()
    draw(figure.add_subplot(projection="polar"))
    figure.savefig(picture, format="png", dpi=90)
    return f'<img src="data:image/png;base64,{base64.b64encode(picture.getvalue()).decode()}">'


def add_legend(ax: "Axes | Figure", entries: list[tuple["Artist", str]], **where: Any) -> None:
    # Labels are set afterwards, because matplotlib drops those that start with an underscore.
    legend = ax.legend(
        [h for h, _ in entries], ["x"] * len(entries), frameon=False, fontsize="small", **where
    )
    for text, (_, label) in zip(legend.get_texts(), entries, strict=True):
        text.set_text(label)
        plain(text)
    plain(legend.get_title())


def legend_below(figure: "Figure", entries: list[Any], most: int, title: str | None = None) -> None:
    """With at most so many entries in a row."""
    across = min(len(entries), most)
    add_legend(figure, entries, loc="outside lower center", ncols=across, title=title)


def label_axis(line: Any, axis: Axis, start: float) -> None:
    """Give a straight matplotlib axis one period of ticks, and the unit's name."""
    line.set_ticks(*labels.ticks(axis.unit, start, start + axis.period))
    plain(line.set_label_text(axis.unit.name))


@attrs.frozen
class Frame:
    """Where values of an axis fall on a plot that shows one period from `start`."""

    ax: "Axes"
    axis: Axis
    start: float

    @property
    def is_polar(self) -> bool:
        return self.ax.name == "polar"

    @property
    def stop(self) -> float:
        """A polar plot goes round once, so it shows axial data twice."""
        return self.start + (self.axis.unit.period if self.is_polar else self.axis.period)

    def x(self, values: Array | float) -> Array:
        return np.asarray(values * (TAU / self.axis.unit.period if self.is_polar else 1))

    def laps(self) -> Array:
        """Shifts that repeat something drawn over one period across the whole frame."""
        turns = np.arange(1 + self.axis.axial) if self.is_polar else np.arange(-1, 2)
        return self.axis.period * turns

    def finish(self, top: float, label: str, *, hole: float = HOLE) -> None:
        from matplotlib.ticker import MaxNLocator

        ax, unit = self.ax, self.axis.unit
        ax.set_ylim(0, top)
        ax.set_axisbelow(True)
        if not self.is_polar:
            label_axis(ax.xaxis, self.axis, self.start)
            ax.set_xlim(self.start, self.stop)
            ax.set_ylabel(label)
            ax.spines[["top", "right"]].set_visible(False)
            return
        polar = cast("PolarAxes", ax)
        polar.set_theta_zero_location(cast(Any, unit.zero[0].upper()))
        polar.set_theta_direction(-1 if unit.clockwise else 1)
        places, names = labels.ticks(unit, 0, unit.period * 0.999)
        polar.set_xticks(self.x(places), names)
        polar.set_xlim(0, TAU)
        polar.set_rorigin(-hole * top)
        polar.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 2.5, 5, 10], prune="lower"))
        polar.set_ylim(0, top)
        polar.tick_params(axis="y", labelsize="x-small", labelcolor="0.35")
        polar.tick_params(axis="x", pad=6)
        polar.grid(color=GRID_GREY, linewidth=0.6)
        for spine in polar.spines.values():
            spine.set(color="0.6", linewidth=0.7)
        plain(polar.set_xlabel(f"{unit.name}; {label}" if unit.name else label, fontsize="small"))

    def shade_night(self) -> list[tuple[Any, str]]:
        """In sun time, with a lighter shade for twilight. Returns the legend's entries."""
        from matplotlib.patches import Patch

        if self.axis.unit.clock != "sun":
            return []
        style: dict[str, Any] = {"color": NIGHT, "linewidth": 0, "zorder": 0}
        for lap in range(-2, 2):
            for span in ((17, 31), (19, 29)):
                ends = np.clip(np.add(span, 24 * lap), self.start, self.stop)
                if np.ptp(ends):
                    places = self.x(np.linspace(ends[0], ends[1], 60))
                    across = self.ax.get_xaxis_transform()
                    self.ax.fill_between(places, 0, 1, alpha=0.07, transform=across, **style)
        return [(Patch(alpha=0.07, **style), "twilight"), (Patch(alpha=0.135, **style), "night")]

    def as_panel(self, title: str) -> None:
        """Make a finished plot fit a small space. The figure carries the axes' names."""
        ax = self.ax
        plain(ax.set_title(title, fontsize="small"))
        ax.set(xlabel="", ylabel="")
        ax.tick_params(labelsize="x-small")
        places, names = ax.get_xticks(), [label.get_text() for label in ax.get_xticklabels()]
        every = 1 if self.axis.unit.style == "week" else 3 if len(places) > 11 else 2
        ax.set_xticks(places, [name * (n % every == 0) for n, name in enumerate(names)])
        if self.is_polar:
            ax.tick_params(axis="x", pad=0)
            ax.tick_params(axis="y", labelsize="xx-small")

    def below_labels(self) -> dict[str, Any]:
        """Where a legend goes."""
        from matplotlib.transforms import offset_copy

        figure = figure_of(self.ax)
        if not figure.get_layout_engine():  # Nothing will make room for it below.
            if not self.is_polar:
                return {"loc": "best", "ncols": 1}
            if self.ax.get_position().y0 * figure.get_figheight() < 1:  # inches
                return {"loc": "upper left", "bbox_to_anchor": (0.85, 0.05), "ncols": 1}
        points = -38 if self.is_polar else -32
        drop = offset_copy(self.ax.transAxes, figure, y=points, units="points")
        below = {"loc": "upper center", "bbox_to_anchor": (0.5, 0), "bbox_transform": drop}
        return below if figure.get_layout_engine() else below | {"ncols": 1}

    def put_scale_at(self, value: float) -> None:
        """Write a polar plot's scale between two spokes, near this value."""
        if self.is_polar:
            degrees = 360 * value / self.axis.unit.period
            cast("PolarAxes", self.ax).set_rlabel_position(45 * (degrees // 45) + 22.5)
