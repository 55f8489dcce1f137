"""Dask's arrays and data frames as lists of partitions, and trees of tasks over those."""

import math
import sys
from collections.abc import Callable
from typing import Any

import dask
import dask.array as da
import numpy as np

#: One task's result, not yet computed.
Delayed = Any

#: How many results one task merges.
FAN_IN = 8


def is_frame(values: Any) -> bool:
    """Whether `values` is a Dask data frame or series."""
    frames = sys.modules.get("dask.dataframe")
    return frames is not None and isinstance(values, frames.DataFrame | frames.Series)


def table(X: Any) -> Any:
    """`X`, with whole rows in each partition."""
    if not (is_frame(X) or isinstance(X, da.Array)):
        raise TypeError(
            f"X must be a Dask array or data frame, not {type(X).__name__}: wrap it with "
            "dask.array.from_array or dask.dataframe.from_pandas"
        )
    if X.ndim != 2:
        raise ValueError(f"X must have rows and columns, but it has {X.ndim} dimension(s)")
    return _whole_rows(X, "X")


def alongside(values: Any, X: Any, name: str) -> list[Delayed]:
    """The partitions of `values`, which has a row for each row of `X`, divided as `X` is."""
    if not is_frame(values):
        if not (isinstance(values, da.Array) or _has_known_rows(X)):
            raise TypeError(f"{name} must be a Dask array, series or data frame, divided as X is")
        values = _whole_rows(da.asarray(values), name)
        if _has_known_rows(values) and _has_known_rows(X):
            if len(values) != len(X):
                raise ValueError(f"X has {len(X):,} rows, but {name} has {len(values):,}")
            values = values.rechunk({0: X.chunks[0]})
    if values.npartitions != X.npartitions:
        raise ValueError(
            f"X has {X.npartitions} partition(s), but {name} has {values.npartitions}\n"
            "  help: take both from the same data frame, or divide them alike"
        )
    return partitions(values)


def partitions(values: Any) -> list[Delayed]:
    # Optimised apart, two selections from one set of files may each join them in its own way.
    return list(np.ravel(values.to_delayed(optimize_graph=False)))


def partition_name(number: int) -> str:
    return f"partition {number}"


def without_rows(values: Any) -> Any:
    """A NumPy or pandas object with the columns of `values`."""
    if is_frame(values):
        return values._meta
    values = da.asarray(values)
    return np.empty((0, *values.shape[1:]), values.dtype)


def shared(value: Any) -> Delayed:
    """`value` as one entry of a graph, however many tasks take it."""
    return dask.delayed(value, traverse=False)


def merged(merge: Callable[[list[Any]], Any], parts: list[Delayed]) -> Delayed:
    """The root of a tree of tasks that `merge` neighbouring results, in order."""
    while len(parts) > 1:
        runs = (parts[start : start + FAN_IN] for start in range(0, len(parts), FAN_IN))
        parts = [dask.delayed(merge)(run) for run in runs]
    return parts[0]


def _has_known_rows(values: Any) -> bool:
    return isinstance(values, da.Array) and not math.isnan(values.shape[0])


def _whole_rows(values: Any, name: str) -> Any:
    if is_frame(values) or values.ndim == 1:
        return values
    if values.ndim != 2 or math.isnan(values.shape[1]):
        raise ValueError(
            f"{name} must have a known number of columns, but its shape is {values.shape}"
        )
    return values.rechunk({1: -1})
