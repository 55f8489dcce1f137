"""Nadaraya-Watson regression with a Gaussian kernel."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import numpy as np

from harness import entrants
from harness.data import gaussian, real, shapes, synthetic
from harness.entrants import timed
from harness.job import Array, Data, Job


def bandwidth(data: Data) -> float:
    """Near what tuning chooses for standardised columns: it grows as their distances do."""
    return float(0.2 * np.sqrt(data.X.shape[1]))


def direct(data: Data) -> Array:
    def at(query: Array) -> float:
        exponents = -0.5 * ((data.X - query) ** 2).sum(axis=1) / bandwidth(data) ** 2
        return float(np.average(data.y, weights=np.exp(exponents - exponents.max())))

    return np.array([at(query) for query in data.Q])


def augmented(data: Data) -> tuple[Array, Array, Array]:
    """Rows and queries whose products are the exponents, and the two columns to be summed."""
    X, Q = data.X / bandwidth(data), data.Q / bandwidth(data)
    X = np.column_stack([X, -0.5 * np.einsum("ij,ij->i", X, X), np.ones(len(X))])
    Q = np.column_stack([Q, np.ones(len(Q)), -0.5 * np.einsum("ij,ij->i", Q, Q)])
    return X, Q, np.column_stack([data.y, np.ones(len(X))])


@timed
def numpy_blocks(data: Data) -> Callable[[], Any]:
    """Blocks of queries against all the rows, with threads left to the BLAS."""

    def work() -> Array:
        X, Q, values = augmented(data)
        blocks = (Q[start : start + 64] @ X.T for start in range(0, len(Q), 64))
        sums = np.concatenate([np.exp(block, out=block) @ values for block in blocks])
        return np.asarray(sums[:, 0] / sums[:, 1])

    return work


@timed
def numpy_tiles(data: Data) -> Callable[[], Any]:
    """Tiles that stay in cache, on threads of our own, since `exp` would otherwise use one core."""
    from threadpoolctl import threadpool_limits

    threadpool_limits(1)
    tile_queries, tile_rows = 64, 1024

    def work() -> Array:
        X, Q, values = augmented(data)
        starts = range(0, len(X), tile_rows)
        panels = [(X[i : i + tile_rows].T.copy(), values[i : i + tile_rows]) for i in starts]

        def block(start: int) -> Array:
            queries = Q[start : start + tile_queries]
            sums = np.zeros((len(queries), 2))
            for rows, targets in panels:
                tile = queries @ rows
                sums += np.exp(tile, out=tile) @ targets
            return sums[:, 0] / sums[:, 1]

        with ThreadPoolExecutor(os.cpu_count()) as pool:
            return np.concatenate(list(pool.map(block, range(0, len(Q), tile_queries))))

    return work


def keops(data: Data, width: float | None = None) -> Callable[[], Any]:
    from pykeops.numpy import LazyTensor

    def work(Q: Array) -> Array:
        scale = 1 / (np.sqrt(2) * (width or bandwidth(data)))
        queries, rows = LazyTensor(scale * Q[:, None, :]), LazyTensor(scale * data.X[None, :, :])
        sums = (-queries.sqdist(rows)).exp() @ np.column_stack([data.y, np.ones(len(data.y))])
        return np.asarray(sums[:, 0] / sums[:, 1])

    work(data.Q[:2])  # The first call compiles the formula.
    return partial(work, data.Q)


OURS = entrants.kernfit(
    "kernel", lambda data: {"bandwidth": bandwidth(data), "scale": "none"}, shell=True
)
PEERS = {"numpy-blocks": numpy_blocks, "numpy-tiles": numpy_tiles, "keops": timed(keops)}

JOBS = [
    Job(
        name="kernel-4-to-15",
        title="kernel regression in 4 to 15 columns",
        cases=shapes(50_000, 7, 20_000)
        | {f"gaussian-50000x{d}": partial(synthetic, gaussian, 50_000, d, 20_000) for d in (4, 15)}
        | {"protein": partial(real, "protein_casp", "RMSD")},
        ours=OURS,
        peers=PEERS,
        reference=direct,
        target=8,
        judged=("python", "rust"),
    ),
    Job(
        name="kernel-40",
        title="kernel regression in 40 columns",
        cases=shapes(40_000, 40, 10_000),
        ours=OURS,
        peers=PEERS,
        reference=direct,
        target=3,
        judged=("python", "rust"),
    ),
]
