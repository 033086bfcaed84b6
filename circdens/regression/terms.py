"""The covariates and their interactions, as the columns of one table."""

from functools import cached_property
from itertools import combinations

import attrs
import numpy as np

from circdens.arrays import Array, Integers
from circdens.errors import InputError
from circdens.framework.regressors import DETAIL, MAIN, WINDING
from circdens.regression.covariates import Covariate, Factor

MAX_COLUMNS = 120


@attrs.frozen(eq=False)
class Terms:
    covariates: list[Covariate]
    pairs: list[tuple[int, int]]
    """The covariates that interact."""

    @property
    def names(self) -> list[str]:
        names = [covariate.name for covariate in self.covariates]
        return names + [f"{names[first]}:{names[second]}" for first, second in self.pairs]

    def _products(self, first: int, second: int) -> list[tuple[int, int, int]]:
        """The pairs of columns to multiply, and their role. Detail by detail is too fine."""
        ones, twos = (self.covariates[index].roles for index in (first, second))
        return [
            (i, j, max(one, two))
            for i, one in enumerate(ones[:5] if DETAIL in ones else ones)
            for j, two in enumerate(twos[:5] if DETAIL in twos else twos)
            if WINDING not in (one, two) and MAIN in (one, two)
        ]

    @cached_property
    def _roles(self) -> list[list[int]]:
        crossed = [[role for *_, role in self._products(*pair)] for pair in self.pairs]
        return [covariate.roles for covariate in self.covariates] + crossed

    @property
    def roles(self) -> Integers:
        return np.array([role for own in self._roles for role in own], int)

    @property
    def numbers(self) -> Integers:
        """Each column's term."""
        return np.repeat(np.arange(len(self._roles)), [len(own) for own in self._roles] or 0)

    def columns(self, values: Array) -> Array:
        """From values shaped (row, covariate)."""
        parts = [c.columns(own) for c, own in zip(self.covariates, values.T, strict=True)]
        for first, second in self.pairs:
            ones, twos, _ = np.transpose(self._products(first, second))
            parts.append(parts[first][:, ones] * parts[second][:, twos])
        return np.hstack([values[:, :0], *parts])

    def check(self, values: Array, subjects: Integers) -> None:
        if len(self.roles) > MAX_COLUMNS:
            raise InputError(
                f"The covariates need {len(self.roles)} columns, and the limit is {MAX_COLUMNS}. "
                "Use fewer levels or interactions."
            )
        distinct = np.unique(np.column_stack([values, subjects]), axis=0)
        columns, is_main = self.columns(distinct[:, :-1]), self.roles == MAIN
        mains = [columns[:, is_main & (self.numbers == n)] for n in range(values.shape[1])]
        for number, covariate in enumerate(self.covariates):
            others = [n for n in range(len(mains)) if n != number]
            for some in (group for size in (1, 2) for group in combinations(others, size)):
                if _is_explained(mains[number], np.hstack([mains[n] for n in some])):
                    names = " and ".join(self.covariates[n].name for n in some)
                    raise InputError(
                        f"{covariate.name} is confounded with {names}: the data cannot tell their "
                        "effects apart. Leave one out or, if its labels are cameras or animals, "
                        "give it as the subjects."
                    )
            crossed = len(np.unique(distinct[:, [number, -1]], axis=0))
            has_one_each = crossed == subjects.max() + 1
            if isinstance(covariate, Factor) and has_one_each and crossed == len(covariate.levels):
                raise InputError(
                    f"{covariate.name} is confounded with the subjects: each level has just one."
                )


def _is_explained(columns: Array, by: Array) -> bool:
    columns, by = (part - part.mean(axis=0) for part in (columns, by))
    rest = columns - by @ np.linalg.lstsq(by, columns)[0]
    return bool((rest**2).sum() < 1e-6 * (columns**2).sum())
