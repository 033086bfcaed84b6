"""Mean losses with intervals, and what they say of the paper's findings."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from circdens.arrays import Array, Seed
from circdens.losses import LOSSES
from circdens.study.design import PAPER_METHODS
from circdens.study.store import Row

_RESAMPLES = 2000


class Cell(NamedTuple):
    """One method's mean loss on one target at one sample size."""

    method: str
    family: str
    alpha: float
    n: int
    loss: str
    mean: float
    lower: float
    upper: float


def bootstrap_interval(
    values: ArrayLike, level: float = 0.95, rng: Seed = 0
) -> tuple[float, float]:
    """The percentile bootstrap interval for a mean."""
    values, rng = np.asarray(values, dtype=np.float64), np.random.default_rng(rng)
    means = [rng.choice(values, (_RESAMPLES // 10, len(values))).mean(axis=1) for _ in range(10)]
    lower, upper = np.quantile(means, [(1 - level) / 2, (1 + level) / 2])
    return float(lower), float(upper)


def summarise(rows: Sequence[Row]) -> list[Cell]:
    cells = []
    for key, group in groupby(sorted(rows), key=lambda row: row[:4]):
        members = list(group)
        for loss in LOSSES:
            values = np.array([getattr(row, loss) for row in members])
            figures = float(values.mean()), *bootstrap_interval(values)
            cells.append(Cell._make([*key, loss, *figures]))
    return cells


def _means(cells: Sequence[Cell], loss: str) -> dict[str, Array]:
    """For each method, its mean loss in each setting, in one order."""
    by_method = groupby(sorted(c for c in cells if c.loss == loss), lambda cell: cell.method)
    return {method: np.array([cell.mean for cell in own]) for method, own in by_method}


def findings(rows: Sequence[Row], cells: Sequence[Cell], methods: Sequence[str]) -> Iterator[str]:
    """Lines of text: each method overall, then the claims of section 4.3 if they can be judged."""
    means = {loss: _means(cells, loss) for loss in LOSSES}
    width, settings = max(map(len, [*methods, "method"])), len(means["kl"][methods[0]])
    yield f"Mean loss over all {settings} settings:"
    yield f"{'method':<{width}}" + "".join(f"{loss:>11}" for loss in LOSSES) + "  not converged"
    for method in methods:
        overall = (means[loss][method].mean() for loss in LOSSES)
        failed = sum(not row.converged for row in rows if row.method == method)
        yield f"{method:<{width}}" + "".join(f"{value:11.4f}" for value in overall) + f"{failed:15}"
    if not set(PAPER_METHODS) <= set(methods):
        return
    for loss in ("kl", "l1"):
        table = np.array([means[loss][method] for method in PAPER_METHODS])
        pd, pc, aic = table[:3]
        yield ""
        yield f"Among the paper's five, under {loss.upper()}:"
        yield f"  pd and pc differ by at most {np.abs(pd / pc - 1).max():.1%}"
        yield f"  pd or pc is lowest in {(table.argmin(axis=0) < 2).sum()} of {settings} settings"
        yield (
            f"  nAIC is highest in {(table.argmax(axis=0) == 2).sum()}, "
            f"at {aic.mean() / pc.mean():.2f} times pc overall"
        )
