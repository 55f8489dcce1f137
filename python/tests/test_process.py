"""The command, signals, threads and worker processes."""

import io
import multiprocessing
import os
import signal
import subprocess
import sys
import threading

import numpy as np
import pandas as pd
import pytest
from conftest import ROOT, real_table
from joblib import Parallel, cpu_count, delayed

import kernfit
from kernfit._resources import threads

posix = pytest.mark.skipif(os.name != "posix", reason="needs fork and signals")


def python(*arguments):
    environment = os.environ | {"PYTHONPATH": str(ROOT / "python")}
    line = [sys.executable, *map(str, arguments)]
    return subprocess.run(line, env=environment, check=True, capture_output=True, text=True)


def test_the_command_imports_nothing_heavy():
    run = python("-X", "importtime", "-m", "kernfit", "--version")
    assert run.stdout == f"kernfit {kernfit.__version__}\n"
    assert "numpy" not in run.stderr and "sklearn" not in run.stderr


@pytest.mark.filterwarnings("ignore::kernfit.KernfitWarning")
@pytest.mark.parametrize("cls", [kernfit.LinearRegression, kernfit.KNeighborsRegressor])
@pytest.mark.parametrize(
    ("name", "target"), [("penguins", "year"), ("california_housing", "median_house_value")]
)
def test_python_and_the_shell_share_their_models(name, target, cls, tmp_path):
    path, saved = real_table(name), tmp_path / "m.kf"
    frame = pd.read_csv(path, float_precision="round_trip")
    model = cls().fit(frame.drop(columns=target), frame[target])
    model.save(saved)
    printed = python("-m", "kernfit", "predict", saved, path).stdout
    np.testing.assert_allclose(
        np.loadtxt(io.StringIO(printed), skiprows=1), model.predict(frame), rtol=1e-12
    )
    python("-m", "kernfit", "fit", path, "-t", target, "-m", cls._name, "--folds", 0, "-o", saved)
    np.testing.assert_allclose(kernfit.load(saved).predict(frame), model.predict(frame), rtol=1e-9)


@posix
@pytest.mark.parametrize("n_jobs", [1, 2])
def test_ctrl_c_stops_work_while_other_threads_run(n_jobs):
    # Minutes of work, and a signal from a thread that runs only if the GIL is free.
    X = np.random.default_rng(0).normal(size=(600_000, 8))
    model = kernfit.KernelRegression(bandwidth=1.0, scale="none", n_jobs=n_jobs)
    threading.Timer(0.3, os.kill, [os.getpid(), signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, X[:, 0]).predict(X)
    assert model.fit(X[:9], X[:9, 0]).predict(X[:1]).shape == (1,)


def work(n_jobs):
    X = np.random.default_rng(0).normal(size=(100_000, 4))
    return threads(None), kernfit.LinearRegression(n_jobs=n_jobs).fit(
        X, X[:, 0] ** 2
    ).coef_.tolist()


@posix
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_forked_workers_neither_hang_nor_oversubscribe(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    expected = work(2)[1]
    with multiprocessing.get_context("fork").Pool(2) as pool:
        assert pool.map_async(work, [None, 2]).get(timeout=60) == [(1, expected)] * 2


def test_joblib_workers_take_their_share(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    shares = Parallel(n_jobs=2)(delayed(threads)(None) for _ in range(2))
    assert shares == [max(1, cpu_count() // 2)] * 2
