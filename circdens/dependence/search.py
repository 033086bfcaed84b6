"""From rows in their order to what each is worth, and the dependence that remains."""

from typing import Any, Self

import attrs
import numpy as np
from numpy.typing import NDArray

from circdens.arrays import TAU, Array, Integers
from circdens.dependence import bursts, order
from circdens.dependence.copies import copying_effects
from circdens.dependence.effects import effects
from circdens.dependence.evidence import FEW_GROUPS, Verdict, judge
from circdens.dependence.features import Features, features
from circdens.dependence.record import Dependence
from circdens.errors import InputError

_MOST_STRETCHES = 2048
_TRIAL_ROWS = 25_000
_FEWEST_ROWS, _MOST_COPIED = 10, 1_000_000
_DAY = 86_400


@attrs.frozen(eq=False)
class Rows:
    radians: Array
    """One row of this array for each axis."""
    written: Array
    """The same values before they were wrapped, which is how a user would have sorted them."""
    counts: Array
    weights: Array | None = None
    blocks: NDArray[Any] | None = None
    seconds: Array | None = None
    """For timestamps, the time on their clock."""
    cycles: Integers | None = None
    """And the number of the day, week or year that each lies in."""
    exposure: Array | None = None
    is_binned: bool = False

    def take(self, rows: Integers) -> Self:
        fields = attrs.asdict(self, recurse=False, filter=lambda _, v: isinstance(v, np.ndarray))
        return attrs.evolve(self, **{name: value[..., rows] for name, value in fields.items()})

    @property
    def worth(self) -> Array:
        return self.counts if self.weights is None else with_weights(self.counts, self.weights)


def with_weights(counts: Array, weights: Array) -> Array:
    """Weighted counts that sum to Kish's effective sample size."""
    # Rounding makes the result the same to the last bit, however the weights were scaled.
    weights = np.round(weights / weights.max(), 12)
    return np.asarray(counts * weights * (counts @ weights) / (counts @ weights**2))


def _block_numbers(rows: Rows, labels: NDArray[Any]) -> Integers:
    """In order of time or of the file; or of their labels, if the file has them mixed up."""
    labels = labels if labels.dtype.kind in "iufM" else labels.astype(str)
    _, firsts, block = np.unique(labels, return_index=True, return_inverse=True)
    if len(firsts) < 2:
        raise InputError("All rows are in one block. Give at least two blocks, or none.")
    if rows.seconds is None and np.count_nonzero(np.diff(block)) >= len(firsts):
        return block
    times = (
        firsts if rows.seconds is None else np.bincount(block, rows.seconds) / np.bincount(block)
    )
    return np.asarray(times.argsort(kind="stable").argsort()[block])


