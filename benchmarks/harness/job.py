"""What a job declares."""

import importlib
import pkgutil
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

ROOT = Path(__file__).resolve().parents[2]

Array = NDArray[Any]


class Unavailable(Exception):
    """A case or an entrant needs something that this machine lacks, and is skipped."""


@dataclass(frozen=True)
class Data:
    """Training rows, their targets, and queries."""

    X: Array
    y: Array
    Q: Array
    #: Where an entrant may keep files. It is set when the entrant runs.
    folder: Path = Path()


#: Does the job, and gives the seconds that it took and an answer for each query.
Entrant = Callable[[Data], tuple[float, Array]]


@dataclass(frozen=True)
class Job:
    name: str
    title: str
    cases: dict[str, Callable[[], Data]]
    #: kernfit, by the interface through which it runs.
    ours: dict[str, Entrant]
    #: A plain way to the right answers. It is given a sample of the queries.
    reference: Callable[[Data], Array]
    peers: dict[str, Entrant] = field(default_factory=dict)
    #: How many times as fast as the fastest peer kernfit should be.
    target: float | None = None
    #: The most seconds that kernfit should take.
    limit: float | None = None
    #: The largest error allowed in our answers, as a share of the target's range.
    tolerance: float = 1e-9
    #: The interfaces that the target or limit is for; by default all. The others are only shown.
    judged: tuple[str, ...] | None = None


def all_jobs() -> dict[str, Job]:
    files = pkgutil.iter_modules([str(ROOT / "benchmarks" / "jobs")])
    modules = [importlib.import_module(f"jobs.{file.name}") for file in files]
    return {job.name: job for module in modules for job in module.JOBS}
