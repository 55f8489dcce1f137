"""From a CSV file of about 230 MB to a fitted line, as whole processes with default flags."""

import json
import os
import subprocess
import sys
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from harness import entrants
from harness.data import duplicated, gaussian, skewed, synthetic
from harness.job import ROOT, Array, Data, Entrant, Job
from jobs.latency import least_squares

#: The most memory that the command may take.
MOST_BYTES = 150e6

TOWNS = [f"Town {letter}, UK" for letter in "ABCDEFGHIJKL"]


def rounded(rows: int, columns: int) -> Data:
    data = synthetic(gaussian, rows, columns, 200)
    return replace(data, X=data.X.round(6), y=data.y.round(6))


def with_towns(rows: int, columns: int) -> Data:
    """The last columns are the indicators of a category, but for its first level."""
    data, rng = synthetic(gaussian, rows, columns, 200), np.random.default_rng(1)
    X, Q = (
        np.column_stack([x, np.eye(len(TOWNS))[rng.integers(len(TOWNS), size=len(x)), 1:]])
        for x in (data.X, data.Q)
    )
    return Data(X, data.y + X[:, -1], Q)


def with_gaps(rows: int, columns: int) -> Data:
    """The last three columns mark where the first three are missing, and hold their means."""
    data, rng = synthetic(gaussian, rows, columns, 200), np.random.default_rng(1)
    gaps = rng.random((rows, 3)) < 0.03
    data.X[:, :3] = np.where(gaps, data.X[:, :3].mean(axis=0, where=~gaps), data.X[:, :3])
    return Data(np.column_stack([data.X, gaps]), data.y, np.pad(data.Q, [(0, 0), (0, 3)]))


def terms(data: Data, form: str) -> list[str]:
    """What kernfit calls each column of `data`."""
    extra = {
        "categories": [f"town[{town}]" for town in TOWNS[1:]],
        "missing": [f"x{j}[missing]" for j in range(3)],
    }.get(form, [])
    return [f"x{j}" for j in range(data.X.shape[1] - len(extra))] + extra


def write(data: Data, form: str) -> None:
    import polars as pl

    if (data.folder / "train.csv").exists():
        return
    names = terms(data, form)
    table = pl.DataFrame(data.X, schema=names, orient="row").with_columns(y=data.y)
    marks = [name for name in names if "[" in name]
    if form == "categories":
        levels = table[marks].to_numpy() @ np.arange(1, len(TOWNS))
        table = table.with_columns(town=pl.Series(TOWNS).gather(levels.astype(int)))
    elif form == "missing":
        table = table.with_columns(
            pl.when(pl.col(mark) == 0).then(f"x{j}") for j, mark in enumerate(marks)
        )
    table.drop(marks).write_csv(
        data.folder / "train.csv", quote_style="always" if form == "quoted" else "necessary"
    )


def whole_process(
    line: list[str | Path], coefficients: Callable[[Any], dict[str, float]], form: str, data: Data
) -> tuple[float, Array]:
    write(data, form)
    run = partial(subprocess.run, line, cwd=data.folder, check=True, capture_output=True, text=True)
    seconds, output = entrants.measure(lambda: run().stdout)
    found = coefficients(json.loads(output.item()))
    return seconds, found["intercept"] + data.Q @ [found[term] for term in terms(data, form)]


def peak_bytes(line: list[str | Path], folder: Path) -> int:
    """A child's peak starts from its parent's, so a fresh, small process is put between."""
    script = (
        "import resource, subprocess, sys;"
        "subprocess.run(sys.argv[1:], check=True, capture_output=True);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    peak = int(subprocess.check_output([sys.executable, "-c", script, *line], cwd=folder))
    return peak if sys.platform == "darwin" else 1024 * peak


def shell(form: str, data: Data) -> tuple[float, Array]:
    line: list[str | Path] = [entrants.RELEASE / "kernfit", "fit", "train.csv", "--json"]
    line += ["--target", "y", "--model", "linear"]
    result = whole_process(
        line, lambda fit: {row["term"]: row["estimate"] for row in fit["coefficients"]}, form, data
    )
    if os.name == "posix" and (peak := peak_bytes(line, data.folder)) > MOST_BYTES:
        raise RuntimeError(f"it took {peak / 1e6:.0f} MB of memory")
    return result


def polars_and_numpy(solver: str, form: str) -> Entrant:
    script = ROOT / "benchmarks" / "peers" / "csv_line.py"
    return partial(whole_process, [sys.executable, script, solver, "train.csv"], dict, form)


def job(form: str, title: str, cases: dict[str, Callable[[], Data]]) -> Job:
    return Job(
        name="csv-file" if form == "plain" else f"csv-file-{form}",
        title=f"a whole process that fits a line to a CSV file {title}",
        cases=cases,
        ours={"shell": partial(shell, form)},
        peers={
            "polars-lstsq": polars_and_numpy("lstsq", form),
            "polars-normal-equations": polars_and_numpy("normal", form),
        },
        reference=least_squares,
        target=2,
    )


JOBS = [
    job(
        "plain",
        "of numbers",
        {
            "gaussian-1000000x11": partial(synthetic, gaussian, 1_000_000, 11, 200),
            "skewed-400000x29": partial(synthetic, skewed, 400_000, 29, 200),
            "duplicated-2000000x5": partial(synthetic, duplicated, 2_000_000, 5, 200),
            "narrow-5900000x1": partial(synthetic, gaussian, 5_900_000, 1, 200),
            "rounded-490000x49": partial(rounded, 490_000, 49),
            "wide-48000x500": partial(rounded, 48_000, 500),
        },
    ),
    job("quoted", "with every cell quoted", {"1800000x10": partial(rounded, 1_800_000, 10)}),
    job("categories", "with quoted labels", {"1000000x11": partial(with_towns, 1_000_000, 10)}),
    job("missing", "with empty cells", {"1000000x11": partial(with_gaps, 1_000_000, 11)}),
]
