"""The eight leading kernel principal components, with a Gaussian kernel."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from harness import entrants
from harness.data import gaussian, real, shapes, synthetic
from harness.entrants import timed
from harness.job import Array, Data, Job

COMPONENTS = 8


def gamma(data: Data) -> float:
    return float(1 / data.X.shape[1])


def direct(data: Data) -> Array:
    from scipy.sparse.linalg import eigsh
    from scipy.spatial.distance import cdist

    kernel, cross = (
        np.exp(-gamma(data) * cdist(A, data.X, "sqeuclidean")) for A in (data.X, data.Q)
    )
    means = kernel.mean(axis=0)
    kernel, cross = (
        K - K.mean(axis=1, keepdims=True) - means + means.mean() for K in (kernel, cross)
    )
    values, vectors = eigsh(kernel, COMPONENTS, which="LA", v0=data.y)
    signs = np.sign(vectors[np.abs(vectors).argmax(axis=0), range(COMPONENTS)])
    return np.asarray(cross @ (vectors * signs / np.sqrt(values)))[:, ::-1]


@timed
def arpack(data: Data) -> Callable[[], Any]:
    from sklearn.decomposition import KernelPCA

    model = KernelPCA(COMPONENTS, kernel="rbf", gamma=gamma(data), eigen_solver="arpack")
    return lambda: model.fit(data.X).transform(data.Q)


SIZES = [(1_000, 10), (7_000, 3), (7_000, 100), (15_000, 10)]

JOBS = [
    Job(
        name="kernel-pca",
        title="kernel PCA, 8 components",
        cases=shapes(7_000, 10, 1_000)
        | {f"gaussian-{n}x{d}": partial(synthetic, gaussian, n, d, n // 7) for n, d in SIZES}
        | {"power-plant": partial(real, "power_plant", "PE")},
        ours=entrants.kernfit(
            "kernel-pca",
            lambda data: {"n_components": COMPONENTS, "gamma": gamma(data), "scale": "none"},
        ),
        peers={"arpack": arpack},
        reference=direct,
        target=3,
        tolerance=1e-7,
    )
]
