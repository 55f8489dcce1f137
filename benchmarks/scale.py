"""Each model's time and traffic on a Dask cluster, beside its time and answers in one process."""

import os
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from harness.job import ROOT

PARTITIONS = 8
QUERIES = 20_000

STANDARD = {"bandwidth": 0.3, "scale": "standard"}
NYSTROM = {"solver": "nystrom", "alpha": 0.1, "bandwidth": 2, "scale": "standard"}

#: Rows, columns, the model's class and its parameters.
CASES: list[tuple[int, int, str, dict[str, Any]]] = [
    (4_000_000, 20, "LinearRegression", {}),
    (4_000_000, 20, "Ridge", {}),
    (4_000_000, 4, "PolynomialRegression", {"degree": 3}),
    (4_000_000, 20, "GradientDescentRegressor", {}),
    (400_000, 20, "GradientDescentRegressor", {"loss": "absolute"}),
    (100_000, 8, "KernelRidge", NYSTROM),
    (4_000_000, 4, "KNeighborsRegressor", {"n_neighbors": 10}),
    (200_000, 8, "KernelRegression", STANDARD),
    (40_000, 8, "KernelRegression", STANDARD | {"degree": 1}),
]


def run(client: Any, rows: int, columns: int, estimator: Any) -> str:
    import dask.array as da

    import kernfit.dask

    def sent() -> int:
        totals = client.run(lambda dask_worker: dask_worker.transfer_outgoing_bytes_total)
        return int(sum(totals.values()))

    def timed(fit: Callable[[], Any], predict: Callable[[], Any]) -> tuple[str, Any]:
        """The figures of the second of two runs, and its answers."""
        for _ in range(2):
            before, start = sent(), time.perf_counter()
            fit()
            fitted, answers = time.perf_counter(), predict()
            times = f"{fitted - start:.3f} + {time.perf_counter() - fitted:.3f} s"
        return times + (
            f", {(sent() - before) / 1e6:.2f} MB sent" if sent() > before else ""
        ), answers

    rng = da.random.default_rng(0)
    table = rng.normal(size=(rows, columns + 1), chunks=(rows // PARTITIONS, -1))
    table = table.map_blocks(with_target, meta=np.empty((0, 0))).persist()
    X, y = table[:, :-1], table[:, -1]
    Q = rng.normal(size=(QUERIES, columns), chunks=(QUERIES // 2, -1)).persist()
    here = [array.compute() for array in (X, y, Q)]
    spread, found = timed(
        lambda: kernfit.dask.fit(estimator, X, y),
        lambda: kernfit.dask.predict(estimator, Q).compute(),
    )
    # Starting the cluster has set OMP_NUM_THREADS to 1 in this process too.
    estimator.set_params(n_jobs=-1)
    alone, expected = timed(lambda: estimator.fit(*here[:2]), lambda: estimator.predict(here[2]))
    difference = np.abs(found - expected).max() / np.ptp(here[1])
    return f"Dask {spread}; alone {alone}; difference {difference:.0e}"


def with_target(block: Any) -> Any:
    target = np.sin(2 * block[:, 0]) + block[:, 1] + 0.3 * block[:, -1]
    return np.column_stack([block[:, :-1], target])


def never_held(client: Any) -> str:
    """A line through 100 million rows of 10 columns, which are made as they are needed."""
    import resource

    import dask.array as da

    import kernfit.dask

    table = da.random.default_rng(0).random((100_000_000, 11), chunks=(250_000, -1))
    start = time.perf_counter()
    kernfit.dask.fit(kernfit.LinearRegression(), table[:, :-1], table[:, -1])
    seconds = time.perf_counter() - start
    peaks = client.run(lambda: resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
    return (
        f"8.8 GB never held: {seconds:.1f} s, at most {max(peaks.values()) / 1e3:.0f} MB a worker"
    )


def main() -> None:
    from distributed import Client, LocalCluster

    import kernfit

    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=os.cpu_count(), **options) as cluster, Client(cluster) as client:
        # The workers' first imports are not timed.
        run(client, 8000, 2, kernfit.LinearRegression())
        print(never_held(client), flush=True)
        for rows, columns, name, parameters in CASES:
            estimator = getattr(kernfit, name)(**parameters)
            print(f"{name} {parameters}, {rows:,} × {columns}")
            print("   ", run(client, rows, columns, estimator), flush=True)


if __name__ == "__main__":
    sys.path.insert(0, str(ROOT / "python"))
    main()
