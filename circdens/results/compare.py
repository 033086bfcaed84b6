"""The overlap and the difference of two densities."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from circdens.arrays import Array, wrap
from circdens.data.places import check_comparable, read_places
from circdens.densities.piecewise import quadrature_weights
from circdens.errors import InputError
from circdens.results.estimate import MOST_DRAWS, Estimate, check_level, estimate, interval
from circdens.results.fit import Fit
from circdens.results.flatness import least_size
from circdens.results.profile import some

_NODES_PER_FIT = 256


class Difference(NamedTuple):
    value: Array
    lower: Array
    upper: Array


def are_joint(*fits: Fit) -> bool:
    """Whether their draws go together, as those of one regression do."""
    return bool(fits[0].result.source) and len({fit.result.source for fit in fits}) == 1


def drawn_together(fits: Sequence[Fit], places: Array) -> list[Array]:
    """As many draws of each density. Unless joint they are staggered, in case of a shared seed."""
    count = min(*(len(fit.drawn) for fit in fits), MOST_DRAWS)
    stagger = 0 if are_joint(*fits) else count // len(fits) + 1
    drawn = [some(f.drawn, count).pdf(f.axis.to_radians(places)) * f.axis.scale for f in fits]
    return [np.roll(own, stagger * number, 0) for number, own in enumerate(drawn)]


def shared_nodes(fits: Sequence[Fit]) -> tuple[Array, Array]:
    """Places that resolve all the fits, and their weights in an integral."""
    axis, each = fits[0].axis, 2 * _NODES_PER_FIT // len(fits)
    places = [fit.axis.from_radians(fit.shape.nodes(max(each, 64))) for fit in fits]
    nodes = np.unique(wrap(axis.to_radians(np.concatenate(places))))
    return axis.from_radians(nodes), quadrature_weights(nodes) / axis.scale


def overlap(first: Fit, second: Fit, level: float = 0.95) -> Estimate:
    """The area under both densities: 0 if they are apart, 1 if they are the same."""
    check_comparable(first, second)
    at, weights = shared_nodes([first, second])

    def shared_area(one: Array, two: Array) -> Array:
        return np.asarray(np.minimum(one, two) @ weights / ((one + two) @ weights / 2)).clip(max=1)

    (one, two), fitted = drawn_together([first, second], at), (first.pdf(at), second.pdf(at))
    found = estimate(float(shared_area(*fitted)), shared_area(one, two), level)
    least = least_size(lambda g: np.abs(g) @ weights / 2, np.subtract(*fitted), one - two, level)
    # Draws always share a little, which samples of this size cannot tell from nothing.
    unseen = sum(0.5 / fit.data.effective_n for fit in (first, second))
    return found.reaching(1 - least, max(found.lower - unseen, 0))


def difference(
    first: Fit, second: Fit, x: Any, level: float = 0.95, simultaneous: bool = False
) -> Difference:
    """The first density less the second at x, with a pointwise or a simultaneous band."""
    check_comparable(first, second)
    places = np.atleast_1d(read_places(x, first.axis)).ravel()
    if not np.isfinite(places).all() or len(places) > 20_000:
        raise InputError("A difference needs finite angles, and at most 20,000 of them.")
    value = first.pdf(places) - second.pdf(places)
    drawn = np.subtract(*drawn_together([first, second], places))
    if not simultaneous:
        return Difference(value, *interval(value, drawn, level))
    check_level(level)
    everywhere = np.subtract(*drawn_together([first, second], shared_nodes([first, second])[0]))
    # Without a floor, rare bumps in an empty stretch would set the width for the whole circle.
    least = 0.3 * np.quantile(everywhere.std(axis=0), 0.75) + 1e-300
    gaps = np.abs(everywhere - everywhere.mean(axis=0)) / everywhere.std(axis=0).clip(least)
    reach = np.quantile(gaps.max(axis=1), level) * drawn.std(axis=0).clip(least)
    return Difference(value, value - reach, value + reach)
