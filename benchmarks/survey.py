"""Times every model's every step, on tables of several sizes and kinds. See README.md.

The races check a few jobs closely. This looks over all of them for whatever is out of line.
"""

import argparse
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn import (
    decomposition,
    dummy,
    gaussian_process,
    kernel_ridge,
    linear_model,
    neighbors,
    svm,
)
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, PolynomialFeatures, StandardScaler
from sklearn.utils.validation import has_fit_parameter

from harness.entrants import RELEASE
from harness.job import ROOT

sys.path.insert(0, str(ROOT / "python"))
import kernfit

KINDS = [
    "plain",
    "wide",
    "categories",
    "duplicates",
    "weighted",
    "missing",
    "column-major",
    "float32",
    "frame",
]
GAMMA = 0.1

#: For each model: its settings, scikit-learn's nearest to them, and the rows of its middling table.
MODELS: dict[str, tuple[Any, Any, int]] = {
    "constant": (kernfit.ConstantRegressor(), dummy.DummyRegressor(), 30_000),
    "linear": (kernfit.LinearRegression(), linear_model.LinearRegression(), 30_000),
    "ridge": (kernfit.Ridge(), linear_model.RidgeCV(np.logspace(-3, 5, 17)), 30_000),
    "polynomial": (
        kernfit.PolynomialRegression(degree=2),
        make_pipeline(PolynomialFeatures(2), linear_model.LinearRegression()),
        2_000,
    ),
    "quantile": (kernfit.QuantileRegressor(), linear_model.QuantileRegressor(alpha=0), 1_500),
    "descent": (kernfit.GradientDescentRegressor(), linear_model.SGDRegressor(), 30_000),
    "knn": (kernfit.KNeighborsRegressor(n_neighbors=7), neighbors.KNeighborsRegressor(7), 12_000),
    "knn-classifier": (
        kernfit.KNeighborsClassifier(n_neighbors=7),
        neighbors.KNeighborsClassifier(7),
        12_000,
    ),
    "kernel": (kernfit.KernelRegression(gamma=1.0), None, 12_000),
    "kernel-ridge": (
        kernfit.KernelRidge(alpha=0.3, gamma=GAMMA),
        kernel_ridge.KernelRidge(alpha=0.3, kernel="rbf", gamma=GAMMA),
        2_500,
    ),
    "gp": (
        kernfit.GaussianProcessRegressor(amplitude=1.0, noise=0.3, gamma=GAMMA),
        gaussian_process.GaussianProcessRegressor(
            gaussian_process.kernels.RBF((2 * GAMMA) ** -0.5), alpha=0.3, optimizer=None
        ),
        2_000,
    ),
    "svr": (kernfit.SVR(C=1.0, epsilon=0.1, gamma=GAMMA), svm.SVR(gamma=GAMMA), 2_500),
    "svc": (kernfit.SVC(C=1.0, gamma=GAMMA), svm.SVC(gamma=GAMMA), 2_500),
    "kernel-pca": (
        kernfit.KernelPCA(n_components=3, gamma=GAMMA),
        decomposition.KernelPCA(3, kernel="rbf", gamma=GAMMA),
        2_500,
    ),
    "auto": (kernfit.AutoRegressor(), None, 1_000),
}


