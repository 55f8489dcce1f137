"""A base class for each task: regression, classification and transformation."""

from __future__ import annotations

import warnings
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin, RegressorMixin, TransformerMixin
from sklearn.exceptions import DataConversionWarning

from . import _columns, _input, _native
from ._estimator import Estimator
from ._input import FLOAT64
from ._reports import Explanation
from ._table import Table
from ._types import Data, Floats, TableLike

if TYPE_CHECKING:
    from typing_extensions import Self


class Regressor(RegressorMixin, Estimator):
    _several_targets: ClassVar[bool] = False

    calibrate: bool

    def fit(
        self, X: TableLike, y: TableLike, sample_weight: Any = None, calibrate: bool | None = None
    ) -> Self:
        """Fit the model.

        Parameters
        ----------
        X : array, list of rows, dict of columns or data frame, of shape (n_rows, n_columns)
            Numbers, dates, text and missing cells are all taken as they stand.
        y : array of shape (n_rows,), or (n_rows, n_targets) if the model takes several
            What to predict. No value may be missing.
        sample_weight : array of shape (n_rows,), optional
            How much each row counts. A weight of 0 removes its row.
        calibrate : bool, optional
            Takes the place of the model's own `calibrate` in this fit.

        Returns
        -------
        self
        """
        calibrate = self.calibrate if calibrate is None else calibrate
        if calibrate not in (False, True):
            raise ValueError(f"`calibrate` cannot be {calibrate!r}: give True or False")
        _input.check_indexes(X, y=y, sample_weight=sample_weight)
        targets, flat = self._targets(y)
        self._fit(X, targets, sample_weight, calibrate=calibrate)
        self._flat = flat
        return self

    def predict(self, X: TableLike) -> Floats:
        """Predict each row of `X`, whose columns are matched by name if it has names.

        Returns
        -------
        ndarray of shape (n_rows,), or (n_rows, n_outputs) for several targets or quantiles
        """
        return self._compute("prediction", X, 0.0, self._flat)

    def score(self, X: TableLike, y: TableLike, sample_weight: Any = None) -> float:
        """Give the R² of the predictions for `X`, whose true values are `y`."""
        _input.check_indexes(X, y=y, sample_weight=sample_weight)
        return float(super().score(X, y, sample_weight))

    def predict_interval(self, X: TableLike, level: float = 0.9) -> tuple[Floats, Floats]:
        """Give an interval that holds a new observation with probability `level`.

        With `calibrate=True` it comes from out-of-sample residuals, and is wider where they are
        larger. Without, only a model that has a formula for it can give one.

        Returns
        -------
        lower, upper : ndarray of shape (n_rows,), or (n_rows, n_targets) for several targets
        """
        return self._ends("interval", X, level)

    def explain(self, row: TableLike, top: int = 10) -> Explanation:
        """Give the training rows or the terms behind one prediction.

        Parameters
        ----------
        row : dict, vector, or table of one row
            Where to predict.
        top : int, default=10
            How many training rows to show. `Explanation.rows` has them all.
        """
        return self._explain(row, top)

    def importance(self, X: TableLike, y: TableLike = None, sample_weight: Any = None) -> Table:
        """Give the rise in RMSE, in the target's units, when each column of `X` is shuffled.

        Without `y`, the model's own predictions stand in for it.

        Returns
        -------
        Table
            The `column`, its `importance` and that figure's `std_error`, greatest first.
        """
        _input.check_indexes(X, y=y, sample_weight=sample_weight)
        return self._importance(X, None if y is None else self._targets(y)[0], sample_weight)

    @classmethod
    def _from_model(cls, model: _native.Model) -> Self:
        estimator = super()._from_model(model)
        estimator.calibrate = model.is_calibrated
        return estimator

    def _ends(self, quantity: str, X: TableLike, level: float) -> tuple[Floats, Floats]:
        ends = self._compute(quantity, X, level)
        if self._flat and ends.shape[1] == 2:
            return ends[:, 0], ends[:, 1]
        return ends[:, 0::2], ends[:, 1::2]

    def _targets(self, y: TableLike) -> tuple[Data, bool]:
        if type(y) is np.ndarray and y.dtype is FLOAT64 and y.ndim == 1:
            return y, True
        targets, flat = _input.targets(_required(self, y))
        if not flat and not self._several_targets and _input.shape(targets)[1] == 1:
            _warn_of_column()
            flat = True
        return targets, flat

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = self._several_targets
        # The baseline is not meant to pass scikit-learn's test of skill.
        tags.regressor_tags.poor_score = self._name == "constant"
        return tags


