"""A fit runs here, in the library; each of its passes over the rows becomes a tree of tasks."""

import numbers
from dataclasses import dataclass
from typing import Any, TypeVar

import dask
import numpy as np

from .. import _input, _native
from .._estimator import Estimator
from .._tasks import Classifier, Regressor
from .._types import Data
from . import _kinds
from ._collections import alongside, merged, partition_name, partitions, shared, table, without_rows

#: The label that each class's text stands for, and their type.
_Labels = tuple[dict[str, Any], np.dtype[Any]]

_E = TypeVar("_E", bound=Estimator)


def fit(estimator: _E, X: Any, y: Any = None, sample_weight: Any = None) -> _E:
    """Fit `estimator` on partitioned rows, without bringing them together.

    Each pass computes the partitions again, so `persist` them first if they fit in the cluster's
    memory. A model that needs all its rows in one place raises a `ValueError` that says so.

    Parameters
    ----------
    estimator : Estimator
        A least-squares model, `KernelRidge` with `solver="nystrom"`, a neighbour model or
        `KernelRegression`.
    X : Dask array or data frame of shape (n_rows, n_columns)
        Numbers, dates, text and missing cells are all taken as they stand.
    y : Dask array, series or data frame of shape (n_rows,) or (n_rows, n_targets)
        Divided as `X` is, and with its index if both have one. Arrays whose chunks are
        known are divided so here.
    sample_weight : Dask array or series of shape (n_rows,), optional

    Returns
    -------
    Estimator
        `estimator`, fitted. Neighbour models and `KernelRegression` leave their training rows on
        the workers, and predict only through `kernfit.dask.predict`.
    """
    if not isinstance(estimator, Estimator):
        raise TypeError(f"{type(estimator).__name__} is not one of kernfit's models")
    if getattr(estimator, "calibrate", False):
        raise ValueError("a fit on partitions cannot be calibrated: set `calibrate=False`")
    X, given, resources = table(X), estimator._given(), estimator._resources()
    targets, flat = estimator._targets(None if y is None else without_rows(y))
    rows = [
        partitions(X),
        [None] * X.npartitions if targets is None else alongside(y, X, "y"),
        [sample_weight] * X.npartitions
        if sample_weight is None or isinstance(sample_weight, numbers.Real)
        else alongside(sample_weight, X, "sample_weight"),
    ]
    strings, survey = _kinds.Reader(given, None, resources), _kinds.Survey()
    if strings.needs_survey(without_rows(X)):
        survey = strings.survey(rows[0]).compute()
    columns, habits = strings.read(without_rows(X), survey, "the data", warns=True)
    if targets is not None and isinstance(estimator, Regressor):
        targets = _kinds.agreed_targets(without_rows(y), targets, rows[1])
    blank = type(estimator)(n_jobs=estimator.n_jobs, memory_limit=estimator.memory_limit)
    reader = shared(_Reader(blank, strings, survey))

    def on_each(task: Any, argument: Any) -> list[Any]:
        task, argument = dask.delayed(task), shared(argument)
        return [task(argument, reader, i, *part) for i, part in enumerate(zip(*rows, strict=True))]

    def run(request: bytes) -> bytes:
        return bytes(merged(_merge, on_each(_absorb, request)).compute())

    part = "the data", columns, targets, None
    model = _native.fit_partitions(estimator._name, given, part, run, resources)
    shards = dask.persist(*on_each(_shard, model)) if model.is_spread else ()
    # Waiting for them brings out their errors now.
    dask.compute(*map(dask.delayed(bool), shards))
    estimator._adopt(model, without_rows(X), columns, habits)
    estimator._shards, estimator._flat = shards, flat
    if isinstance(estimator, Classifier):
        labels = [dask.delayed(_labels)(reader, part) for part in rows[1]]
        estimator._adopt_labels(*merged(_merge_labels, labels).compute())
    return estimator


@dataclass(frozen=True)
class _Reader:
    """What a worker needs in order to take a partition as `fit` takes a table."""

    estimator: Estimator
    strings: _kinds.Reader
    survey: _kinds.Survey

    def part(
        self, number: int, X: Any, y: Any, weights: Any
    ) -> tuple[str, Data, Data | None, Data | None]:
        name = partition_name(number)
        try:
            data = self.strings.read(X, self.survey, name, warns=False)[0]
            _input.check_indexes(X, y=y, sample_weight=weights)
            weights = None if weights is None else _input.weights(weights, len(X))
            for what, values in [("y", y), ("sample_weight", weights)]:
                if values is not None and len(values) != len(X):
                    raise ValueError(f"X has {len(X):,} rows, but {what} has {len(values):,}")
            return name, data, self.estimator._targets(y)[0], weights
        except ValueError as error:
            raise ValueError(f"{name}: {error}") from None


def _absorb(request: bytes, reader: _Reader, *part: Any) -> bytes:
    return _native.absorb(request, reader.part(*part), reader.estimator._resources())


def _merge(replies: list[bytes]) -> bytes:
    return _native.merge(replies)


def _shard(model: _native.Model, reader: _Reader, *part: Any) -> _native.Shard:
    return _native.Shard.of(model, reader.part(*part), reader.estimator._resources())


def _labels(reader: _Reader, y: Any) -> _Labels:
    assert isinstance(reader.estimator, Classifier)
    return reader.estimator._classes(y)[1:]


def _merge_labels(parts: list[_Labels]) -> _Labels:
    # The type of an empty partition says nothing.
    dtypes = [dtype for spelled, dtype in parts if spelled] or [parts[0][1]]
    return {text: label for spelled, _ in parts for text, label in spelled.items()}, np.result_type(
        *dtypes
    )
