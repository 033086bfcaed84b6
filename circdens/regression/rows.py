"""The rows that a regression uses: gathered into counts, and judged for dependence."""

import math
from functools import cached_property

import attrs
import numpy as np

from circdens.arrays import TAU, Array, Integers, wrap
from circdens.data.angles import Angles
from circdens.dependence import Dependence, Rows, search, visit_shares
from circdens.framework.regressors import MAIN, Design, Grouped
from circdens.regression.terms import Terms

_STRETCHES, _CLEAR_BOOST, _BOOST_CAUTION = 32, 2.0, 1.3
_MOST_GROUPS, _FEWEST_GROUPS, _ROOM = 64, 6, 700
"""A continuous covariate is cut into groups, and into fewer if the table would grow too long."""


@attrs.frozen(eq=False)
class Study:
    data: Angles
    rows: Rows
    terms: Terms
    values: Array
    """Shaped (row, covariate)."""
    subjects: Integers

    @cached_property
    def units(self) -> Integers:
        """For each row, the number of its combination of subject and covariates."""
        count = _MOST_GROUPS
        while True:
            units = np.unique(self.subjects, return_inverse=True)[1]
            room = _ROOM + 2 * units.max()
            for covariate, own in zip(self.terms.covariates, self.values.T, strict=True):
                groups = covariate.groups(own, count)
                units = np.unique(units * (groups.max() + 1) + groups, return_inverse=True)[1]
            if units.max() < room or count <= _FEWEST_GROUPS:
                return np.asarray(units)
            count = count * 3 // 4

    @cached_property
    def unit_values(self) -> Array:
        sizes = np.bincount(self.units)
        means = [np.bincount(self.units, own) / sizes for own in self.values.T]
        return np.reshape(means, (-1, len(sizes))).T if means else np.zeros((len(sizes), 0))

    @cached_property
    def design(self) -> Design:
        firsts = np.unique(self.units, return_index=True)[1]
        return Design(self.terms.columns(self.unit_values), self.subjects[firsts])

    def edges(self, cells: int) -> Array:
        """About so many cells, which never cut through the step of rounded values."""
        sites = self.data.observations.sites
        if not sites.binned:
            return np.linspace(0, TAU, cells + 1)
        count = min(cells, len(sites))
        return np.asarray(sites.nodes[np.arange(count + 1) * len(sites) // count])

    def grouped(self, worth: Array, boosts: Array, cells: int) -> Grouped:
        edges, size = self.edges(cells), len(self.design.subjects)
        cell = (edges - edges[0]).searchsorted(wrap(self.rows.radians[0] - edges[0]), "right") - 1
        counts = np.bincount(self.units * (len(edges) - 1) + cell, worth, size * (len(edges) - 1))
        terms, table = self.terms.numbers, counts.reshape(size, -1)
        return Grouped(self.design, terms, self.terms.roles, edges, table, boosts[terms])

    def ranks(self, densities: Array) -> Array:
        """Each row's place in its own fitted density, from 0 to 2 pi. They should be uniform."""
        step = self.data.observations.sites.resolution
        jitter = np.random.default_rng(0).uniform(-step / 2, step / 2, len(self.units))
        cells = densities.shape[1]
        radians = wrap(self.rows.radians[0] + jitter + math.pi / cells)
        node, part = np.divmod(radians * cells / TAU, 1)
        place = self.units, node.astype(int) % cells
        below = densities.cumsum(axis=1)[place] - (1 - part) * densities[place]
        return np.asarray(wrap(below * (TAU / cells)))

    @cached_property
    def _timed_shares(self) -> Array:
        """Times show a subject's bursts before anything is fitted."""
        if self.rows.seconds is None or not self.data.source.is_automatic:
            return np.ones(len(self.units))
        blocks = self.subjects if self.subjects.max() > 0 else None
        return visit_shares(attrs.evolve(self.rows, blocks=blocks))

    def first_worth(self) -> Array:
        return attrs.evolve(self.rows, counts=self.rows.counts * self._timed_shares).worth

    @cached_property
    def _order(self) -> Integers:
        times = np.arange(len(self.units)) if self.rows.seconds is None else self.rows.seconds
        return np.lexsort([times, self.subjects])

    def boosts(self, ranks: Array, worth: Array) -> Array:
        """For each term: the variance that the worth implies for its score, over that seen.

        It is 1 unless that is clearly higher.
        """
        order, count = self._order, len(self.terms.names)
        most = self.first_worth().sum() / worth.sum()
        if most < _CLEAR_BOOST or len(order) < 8 * _STRETCHES:
            return np.ones(count)
        columns = self.design.columns[self.units[order]][:, is_main := self.terms.roles == MAIN]
        columns = columns - np.average(columns, 0, worth[order])
        cuts = np.arange(_STRETCHES) * len(order) // _STRETCHES
        seen: Array = np.zeros(1)
        for wave in (1, 2):
            scores = columns * (worth * np.exp(1j * wave * ranks))[order, None]
            seen = np.maximum(seen, np.add.reduceat(scores, cuts).var(axis=0, ddof=1) * _STRETCHES)
        implied, seen = (
            np.bincount(self.terms.numbers[is_main], own, count)
            for own in (worth[order] @ columns**2, seen)
        )
        boosts = np.minimum(implied / (_BOOST_CAUTION * seen + 1e-300), most**2)
        return np.where(boosts > _CLEAR_BOOST, boosts, 1)

    def remaining(self, ranks: Array) -> tuple[Array, Dependence]:
        """What each row is worth, by the dependence that is left in the ranks."""
        shares, order = self._timed_shares, self._order
        # One row stands for each visit, and those that follow it share its worth.
        is_first = np.diff(np.floor(shares[order].cumsum() - shares[order] / 2), prepend=-1) > 0
        firsts, visit = order[is_first], np.empty(len(order), int)
        visit[order] = is_first.cumsum() - 1
        ranked = attrs.evolve(self.rows, radians=ranks[None], written=ranks[None], seconds=None)
        left = ranked.take(firsts)
        # A tally's ranks tie like herds, so only the values themselves can tell the two apart.
        may_copy = bool(left.counts.max() == 1 or self.data.dependence.visits)
        worth, found = search(left, is_automatic=self.data.source.is_automatic, may_copy=may_copy)
        kept = (worth / left.worth)[visit] / found.with_allowance(found.effect)
        visits = found.visits or len(firsts) * (len(firsts) < len(order))
        dependence = Dependence(visits=visits, blocks=found.blocks, pattern=found.pattern)
        return self.first_worth() * kept, dependence
