"""One case of one job: run every entrant, check the answers, and print the ratios."""

import json
import os
import subprocess
import sys
import tempfile
import zlib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from .job import ROOT, Array, Data, Job, Unavailable
from .worker import UNAVAILABLE

CACHE = ROOT / "benchmarks" / ".data" / "peers"

#: How many of the queries the reference answers.
CHECKED = 200


@dataclass(frozen=True)
class Options:
    cached: bool
    only: list[str] | None


class Result(NamedTuple):
    seconds: float
    #: The largest error in a checked answer, as a share of the target's range.
    error: float


class Failed(Exception):
    """An entrant crashed."""


class Track:
    """A case's data on disk, and the right answers to a sample of its queries."""

    def __init__(self, job: Job, data: Data, folder: Path) -> None:
        self.job, self.data, self.folder = job, data, folder
        self.checksum = 0
        for name, array in [("X", data.X), ("y", data.y), ("Q", data.Q)]:
            array = np.ascontiguousarray(array, dtype="<f8")
            array.tofile(folder / f"{name}.f64")
            self.checksum = zlib.crc32(array.data, self.checksum)
        self.sample = np.random.default_rng(0).permutation(len(data.Q))[:CHECKED]
        self.right = job.reference(replace(data, Q=data.Q[self.sample]))

    def run(self, entrant: str) -> Result:
        # These settings would hold the peers' OpenBLAS to an older processor's code.
        environment = {
            k: v
            for k, v in os.environ.items()
            if k not in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")
        }
        environment["PYTHONPATH"] = os.pathsep.join(
            [str(ROOT / "python"), str(ROOT / "benchmarks")]
        )
        line = [sys.executable, "-m", "harness.worker", self.job.name, entrant, str(self.folder)]
        worker = subprocess.run(line, env=environment, capture_output=True, text=True, check=False)
        if worker.returncode == UNAVAILABLE:
            raise Unavailable(worker.stderr.strip().splitlines()[-1])
        if worker.returncode != 0:
            raise Failed(f"exit code {worker.returncode}\n{worker.stderr.strip()}")
        with np.load(self.folder / "result.npz") as result:
            return Result(float(result["seconds"]), self._error(result["answers"]))

    def run_peer(self, peer: str, cached: bool) -> Result:
        path = CACHE / f"{self.job.name}-{self.checksum:08x}-{zlib.crc32(peer.encode()):08x}.json"
        if not (cached and path.exists()):
            CACHE.mkdir(parents=True, exist_ok=True)
            path.write_text(json.dumps(self.run(peer)))
        return Result(*json.loads(path.read_text()))

    def _error(self, answers: Array) -> float:
        found = answers.reshape(len(self.data.Q), -1)[self.sample]
        return float(np.abs(found - self.right.reshape(found.shape)).max() / np.ptp(self.data.y))


def race(job: Job, case: str, options: Options) -> bool:
    """Whether no entrant crashed and our answers were right. A missed target is only printed."""
    try:
        data = job.cases[case]()
    except Unavailable as lack:
        print(f"  {case}: skipped, {lack}")
        return True
    print(f"  {case}: {len(data.X):,} × {data.X.shape[1]}, asked at {len(data.Q):,}", flush=True)
    sound, peers = True, []
    with tempfile.TemporaryDirectory() as folder:
        track = Track(job, data, Path(folder))
        for name in [*job.peers, *job.ours]:
            if options.only and name not in options.only:
                continue
            label = name if name in job.peers else f"kernfit, {name}"
            try:
                result = (
                    track.run_peer(name, options.cached) if name in job.peers else track.run(name)
                )
            except (Unavailable, Failed) as trouble:
                sound &= isinstance(trouble, Unavailable) and name in job.peers
                print(f"    {label:24} did not run: {trouble}", flush=True)
                continue
            line = f"    {label:24} {duration(result.seconds):>9}  error {result.error:7.1e}"
            if name in job.peers:
                peers.append(result.seconds)
                line += "  (cached)" if options.cached else ""
            else:
                sound &= result.error <= job.tolerance
                line += verdict(job, name, result, min(peers, default=None))
            print(line, flush=True)
    return sound


def verdict(job: Job, interface: str, result: Result, fastest_peer: float | None) -> str:
    if not result.error <= job.tolerance:
        return f"  WRONG: the tolerance is {job.tolerance:g}"
    text = "" if fastest_peer is None else f"  {fastest_peer / result.seconds:6.1f}×"
    if job.judged is not None and interface not in job.judged:
        return text
    if job.target is not None and fastest_peer is not None:
        met = fastest_peer / result.seconds >= job.target
        text += f"  target {job.target:g}×: {'met' if met else 'MISSED'}"
    if job.limit is not None:
        text += (
            f"  limit {duration(job.limit)}: {'met' if result.seconds <= job.limit else 'MISSED'}"
        )
    return text


def duration(seconds: float) -> str:
    unit, size = ("s", 1) if seconds >= 1 else ("ms", 1e-3) if seconds >= 1e-3 else ("µs", 1e-6)
    return f"{seconds / size:.3g} {unit}"
