"""A scikit-learn estimator. It needs the "sklearn" extra."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, DensityMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from circdens import api
from circdens.arrays import Array


class CircularDensity(DensityMixin, BaseEstimator):  # type: ignore[misc]
    """A density of one column of angles, or two. After `fit`, `fit_` has circdens's own answers.

    Args:
        columns: The numbers of the columns that hold the angles; by default, all.
        unit: As for `circdens.fit`, like `estimator` and `prior`. Every finite value is an angle.
        options: Any others of `circdens.fit`, such as `{"axial": True}`.
    """

    def __init__(
        self,
        unit: Any = "radians",
        *,
        columns: Any = None,
        estimator: Any = "bayes",
        prior: Any = None,
        options: Any = None,
        random_state: Any = None,
    ) -> None:
        self.unit, self.columns, self.options = unit, columns, options
        self.estimator, self.prior, self.random_state = estimator, prior, random_state

    def _angles(self, table: Any, *, reset: bool) -> Array:
        table = validate_data(self, table, dtype=np.float64, reset=reset)
        chosen = table if self.columns is None else table[:, np.ravel(self.columns)]
        return np.asarray(chosen[:, 0] if chosen.shape[1] == 1 else chosen)

    def fit(self, X: Any, y: Any = None) -> Self:  # noqa: N803
        options = {"wrap": True, "estimator": self.estimator, "prior": self.prior}
        options["rng"] = check_random_state(self.random_state).randint(2**31)
        options |= self.options or {}
        self.fit_ = api.fit(self._angles(X, reset=True), self.unit, **options)
        return self

    def score_samples(self, X: Any) -> Array:  # noqa: N803
        """The log density of each row, per unit of the data."""
        check_is_fitted(self)
        return np.asarray(self.fit_.logpdf(self._angles(X, reset=False)))

    def score(self, X: Any, y: Any = None) -> float:  # noqa: N803
        """Their sum, as for `KernelDensity`."""
        return float(self.score_samples(X).sum())

    def sample(self, n_samples: int = 1, random_state: Any = None) -> Array:
        check_is_fitted(self)
        seed = check_random_state(random_state).randint(2**31)
        return np.asarray(self.fit_.sample(n_samples, seed)).reshape(n_samples, -1)
