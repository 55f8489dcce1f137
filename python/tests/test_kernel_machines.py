"""Kernel ridge, the Gaussian process and `kernfit.kernels`, against scikit-learn."""

import doctest

import numpy as np
import pandas as pd
import pytest
from conftest import real_table
from sklearn import gaussian_process, kernel_ridge
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, DotProduct, Matern, WhiteKernel
from sklearn.model_selection import cross_val_predict

import kernfit
from kernfit import kernels

KERNELS = [
    ({"kernel": "gaussian", "bandwidth": 2.0}, RBF(2.0)),
    ({"kernel": "laplace", "bandwidth": 2.0}, Matern(2.0, nu=0.5)),
    ({"kernel": "matern32", "bandwidth": 2.0}, Matern(2.0, nu=1.5)),
    ({"kernel": "matern52", "bandwidth": 2.0}, Matern(2.0, nu=2.5)),
    ({"kernel": "linear"}, DotProduct(0.0, "fixed")),
    ({"kernel": "polynomial", "degree": 3}, DotProduct(1.0) ** 3),
]
each_kernel = pytest.mark.parametrize(
    ("ours", "theirs"), KERNELS, ids=[ours["kernel"] for ours, _ in KERNELS]
)


def split(name, rows):
    """Standardised training rows, their targets, and queries."""
    table = pd.read_csv(real_table(name)).select_dtypes("number").dropna().to_numpy(float)[:rows]
    X, y = table[:, :-1], table[:, -1]
    X, held = (X - X.mean(axis=0)) / X.std(axis=0), np.arange(len(y)) % 5 == 4
    return X[~held], y[~held], X[held]


@each_kernel
@pytest.mark.parametrize("name", ["penguins", "concrete", "power_plant"])
def test_explicit_parameters_give_scikit_learns_numbers(name, ours, theirs):
    X, y, Q = split(name, 3400)
    ours, close = (
        {**ours, "scale": "none", "fit_intercept": False},
        {"rtol": 0, "atol": 1e-8 * np.ptp(y)},
    )
    weights = 1.0 + np.arange(len(y)) % 3
    peer = kernel_ridge.KernelRidge(alpha=0.3, kernel="precomputed").fit(theirs(X), y, weights)
    found = kernfit.KernelRidge(alpha=0.3, **ours).fit(X, y, weights).predict(Q)
    np.testing.assert_allclose(found, peer.predict(theirs(Q, X)), **close)

    peer = gaussian_process.GaussianProcessRegressor(theirs, alpha=0.1, optimizer=None).fit(X, y)
    model = kernfit.GaussianProcessRegressor(amplitude=1, noise=0.1, **ours).fit(X, y)
    (mean, std), expected = model.predict(Q, return_std=True), peer.predict(Q, return_std=True)
    np.testing.assert_allclose(mean, expected[0], **close)
    np.testing.assert_allclose(std, expected[1], rtol=0, atol=1e-8)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_unscaled_data_reaches_the_likelihood_that_scikit_learn_does_on_scaled():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 3))
    y = np.sin(2 * X[:, 0]) + X[:, 1] * X[:, 2] + 0.2 * rng.normal(size=300)
    kernel = ConstantKernel() * RBF(np.ones(3)) + WhiteKernel()
    peer = gaussian_process.GaussianProcessRegressor(kernel).fit(X, y - y.mean())
    model = kernfit.GaussianProcessRegressor().fit(X * [1e6, 1, 1e-6] + [1e9, 0, 0], y)
    assert model.log_marginal_likelihood_ == pytest.approx(peer.log_marginal_likelihood(), abs=0.1)


def test_samples_repeat_with_their_seed(arrays):
    X, y = arrays
    model = kernfit.GaussianProcessRegressor().fit(X, y)
    draws, (mean, std) = model.sample_y(X[:5], 4000), model.predict(X[:5], return_std=True)
    np.testing.assert_array_equal(draws, model.sample_y(X[:5], 4000, random_state=0))
    np.testing.assert_allclose((draws.mean(axis=1) - mean) / std, 0, atol=0.08)
    np.testing.assert_allclose(draws.std(axis=1), std, rtol=0.06)
    with pytest.raises(ValueError, match="n_samples"):
        model.sample_y(X, 0)


def test_a_precomputed_kernel_is_split_both_ways_by_scikit_learn(arrays):
    X, y = arrays
    built_in = kernfit.KernelRidge(bandwidth=40, scale="none", alpha=0.1)
    precomputed = kernfit.KernelRidge(kernel="precomputed", alpha=0.1)
    found = cross_val_predict(precomputed, kernels.gram(X, bandwidth=40), y)
    np.testing.assert_allclose(found, cross_val_predict(built_in, X, y), atol=1e-8)


@each_kernel
def test_gram_matrices(ours, theirs):
    X, _, Q = split("penguins", 100)
    np.testing.assert_allclose(kernels.gram(Q, X, **ours), theirs(Q, X), atol=1e-11)
    assert kernels.evaluate(Q[0], X[1], **ours) == pytest.approx(theirs(Q, X)[0, 1])
    assert kernels.check(X, **ours)


def test_the_toolkit():
    assert doctest.testmod(kernels).failed == 0
    assert np.dot(kernels.features([2, 1]), kernels.features([1, 3])) == pytest.approx(36)
    found = kernels.check([1, 2], lambda a, b: np.tanh(a * b))
    assert found == kernels.check(np.tanh([[1, 2], [2, 4]]))
    assert found.symmetric and not found and round(found.smallest_eigenvalue, 4) == -0.0909
    for wrong in [{"bandwith": 1}, {"gamma": np.nan}, {"degree": 1.5}, {"bandwidth": [1, 2, 3]}]:
        with pytest.raises(ValueError, match=next(iter(wrong))):
            kernels.evaluate([2, 1], [1, 3], **wrong)