def table(kind: str, rows: int) -> tuple[Any, Any, dict[str, Any]]:
    """Features, a target, and what else `fit` takes."""
    rng = np.random.default_rng(rows)
    X = rng.standard_t(5, size=(rows, 50 if kind == "wide" else 6))
    if kind == "duplicates":
        X = X[rng.integers(rows // 20 + 8, size=rows)]
    y = np.sin(X[:, 0]) + 0.5 * X[:, 1] + 0.2 * X[:, 2] * X[:, 3] + 0.3 * rng.normal(size=rows)
    if kind == "missing":
        X[rng.random(X.shape) < 0.05] = np.nan
    if kind in ("frame", "categories"):
        frame = pd.DataFrame(X).add_prefix("x")
        for levels in (3, 8, 30) if kind == "categories" else ():
            frame[f"c{levels}"] = pd.Series(rng.integers(levels, size=rows)).map("L{}".format)
        return frame, y, {}
    X = np.asarray(
        X,
        dtype=np.float32 if kind == "float32" else None,
        order="F" if kind == "column-major" else "C",
    )
    return X, y, {"sample_weight": rng.exponential(size=rows)} if kind == "weighted" else {}


def seconds(work: Callable[..., Any], *arguments: Any, **keywords: Any) -> float:
    """The least time of a twentieth of a second's worth of runs."""
    times: list[float] = []
    while sum(times) < 0.05 and len(times) < 20:
        start = time.perf_counter()
        work(*arguments, **keywords)
        times.append(time.perf_counter() - start)
    return min(times)


def peer_seconds(peer: Any, kind: str, X: Any, y: Any, Q: Any, extra: dict[str, Any]) -> float:
    """Fitting and predicting, with the preparation that the peer needs."""
    steps = [SimpleImputer(add_indicator=True)] if kind == "missing" else []
    if kind == "categories":
        text = make_column_selector(dtype_exclude="number")
        encoder = OneHotEncoder(sparse_output=False, handle_unknown="ignore")
        steps = [make_column_transformer((encoder, text), remainder=StandardScaler())]
    model = make_pipeline(*steps, peer) if steps else peer
    extra = extra if has_fit_parameter(model, "sample_weight") else {}
    answer = "transform" if hasattr(peer, "transform") else "predict"
    return seconds(lambda: getattr(model.fit(X, y, **extra), answer)(Q))


def survey_python(name: str, size: str, kind: str, folder: Path) -> dict[str, float]:
    model, peer, middling = MODELS[name]
    rows = {"tiny": 60, "middling": middling, "large": 8 * middling}[size]
    X, y, extra = table(kind, rows)
    y = np.digitize(y, [-0.5, 0.5]) if name in ("knn-classifier", "svc") else y
    Q, path = X[: rows // 4], folder / "model.kf"
    times = {"fit": seconds(model.fit, X, y, **extra)}
    times["predict"] = seconds(getattr(model, "predict", None) or model.transform, Q)
    if peer is not None and size != "large":
        times["peer"] = peer_seconds(peer, kind, X, y, Q, extra)
    times["save"], times["load"] = seconds(model.save, path), seconds(kernfit.load, path)
    if hasattr(model, "explain"):
        times["explain"] = seconds(model.explain, Q[:1])
    if kind == "plain" and size != "large":
        if (tuned := type(model)()).get_params() != model.get_params():
            times["tune"] = seconds(tuned.fit, X, y)
        if hasattr(model, "predict_interval"):
            calibrated = type(model)(**model.get_params() | {"calibrate": True})
            times["calibrate"] = seconds(calibrated.fit, X, y)
            times["intervals"] = seconds(calibrated.predict_interval, Q, 0.8)
    return times


def survey_shell(name: str, rows: int, folder: Path) -> dict[str, float]:
    """Every command, with default flags, on a table with categories."""
    X, y, _ = table("categories", rows)
    X.assign(y=y).to_csv(folder / "rows.csv", index=False)
    commands = {
        "fit": f"rows.csv -t y -m {name} -o model.kf",
        "predict": "model.kf rows.csv --interval 0.8",
        "score": "model.kf rows.csv",
        "explain": "model.kf rows.csv",
        "show": "model.kf",
        "plot": "model.kf rows.csv -o plot.png",
        "report": "model.kf rows.csv -o report.html",
        "inspect": "rows.csv",
    }

    def run(line: list[str]) -> None:
        subprocess.run([RELEASE / "kernfit", *line], cwd=folder, check=True, capture_output=True)

    return {command: seconds(run, [command, *rest.split()]) for command, rest in commands.items()}


def show(label: str, times: dict[str, float]) -> None:
    peer = times.pop("peer", None)
    ratio = f"{peer / (times['fit'] + times['predict']):.1f}×" if peer else ""
    steps = "  ".join(f"{step} {1000 * spent:.4g}" for step, spent in times.items())
    print(f"{label:37} {ratio:>7}  {steps}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=list(MODELS))
    parser.add_argument("--shell", type=int, metavar="ROWS", help="time the commands instead")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    print("Milliseconds. A ratio is scikit-learn's time to fit and predict over kernfit's.")
    cases = [("tiny", "plain"), ("tiny", "categories"), *(("middling", kind) for kind in KINDS)]
    with tempfile.TemporaryDirectory() as folder:
        for name in arguments.models:
            if arguments.shell:
                show(name, survey_shell(name, arguments.shell, Path(folder)))
                continue
            for size, kind in [*cases, ("large", "plain")]:
                show(f"{name} {size} {kind}", survey_python(name, size, kind, Path(folder)))


if __name__ == "__main__":
    main()
