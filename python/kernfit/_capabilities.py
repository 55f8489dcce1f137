"""A mixin for each capability that a model may declare, named as the library names it."""

from __future__ import annotations

import numbers
from typing import TYPE_CHECKING, Any, Literal, overload

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.metaestimators import available_if

from . import _input
from ._estimator import Estimator
from ._table import Table
from ._tasks import Classifier, Regressor
from ._types import Floats, TableLike

if TYPE_CHECKING:
    from typing_extensions import Self


class SeveralTargets(Regressor):
    _several_targets = True


class Coefficients(Regressor):
    def coefficients(self, level: float = 0.95, output: int = 0) -> Table:
        """Give each term's coefficient, in the columns' own units, and its inference.

        Parameters
        ----------
        level : float, default=0.95
            The level of the confidence intervals.
        output : int, default=0
            Which target or quantile, if there are several.

        Returns
        -------
        Table
            A row for each term, the intercept first, with the columns `term`, `estimate`,
            `std_error`, `t`, `p_value`, `lower` and `upper`. What the model cannot give is NaN.
        """
        model = self._fitted()
        terms = model.coefficients(output, level) if output >= 0 else None
        if not terms:
            raise ValueError(
                f"there are no coefficients for output {output} at level {level}: give an output "
                f"below {len(model.outputs)} and a level between 0 and 1"
            )
        return Table._from_records(terms)


class Diagnostics(Regressor):
    def diagnostics(self, X: TableLike, y: TableLike, sample_weight: Any = None) -> Table:
        """Give the leverage, influence and leave-one-out error of each training row.

        `X`, `y` and `sample_weight` must be those that the model was fitted on.

        Returns
        -------
        Table
            A row for each row of `X`, with the columns `fitted`, `residual`, `leverage`,
            `standardized_residual`, `studentized_residual`, `cooks_distance` and `loo_residual`.
            Its `metrics` has `loo_rmse`.
        """
        _input.check_indexes(X, y=y, sample_weight=sample_weight)
        model = self._fitted()
        data = self._queries(model, X)
        rows = _input.shape(data)[0]
        weights = None if sample_weight is None else _input.weights(sample_weight, rows)
        resources = self._resources()
        columns, metrics = model.diagnostics(data, self._targets(y)[0], weights, resources)
        table = Table(*columns)
        table.metrics = metrics
        return table


class Interval(Regressor):
    def predict_formula_interval(self, X: TableLike, level: float = 0.9) -> tuple[Floats, Floats]:
        """Give the model's own formula for `predict_interval`, even if it has been calibrated.

        Returns
        -------
        lower, upper : ndarray, each shaped as a prediction is
        """
        return self._ends("formula_interval", X, level)


class MeanInterval(Regressor):
    def predict_mean_interval(self, X: TableLike, level: float = 0.9) -> tuple[Floats, Floats]:
        """Give a confidence interval for the mean at each row, which leaves the noise out.

        Returns
        -------
        lower, upper : ndarray, each shaped as a prediction is
        """
        return self._ends("mean_interval", X, level)


class Deviation(Regressor):
    @overload
    def predict(self, X: TableLike, return_std: Literal[False] = False) -> Floats: ...
    @overload
    def predict(self, X: TableLike, return_std: Literal[True]) -> tuple[Floats, Floats]: ...
    def predict(self, X: TableLike, return_std: bool = False) -> Floats | tuple[Floats, Floats]:
        """Predict each row of `X`, whose columns are matched by name if it has names.

        Returns
        -------
        mean : ndarray of shape (n_rows,), or (n_rows, n_targets) for several targets
        std : ndarray of the same shape, if `return_std`
            The standard deviation of the predicted mean, without the noise.
        """
        mean = self._compute("prediction", X, 0.0, self._flat)
        return (mean, self._compute("deviation", X, 0.0, self._flat)) if return_std else mean


class Samples(Regressor):
    def sample_y(self, X: TableLike, n_samples: int = 1, random_state: int = 0) -> Floats:
        """Draw the fitted function at the rows of `X`, jointly and without the noise.

        Returns
        -------
        ndarray of shape (n_rows, n_samples)
        """
        for name, value in [("n_samples", n_samples - 1), ("random_state", random_state)]:
            if not isinstance(value, numbers.Integral) or value < 0:
                raise ValueError(f"`{name}` must be a whole number from {int(name == 'n_samples')}")
        model, resources = self._fitted(), self._resources()
        return model.samples(self._queries(model, X), int(n_samples), int(random_state), resources)


