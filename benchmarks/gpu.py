"""Checks and times kernel regression and nearest neighbours on a GPU, beside KeOps and PyTorch.

It builds and downloads nothing: kernfit must be installed from a wheel that has the gpu feature,
or be in python/ after `scripts/develop --gpu`. A peer that is not installed is skipped.
"""

import argparse
import multiprocessing
import os
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from harness import data as tables
from harness.job import ROOT, Array, Data
from jobs.kernel_regression import bandwidth, direct, keops
from jobs.neighbours import K, brute_force

#: How many times as fast as the fastest peer kernfit should be, at full size on a real card.
TARGET = 2

#: The queries that are checked, and the largest error allowed as a share of the target's range.
CHECKED = 32
TOLERANCE = 1e-9

#: The distances that PyTorch holds at a time.
BLOCK = 2**29

#: Does its imports, and returns the work to be timed: from arrays in memory to answers in memory.
Entrant = Callable[[Data], Callable[[], Any]]


def ours(name: str, parameters: Callable[[Data], dict[str, Any]], device: str) -> Entrant:
    def entrant(data: Data) -> Callable[[], Any]:
        sys.path.append(str(ROOT / "python"))
        import kernfit

        model = getattr(kernfit, name)(**parameters(data), scale="none", device=device)
        return lambda: model.fit(data.X, data.y).predict(data.Q)

    return entrant


def on_torch(block: Callable[[Any, Any, Any, Data], Any]) -> Entrant:
    """`block(products, y, torch, data)` answers from q·x - |x|²/2, which falls with distance."""

    def entrant(data: Data) -> Callable[[], Any]:
        import torch

        device = "cuda" if torch.cuda.is_available() else "cpu"

        def work() -> Any:
            X, y, Q = (torch.from_numpy(array).to(device) for array in (data.X, data.y, data.Q))
            starts, size = -0.5 * (X * X).sum(1), max(1, BLOCK // len(X))
            parts = [block(torch.addmm(starts, q, X.T), y, torch, data) for q in Q.split(size)]
            return torch.cat(parts).cpu().numpy()

        return work

    return entrant


def smooth_block(products: Any, y: Any, torch: Any, data: Data) -> Any:
    return torch.softmax(products.mul_(bandwidth(data) ** -2), dim=1) @ y


def neighbours_block(products: Any, y: Any, torch: Any, data: Data) -> Any:
    return y[products.topk(K, dim=1).indices].mean(1)


def keops_neighbours(data: Data) -> Callable[[], Any]:
    from pykeops.numpy import LazyTensor

    def work() -> Any:
        squared = LazyTensor(data.Q[:, None, :]).sqdist(LazyTensor(data.X[None, :, :]))
        return data.y[squared.argKmin(K, dim=1)].mean(axis=1)

    return work


@dataclass(frozen=True)
class Race:
    columns: int
    model: str
    parameters: Callable[[Data], dict[str, Any]]
    reference: Callable[[Data], Array]
    peers: dict[str, Entrant]

    def entrants(self) -> dict[str, Entrant]:
        own = {f"kernfit-{on}": ours(self.model, self.parameters, on) for on in ("gpu", "cpu")}
        return own | self.peers


RACES = {
    "kernel": Race(
        8,
        "KernelRegression",
        lambda data: {"bandwidth": bandwidth(data)},
        direct,
        {"keops": keops, "pytorch": on_torch(smooth_block)},
    ),
    "knn": Race(
        64,
        "KNeighborsRegressor",
        lambda data: {"n_neighbors": K, "weights": "uniform"},
        brute_force,
        {"keops": keops_neighbours, "pytorch": on_torch(neighbours_block)},
    ),
}


def table(race: str, options: argparse.Namespace) -> Data:
    shape = getattr(tables, options.shape)
    return tables.synthetic(shape, options.rows, RACES[race].columns, options.queries)


def run(race: str, entrant: str, options: argparse.Namespace) -> tuple[list[float], Array] | None:
    """Each run's seconds, and the answers that are checked; None if a peer is not installed."""
    try:
        work = RACES[race].entrants()[entrant](table(race, options))
    except ModuleNotFoundError:
        if entrant in RACES[race].peers:
            return None
        raise
    seconds = []
    for _ in range(1 + options.repeats):
        start = time.perf_counter()
        answers = work()
        seconds.append(time.perf_counter() - start)
    return seconds, np.ravel(answers)[:CHECKED]


def hold(race: str, options: argparse.Namespace) -> bool:
    """Prints a line for each entrant, and says whether none failed and our answers are right."""
    data = table(race, options)
    print(
        f"\n{race}: {len(data.X):,} × {data.X.shape[1]}, {len(data.Q):,} queries, {options.shape}"
    )
    expected = RACES[race].reference(replace(data, Q=data.Q[:CHECKED]))
    times, is_sound = {}, True
    for entrant in options.entrants:
        # A process each, so that none finds the card's memory taken or another's libraries loaded.
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            outcome = pool.submit(run, race, entrant, options)
            failure = outcome.exception()
        if failure is not None or (result := outcome.result()) is None:
            print(f"  {entrant:12} " + (f"FAILED: {failure}" if failure else "not installed"))
            is_sound &= failure is None
            continue
        (first, *rest), answers = result
        times[entrant] = statistics.median(rest)
        error = np.abs(answers - expected).max() / np.ptp(data.y)
        is_wrong = entrant.startswith("kernfit") and not error <= TOLERANCE
        is_sound &= not is_wrong
        figures = f"{times[entrant]:8.3f} s   first run {first:7.3f} s   error {error:.1e}"
        print(f"  {entrant:12} {figures}" + "   WRONG" * is_wrong, flush=True)
    peers = [times[peer] for peer in RACES[race].peers if peer in times]
    if peers and "kernfit-gpu" in times:
        ratio = min(peers) / times["kernfit-gpu"]
        print(
            f"  {ratio:.2f}× the fastest peer; the target is {TARGET}×"
            + ": MISSED" * (ratio < TARGET)
        )
    return is_sound


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    usual, shapes = ["kernfit-gpu", "keops", "pytorch"], "gaussian clustered skewed duplicated"
    parser.add_argument("--jobs", nargs="+", choices=RACES, default=list(RACES))
    parser.add_argument("--entrants", nargs="+", choices=[*usual, "kernfit-cpu"], default=usual)
    parser.add_argument("--driver", choices=["cuda", "wgpu", "software"], default="cuda")
    parser.add_argument("--shape", choices=shapes.split(), default="gaussian")
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--queries", type=int, default=100_000)
    parser.add_argument("--repeats", type=int, choices=range(1, 10), default=3)
    options = parser.parse_args()
    os.environ["KERNFIT_GPU"] = options.driver
    if shutil.which("nvidia-smi"):
        subprocess.run(["nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader"])
    outcomes = [hold(race, options) for race in options.jobs]
    return 0 if all(outcomes) else 1


if __name__ == "__main__":
    sys.exit(main())
