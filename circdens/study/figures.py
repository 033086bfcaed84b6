"""The paper's Figures 1 to 5."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from circdens.arrays import TAU
from circdens.compute.backend import Backend
from circdens.data.units import UNITS, Axis
from circdens.framework.interfaces import Basis
from circdens.framework.registry import resolve
from circdens.plots.frame import COLOURS, DASHES, add_legend, label_axis, new_figure
from circdens.study.design import Case, Design
from circdens.study.families import FAMILIES
from circdens.study.runner import Batch, fit_cases
from circdens.study.tables import Cell

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_ANGLES = np.linspace(0, TAU, 400)
_TITLES = {"skewed": "Skewed von Mises", "chaotic": "Chaotic"}
_MARKERS = "osD^vP*X"


def _panels(rows: int, columns: int, *, angular: bool = True) -> tuple["Figure", Any]:
    figure = new_figure(max(4.2 * columns, 7), 0.5 + 3 * rows)
    panels = figure.subplots(rows, columns, squeeze=False)
    for ax in panels.flat:
        ax.spines[["top", "right"]].set_visible(False)
        if angular:
            label_axis(ax.xaxis, Axis(UNITS["radians"]), 0)
            ax.set_xlim(0, TAU)
    return figure, panels


def _style(number: int) -> dict[str, Any]:
    return {"color": COLOURS[number % len(COLOURS)], "linestyle": DASHES[number % len(DASHES)]}


def _bases() -> "Figure":
    figure, ((left, right),) = _panels(1, 2)
    dvp: Basis = resolve(Basis, "dvp")
    waves = [wave(order * _ANGLES) for order in (1, 2, 3) for wave in (np.cos, np.sin)]
    members = np.exp(dvp.log_members(_ANGLES, 3))
    for ax, curves in ((left, members), (right, [np.ones_like(_ANGLES), *waves])):
        for colour, curve in zip(COLOURS, curves, strict=False):
            ax.plot(_ANGLES, curve, color=colour)
    left.set(title="De la Vallée Poussin basis, degree 3", ylabel="density", ylim=(0, None))
    right.set(title="Trigonometric basis, degree 3")
    return figure


def _families(design: Design) -> "Figure":
    from matplotlib import cm, colors

    figure, (panels,) = _panels(1, 2)
    for ax, (family, target) in zip(panels, FAMILIES.items(), strict=True):
        alphas = design.alpha_grid(family)
        scale = cm.ScalarMappable(colors.Normalize(0, alphas[-1]), "viridis")
        for alpha in alphas:
            ax.plot(_ANGLES, target(alpha).pdf(_ANGLES), color=scale.to_rgba(alpha))
        ax.set(title=_TITLES[family], ylabel="density", ylim=(0, None))
        figure.colorbar(scale, ax=ax, label=r"$\alpha$")
    return figure


def _losses(design: Design, cells: Sequence[Cell], family: str) -> "Figure":
    figure, panels = _panels(2, len(design.sizes), angular=False)
    spacing = np.diff(design.alpha_grid(family))[0] / 2 / len(design.methods)
    for row, (loss, name) in zip(panels, [("kl", "Kullback-Leibler"), ("l1", "L1")], strict=True):
        for ax, n in zip(row, design.sizes, strict=True):
            entries: list[Any] = []
            for number, method in enumerate(design.methods):
                key = method, family, n, loss
                chosen = [c for c in cells if (c.method, c.family, c.n, c.loss) == key]
                alpha, mean, lower, upper = np.array([(c.alpha, *c[-3:]) for c in chosen]).T
                alpha += (number - (len(design.methods) - 1) / 2) * spacing
                style = _style(number) | {"linewidth": 1}
                (line,) = ax.plot(alpha, mean, marker=_MARKERS[number % 8], markersize=3.5, **style)
                ax.vlines(alpha, lower, upper, color=style["color"], linewidth=1)
                entries.append((line, method))
            title = f"{_TITLES[family]}, N = {n}"
            ax.set(title=title, xlabel=r"$\alpha$", ylabel=f"mean {name} loss", ylim=(0, None))
    add_legend(figure, entries, loc="outside upper center", ncols=min(len(entries), 7))
    return figure


def _examples(design: Design, backend: Backend) -> "Figure":
    """The first repetition at the middle alpha: picked by rule, not for its looks."""
    figure, panels = _panels(len(FAMILIES), len(design.sizes))
    for row, family in zip(panels, FAMILIES, strict=True):
        for ax, n in zip(row, design.sizes, strict=True):
            case = Case(family, float(design.alpha_grid(family)[design.alphas // 2]), n, 0)
            target = ax.fill_between(_ANGLES, case.target.pdf(_ANGLES), color="0.87")
            entries: list[Any] = [(target, "target")]
            for number, method in enumerate(design.methods):
                batch = Batch(method, design.estimator(method), [case], design.seed, backend)
                (fit,) = fit_cases(batch)
                (line,) = ax.plot(_ANGLES, fit.pdf(_ANGLES), linewidth=1.3, **_style(number))
                entries.append((line, method))
            ax.plot(fit.data.values[:500], np.zeros(min(n, 500)), "|", color="0.2", markersize=9)
            title = rf"{_TITLES[family]}, $\alpha$ = {case.alpha:.2f}, N = {n}"
            ax.set(title=title, ylabel="density", ylim=(0, None))
    add_legend(figure, entries, loc="outside upper center", ncols=min(len(entries), 7))
    return figure


def figures(
    design: Design, cells: Sequence[Cell], backend: Backend
) -> list[Callable[[], "Figure"]]:
    """A function that draws each figure, in the paper's order."""
    losses = [partial(_losses, design, cells, family) for family in FAMILIES]
    return [_bases, partial(_families, design), *losses, partial(_examples, design, backend)]
