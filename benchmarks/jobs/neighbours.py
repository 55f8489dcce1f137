"""Exact nearest neighbours, and choosing how many."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from harness import entrants
from harness.data import clustered, gaussian, real, shapes, skewed, synthetic
from harness.entrants import timed
from harness.job import Array, Data, Entrant, Job

K = 10
MOST_K = 50


def brute_force(data: Data, k: int = K, power: int = 2, median: bool = False) -> Array:
    """Rows tied at the k-th distance share what is left of k."""

    def at(query: Array) -> float:
        distances = (np.abs(data.X - query) ** power).sum(axis=1)
        kth = np.partition(distances, k - 1)[k - 1]
        nearer, within = distances < kth * (1 - 1e-13), distances <= kth * (1 + 1e-13)
        if median:
            return float(np.median(data.y[within]))
        return (
            float(data.y[nearer].sum() + (k - nearer.sum()) * data.y[within & ~nearer].mean()) / k
        )

    return np.array([at(query) for query in data.Q])


def intelex(algorithm: str, metric: str = "euclidean") -> Entrant:
    @timed
    def entrant(data: Data) -> Callable[[], Any]:
        from sklearnex.neighbors import KNeighborsRegressor

        model = KNeighborsRegressor(K, algorithm=algorithm, metric=metric, n_jobs=-1)
        return lambda: model.fit(data.X, data.y).predict(data.Q)

    return entrant


def pykdtree(summarise: Callable[..., Array]) -> Entrant:
    @timed
    def entrant(data: Data) -> Callable[[], Any]:
        from pykdtree.kdtree import KDTree

        return lambda: summarise(data.y[KDTree(data.X).query(data.Q, k=K)[1]], axis=1)

    return entrant


def faiss_flat(metric: str) -> Entrant:
    """In float32, so its neighbours are not always the true ones."""

    @timed
    def entrant(data: Data) -> Callable[[], Any]:
        import faiss

        X, Q = data.X.astype(np.float32), data.Q.astype(np.float32)

        def work() -> Array:
            index = faiss.IndexFlat(X.shape[1], getattr(faiss, metric))
            index.add(X)
            return np.asarray(data.y[index.search(Q, K)[1]].mean(axis=1))

        return work

    return entrant


def best_k(y: Array, neighbours: Array) -> int:
    """From each row's nearest rows, itself first."""
    means = np.cumsum(y[neighbours[:, 1:]], axis=1) / np.arange(1, MOST_K + 1)
    return int(((means - y[:, None]) ** 2).sum(axis=0).argmin()) + 1


def with_best_k(data: Data) -> Array:
    from scipy.spatial import KDTree

    neighbours = KDTree(data.X).query(data.X, MOST_K + 1, workers=-1)[1]
    return brute_force(data, best_k(data.y, neighbours))


@timed
def prefix_sums(data: Data) -> Callable[[], Any]:
    from pykdtree.kdtree import KDTree

    def work() -> Array:
        tree = KDTree(data.X)
        k = best_k(data.y, tree.query(data.X, k=MOST_K + 1)[1])
        return np.asarray(data.y[tree.query(data.Q, k=k)[1]].reshape(len(data.Q), k).mean(axis=1))

    return work


def near_a_plane(rng: np.random.Generator, rows: int, columns: int) -> Array:
    flat = rng.normal(size=(rows, 2)) @ rng.normal(size=(2, columns))
    return np.asarray(flat + 0.01 * rng.normal(size=(rows, columns)))


def distinct_proteins() -> Data:
    """Without repeated positions, which the peer's leave-one-out would score against each other."""
    data = real("protein_casp", "RMSD", 5)
    firsts = np.unique(data.X, axis=0, return_index=True)[1]
    return Data(data.X[np.sort(firsts)], data.y[np.sort(firsts)], data.Q[:1000])


def ours(**parameters: Any) -> dict[str, Entrant]:
    return entrants.kernfit("knn", {"n_neighbors": K, "scale": "none"} | parameters)


JOBS = [
    Job(
        name="knn-2-to-4",
        title="nearest neighbours in 2 to 4 columns",
        cases=shapes(1_000_000, 3, 250_000) | {"protein": partial(real, "protein_casp", "RMSD", 3)},
        ours=ours(),
        peers={"kiddo": entrants.crate("kiddo", str(K)), "intelex": intelex("kd_tree")},
        reference=brute_force,
        target=2,
    ),
    Job(
        name="knn-5-to-15",
        title="nearest neighbours in 5 to 15 columns",
        cases=shapes(100_000, 10, 25_000) | {"protein": partial(real, "protein_casp", "RMSD")},
        ours=ours(),
        peers={"intelex tree": intelex("kd_tree"), "intelex brute": intelex("brute")},
        reference=brute_force,
        target=2,
    ),
    Job(
        name="knn-16-up",
        title="nearest neighbours in 16 columns and more",
        cases=shapes(100_000, 64, 10_000)
        | {
            "plane-50000x200": partial(synthetic, near_a_plane, 50_000, 200, 5_000),
            "ames": partial(real, "ames", "SalePrice"),
        },
        ours=ours(),
        peers={"faiss": faiss_flat("METRIC_L2"), "intelex brute": intelex("brute")},
        reference=brute_force,
        target=2,
    ),
    Job(
        name="knn-manhattan",
        title="nearest neighbours by the Manhattan distance",
        cases={"gaussian-100000x64": partial(synthetic, gaussian, 100_000, 64, 2_500)},
        ours=ours(metric="manhattan"),
        peers={"faiss": faiss_flat("METRIC_L1")},
        reference=partial(brute_force, power=1),
    ),
    Job(
        name="knn-median",
        title="the median of the nearest neighbours",
        cases={"gaussian-1000000x3": partial(synthetic, gaussian, 1_000_000, 3, 250_000)},
        ours=ours(aggregate="median"),
        peers={"pykdtree": pykdtree(np.median)},
        reference=partial(brute_force, median=True),
    ),
    Job(
        name="knn-choose-k",
        title=f"choosing k from 1 to {MOST_K}",
        cases={
            f"{shape.__name__}-50000x5": partial(synthetic, shape, 50_000, 5, 1000)
            for shape in (gaussian, clustered, skewed)
        }
        | {"protein": distinct_proteins},
        ours=ours(n_neighbors=list(range(1, MOST_K + 1))),
        peers={"pykdtree": prefix_sums},
        reference=with_best_k,
        target=2,
    ),
]
