"""Whatever users pass as `X`, `y` or weights, in a form that the extension reads in place."""

import sys
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._columns import from_array, from_series
from ._table import Table
from ._types import Column, Data, Floats, Habits, Resources, TableLike

FLOAT64 = np.dtype(np.float64)

#: Below this many cells, one copy of a numeric frame is quicker than a look at each column.
_SMALL_FRAME = 200_000


def features(X: TableLike, wanted: list[str] | None = None) -> Data:
    """`X` as a table. If it has every column in `wanted`, the others are not looked at."""
    table = _named(X, wanted)
    if table is not None:
        return table
    cells = array(X)
    if cells.ndim != 2:
        raise ValueError(
            f"X must have rows and columns, but its shape is {cells.shape}. Reshape your data with "
            "X.reshape(-1, 1) if it is one column, or X.reshape(1, -1) if it is one row."
        )
    return _unnamed(cells)


def queries(X: TableLike, model: _native.Model) -> Data:
    """`X` as a table for `model`. A data frame's integer labels are matched as names are."""
    if model.has_numbered_columns and _is_pandas(X, "DataFrame"):
        X = _in_numbered_order(X, model)
    data = features(X, model.features if model.has_names else None)
    if is_numbered(X) and model.has_names and all(map(_is_integer, model.features)):
        return list(map(str, X.columns)), data[1]
    return data


def read_text(
    data: Data,
    parameters: dict[str, Any],
    model: _native.Model | None,
    resources: Resources,
    among: tuple[str, bytes] | None = None,
    warns: bool = True,
) -> tuple[Data, Habits]:
    """`data`, with the columns of strings that hold numbers or dates read as the shell would.

    If it is a part of a table, `among` has its name in messages and the survey of the whole.
    """
    if not (positions := texts(data)):
        return data, {}
    columns = list(data[1])
    found, habits = _native.read_text(data, positions, parameters, model, among, warns, resources)
    for j, column in found:
        columns[j] = column
    return (data[0], columns), habits if found else {}


def texts(data: Data) -> list[int]:
    """Where `data` has strings that may yet prove to be numbers or dates."""
    if not isinstance(data, tuple) or isinstance(data[1], np.ndarray):
        return []
    return [j for j, column in enumerate(data[1]) if column[0] == "text"]


def check_indexes(X: TableLike, **others: Any) -> None:
    """Refuse pandas objects that have the rows of `X`, by their index, in another order.

    Other indexes say nothing: a frame made from an array is often fitted to a filtered series.
    """
    if type(X) is np.ndarray or not _is_pandas(X, "DataFrame"):
        return
    for name, values in others.items():
        has_index = _is_pandas(values, "Series") or _is_pandas(values, "DataFrame")
        # Unequal lengths have an error of their own.
        if has_index and len(values) == len(X) and _is_reordered(X.index, values.index):
            raise ValueError(
                f"X and {name} have the same index in different orders\n"
                f"  help: pass {name}.loc[X.index] to pair them by label, or {name}.values to pair "
                "them by position"
            )


def is_numbered(X: TableLike) -> bool:
    """Whether `X` is a pandas frame with the labels that one made from an array has."""
    return _is_pandas(X, "DataFrame") and X.columns.tolist() == list(range(X.shape[1]))


def targets(y: TableLike) -> tuple[Data, bool]:
    """`y` as a table, and whether it came as a single vector."""
    table = _named(y, None)
    if table is not None:
        return table, False
    if _is_pandas(y, "Series"):
        return (names_of(y), [from_series(y, "y")]), True
    cells = array(y)
    if cells.ndim == 1:
        return (names_of(y), [from_array(cells, "y")]), True
    if cells.ndim != 2:
        raise ValueError(f"y must have one or two dimensions, but its shape is {cells.shape}")
    return _unnamed(cells), False


def names_of(vector: Any) -> list[str] | None:
    name = getattr(vector, "name", None)
    return [name] if name and isinstance(name, str) else None


def weights(sample_weight: Any, rows: int) -> Floats:
    values = array(sample_weight)
    if values.ndim > 1:
        raise ValueError(f"sample_weight must be a vector, but its shape is {values.shape}")
    kind, numbers, _ = from_array(np.full(rows, values) if values.ndim == 0 else values, "weights")
    if kind != "number":
        raise ValueError("sample_weight must hold numbers")
    return numbers


def one_row(row: TableLike) -> TableLike:
    """A row given as a vector or a pandas Series, as a table."""
    if _is_pandas(row, "Series"):
        return row.to_frame().T
    if isinstance(row, list | tuple | np.ndarray) and array(row).ndim == 1:
        return array(row)[np.newaxis]
    return row


