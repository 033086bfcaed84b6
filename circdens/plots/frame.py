"""Axes that are laid out and labelled in the data's own unit."""

from typing import TYPE_CHECKING, Any, cast

import attrs
import numpy as np

from circdens.arrays import TAU, Array
from circdens.data import labels
from circdens.data.units import Axis

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from matplotlib.projections.polar import PolarAxes

COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#8C6D31")
"""Told apart by readers with the common kinds of colour blindness."""
DASHES = ("-", "--", "-.", ":")
DATA_GREY, GRID_GREY = "0.82", "0.88"
HOLE = 0.3
"""The radius of a polar plot's zero line, as a share of the density axis."""


def new_figure(width: float, height: float) -> "Figure":
    from matplotlib import pyplot

    return pyplot.figure(figsize=(width, height), layout="constrained")


def plain(text: "Any") -> None:
    """Keep matplotlib from reading a user's words as mathematics."""
    text.set_parse_math(False)
    text.set_usetex(False)


def add_legend(ax: "Axes | Figure", entries: list[tuple["Artist", str]], **where: Any) -> None:
    # Labels are set afterwards, because matplotlib drops those that start with an underscore.
    legend = ax.legend(
        [h for h, _ in entries], ["x"] * len(entries), frameon=False, fontsize="small", **where
    )
    for text, (_, label) in zip(legend.get_texts(), entries, strict=True):
        text.set_text(label)
        plain(text)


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
        return np.asarray(
            np.asarray(values) * (TAU / self.axis.unit.period if self.is_polar else 1)
        )

    def laps(self) -> Array:
        """Shifts that repeat something drawn over one period across the whole frame."""
        return self.axis.period * (
            np.arange(1 + self.axis.axial) if self.is_polar else np.arange(-1, 2)
        )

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

    def below_labels(self) -> dict[str, Any]:
        """Where a legend goes."""
        from matplotlib.transforms import offset_copy

        drop = offset_copy(
            self.ax.transAxes,
            self.ax.get_figure(root=True),
            y=-38 if self.is_polar else -32,
            units="points",
        )
        return {"loc": "upper center", "bbox_to_anchor": (0.5, 0), "bbox_transform": drop}

    def put_scale_at(self, value: float) -> None:
        """Write a polar plot's scale between two spokes, near this value."""
        if self.is_polar:
            degrees = 360 * value / self.axis.unit.period
            cast("PolarAxes", self.ax).set_rlabel_position(45 * (degrees // 45) + 22.5)
