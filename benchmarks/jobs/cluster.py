"""Least squares on Dask: a worker process for each core, with the rows in their memory."""

import os
from collections.abc import Callable
from functools import partial
from typing import Any

from harness.data import gaussian, shapes, skewed, synthetic
from harness.entrants import measure
from harness.job import Array, Data, Entrant, Job
from jobs.latency import least_squares, with_ones

#: Takes the rows and the targets on the cluster, and predicts the queries.
Work = Callable[[Any, Any, Array], Any]


def on_cluster(work: Work, partitions: int, columns: Callable[[Array], Array]) -> Entrant:
    """Starting the cluster, placing the rows and the workers' first imports are not timed."""

    def entrant(data: Data) -> tuple[float, Array]:
        import dask.array as da
        from distributed import Client, LocalCluster

        options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
        with (
            LocalCluster(n_workers=os.cpu_count(), **options) as cluster,
            Client(cluster) as client,
        ):
            workers = list(client.nthreads())

            def placed(values: Array) -> Any:
                step = -(-len(values) // partitions)
                blocks = [values[start : start + step] for start in range(0, len(values), step)]
                sent = (
                    client.scatter(block, workers=[workers[i % len(workers)]], hash=False)
                    for i, block in enumerate(blocks)
                )
                pairs = zip(sent, blocks, strict=True)
                return da.concatenate([da.from_delayed(at, b.shape, b.dtype) for at, b in pairs])

            X, y = client.persist([placed(columns(data.X)), placed(data.y)])
            job = partial(work, X, y, columns(data.Q))
            job()
            return measure(job)

    return entrant


def ours(X: Any, y: Any, Q: Array) -> Any:
    import kernfit.dask

    return kernfit.dask.fit(kernfit.LinearRegression(), X, y).predict(Q)


def lstsq(X: Any, y: Any, Q: Array) -> Any:
    import dask.array as da

    return Q @ da.linalg.lstsq(X, y)[0].compute()


def job(partitions: int, cases: dict[str, Callable[[], Data]]) -> Job:
    return Job(
        name=f"dask-{partitions}",
        title=f"a linear fit on {partitions} partitions of a Dask cluster",
        cases=cases,
        ours={"python": on_cluster(ours, partitions, lambda X: X)},
        peers={"dask-lstsq": on_cluster(lstsq, partitions, with_ones)},
        reference=least_squares,
        target=2,
    )


def case(shape: Callable[..., Array], rows: int, columns: int) -> dict[str, Callable[[], Data]]:
    return {f"{shape.__name__}-{rows}x{columns}": partial(synthetic, shape, rows, columns, 1000)}


NARROW, WIDE = case(skewed, 8_000_000, 3), case(gaussian, 100_000, 400)
SMALL = case(gaussian, 100_000, 10)

JOBS = [
    job(8, shapes(1_000_000, 50, 1000) | NARROW | WIDE | SMALL),
    job(100, case(gaussian, 2_000_000, 20) | SMALL),
]
