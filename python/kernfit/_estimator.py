"""What every model shares: scikit-learn's protocol around one fitted model from the library."""

from __future__ import annotations

from os import PathLike
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from . import _input, _native
from ._columns import from_array
from ._input import FLOAT64
from ._plot import Kind, Plot, Theme
from ._reports import Explanation, Summary
from ._resources import threads
from ._table import Table
from ._types import Column, Data, Floats, Habits, Resources, TableLike

if TYPE_CHECKING:
    from typing_extensions import Self


class Estimator(BaseEstimator):
    """The base class of kernfit's models.

    What a fit found is read from the fitted model on demand, as attributes that end in an
    underscore, so that a fit pays nothing for those that are never asked for.
    """

    #: The model's name in the catalogue, and its parameters' defaults.
    _name: ClassVar[str]
    _defaults: ClassVar[dict[str, Any]]

    n_jobs: int | None
    memory_limit: int | str | None
    #: A parameter only of the models that can use another.
    device: str = "cpu"

    _model: _native.Model | None = None
    #: The training table's names, those of the columns that were left out included.
    _names: list[str] | None = None
    #: Whether a single column of predictions comes as a vector, because `y` did.
    _flat = True
    #: The training rows, if `kernfit.dask.fit` left them on a cluster.
    _shards: tuple[Any, ...] = ()

    def summary(self) -> Summary:
        """Describe the fitted model, as text or, in a notebook, as HTML."""
        model = self._fitted()
        return Summary(model.summary(), model.page())

    def plot(
        self,
        X: TableLike,
        y: TableLike = None,
        kind: Kind = "fit",
        theme: Theme = "auto",
        sample_weight: Any = None,
    ) -> Plot:
        """Draw the model with some rows. The result shows in a notebook, and has `save`.

        Parameters
        ----------
        X : table of shape (n_rows, n_columns)
        y : array of shape (n_rows,), optional
            The true values, for the kinds that show them. For a transformer, they colour the rows.
        kind : str
            "fit" is a curve, a surface, decision regions, scores or effect curves, whichever suits.
        theme : "auto", "light" or "dark"
            With "auto", an SVG follows its viewer and a PNG is light.
        sample_weight : array of shape (n_rows,), optional
            How much each row counts. A weight of 0 leaves it out.
        """
        model = self._fitted()
        _input.check_indexes(X, y=y, sample_weight=sample_weight)
        targets = None if y is None else _input.targets(y)[0]
        resources = self._resources()
        data = self._queries(model, X)
        rows = _input.shape(data)[0]
        weights = None if sample_weight is None else _input.weights(sample_weight, rows)
        return Plot(_native.plot(model, (data, targets, weights), kind, theme, resources))

    def save(self, path: str | PathLike[str]) -> None:
        """Write the fitted model to a file that `kernfit.load`, Rust and the shell can read.

        An earlier file at `path` is replaced whole or not at all.
        """
        self._fitted().save(path)

    def effect(self, X: TableLike, column: str | int) -> Table:
        """Give the mean prediction when every row of `X` is given the same value of `column`.

        Parameters
        ----------
        X : table of shape (n_rows, n_columns)
        column : str or int
            Its name, or its position in the training table.

        Returns
        -------
        Table
            A row for each of up to 41 values or levels: the column itself, `prediction` in the
            target's units, and the `share` of the rows that lie nearest. Several outputs have a
            column each, and so has each class, for the share of the rows that are given it.
        """
        model = self._fitted()
        resources = self._resources()
        found = _native.effect(model, self._queries(model, X), str(column), resources)
        points: Column = (found["kind"], np.array(found["values"], dtype=float), [])
        if found["labels"] is not None:
            points = from_array(np.array(found["labels"], dtype=object), found["column"])
        names = [found["column"]]
        for name in [*found["outputs"], "share"]:
            names.append(f"{name}_{len(names)}" if name in names else name)
        figures = [*found["curves"], found["shares"]]
        return Table(names, [points, *(from_array(np.array(values), "") for values in figures)])

    def _importance(self, X: TableLike, y: Data | None, sample_weight: Any) -> Table:
        model = self._fitted()
        data = self._queries(model, X)
        rows = _input.shape(data)[0]
        weights = None if sample_weight is None else _input.weights(sample_weight, rows)
        resources = self._resources()
        return Table._from_records(_native.importance(model, (data, y, weights), resources))

    @classmethod
    def _from_model(cls, model: _native.Model) -> Self:
        estimator = cls(**_resolved_parameters(model))
        estimator._model = model
        if model.has_names and len(model.features) == model.input_width:
            estimator._names = model.features
        return estimator

    def _fit(
        self,
        X: TableLike,
        y: Data | None,
        sample_weight: Any,
        resume: bool = False,
        calibrate: bool = False,
    ) -> None:
        earlier = self._model if resume else None
        data: Data = X
        if earlier is not None:
            data = self._queries(earlier, X)
        elif not (type(X) is np.ndarray and X.dtype is FLOAT64 and X.ndim == 2):
            data = _input.features(X)
        rows, columns = _input.shape(data)
        if columns == 0:
            raise ValueError(
                f"X has 0 feature(s) (shape=({rows}, 0)) while a minimum of 1 is required."
            )
        weights = None if sample_weight is None else _input.weights(sample_weight, rows)
        resources = self._resources()
        given = self._given()
        if earlier is None:
            data, habits = _input.read_text(data, given, None, resources)
        model = _native.fit(self._name, given, data, y, weights, earlier, resources)
        if calibrate:
            model = _native.calibrate(model, given, (data, y, weights), resources)
        if earlier is None:
            self._adopt(model, X, data, habits)
        else:
            self._model = model

    def _adopt(self, model: _native.Model, X: TableLike, data: Data, habits: Habits) -> None:
        """Take on `model`, newly fitted on `X`, which was read as `data`."""
        if type(X) is not np.ndarray:
            if _input.is_numbered(X):
                model = model.with_numbered_columns()
            elif isinstance(X, Table):
                habits = X._habits
        if habits:
            model = model.with_habits(habits)
        self._model = model
        self._names = data[0] if isinstance(data, tuple) else None
        if self._shards:
            self._shards = ()

    def _targets(self, y: TableLike) -> tuple[Data | None, bool]:
        """`y` as the library takes it, and whether predictions come as a vector."""
        return None, False

    def _resources(self) -> Resources:
        return threads(self.n_jobs), self.memory_limit, self.device

    def _given(self) -> dict[str, Any]:
        """The parameters that may differ from their defaults."""
        own = self.__dict__
        given = {
            name: own[name] for name, usual in self._defaults.items() if own[name] is not usual
        }
        if "random_state" in given:
            seed = given.pop("random_state")
            if isinstance(seed, np.random.RandomState | np.random.Generator):
                seed = int.from_bytes(seed.bytes(4), "little")
            given["random_state"] = 0 if seed is None else seed
        return given

    def _compute(
        self, quantity: str, X: TableLike, argument: float = 0.0, flat: bool = True
    ) -> Floats:
        model = self._model or self._fitted()
        resources = self._resources()
        return model.compute(quantity, argument, self._queries(model, X), flat, resources)

    def _explain(self, row: TableLike, top: int) -> Explanation:
        model = self._fitted()
        resources = self._resources()
        return Explanation(
            *model.explain(self._queries(model, _input.one_row(row)), top, resources)
        )

    def _queries(self, model: _native.Model, X: TableLike) -> Data:
        width = model.input_width
        if type(X) is np.ndarray and X.dtype is FLOAT64 and X.ndim == 2 and X.shape[1] == width:
            return X
        data = _input.queries(X, model)
        by_position = not isinstance(data, tuple) or data[0] is None
        found = _input.shape(data)[1]
        if by_position and found != width and found != len(model.features):
            raise ValueError(
                f"X has {found} features, but {type(self).__name__} is expecting {width} features "
                "as input."
            )
        return _input.read_text(data, {}, model, self._resources())[0]

    def _fitted(self) -> _native.Model:
        if self._model is None:
            raise NotFittedError(f"this {type(self).__name__} is not fitted yet: call fit first")
        return self._model

    def _found(self, model: _native.Model) -> dict[str, Any]:
        """The fitted attributes, without their underscores."""
        found = _resolved_parameters(model) | model.attributes()
        found |= {"n_features_in": model.input_width, "terms": model.terms}
        if self._names is not None:
            found["feature_names_in"] = np.array(self._names, dtype=object)
        return found

    def __getattr__(self, name: str) -> Any:
        if name.endswith("_") and not name.startswith("_"):
            found = self._found(self._fitted())
            if name[:-1] in found:
                return found[name[:-1]]
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")

    def __dir__(self) -> list[str]:
        found = {} if self._model is None else self._found(self._model)
        return [*super().__dir__(), *(f"{name}_" for name in found)]

    def __sklearn_is_fitted__(self) -> bool:
        return self._model is not None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        missing = self.__dict__.get("missing")
        tags.input_tags.allow_nan = not (isinstance(missing, str) and missing == "error")
        kernel = self.__dict__.get("kernel")
        tags.input_tags.pairwise = isinstance(kernel, str) and kernel == "precomputed"
        return tags


def _resolved_parameters(model: _native.Model) -> dict[str, Any]:
    parameters = model.parameters()
    if not model.has_names:
        # The library calls an array's columns x0, x1 and so on.
        for name, value in parameters.items():
            if isinstance(value, dict):
                parameters[name] = {_position(key): item for key, item in value.items()}
    return parameters


def _position(name: str) -> int | str:
    digits = name.removeprefix("x")
    return int(digits) if digits.isdecimal() else name