class Slope(Regressor):
    def predict_slopes(self, X: TableLike) -> Floats:
        """Give the prediction's slope along each of `terms_`, in the columns' own units.

        Returns
        -------
        ndarray of shape (n_rows, n_terms), or (n_rows, n_targets, n_terms) for several targets
        """
        slopes, model = self._compute("slope", X, 0.0, False), self._fitted()
        targets, terms = len(model.outputs), len(model.terms)
        return slopes if targets == 1 else slopes.reshape(len(slopes), targets, terms)


class PartialFit(Regressor):
    def _check_not_tuned(self) -> bool:
        # scikit-learn takes a method that exists to work, so it is absent while a model tunes.
        for name in ("alpha", "degree"):
            if not isinstance(self.__dict__.get(name, 0), numbers.Real):
                raise AttributeError(
                    f"tuning `{name}` needs the earlier rows again, so there is no partial_fit: "
                    f"give `{name}` one value"
                )
        return True

    def partial_fit(self, X: TableLike, y: TableLike, sample_weight: Any = None) -> Self:
        """Go on fitting on more rows, which are encoded as the first ones were.

        Whatever would need the earlier rows again, such as a new category, is an error.
        """
        if self.calibrate:
            raise ValueError("a fit in parts cannot be calibrated: set `calibrate=False`")
        _input.check_indexes(X, y=y, sample_weight=sample_weight)
        targets, flat = self._targets(y)
        self._fit(X, targets, sample_weight, resume=True)
        self._flat = flat
        return self

    # Hidden from type checkers, to which the wrapper would erase the method's signature.
    if not TYPE_CHECKING:
        partial_fit = available_if(_check_not_tuned)(partial_fit)

        def __getattr__(self, name: str) -> Any:
            if name == "partial_fit":
                self._check_not_tuned()
            return super().__getattr__(name)


class Probability(Classifier):
    def predict_proba(self, X: TableLike) -> Floats:
        """Give the probability of each of `classes_`.

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
        """
        return self._compute("probability", X, 0.0, False)[:, self._order()]


class Decision(Classifier):
    def decision_function(self, X: TableLike) -> Floats:
        """Give signed scores, the highest of which wins.

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
            For two classes, of shape (n_rows,), and positive for the second of `classes_`.
        """
        scores, order = self._compute("decision", X), self._order()
        if scores.ndim == 1:
            return scores if order[0] == 0 else -scores
        return scores[:, order]


class Neighbors(Estimator):
    @overload
    def kneighbors(
        self, X: TableLike, n_neighbors: int | None = None, return_distance: Literal[True] = True
    ) -> tuple[Floats, NDArray[np.intp]]: ...
    @overload
    def kneighbors(
        self, X: TableLike, n_neighbors: int | None = None, *, return_distance: Literal[False]
    ) -> NDArray[np.intp]: ...
    def kneighbors(
        self, X: TableLike, n_neighbors: int | None = None, return_distance: bool = True
    ) -> tuple[Floats, NDArray[np.intp]] | NDArray[np.intp]:
        """Find the training rows nearest to each row of `X`. Ties go to the earlier row.

        Parameters
        ----------
        X : table of shape (n_rows, n_columns)
        n_neighbors : int, optional
            How many to find; by default `n_neighbors_`.
        return_distance : bool, default=True

        Returns
        -------
        distances : ndarray of shape (n_rows, n_neighbors), if `return_distance`
            After scaling, nearest first.
        rows : ndarray of shape (n_rows, n_neighbors)
            Positions in the training table, from 0; -1 for a row that `missing="drop"` left out.
        """
        count = self.n_neighbors_ if n_neighbors is None else n_neighbors
        if not isinstance(count, numbers.Integral) or count < 1:
            raise ValueError(f"`n_neighbors` cannot be {count!r}: give a whole number from 1")
        distances, found = np.hsplit(self._compute("neighbors", X, int(count), False), 2)
        rows = np.where(np.isnan(found), -1, found).astype(np.intp)
        return (distances, rows) if return_distance else rows
