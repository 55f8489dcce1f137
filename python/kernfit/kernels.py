"""The kernels on their own. Unlike a model, they take columns as they stand, with no scaling.

Each function takes the kernel's parameters by keyword:

bandwidth : float or one for each column, default=1
    For "gaussian" (also "rbf"), "laplace", "matern32" and "matern52".
gamma : float
    The Gaussian kernel's 1 / (2 bandwidth²); or the polynomial kernel's multiplier, by default 1.
degree : int, default=2
coef0 : float, default=1
    For "polynomial", which is (gamma x·y + coef0) ** degree.

>>> from kernfit import kernels
>>> kernels.evaluate([2, 1], [1, 3], "polynomial", degree=2, coef0=1)
36.0
>>> kernels.features({"a": [2], "b": [1]}).terms
['a^2', 'b^2', 'a*b', 'a', 'b', '1']
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from . import _input, _native
from ._resources import threads
from ._types import Floats, TableLike

__all__ = ["Check", "Features", "check", "evaluate", "features", "gram"]


@dataclass(frozen=True, eq=False)
class Features:
    """Explicit features, whose dot products are the kernel's values. NumPy reads it as `values`."""

    #: The features of each row, or of the one row that was given as a vector.
    values: Floats
    #: Each feature's product of columns, from the highest degree down.
    terms: list[str]
    #: What each product is multiplied by.
    coefficients: Floats

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Floats:
        return np.array(self.values, dtype) if copy else np.asarray(self.values, dtype)


@dataclass(frozen=True)
class Check:
    """Whether a matrix could be a kernel's. The eigenvalues are those of its symmetric part."""

    valid: bool
    symmetric: bool
    positive_semidefinite: bool
    smallest_eigenvalue: float
    largest_eigenvalue: float

    def __bool__(self) -> bool:
        return self.valid


def evaluate(x: Any, y: Any, kernel: str = "gaussian", **parameters: Any) -> float:
    """Give the kernel's value for two rows."""
    rows = [[row] if np.isscalar(row) else row for row in (x, y)]
    values = gram(_input.one_row(rows[0]), _input.one_row(rows[1]), kernel, **parameters)
    if values.size != 1:
        raise ValueError("evaluate takes two single rows: use gram for tables")
    return float(values[0, 0])


def gram(
    X: TableLike, Y: TableLike | None = None, kernel: str = "gaussian", **parameters: Any
) -> Floats:
    """Give the kernel's value for each row of `X` with each row of `Y`, by default `X` itself.

    It also takes `n_jobs` and `memory_limit`, as models do.

    Returns
    -------
    ndarray of shape (n_rows_of_X, n_rows_of_Y)
    """
    rows, (formula, resources) = _input.features(X), _split(kernel, parameters)
    return _native.kernel_gram(formula, rows, rows if Y is None else _input.features(Y), resources)


def features(X: TableLike, kernel: str = "polynomial", **parameters: Any) -> Features:
    """Give the explicit features of a polynomial or linear kernel, for a table or for one row."""
    rows, (formula, resources) = _input.one_row(X), _split(kernel, parameters)
    values, terms, coefficients = _native.kernel_features(formula, _input.features(rows), resources)
    return Features(values if rows is X else values[0], terms, np.array(coefficients))


def check(
    X: TableLike, kernel: str | Callable[[Any, Any], Any] = "precomputed", **parameters: Any
) -> Check:
    """Say whether a kernel matrix is symmetric and positive semi-definite.

    Parameters
    ----------
    X : table
        The matrix itself or, if `kernel` is given, at most 4,000 rows to try it on.
    kernel : str or callable, default="precomputed"
        The name of a built-in kernel, or a function of two rows.
    """
    if callable(kernel):
        rows = np.asarray(X)
        X = [[np.asarray(kernel(a, b)).item() for b in rows] for a in rows]
        kernel = "precomputed"
    formula, resources = _split(kernel, parameters)
    return Check(**_native.kernel_check(formula, _input.features(X), resources))


def _split(
    kernel: str, parameters: dict[str, Any]
) -> tuple[dict[str, Any], tuple[int | None, int | str | None]]:
    """The kernel's own parameters, and the means to run with."""
    resources = threads(parameters.pop("n_jobs", None)), parameters.pop("memory_limit", None)
    if parameters.get("bandwidth") is not None:
        parameters["bandwidth"] = np.atleast_1d(parameters["bandwidth"]).tolist()
    for name, value in parameters.items():
        if isinstance(value, float) and not np.isfinite(value):
            raise ValueError(f"`{name}` cannot be {value}")
    return {"kernel": kernel, **parameters}, resources
