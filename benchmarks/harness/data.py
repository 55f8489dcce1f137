"""Seeded tables of several shapes, so that no method wins by suiting one."""

from collections.abc import Callable
from functools import partial

import numpy as np

from .job import ROOT, Array, Data, Unavailable

Generator = np.random.Generator


def gaussian(rng: Generator, rows: int, columns: int) -> Array:
    return rng.normal(size=(rows, columns))


def clustered(rng: Generator, rows: int, columns: int) -> Array:
    centres, widths = rng.normal(size=(20, columns)), rng.uniform(0.02, 0.3, size=(20, 1))
    cluster = rng.choice(20, size=rows, p=rng.dirichlet(np.ones(20)))
    return np.asarray(centres[cluster] + widths[cluster] * rng.normal(size=(rows, columns)))


def skewed(rng: Generator, rows: int, columns: int) -> Array:
    return rng.lognormal(size=(rows, columns))


def duplicated(rng: Generator, rows: int, columns: int) -> Array:
    """Each row is there about ten times, and each column has few values."""
    distinct = np.round(rng.normal(size=(max(rows // 10, 2 * columns + 2), columns)), 1)
    return np.asarray(distinct[rng.integers(len(distinct), size=rows)])


def synthetic(
    shape: Callable[[Generator, int, int], Array], rows: int, columns: int, queries: int
) -> Data:
    """Standardised columns of this shape, and a smooth target with noise."""
    rng = np.random.default_rng(0)
    points = _standardised(shape(rng, rows + queries, columns))
    X, direction = points[:rows], rng.normal(size=columns) / np.sqrt(columns)
    y = np.sin(2 * X[:, 0]) + X @ direction + 0.3 * rng.normal(size=rows)
    return Data(X, y, points[rows:])


def real(name: str, target: str, columns: int | None = None) -> Data:
    """The first numeric columns of a table in ../shared/data/real, standardised.

    Every fifth complete row is a query.
    """
    path = ROOT.parent / "shared" / "data" / "real" / f"{name}.csv"
    if not path.exists():
        raise Unavailable(f"there is no {path}")
    import pandas as pd

    table = pd.read_csv(path, sep=None, engine="python", encoding="utf-8-sig")
    table = table.select_dtypes("number").dropna()
    y = table.pop(target).to_numpy(np.float64)
    points = _standardised(table.to_numpy(np.float64)[:, :columns])
    is_query = np.arange(len(y)) % 5 == 4
    return Data(points[~is_query], y[~is_query], points[is_query])


def shapes(rows: int, columns: int, queries: int) -> dict[str, Callable[[], Data]]:
    """A case of this size for each shape, named as `gaussian-1000x5` is."""
    return {
        f"{shape.__name__}-{rows}x{columns}": partial(synthetic, shape, rows, columns, queries)
        for shape in (gaussian, clustered, skewed, duplicated)
    }


def _standardised(points: Array) -> Array:
    return np.ascontiguousarray((points - points.mean(axis=0)) / points.std(axis=0))
