"""Predictions, a partition at a time."""

import copy
from typing import Any

import dask
import dask.array as da
import numpy as np
from numpy.typing import NDArray

from .. import _native
from .._estimator import Estimator
from .._tasks import Classifier, Transformer
from .._types import Data
from . import _kinds
from ._collections import Delayed, is_frame, merged, partitions, shared, table, without_rows


def predict(model: Estimator, X: Any) -> Any:
    """Predict each row of `X`, lazily. A transformer gives its new columns.

    Parameters
    ----------
    model : Estimator
        Any fitted model: from `kernfit.dask.fit`, from its own `fit`, or from a file.
    X : Dask array or data frame of shape (n_rows, n_columns)
        Columns are matched by name if they have names.

    Returns
    -------
    Dask array, series or data frame
        An array for an array. For a data frame, a series with its index, or a data frame if there
        are several outputs. It is divided as `X` is.
    """
    if not isinstance(model, Estimator):
        raise TypeError(f"{type(model).__name__} is not one of kernfit's models")
    X, fitted, shards = table(X), model._fitted(), model._shards
    # A copy, which a later fit cannot change before the result is computed.
    model = copy.copy(model)
    model._shards = ()
    blank = without_rows(X)
    # An absent column is an error now, not in every task.
    _encode(model, None, blank)
    meta = _shaped(model, blank, np.empty((0, 1 if fitted.classes else len(fitted.outputs))))
    sent, strings = shared(model), _strings(model)
    survey = strings.survey(partitions(X)) if strings.needs_survey(blank) else None
    if is_frame(X) and not fitted.is_spread:
        return X.map_partitions(_on_frame, sent, survey, meta=meta, enforce_metadata=False)

    def answer(part: Delayed) -> Delayed:
        if not fitted.is_spread:
            return dask.delayed(_predict)(sent, survey, part)
        queries = dask.delayed(_encode)(sent, survey, part)
        findings = [dask.delayed(_find)(sent, shard, queries) for shard in shards]
        return dask.delayed(_finish)(sent, survey, part, merged(_merge, findings))

    if fitted.is_spread and not shards:
        raise ValueError("the model's training rows were on a cluster: fit it there again")
    answers = list(map(answer, partitions(X)))
    if is_frame(X):
        from dask.dataframe import from_delayed

        divisions = X.divisions if X.known_divisions else None
        return from_delayed(answers, meta, divisions, verify_meta=False)
    shapes = ((rows, *meta.shape[1:]) for rows in X.chunks[0])
    blocks = zip(answers, shapes, strict=True)
    return da.concatenate([da.from_delayed(*block, meta.dtype, meta) for block in blocks])


def _strings(model: Estimator) -> _kinds.Reader:
    return _kinds.Reader({}, model._fitted(), model._resources())


def _queries(model: Estimator, survey: _kinds.Survey | None, X: Any) -> Data:
    if survey is None:
        return model._queries(model._fitted(), X)
    return _strings(model).read(X, survey, "a partition", warns=True)[0]


def _predict(model: Estimator, survey: _kinds.Survey | None, X: Any) -> Any:
    queries, resources = _queries(model, survey, X), model._resources()
    return _shaped(model, X, model._fitted().compute("prediction", 0.0, queries, False, resources))


def _on_frame(X: Any, model: Estimator, survey: _kinds.Survey | None) -> Any:
    return _predict(model, survey, X)


def _encode(model: Estimator, survey: _kinds.Survey | None, X: Any) -> bytes:
    return _native.spread_queries(model._fitted(), _queries(model, survey, X), model._resources())


def _find(model: Estimator, shard: _native.Shard, queries: bytes) -> bytes:
    return shard.find(queries, model._resources())


def _merge(findings: list[bytes]) -> bytes:
    return _native.merge_findings(findings)


def _finish(model: Estimator, survey: _kinds.Survey | None, X: Any, findings: bytes) -> Any:
    fitted, queries = model._fitted(), _queries(model, survey, X)
    return _shaped(
        model, X, _native.spread_predictions(fitted, queries, findings, model._resources())
    )


def _shaped(model: Estimator, X: Any, values: NDArray[Any]) -> Any:
    """The library's answers for `X` as `model` gives them, with the index of `X` if it has one."""
    if isinstance(model, Classifier):
        values = model._labelled(values[:, 0])
        # Every partition has one type, whether or not a row of it was dropped.
        values = values.astype(object) if model.missing == "drop" else values
    elif not isinstance(model, Transformer) and model._flat and values.shape[1] == 1:
        values = values[:, 0]
    if not hasattr(X, "index"):
        return values
    import pandas as pd

    if values.ndim == 1:
        return pd.Series(
            values, X.index, values.dtype if values.dtype.kind != "U" else object, "prediction"
        )
    return pd.DataFrame(values, X.index, model._fitted().outputs)
