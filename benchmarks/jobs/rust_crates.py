"""The Rust API against linfa and smartcore, at sizes that they finish in seconds."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from harness import entrants
from harness.data import gaussian, synthetic
from harness.job import Array, Data, Job
from jobs.latency import least_squares
from jobs.neighbours import K, brute_force

SVR = {"C": 1.0, "epsilon": 0.1, "gamma": 0.1}


def libsvm(data: Data) -> Array:
    from sklearn import svm

    return np.asarray(svm.SVR(**SVR, tol=1e-4).fit(data.X, data.y).predict(data.Q))


def job(
    model: str,
    parameters: dict[str, Any],
    shape: tuple[int, int, int],
    reference: Callable[[Data], Array],
) -> Job:
    return Job(
        name=f"rust-{model}",
        title=f"{model} against the Rust crates",
        cases={f"gaussian-{shape[0]}x{shape[1]}": partial(synthetic, gaussian, *shape)},
        ours={"rust": entrants.kernfit(model, parameters)["rust"]},
        peers={
            name: entrants.crate("rust-ml", f"{name}-{model}") for name in ("linfa", "smartcore")
        },
        reference=reference,
        target=2,
        tolerance=1e-3 if model == "svr" else 1e-9,
    )


JOBS = [
    job("linear", {}, (200_000, 20, 1000), least_squares),
    job("knn", {"n_neighbors": K, "scale": "none"}, (50_000, 4, 10_000), brute_force),
    job("svr", SVR | {"scale": "none"}, (4_000, 10, 1000), libsvm),
]
