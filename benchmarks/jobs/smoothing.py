"""Kernel regression in few columns, with every kernel and degree, and choosing its bandwidths."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import combinations_with_replacement
from typing import Any

import numpy as np

from harness import entrants
from harness.data import gaussian, real, shapes, skewed, synthetic
from harness.entrants import timed
from harness.job import Array, Data, Job
from jobs.kernel_regression import keops

PROFILES: dict[str, Callable[[Array], Array]] = {
    "gaussian": lambda r: np.exp((r.min() ** 2 - r**2) / 2),
    "laplace": lambda r: np.exp(r.min() - r),
    "matern32": lambda r: (1 + 3**0.5 * r) * np.exp(3**0.5 * (r.min() - r)),
    "matern52": lambda r: (1 + 5**0.5 * r + 5 / 3 * r**2) * np.exp(5**0.5 * (r.min() - r)),
    "epanechnikov": lambda r: np.maximum(1 - r**2, 0),
    "tricube": lambda r: np.maximum(1 - r**3, 0) ** 3,
    "uniform": lambda r: 1.0 * (r <= 1),
}


def local_fit(data: Data, bandwidth: Any, kernel: str = "gaussian", degree: int = 0) -> Array:
    def at(query: Array) -> float:
        u = (data.X - query) / bandwidth
        weights = PROFILES[kernel](np.sqrt((u**2).sum(axis=1)))
        powers = [combinations_with_replacement(range(u.shape[1]), d) for d in range(degree + 1)]
        terms = np.column_stack([u[:, list(term)].prod(axis=1) for of in powers for term in of])
        weighted = terms.T * weights
        return float(np.linalg.solve(weighted @ terms, weighted @ data.y)[0])

    return np.array([at(query) for query in data.Q])


def keops_on_a_part(data: Data) -> tuple[float, Array]:
    """All the queries would take minutes, so 2,000 are timed and the time is scaled up."""
    seconds, _ = entrants.measure(keops(replace(data, Q=data.Q[:2000]), 0.1))
    return seconds * len(data.Q) / len(data.Q[:2000]), np.full(len(data.Q), np.nan)


@timed
def statsmodels_search(data: Data) -> Callable[[], Any]:
    from statsmodels.nonparametric.kernel_regression import KernelReg

    return lambda: KernelReg(data.y, data.X, "c" * data.X.shape[1], reg_type="lc").fit(data.Q)[0]


def at_chosen_bandwidths(data: Data) -> Array:
    """The Python tests check that the choice is as good as statsmodels'."""
    import kernfit

    return local_fit(data, list(kernfit.KernelRegression().fit(data.X, data.y).bandwidth_.values()))


def inner(rows: int, columns: int) -> Data:
    """Queries away from the tails, where the plain reference would need the rule on degrees."""
    data = synthetic(gaussian, rows, columns, rows)
    return replace(data, Q=data.Q[(data.Q**2).sum(axis=1) < 4])


def every_kernel(kernel: str, degree: int) -> Job:
    parameters = {"bandwidth": 0.2, "scale": "none", "kernel": kernel, "degree": degree}
    sizes = [(20_000, 1), (200_000, 1), (10_000, 2), (100_000, 2)]
    return Job(
        name=f"kernel-{kernel}-{degree}",
        title=f"the {kernel} kernel at degree {degree}, at two sizes",
        cases={
            f"gaussian-{rows}x{columns}": partial(inner, rows, columns) for rows, columns in sizes
        },
        ours={"python": entrants.kernfit("kernel", parameters)["python"]},
        reference=partial(local_fit, bandwidth=0.2, kernel=kernel, degree=degree),
    )


JOBS = [
    Job(
        name="kernel-1",
        title="kernel regression in one column",
        cases=shapes(1_000_000, 1, 1_000_000)
        | {"protein": partial(real, "protein_casp", "RMSD", 1)},
        ours=entrants.kernfit("kernel", {"bandwidth": 0.05}),
        peers={"KernSmooth": entrants.r_script("locpoly.R", "0.05")},
        reference=partial(local_fit, bandwidth=0.05),
        target=2,
    ),
    Job(
        name="kernel-2",
        title="kernel regression in two columns",
        cases=shapes(250_000, 2, 250_000) | {"protein": partial(real, "protein_casp", "RMSD", 2)},
        ours=entrants.kernfit("kernel", {"bandwidth": 0.1, "scale": "none"}),
        peers={"keops, scaled up": keops_on_a_part},
        reference=partial(local_fit, bandwidth=0.1),
        target=1000,
    ),
    Job(
        name="kernel-bandwidths",
        title="choosing bandwidths by leave-one-out",
        cases={
            "gaussian-1500x3": partial(synthetic, gaussian, 1500, 3, 50),
            "skewed-1500x3": partial(synthetic, skewed, 1500, 3, 50),
            "airfoil": partial(real, "airfoil", "Scaled Sound Pressure Level", 3),
        },
        ours=entrants.kernfit("kernel", {}),
        peers={"statsmodels": statsmodels_search},
        reference=at_chosen_bandwidths,
        target=200,
    ),
    *(every_kernel(kernel, degree) for kernel in PROFILES for degree in range(3)),
]
