"""`device`. With KERNFIT_GPU set, as CI sets it, the extension must have a GPU to run on."""

import multiprocessing
import os
import subprocess
import sys

import numpy as np
import pytest
from conftest import ROOT

import kernfit

needs_gpu = pytest.mark.skipif("KERNFIT_GPU" not in os.environ, reason="KERNFIT_GPU is not set")

X = np.random.default_rng(0).normal(size=(300, 4))
y = np.sin(X[:, 0]) + X[:, 1]


def test_only_models_that_can_use_a_device_take_one():
    assert kernfit.SVC().get_params()["device"] == "cpu"
    assert "device" not in kernfit.Ridge().get_params()
    with pytest.raises(ValueError, match="`device` cannot be 'cuda'"):
        kernfit.KernelRegression(device="cuda").fit(X, y)


def test_a_gpu_that_is_not_there_is_an_error_in_fit_and_in_predict(tmp_path):
    program = """
import kernfit, pytest
model = kernfit.KNeighborsRegressor(1).fit([[0.0], [1.0]], [0.0, 1.0]).set_params(device="gpu")
for work in [lambda: model.predict([[0.0]]), lambda: model.fit([[0.0], [1.0]], [0.0, 1.0])]:
    with pytest.raises(ValueError, match='`device="gpu"` was asked for, but'):
        work()
"""
    nowhere = str(tmp_path / "none.json")
    hidden = {"KERNFIT_GPU": "software", "VK_ICD_FILENAMES": nowhere, "VK_DRIVER_FILES": nowhere}
    environment = os.environ | hidden | {"PYTHONPATH": str(ROOT / "python")}
    subprocess.run([sys.executable, "-c", program], env=environment, check=True)


@needs_gpu
@pytest.mark.parametrize(
    "model",
    [kernfit.KernelRegression(0.7, scale="none", tol=0), kernfit.KNeighborsRegressor(5)],
    ids=["kernel", "knn"],
)
def test_a_gpu_gives_the_same_answers_and_is_not_saved(model, tmp_path):
    expected = model.fit(X, y).predict(X + 0.1)
    found = model.set_params(device="gpu").fit(X, y).predict(X + 0.1)
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-10)
    model.save(tmp_path / "model.kf")
    assert kernfit.load(tmp_path / "model.kf").device == "cpu"


def predict_on_gpu():
    return kernfit.KNeighborsRegressor(5, device="gpu").fit(X, y).predict(X)


@needs_gpu
@pytest.mark.skipif(os.name != "posix", reason="only POSIX forks")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_worker_is_refused_rather_than_left_waiting():
    predict_on_gpu()
    with (
        multiprocessing.get_context("fork").Pool(1) as pool,
        pytest.raises(ValueError, match="forked"),
    ):
        pool.apply_async(predict_on_gpu).get(timeout=60)
