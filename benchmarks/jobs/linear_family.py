"""Least squares, ridge, polynomials, least absolute errors and gradient descent."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from harness import entrants
from harness.data import clustered, gaussian, real, shapes, skewed, synthetic
from harness.entrants import timed
from harness.job import Array, Data, Job
from jobs.latency import least_squares, scikit_learn, with_ones

ALPHAS = np.logspace(-3, 6, 40).tolist()
DEGREE = 7

#: How far above the least mean squared error SGDRegressor may stop. kernfit goes all the way.
EXCESS = 1e-3


@timed
def intelex(data: Data) -> Callable[[], Any]:
    from sklearnex.linear_model import LinearRegression

    return lambda: LinearRegression().fit(data.X, data.y).predict(data.Q)


@timed
def ridge_cv(data: Data) -> Callable[[], Any]:
    from sklearn.linear_model import RidgeCV

    return lambda: RidgeCV(alphas=ALPHAS).fit(data.X, data.y).predict(data.Q)


def best_ridge(data: Data) -> Array:
    """By the singular value decomposition. A row goes out with its copies, if it has any."""
    mean, level = data.X.mean(axis=0), data.y.mean()
    U, s, Vt = np.linalg.svd(data.X - mean, full_matrices=False)
    effects = U.T @ (data.y - level)
    _, group, sizes = np.unique(data.y, return_inverse=True, return_counts=True)

    def error(alpha: float) -> float:
        shares = s**2 / (s**2 + alpha)
        leverage = sizes[group] * (1 / len(U) + U**2 @ shares)
        return float(np.mean(((data.y - level - U @ (shares * effects)) / (1 - leverage)) ** 2))

    slopes = Vt.T @ (s / (s**2 + min(ALPHAS, key=error)) * effects)
    return np.asarray(level + (data.Q - mean) @ slopes)


@timed
def numpy_polynomial(data: Data) -> Callable[[], Any]:
    return lambda: np.polynomial.Polynomial.fit(data.X[:, 0], data.y, DEGREE)(data.Q[:, 0])


def orthogonal_polynomial(data: Data) -> Array:
    """By polynomials made orthogonal over the rows, one degree at a time (Arnoldi's method)."""
    points, rows = np.concatenate([data.X[:, 0], data.Q[:, 0]]), len(data.y)
    basis = np.full((1, len(points)), rows**-0.5)
    for _ in range(DEGREE):
        term = points * basis[-1]
        for _ in range(2):
            term -= basis[:, :rows] @ term[:rows] @ basis
        basis = np.vstack([basis, term / np.linalg.norm(term[:rows])])
    return np.asarray(basis[:, :rows] @ data.y @ basis[:, rows:])


def least_absolute_errors(data: Data) -> Array:
    """By SciPy's linear programming on the rows near a reweighted fit, with the rest checked."""
    from scipy.optimize import linprog

    X, y = with_ones(data.X), data.y
    slopes = np.linalg.lstsq(X, y, rcond=None)[0]
    for _ in range(30):
        weighted = X.T / np.maximum(np.abs(y - X @ slopes), 1e-4 * y.std())
        slopes = np.linalg.solve(weighted @ X, weighted @ y)
    residuals = y - X @ slopes
    order, count = np.argsort(np.abs(residuals)), 100 * X.shape[1]
    while True:
        near, far = order[:count], order[count:]
        signs = np.sign(residuals[far])
        tight = {"dual_feasibility_tolerance": 1e-10}
        dual = linprog(
            -y[near], A_eq=X[near].T, b_eq=-signs @ X[far], bounds=(-1, 1), options=tight
        )
        if dual.success and np.all(signs * (y + X @ dual.eqlin.marginals)[far] >= 0):
            return np.asarray(with_ones(data.Q) @ -dual.eqlin.marginals)
        if len(far) == 0:
            raise RuntimeError(dual.message)
        count *= 2


@timed
def sgd_regressor(data: Data) -> Callable[[], Any]:
    """With whichever settings reach the loss in the fewest epochs. Finding them is not timed."""
    from sklearn.linear_model import SGDRegressor

    def error(predictions: Array) -> float:
        return float(np.mean((predictions - data.y) ** 2))

    def fit(**settings: Any) -> Any:
        return SGDRegressor(penalty=None, tol=None, random_state=0, **settings).fit(data.X, data.y)

    goal = (1 + EXCESS) * error(least_squares(Data(data.X, data.y, data.X)))
    # A peer that is still short after ten million steps is timed as if it had arrived.
    for epochs in 2 ** np.arange(int(np.log2(1e7 / len(data.y))) + 1):
        for average, eta0 in [(False, 0.01), (True, 0.01), (True, 0.1), (False, 0.001)]:
            work = partial(fit, max_iter=epochs, average=average, eta0=eta0)
            if error(work().predict(data.X)) <= goal:
                return lambda: work().predict(data.Q)
    return lambda: work().predict(data.Q)


JOBS = [
    Job(
        name="tall-least-squares",
        title="a linear fit on many rows",
        cases=shapes(1_000_000, 50, 250_000)
        | {
            "skewed-3000000x5": partial(synthetic, skewed, 3_000_000, 5, 750_000),
            "gaussian-30000x20": partial(synthetic, gaussian, 30_000, 20, 7_500),
            "gaussian-100000x200": partial(synthetic, gaussian, 100_000, 200, 25_000),
        },
        ours=entrants.kernfit("linear", {}),
        peers={"intelex": intelex, "scikit-learn": scikit_learn},
        reference=least_squares,
        target=2,
    ),
    Job(
        name="ridge",
        title="ridge, the best of 40 penalties by leave-one-out",
        cases=shapes(150_000, 40, 37_500)
        | {"skewed-500000x8": partial(synthetic, skewed, 500_000, 8, 125_000)},
        ours=entrants.kernfit("ridge", {"alpha": ALPHAS, "scale": "none"}),
        peers={"RidgeCV": ridge_cv},
        reference=best_ridge,
        target=15,
    ),
    Job(
        name="polynomial",
        title="a polynomial of degree 7 in one column",
        cases=shapes(1_000_000, 1, 1_000_000)
        | {"gaussian-100000x1": partial(synthetic, gaussian, 100_000, 1, 100_000)},
        ours=entrants.kernfit("polynomial", {"degree": DEGREE}),
        peers={"numpy": numpy_polynomial},
        reference=orthogonal_polynomial,
        target=10,
    ),
    Job(
        name="least-absolute-errors",
        title="the exact median plane",
        cases=shapes(250_000, 10, 62_500)
        | {"clustered-50000x30": partial(synthetic, clustered, 50_000, 30, 12_500)},
        ours=entrants.kernfit("quantile", {}),
        peers={"quantreg": entrants.r_script("quantreg.R", "pfn")},
        reference=least_absolute_errors,
        target=5,
    ),
    Job(
        name="descent",
        title="gradient descent, the peer stopping 0.1% above the least squared error",
        cases=shapes(200_000, 20, 50_000) | {"concrete": partial(real, "concrete", "strength")},
        ours=entrants.kernfit("descent", {}),
        peers={"SGDRegressor": sgd_regressor},
        reference=least_squares,
        target=2,
        tolerance=1e-5,
    ),
]
