"""Names for the types that the package's signatures share."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

_T = TypeVar("_T")

Floats: TypeAlias = NDArray[np.float64]

#: An array, a list of rows, a dict of columns, or a pandas, Polars or Arrow table.
TableLike: TypeAlias = Any

#: Several values of a parameter.
Values: TypeAlias = Sequence[_T] | NDArray[Any]

#: A value for each column, by name or by position.
ByColumn: TypeAlias = Mapping[str, _T] | Mapping[int, _T]

#: A column's kind ("number", "date" or "category"); its values, days or codes; and its levels.
#: Strings that may yet prove to be numbers or dates have the kind "text", and a category's form.
Column: TypeAlias = tuple[str, NDArray[Any], list[str]]

#: A table as the extension takes it: an array, or names with an array or with columns.
Data: TypeAlias = Floats | tuple[list[str] | None, Floats | Sequence[Column]]

#: The most threads, the memory limit and, for work that can use one, the device.
Resources: TypeAlias = (
    tuple[int | None, int | str | None] | tuple[int | None, int | str | None, str]
)

#: How a table spelled numbers, dates and missing cells, which a model fitted on it remembers.
Habits: TypeAlias = dict[str, Any]