class Classifier(ClassifierMixin, Estimator):
    #: The labels as `y` had them, in the library's order of classes.
    _labels: NDArray[Any]

    def fit(self, X: TableLike, y: TableLike, sample_weight: Any = None) -> Self:
        """Fit the model.

        Parameters
        ----------
        X : array, list of rows, dict of columns or data frame, of shape (n_rows, n_columns)
            Numbers, dates, text and missing cells are all taken as they stand.
        y : array of shape (n_rows,)
            Each row's class, as text or a whole number. None may be missing.
        sample_weight : array of shape (n_rows,), optional
            How much each row counts. A weight of 0 removes its row.

        Returns
        -------
        self
        """
        _input.check_indexes(X, y=y, sample_weight=sample_weight)
        targets, spelled, dtype = self._classes(y)
        self._fit(X, targets, sample_weight)
        self._adopt_labels(spelled, dtype)
        return self

    def predict(self, X: TableLike) -> NDArray[Any]:
        """Predict the class of each row of `X`, whose columns are matched by name if it has names.

        Returns
        -------
        ndarray of shape (n_rows,)
            Labels like those of `y`; None for a row that `missing="drop"` left out.
        """
        return self._labelled(self._compute("prediction", X))

    def score(self, X: TableLike, y: TableLike, sample_weight: Any = None) -> float:
        """Give the accuracy of the predictions for `X`, whose true values are `y`."""
        _input.check_indexes(X, y=y, sample_weight=sample_weight)
        return float(super().score(X, y, sample_weight))

    def explain(self, row: TableLike, top: int = 10) -> Explanation:
        """Give the training rows behind one prediction.

        Parameters
        ----------
        row : dict, vector, or table of one row
            Where to predict.
        top : int, default=10
            How many training rows to show. `Explanation.rows` has them all.
        """
        explanation = self._explain(row, top)
        data, labels = explanation.to_dict(), self._labels.tolist()
        data["prediction"] = labels[int(data["prediction"])]
        for influence in data["rows"]:
            influence["target"] = labels[int(influence["target"])]
        return explanation

    def importance(self, X: TableLike, y: TableLike = None, sample_weight: Any = None) -> Table:
        """Give the fall in accuracy when each column of `X` is shuffled.

        Without `y`, the model's own predictions stand in for it.

        Returns
        -------
        Table
            The `column`, its `importance` and that figure's `std_error`, greatest first.
        """
        _input.check_indexes(X, y=y, sample_weight=sample_weight)
        return self._importance(X, None if y is None else _input.targets(y)[0], sample_weight)

    @classmethod
    def _from_model(cls, model: _native.Model) -> Self:
        # A model file has its labels as text.
        estimator, texts = super()._from_model(model), model.classes or []
        if all(text in ("False", "True") for text in texts):
            estimator._labels = np.array([text == "True" for text in texts])
        elif all(text.removeprefix("-").isdecimal() and str(int(text)) == text for text in texts):
            estimator._labels = np.array([int(text) for text in texts])
        else:
            estimator._labels = np.array(texts, dtype=object)
        return estimator

    def _classes(self, y: TableLike) -> tuple[Data, dict[str, Any], np.dtype[Any]]:
        """`y` as the library takes it, the label that each text stands for, and their type."""
        labels = _input.array(_required(self, y))
        if labels.ndim == 2 and labels.shape[1] == 1:
            _warn_of_column()
            labels = labels[:, 0]
        if labels.ndim != 1:
            raise ValueError(f"y should be a 1d array of labels, but its shape is {labels.shape}")
        codes, distinct = _columns.factorize(labels, "y")
        for value in distinct:
            if isinstance(value, complex):
                raise ValueError("Complex data not supported, but y has some")
            if isinstance(value, float) and np.isinf(value):
                raise ValueError(f"y has {value}, which is no class")
        texts = [_columns.label(value).strip() for value in distinct]
        targets: Data = _input.names_of(y), [("category", codes, texts)]
        return targets, dict(zip(texts, distinct, strict=True)), labels.dtype

    def _targets(self, y: TableLike) -> tuple[Data, bool]:
        return self._classes(y)[0], True

    def _adopt_labels(self, spelled: dict[str, Any], dtype: np.dtype[Any]) -> None:
        self._labels = np.array([spelled[text] for text in self._fitted().classes or []], dtype)

    def _labelled(self, classes: Floats) -> NDArray[Any]:
        dropped = np.isnan(classes)
        labels = self._labels[np.where(dropped, 0, classes).astype(np.intp)]
        return np.where(dropped, None, labels) if dropped.any() else labels  # type: ignore[call-overload]

    def _order(self) -> NDArray[np.intp]:
        """The library sorts "9" before "10", but scikit-learn's metrics expect NumPy's order."""
        return np.argsort(self._labels)

    def _found(self, model: _native.Model) -> dict[str, Any]:
        return super()._found(model) | {"classes": self._labels[self._order()]}


class Transformer(TransformerMixin, Estimator):
    def fit(self, X: TableLike, y: object = None, sample_weight: Any = None) -> Self:
        """Fit the model.

        Parameters
        ----------
        X : array, list of rows, dict of columns or data frame, of shape (n_rows, n_columns)
            Numbers, dates, text and missing cells are all taken as they stand.
        y : ignored
        sample_weight : array of shape (n_rows,), optional
            How much each row counts. A weight of 0 removes its row.

        Returns
        -------
        self
        """
        _input.check_indexes(X, sample_weight=sample_weight)
        self._fit(X, None, sample_weight)
        return self

    def transform(self, X: TableLike) -> Floats:
        """Map each row of `X` to the new columns.

        Returns
        -------
        ndarray of shape (n_rows, n_components)
        """
        return self._compute("prediction", X, 0.0, False)

    def get_feature_names_out(self, input_features: object = None) -> NDArray[Any]:
        """The names of the new columns."""
        return np.array(self._fitted().outputs, dtype=object)


def _required(estimator: Estimator, y: TableLike) -> TableLike:
    if y is None:
        name = type(estimator).__name__
        raise ValueError(f"{name} requires y to be passed, but the target y is None")
    return y


def _warn_of_column() -> None:
    message = "A column-vector y was passed when a 1d array was expected: pass y.ravel()"
    warnings.warn(message, DataConversionWarning, stacklevel=3)