def _visits(rows: Rows) -> Integers | None:
    """Each row's visit, if there are bursts. A large sample's first rows must show them."""
    if len(rows.counts) > 4 * _TRIAL_ROWS:
        earliest = rows.blocks if rows.seconds is None else rows.seconds
        trial = np.arange(_TRIAL_ROWS) if earliest is None else earliest.argpartition(_TRIAL_ROWS)
        if _visits(rows.take(np.sort(trial[:_TRIAL_ROWS]))) is None:
            return None
    blocks = np.zeros(1, int) if rows.blocks is None else rows.blocks
    if rows.seconds is not None and (rows.seconds % _DAY).any():
        by_time = rows.seconds.argsort(kind="stable")
        days = bursts.unrounded(rows.seconds[by_time] / _DAY)[by_time.argsort()]
        # Each block has a stretch of time to itself.
        days += blocks * np.ceil(np.ptp(days) + 2) * (blocks.max() < len(days) // 2)
        sequence = days.argsort()
        laps = order.numbered(np.diff(days[sequence] // 1) != 0)
        found = bursts.find_visits(days[sequence], laps, is_timed=True) if laps[-1] else None
        return None if found is None else found[sequence.argsort()]
    by_block = slice(None) if rows.blocks is None else blocks.argsort(kind="stable")
    each_axis = []
    for radians in rows.radians[:, by_block]:
        if not bursts.follow_closely(radians):
            return None
        laps = order.numbered(order.rises(radians) < 0)
        if laps[-1] < FEW_GROUPS or (rows.blocks is None and order.is_tally(radians)):
            return None
        found = bursts.find_visits(bursts.unrounded(radians / TAU), laps, is_timed=False)
        if found is None or found[-1] < FEW_GROUPS:
            return None
        each_axis.append(found)
    visit = np.empty(len(rows.counts), int)
    visit[by_block] = order.numbered(np.diff(each_axis).max(axis=0) > 0)
    return visit


def _copies(rows: Rows) -> Array | float:
    """Rows with timestamps are no copies. Counts may be herds, unless they have a common factor."""
    counts = rows.counts.astype(int)
    if rows.seconds is not None or len(counts) > _MOST_COPIED or np.gcd.reduce(counts) > 1:
        return 1
    return copying_effects(rows.radians / TAU, counts)


def visit_shares(rows: Rows) -> Array:
    """Each row's share of its visit. Any blocks are numbers, and no visit spans two."""
    visit = _visits(rows) if len(rows.counts) >= _FEWEST_ROWS else None
    return np.ones(len(rows.counts)) if visit is None else 1 / np.bincount(visit)[visit]


def _are_visits(rows: Rows, blocks: Integers) -> bool:
    is_crowded = blocks.max() < 0.9 * len(blocks)
    return bool(is_crowded) and all(bursts.are_tight(row, blocks) for row in rows.radians)


def _in_file_order(rows: Rows) -> Integers | None:
    """Each row is a stretch, except that a sorted group is one. None if the order says nothing."""
    if any(order.is_tally(row) or order.is_one_sweep(row) for row in rows.radians):
        return None
    return order.numbered(~max(map(order.sorted_steps, rows.written), key=np.count_nonzero))


def _merged(stretch: Integers) -> Integers:
    """Neighbours put together, if there are too many."""
    if stretch.max() < _MOST_STRETCHES:
        return stretch
    ends = np.bincount(stretch).cumsum()
    cuts = ends.searchsorted(np.arange(1, _MOST_STRETCHES) * (len(stretch) / _MOST_STRETCHES)) + 1
    lengths = np.diff(cuts, prepend=0, append=len(ends))
    del ends
    return np.asarray(np.arange(_MOST_STRETCHES, dtype=np.int32).repeat(lengths)[stretch])


def _counted(
    found: Features, amounts: Array, stretch: Integers, exposure: Array | None
) -> tuple[Array, Array]:
    """Each stretch's amount in each cell, and what is expected there."""
    cells = len(found.values)
    places = stretch * cells + found.cell

    def table(values: Array) -> Array:
        return np.bincount(places, values, (stretch.max() + 1) * cells).reshape(-1, cells)

    seen = table(amounts)
    watched = seen.sum(axis=1, keepdims=True) if exposure is None else table(exposure)
    return seen, watched / (watched.sum(axis=0) + 1e-300) * seen.sum(axis=0)


def stretch_sums(
    found: Features, amounts: Array, stretch: Integers, exposure: Array | None
) -> tuple[Array, Array]:
    """Each stretch's sums of the features, beyond what is expected of it, and its size."""
    seen, expected = _counted(found, amounts, _merged(stretch), exposure)
    sizes = expected.sum(axis=1)
    return ((seen - expected) @ found.values)[sizes > 0], sizes[sizes > 0]


def _judged(rows: Rows, stretch: Integers, *, are_units: bool = False) -> Verdict:
    """Any blocks are given for each row."""
    # A row is one draw of its value, unless it makes a table of counts with others.
    draws = rows.counts
    if not 1 == draws.min() == draws.max():
        draws = np.where(np.bincount(stretch)[stretch] > 1, draws, draws > 0)
    found, stretch = features(rows.radians, draws), _merged(stretch)
    seen, expected = _counted(found, draws, stretch, rows.exposure)
    used = expected.any(axis=1)
    verdict = judge(seen[used], expected[used], found.values, are_units=are_units)
    if verdict.blocks is None:
        return verdict
    return verdict._replace(blocks=verdict.blocks[(used.cumsum() - 1).clip(0)][stretch])


def _measured(rows: Rows, stretch: Integers) -> tuple[float, Dependence]:
    """The design effect of the finest features, and the rest of the dependence."""
    found = features(rows.radians, rows.worth)
    sums, sizes = stretch_sums(found, rows.worth, stretch, rows.exposure)
    if min(sums.shape) < 1 or len(sums) < 2:
        return 1.0, Dependence()
    finest, of_pairs, errors, freedom = effects(sums, sizes, found.pairs)
    finest = min(finest, max(sizes.sum() / 2, 1))
    errors = (errors @ found.values.T).reshape(-1, *map(len, found.knots))
    for axis in range(1, errors.ndim):
        # Straight lines between the cells' middles would blur each cell's mean by this much.
        errors += (2 * errors - np.roll(errors, 1, axis) - np.roll(errors, -1, axis)) / 8
    most = max(sizes.sum() / finest, 1)
    effect, joint = (
        min(float(part.max(initial=1)), most) for part in (of_pairs[:4], of_pairs[2:4])
    )
    return finest, Dependence(
        effect=effect, joint_effect=joint, knots=found.knots, errors=errors, freedom=freedom
    )


def _along_the_file(rows: Rows) -> tuple[list[Integers], int]:
    """The ways to cut the file into stretches that differ; or else its number of unlike groups."""
    if (stretch := _in_file_order(rows)) is None:
        return [], 0
    is_dependent, groups, blocks = _judged(rows, stretch)
    # One long block among short ones shows its weight only if it is measured as one.
    ways = [way for way in (stretch, blocks) if is_dependent and way is not None]
    # Where the clock starts again, another camera or animal begins.
    units = None if rows.seconds is None else order.passes(rows.seconds)
    if units is None or units[-1] < FEW_GROUPS:
        return ways, groups
    known = _judged(rows, units, are_units=True)
    if known.groups and blocks is not None:
        return [], known.groups
    return ways + [units] * known.is_dependent, groups


def _between_stretches(rows: Rows) -> tuple[float, Dependence]:
    if rows.blocks is not None:
        return _measured(rows, rows.blocks)
    series, groups = _along_the_file(rows)
    ways = [("series", stretch) for stretch in series]
    cycles = None if rows.cycles is None else np.unique(rows.cycles, return_inverse=True)[1]
    if cycles is not None and _judged(rows, cycles).is_dependent:
        ways.insert(0, ("cycles", cycles))
    measures = [(*_measured(rows, stretch), pattern) for pattern, stretch in ways]
    finest, rest, pattern = max(
        measures, key=lambda m: m[0] * m[1].effect, default=(1.0, Dependence(groups=groups), "")
    )
    return finest, attrs.evolve(rest, pattern=pattern)


def stretches(rows: Rows, found: Dependence) -> Integers | None:
    """Each row's stretch, if the search found that the rows are not independent."""
    if rows.blocks is not None:
        return _block_numbers(rows, rows.blocks)
    return _in_file_order(rows) if found.pattern or found.visits else None


def search(rows: Rows, *, is_automatic: bool, may_copy: bool = True) -> tuple[Array, Dependence]:
    """What each row is worth to the estimate, and the dependence that only widens intervals."""
    blocks = None if rows.blocks is None else _block_numbers(rows, rows.blocks)
    if blocks is None and not (is_automatic and len(rows.counts) >= _FEWEST_ROWS):
        return rows.worth, Dependence()
    rows = chosen = attrs.evolve(rows, blocks=blocks)
    visit, visits = None, 0
    if not rows.is_binned:
        if blocks is not None and _are_visits(rows, blocks):
            visit = blocks
        elif is_automatic:
            visit = _visits(rows)
    if visit is not None:
        visits = len(lengths := np.bincount(visit))
        rows = attrs.evolve(rows, counts=rows.counts / lengths[visit])
        by_time = np.arange(len(visit)) if rows.seconds is None else rows.seconds.argsort()
        firsts = np.sort(by_time[np.unique(visit[by_time], return_index=True)[1]])
        chosen = attrs.evolve(
            rows.take(firsts), counts=np.bincount(visit, rows.counts)[visit[firsts]]
        )
    elif is_automatic and may_copy and not rows.is_binned and np.max(copies := _copies(rows)) > 1:
        rows = chosen = attrs.evolve(rows, counts=rows.counts / copies)
        visits = round(rows.counts.sum())
    finest, dependence = _between_stretches(chosen)
    return rows.worth / finest if finest > 1 else rows.worth, attrs.evolve(
        dependence,
        visits=visits,
        blocks=0 if blocks is None else int(blocks.max()) + 1,
    )
