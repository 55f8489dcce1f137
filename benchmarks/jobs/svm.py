"""Support vector regression with a Gaussian kernel."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from harness import entrants
from harness.data import gaussian, real, shapes, synthetic
from harness.entrants import timed
from harness.job import Array, Data, Job


def spread(data: Data) -> float:
    """What kernfit's `tol` is a part of."""
    return float(1.4826 * np.median(np.abs(data.y - np.median(data.y))))


def settings(cost: float, data: Data) -> dict[str, Any]:
    return {"C": cost * spread(data), "epsilon": 0.1 * spread(data), "gamma": 1 / data.X.shape[1]}


def ours(cost: float, data: Data) -> dict[str, Any]:
    return settings(cost, data) | {"scale": "none"}


def theirs(cost: float, data: Data, tol: float = 1e-3) -> dict[str, Any]:
    """The same gap as kernfit's default, and as large a cache."""
    return settings(cost, data) | {"tol": tol * spread(data), "cache_size": 2000}


def libsvm(cost: float, data: Data) -> Array:
    from sklearn.svm import SVR

    return np.asarray(SVR(**theirs(cost, data, tol=2e-4)).fit(data.X, data.y).predict(data.Q))


def intelex(cost: float, data: Data) -> Callable[[], Any]:
    from sklearnex.svm import SVR

    parameters = theirs(cost, data)
    return lambda: SVR(**parameters).fit(data.X, data.y).predict(data.Q)


def job(name: str, cost: float, cases: dict[str, Callable[[], Data]]) -> Job:
    return Job(
        name=name,
        title=f"support vector regression, C at {cost:g} of the target's spread",
        cases=cases,
        ours=entrants.kernfit("svr", partial(ours, cost)),
        peers={"intelex": timed(partial(intelex, cost))},
        reference=partial(libsvm, cost),
        target=3,
        tolerance=1e-3,
    )


SIZES = [(2_000, 10), (18_000, 2), (8_000, 100)]

JOBS = [
    job(
        "svr",
        1,
        shapes(18_000, 10, 4_000)
        | {f"gaussian-{n}x{d}": partial(synthetic, gaussian, n, d, n // 4) for n, d in SIZES}
        | {"california": partial(real, "california_housing", "median_house_value")},
    ),
    job("svr-costly", 10, shapes(8_000, 10, 2_000)),
]
