"""Ways to enter a race: a Python function, one of our interfaces, an R script, a Rust crate."""

import json
import os
import shutil
import statistics
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from .job import ROOT, Array, Data, Entrant, Unavailable

RELEASE = ROOT / os.environ.get("CARGO_TARGET_DIR", "target") / "release"

#: A model's parameters, or a function that gives them for a case.
Parameters = dict[str, Any] | Callable[[Data], dict[str, Any]]


def measure(work: Callable[[], Any]) -> tuple[float, Array]:
    """The lower median time of a second's worth of runs, and of two unless one takes over 20 s."""
    seconds: list[float] = []
    started = time.perf_counter()
    while True:
        start = time.perf_counter()
        answers = work()
        end = time.perf_counter()
        seconds.append(end - start)
        if end - started > 20 or (end - started > 1 and len(seconds) >= 2):
            return statistics.median_low(seconds), np.asarray(answers)


def timed(prepare: Callable[[Data], Callable[[], Any]]) -> Entrant:
    """Makes an entrant of a function that does its imports and returns the work to be timed."""
    return lambda data: measure(prepare(data))


def kernfit(model: str, parameters: Parameters, shell: bool = False) -> dict[str, Entrant]:
    """Fitting and predicting with `model`, from Python, from Rust and perhaps from the shell."""

    def given(data: Data) -> dict[str, Any]:
        return parameters(data) if callable(parameters) else parameters

    @timed
    def python(data: Data) -> Callable[[], Any]:
        from kernfit import _native, models

        declared = next(entry for entry in _native.declarations() if entry["name"] == model)
        make, settings = getattr(models, declared["class"]), given(data)
        if declared["task"] == "transformation":
            return lambda: make(**settings).fit(data.X).transform(data.Q)
        return lambda: make(**settings).fit(data.X, data.y).predict(data.Q)

    def rust(data: Data) -> tuple[float, Array]:
        return program([RELEASE / "kernfit-bench-runner", model, json.dumps(given(data))], data)

    def from_files(data: Data) -> tuple[float, Array]:
        write_csv(data)
        fit = ["fit", "train.csv", "-t", "y", "-m", model, "--folds", "0", "-o", "model.kf"]
        commands = [[*fit, *flags(given(data))], ["predict", "model.kf", "queries.csv"]]
        seconds, outputs = measure(lambda: [command(data, *line) for line in commands])
        return seconds, numbers_in(outputs[1])

    return {"python": python, "rust": rust} | ({"shell": from_files} if shell else {})


def flags(parameters: dict[str, Any]) -> list[str]:
    def flag(name: str, value: Any) -> str:
        if isinstance(value, bool):
            return f"--{name}" if value else f"--no-{name}"
        if isinstance(value, dict):
            value = [f"{column}={item}" for column, item in value.items()]
        return f"--{name}={','.join(map(str, value)) if isinstance(value, list) else value}"

    return [flag(name.replace("_", "-"), value) for name, value in parameters.items()]


def command(data: Data, *arguments: str) -> str:
    """The output of the `kernfit` command, run in the case's folder."""
    return _output([RELEASE / "kernfit", *arguments], data.folder)


def numbers_in(csv: str) -> Array:
    return np.loadtxt(csv.splitlines()[1:], delimiter=",", ndmin=1)


def write_csv(data: Data) -> None:
    """Writes train.csv and queries.csv, with the columns x0, x1, ... and y."""
    import polars as pl

    names = [f"x{j}" for j in range(data.X.shape[1])]
    train = pl.DataFrame(data.X, schema=names, orient="row").with_columns(y=data.y)
    train.write_csv(data.folder / "train.csv")
    pl.DataFrame(data.Q, schema=names, orient="row").write_csv(data.folder / "queries.csv")


def program(line: list[str | Path], data: Data) -> tuple[float, Array]:
    """Runs a program that times itself, as README.md describes."""
    output = _output([*line, data.folder, str(data.X.shape[1])], data.folder)
    return float(output.split()[-1]), np.fromfile(data.folder / "answers.f64")


def r_script(name: str, *arguments: str) -> Entrant:
    """The program benchmarks/peers/`name`, in R."""

    def entrant(data: Data) -> tuple[float, Array]:
        if shutil.which("Rscript") is None:
            raise Unavailable("R is not installed")
        return program(["Rscript", ROOT / "benchmarks" / "peers" / name, *arguments], data)

    return entrant


def crate(name: str, *arguments: str) -> Entrant:
    """The program in benchmarks/peers/`name`, a crate with a `[workspace]` and lock of its own."""
    manifest = ROOT / "benchmarks" / "peers" / name / "Cargo.toml"
    cargo: list[str | Path] = ["cargo", "run", "--quiet", "--release", "--locked"]
    cargo += ["--manifest-path", manifest, "--target-dir", ROOT / "benchmarks" / ".data" / "target"]
    return lambda data: program([*cargo, "--", *arguments], data)


def _output(line: list[str | Path], folder: Path) -> str:
    return subprocess.run(line, cwd=folder, check=True, stdout=subprocess.PIPE, text=True).stdout