def shape(data: Data) -> tuple[int, int]:
    cells = data[1] if isinstance(data, tuple) else data
    if isinstance(cells, np.ndarray):
        return cells.shape[0], cells.shape[1]
    return (len(cells[0][1]) if cells else 0), len(cells)


def array(values: Any) -> NDArray[Any]:
    if hasattr(values, "toarray"):
        raise TypeError("sparse data is not supported: convert it with .toarray()")
    if isinstance(values, np.ma.MaskedArray):
        numeric = values.dtype.kind in "fiub"
        return np.where(np.ma.getmaskarray(values), np.nan if numeric else None, values.data)  # type: ignore[arg-type]
    cells = np.asarray(values)
    # NumPy would turn the numbers in a list into text, to match any text beside them.
    if cells.dtype.kind == "U" and isinstance(values, list | tuple):
        return np.asarray(values, dtype=object)
    return cells


def _is_pandas(value: Any, kind: str) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(value, getattr(pandas, kind))


def _is_reordered(index: Any, other: Any) -> bool:
    # `equals` tells some types of index apart, such as int64 and Int64, whatever their labels.
    if index.equals(other) or index.astype(object).equals(other.astype(object)):
        return False
    return bool(index.isin(other).all() and other.isin(index).all())


def _is_integer(label: object) -> bool:
    return str(label).removeprefix("-").isdecimal()


def _in_numbered_order(frame: Any, model: _native.Model) -> Any:
    labels = frame.columns.tolist()
    every = list(range(model.input_width))
    if labels == every or not any(map(_is_integer, labels)):
        return frame
    places = {str(label): j for j, label in enumerate(labels)}
    wanted = list(map(str, every))
    if not places.keys() >= set(wanted):
        wanted = [name.removeprefix("x") for name in model.features]
    if absent := [name for name in wanted if name not in places]:
        raise ValueError(
            f"X has no column labelled {absent[0]}, which the model was fitted on\n"
            "  help: pass X.to_numpy() to take the columns by position"
        )
    return frame.iloc[:, [places[name] for name in wanted]].set_axis(range(len(wanted)), axis=1)


def _unnamed(cells: NDArray[Any]) -> Data:
    if cells.dtype.kind in "fiub":
        return cells.astype(np.float64, copy=False)
    return None, [from_array(cells[:, j], f"x{j}") for j in range(cells.shape[1])]


def _named(table: TableLike, wanted: list[str] | None) -> Data | None:
    if _is_pandas(table, "DataFrame"):
        return _from_pandas(table, wanted)
    if isinstance(table, Table):
        return table._data()
    # A sparse matrix may be a dict too.
    if isinstance(table, Mapping) and not hasattr(table, "toarray"):
        keys = wanted if wanted and all(name in table for name in wanted) else list(table)
        return list(map(str, keys)), [_from_values(table[key], str(key)) for key in keys]
    polars = sys.modules.get("polars")
    if polars is not None and isinstance(table, polars.DataFrame) and polars.Null in table.dtypes:
        # Polars exports a column of this type with a buffer that Arrow's reader refuses.
        table = table.cast({polars.Null: polars.Float64})
    is_table = hasattr(table, "schema") or hasattr(table, "columns")
    if is_table and hasattr(table, "__arrow_c_stream__"):
        return _native.from_arrow(table.__arrow_c_stream__(), wanted)
    return None


def _from_values(values: Any, name: str) -> Column:
    if _is_pandas(values, "Series"):
        return from_series(values, name)
    cells = np.atleast_1d(array(values))
    if cells.ndim != 1:
        raise ValueError(f"column {name!r} must be a vector, but its shape is {cells.shape}")
    return from_array(cells, name)


def _from_pandas(frame: Any, wanted: list[str] | None) -> Data:
    labels = frame.columns.tolist()
    if wanted and labels != wanted and set(wanted) <= set(labels):
        frame = frame[wanted]
        labels = frame.columns.tolist()
    texts = list(map(str, labels))
    names = None if labels == list(range(len(labels))) else texts
    numeric = all(isinstance(dtype, np.dtype) and dtype.kind in "fiub" for dtype in frame.dtypes)
    # A frame made from an array of rows has no dense columns, but gives that array back.
    if numeric and (frame.size < _SMALL_FRAME or not frame.iloc[:, 0].to_numpy().flags.contiguous):
        return names, frame.to_numpy(np.float64)
    columns = zip(frame.items(), texts, strict=True)
    return names, [from_series(series, name) for (_, series), name in columns]
