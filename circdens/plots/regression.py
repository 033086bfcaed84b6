"""A density against a covariate: panels by level, a heat map, or one answer's curve."""

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from circdens.arrays import centred
from circdens.data import labels
from circdens.data.groups import tidy_label
from circdens.data.units import Axis
from circdens.errors import InputError
from circdens.plots import layers
from circdens.plots.density import Style, draw_panels, start_of
from circdens.plots.frame import COLOURS, add_legend, figure_of, label_axis, new_figure
from circdens.plots.text import plain

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from circdens.regression.model import Regression

_MOST_CURVES = 3


def plot_regression(
    model: "Regression",
    against: str | None,
    answer: Any,
    *,
    at: Mapping[str, Any] | None = None,
    subject: Any = None,
    level: float = 0.95,
    centre: float | str | None = None,
    title: str | None = None,
    label: str | None = None,
) -> "Figure":
    names = [against] if against else [covariate.name for covariate in model.terms.covariates]
    style, where = Style(level=level, centre=centre), {"at": at, "subject": subject}
    if not names:
        if answer:
            raise InputError("An answer is drawn against a covariate, and this model has none.")
        fit = model.at(None, subject)
        return figure_of(fit.plot(kind="linear", level=level, centre=centre, title=title))
    if len(names) == 1 and not answer and model.covariate(names[0]).is_discrete:
        return figure_of(draw_panels(_levels(model, names[0], where), style, title))
    across = min(len(names), 2)
    down = math.ceil(len(names) / across)
    figure = new_figure(7.2 if across > 1 else 5.4, 3.2 * down, title)
    for number, name in enumerate(names, 1):
        ax, covariate = figure.add_subplot(down, across, number), model.covariate(name)
        if answer:
            _answer(ax, model, name, answer, style, where)
            label = label or (answer.replace("_", " ") if isinstance(answer, str) else "value")
            plain(ax.set_ylabel(f"{label}, with {level * 100:g}% interval"))
        elif covariate.is_discrete and len(covariate.grid(0)) <= _MOST_CURVES:
            frame = style.frame(ax, model.data.axes[0])
            entries = style.draw(frame, _levels(model, name, where))
            _thin_ticks(ax)
            ax.set_ylim(0, 1.3 * ax.get_ylim()[1])
            place = {"loc": "upper center", "borderaxespad": 0, "columnspacing": 1}
            add_legend(ax, entries, ncols=min(len(entries), 3), title=name, **place)
        else:
            _heat_map(ax, model, name, centre, where)
    return figure


def _levels(model: "Regression", name: str, where: dict[str, Any]) -> list[tuple[str, Any]]:
    return [(tidy_label(level), fit) for level, fit in model.across(name, **where).items()]


def _thin_ticks(ax: "Axes") -> None:
    for tick in ax.get_xticklabels()[1::2]:
        tick.set_visible(False)


def _label_covariate(line: Any, model: "Regression", name: str) -> None:
    covariate = model.covariate(name)
    if axis := getattr(covariate, "axis", None):
        label_axis(line, axis, axis.origin)
    elif covariate.is_discrete:
        line.set_ticks(range(len(levels := covariate.grid(0))), list(map(tidy_label, levels)))
        for tick in line.get_ticklabels():
            plain(tick)
    plain(line.set_label_text(name))


def _heat_map(
    ax: "Axes", model: "Regression", name: str, centre: Any, where: dict[str, Any]
) -> None:
    axis, is_discrete = model.data.axes[0], model.covariate(name).is_discrete
    start, fits = start_of(axis, centre), model.across(name, points=37, **where)
    places = np.linspace(start, start + axis.period, 241)
    heights = np.array([fit.pdf(places) for fit in fits.values()])
    rows = np.arange(len(fits)) if is_discrete else np.array(list(fits))
    shading: Any = "nearest" if is_discrete else "gouraud"
    mesh = ax.pcolormesh(places, rows, heights, shading=shading, vmin=0, rasterized=True)
    ax.figure.colorbar(mesh, ax=ax, label=f"density per {labels.per(axis.unit)}")
    label_axis(ax.xaxis, axis, start)
    _thin_ticks(ax)
    _label_covariate(ax.yaxis, model, name)


def _answer(
    ax: "Axes", model: "Regression", name: str, answer: Any, style: Style, where: dict[str, Any]
) -> None:
    curve, axis = model.curve(answer, name, style.level, **where), model.data.axes[0]
    value, lower, upper = (np.array(curve[key]) for key in ("value", "lower", "upper"))
    if answer in ("mean_direction", "peak"):
        turned = np.unwrap(value, period=axis.period)
        middle = start_of(axis, style.centre) + axis.period / 2
        turned += middle + centred(turned.mean() - middle, axis.period) - turned.mean()
        value, lower, upper = turned, lower + turned - value, upper + turned - value
        _label_places(ax, axis, lower.min(), upper.max())
    if model.covariate(name).is_discrete:
        reaches = [value - lower, upper - value]
        ax.errorbar(range(len(value)), value, reaches, fmt="o", color=COLOURS[0])
        ax.set_xlim(-0.5, len(value) - 0.5)
    else:
        ax.plot(curve[name], value, color=COLOURS[0], linewidth=1.8, zorder=3)
        layers.band(ax, curve[name], lower, upper, COLOURS[0])
        ax.margins(x=0)
    _label_covariate(ax.xaxis, model, name)
    if model.covariate(name).kind == "cyclic":
        _thin_ticks(ax)
    ax.spines[["top", "right"]].set_visible(False)


def _label_places(ax: "Axes", axis: Axis, low: float, high: float) -> None:
    if len((ticks := labels.ticks(axis.unit, low, high))[0]) >= 3:
        ax.set_yticks(*ticks)
    else:
        ax.yaxis.set_major_formatter(lambda value, _: labels.position(axis, value))
