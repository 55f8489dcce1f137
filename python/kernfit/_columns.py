"""One column, from NumPy or pandas, as numbers, days or codes. The library does all encoding."""

import datetime
import numbers
import sys
from collections.abc import Hashable
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._types import Column

_DAY = np.timedelta64(1, "D")


def from_array(values: NDArray[Any], name: str) -> Column:
    kind = values.dtype.kind
    if kind in "fiub":
        return "number", values.astype(np.float64, copy=False), []
    if kind == "M":
        return "date", (values - np.datetime64(0, "D")) / _DAY, []
    if kind == "m":
        return "number", values / _DAY, []
    if kind == "c":
        raise ValueError(f"Complex data not supported, but column {name!r} has some")
    return _from_distinct(*factorize(values.astype(str) if kind == "S" else values, name), name)


def from_series(series: Any, name: str) -> Column:
    dtype = series.dtype
    if dtype.name == "category":
        return "category", series.cat.codes.to_numpy(np.int64), list(map(label, dtype.categories))
    if isinstance(dtype, np.dtype):
        return from_array(series.to_numpy(), name)
    if dtype.kind in "fiub":
        return "number", series.to_numpy(np.float64, na_value=np.nan), []
    if getattr(dtype, "tz", None) is not None:
        return from_array(series.dt.tz_convert(None).to_numpy(), name)
    codes, distinct = series.factorize()
    return _from_distinct(codes.astype(np.int64, copy=False), distinct.tolist(), name)


def factorize(values: NDArray[Any], name: str) -> tuple[NDArray[np.int64], list[Any]]:
    """Each row's index among the distinct values, or -1 if it is missing; and those values."""
    if values.dtype.kind in "iub":
        found, inverse = np.unique(values, return_inverse=True)
        return inverse.astype(np.int64, copy=False), found.tolist()
    cells = values.tolist()
    try:
        distinct = [cell for cell in dict.fromkeys(cells) if not _is_missing(cell)]
    except TypeError:
        raise _unusable(next(c for c in cells if not isinstance(c, Hashable)), name) from None
    index = {cell: code for code, cell in enumerate(distinct)}
    return np.fromiter((index.get(cell, -1) for cell in cells), np.int64, len(cells)), distinct


def label(value: Any) -> str:
    """A category's text. A whole number or a date is spelled as a file would spell it."""
    if isinstance(value, datetime.date | np.datetime64):
        return _native.date_label(_value_of(value))
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def _is_missing(cell: Any) -> bool:
    pandas = sys.modules.get("pandas")
    return cell is None or (pandas is not None and cell is pandas.NA) or cell != cell


def _from_distinct(codes: NDArray[np.int64], distinct: list[Any], name: str) -> Column:
    """A column of Python objects, whose types say what it holds."""
    examples = {type(cell): cell for cell in distinct}.values()
    kinds = {_kind_of(cell, name) for cell in examples}
    if kinds == {"text"}:
        return "text", codes, list(map(str, distinct))
    if len(kinds) > 1:
        # Numbers with a stray "call us" among them must not pass for categories.
        raise ValueError(
            f"column {name!r} mixes {' and '.join(map(repr, examples))}\n"
            "  help: fix the cells, or convert them all to str if they are categories"
        )
    values = np.array([*map(_value_of, distinct), np.nan], dtype=np.float64)
    return (kinds.pop() if kinds else "number"), values[codes], []


def _kind_of(cell: Any, name: str) -> str:
    if isinstance(cell, str):
        return "text"
    if isinstance(cell, datetime.date | np.datetime64):
        return "date"
    if isinstance(cell, numbers.Real | Decimal | np.bool_ | datetime.timedelta):
        return "number"
    raise _unusable(cell, name)


def _value_of(cell: Any) -> Any:
    if isinstance(cell, datetime.datetime) and cell.tzinfo is not None:
        return cell.timestamp() / 86_400
    if isinstance(cell, datetime.date | np.datetime64):
        return (np.datetime64(cell) - np.datetime64(0, "D")) / _DAY
    if isinstance(cell, datetime.timedelta | np.timedelta64):
        return np.timedelta64(cell) / _DAY
    return cell


def _unusable(cell: Any, name: str) -> TypeError:
    return TypeError(
        f"each cell of an argument must be a date, a string or a number, but column {name!r} has a "
        f"{type(cell).__name__}: leave the column out"
    )
