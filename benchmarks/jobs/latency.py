"""The fixed cost of a call, from Python and from the shell."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from harness import entrants
from harness.data import gaussian, real, shapes, synthetic
from harness.entrants import timed
from harness.job import Array, Data, Job


def with_ones(X: Array) -> Array:
    return np.column_stack([np.ones(len(X)), X])


def least_squares(data: Data) -> Array:
    return np.asarray(with_ones(data.Q) @ np.linalg.lstsq(with_ones(data.X), data.y, rcond=None)[0])


@timed
def statsmodels(data: Data) -> Callable[[], Any]:
    from statsmodels.api import OLS

    X, Q = with_ones(data.X), with_ones(data.Q)
    return lambda: OLS(data.y, X).fit().predict(Q)


@timed
def scikit_learn(data: Data) -> Callable[[], Any]:
    from sklearn.linear_model import LinearRegression

    return lambda: LinearRegression().fit(data.X, data.y).predict(data.Q)


@timed
def scikit_learn_predict(data: Data) -> Callable[[], Any]:
    from sklearn.linear_model import LinearRegression

    return partial(LinearRegression().fit(data.X, data.y).predict, data.Q)


@timed
def python_predict(data: Data) -> Callable[[], Any]:
    from kernfit import LinearRegression

    return partial(LinearRegression().fit(data.X, data.y).predict, data.Q)


def shell_predict(data: Data) -> tuple[float, Array]:
    entrants.write_csv(data)
    entrants.command(data, "fit", "train.csv", "-t", "y", "-m", "linear", "-o", "model.kf")
    seconds, output = entrants.measure(
        lambda: entrants.command(data, "predict", "model.kf", "queries.csv")
    )
    return seconds, entrants.numbers_in(output.item())


ONE_QUERY: dict[str, Callable[[], Data]] = {
    f"gaussian-1000x{columns}": partial(synthetic, gaussian, 1000, columns, 1)
    for columns in (5, 50)
}

JOBS = [
    Job(
        name="tiny-least-squares",
        title="fit and predict on a table so small that the call is the cost",
        cases=shapes(100, 5, 100) | {"engel": partial(real, "engel", "foodexp")},
        ours=entrants.kernfit("linear", {}),
        peers={"statsmodels": statsmodels, "scikit-learn": scikit_learn},
        reference=least_squares,
        target=5,
        judged=("python",),
    ),
    Job(
        name="one-row",
        title="one linear prediction from Python",
        cases=ONE_QUERY,
        ours={"python": python_predict},
        peers={"scikit-learn": scikit_learn_predict},
        reference=least_squares,
        limit=10e-6,
    ),
    Job(
        name="shell-start",
        title="a whole process that loads a model and predicts a file of one row",
        cases=ONE_QUERY,
        ours={"shell": shell_predict},
        reference=least_squares,
        limit=10e-3,
    ),
]
