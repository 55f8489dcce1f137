"""Exact kernel ridge regression, and a Gaussian process that learns its scales."""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from harness import entrants
from harness.data import gaussian, real, shapes, synthetic
from harness.entrants import timed
from harness.job import Array, Data, Job

#: Each kernel's smoothness, as scikit-learn's `Matern` takes it.
SMOOTHNESS = {"gaussian": np.inf, "laplace": 0.5, "matern32": 1.5, "matern52": 2.5}
ALPHA = 0.1


def their_kernel(name: str, bandwidth: Any) -> Any:
    from sklearn.gaussian_process.kernels import RBF, Matern

    return RBF(bandwidth) if name == "gaussian" else Matern(bandwidth, nu=SMOOTHNESS[name])


def bandwidth(data: Data) -> float:
    """That of scikit-learn's default gamma, one over the number of columns."""
    return float(np.sqrt(data.X.shape[1] / 2))


def factored(name: str, data: Data) -> Array:
    from scipy.linalg import solve

    kernel = their_kernel(name, bandwidth(data))
    system = kernel(data.X) + ALPHA * np.eye(len(data.X))
    return np.asarray(kernel(data.Q, data.X) @ solve(system, data.y, assume_a="pos"))


def their_ridge(name: str, data: Data) -> Callable[[], Any]:
    from sklearn.gaussian_process import GaussianProcessRegressor
    from sklearn.kernel_ridge import KernelRidge

    # KernelRidge has no Matérn kernel, but a process that learns nothing is the same model.
    model = (
        KernelRidge(alpha=ALPHA, kernel="rbf")
        if name == "gaussian"
        else GaussianProcessRegressor(
            their_kernel(name, bandwidth(data)), alpha=ALPHA, optimizer=None
        )
    )
    return lambda: model.fit(data.X, data.y).predict(data.Q)


def their_process(name: str, data: Data) -> Callable[[], Any]:
    from sklearn.gaussian_process import GaussianProcessRegressor
    from sklearn.gaussian_process.kernels import ConstantKernel, WhiteKernel

    warnings.simplefilter("ignore")
    kernel = ConstantKernel() * their_kernel(name, np.ones(data.X.shape[1])) + WhiteKernel()
    model = GaussianProcessRegressor(kernel, normalize_y=True)
    return lambda: model.fit(data.X, data.y).predict(data.Q)


def extended_kernel(name: str, first: Array, second: Array, bandwidths: list[float]) -> Any:
    """The kernel by its definition, in long doubles."""
    wide = np.longdouble
    squares = sum(
        (np.subtract.outer(a.astype(wide), b.astype(wide)) / bandwidth) ** 2
        for a, b, bandwidth in zip(first.T, second.T, bandwidths, strict=True)
    )
    if name == "gaussian":
        return np.exp(-squares / 2)
    s = np.sqrt(2 * SMOOTHNESS[name] * squares)
    return np.exp(-s) * {"laplace": 1, "matern32": 1 + s, "matern52": 1 + s + s * s / 3}[name]


def at_our_scales(name: Any, data: Data) -> Array:
    """Two searches end at different points of a flat peak, so this checks the fit at ours.

    A learned noise can be tiny beside the amplitude, so the solution is refined in long doubles.
    """
    from scipy.linalg import cho_factor, cho_solve

    from kernfit import GaussianProcessRegressor

    found = GaussianProcessRegressor(kernel=name).fit(data.X, data.y)
    bandwidths = [found.bandwidth_[j] for j in range(data.X.shape[1])]
    system = extended_kernel(name, data.X, data.X, bandwidths)
    system += found.noise_ / found.amplitude_ * np.eye(len(data.X))
    factor, centred = cho_factor(system.astype(float)), data.y - data.y.mean()
    coefficients = np.zeros(len(centred), np.longdouble)
    for _ in range(4):
        coefficients += cho_solve(factor, (centred - system @ coefficients).astype(float))
    sums = extended_kernel(name, data.Q, data.X, bandwidths) @ coefficients
    return np.asarray(sums + data.y.mean(), dtype=float)


def ridge_job(name: str) -> Job:
    given = {"kernel": name, "alpha": ALPHA, "scale": "none", "fit_intercept": False}
    others = [(4000, 10), (7500, 3), (7500, 30), (12_000, 6)]
    return Job(
        name=f"kernel-ridge-{name}",
        title=f"exact kernel ridge regression with the {name} kernel",
        cases=shapes(7500, 10, 1000)
        | {f"gaussian-{n}x{d}": partial(synthetic, gaussian, n, d, 1000) for n, d in others}
        | {"power-plant": partial(real, "power_plant", "PE")},
        ours=entrants.kernfit("kernel-ridge", lambda data: given | {"bandwidth": bandwidth(data)}),
        peers={"scikit-learn": timed(partial(their_ridge, name))},
        reference=partial(factored, name),
        target=3,
        tolerance=1e-8,
        judged=("python",),
    )


def process_job(name: str) -> Job:
    return Job(
        name=f"gp-{name}",
        title=f"a Gaussian process that learns its scales, with the {name} kernel",
        cases=shapes(1600, 6, 400) | {"concrete": partial(real, "concrete", "strength")},
        ours=entrants.kernfit("gp", {"kernel": name}),
        peers={"scikit-learn": timed(partial(their_process, name))},
        reference=partial(at_our_scales, name),
        target=10,
        tolerance=1e-8,
        judged=("python",),
    )


JOBS = [job(name) for job in (ridge_job, process_job) for name in SMOOTHNESS]
