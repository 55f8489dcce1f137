"""With explicit parameters, the SVMs and kernel PCA give scikit-learn's numbers on real tables."""

import numpy as np
import pandas as pd
import pytest
from conftest import real_table
from sklearn import decomposition, svm
from sklearn.gaussian_process.kernels import Matern

import kernfit

TARGETS = {
    "penguins": "body_mass_g",
    "concrete": "strength",
    "airfoil": "Scaled Sound Pressure Level",
    "power_plant": "PE",
}

#: Our parameters, and scikit-learn's for the same kernel.
KERNELS = {
    "gaussian": ({"gamma": 0.2}, {"kernel": "rbf", "gamma": 0.2}),
    "linear": ({}, {"kernel": "linear"}),
    "polynomial": ({"gamma": 0.3}, {"kernel": "poly", "gamma": 0.3, "degree": 2, "coef0": 1}),
    "laplace": ({"bandwidth": 2.0}, {"kernel": Matern(2.0, nu=0.5)}),
    "matern52": ({"bandwidth": 2.0}, {"kernel": Matern(2.0, nu=2.5)}),
}


def split(name, target, most_rows=None):
    """Standardised training rows with their targets, and every fifth row with its target."""
    frame = pd.read_csv(real_table(name)).dropna()[:most_rows]
    y, frame = frame.pop(target).to_numpy(), frame.select_dtypes("number")
    X = ((frame - frame.mean()) / frame.std()).to_numpy()
    held = np.arange(len(y)) % 5 == 4
    return X[~held], y[~held], X[held], y[held]


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("table", TARGETS)
def test_svr(table, kernel):
    X, y, Q, _ = split(table, TARGETS[table], 1500)
    ours, theirs = KERNELS[kernel]
    shared, weights = {"C": y.std(), "epsilon": 0.1 * y.std()}, 1.0 + np.arange(len(y)) % 3
    ours = kernfit.SVR(kernel=kernel, scale="none", **ours, **shared).fit(X, y, weights)
    theirs = svm.SVR(tol=1e-5 * y.std(), **theirs, **shared).fit(X, y, weights)
    np.testing.assert_allclose(ours.predict(Q), theirs.predict(Q), rtol=0, atol=1e-3 * y.std())
    assert not ours.notes_


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("target", ["sex", "species", "island"])
def test_svc(target, kernel):
    X, y, Q, _ = split("penguins", target)
    ours, theirs = KERNELS[kernel]
    ours = kernfit.SVC(kernel=kernel, C=2.0, scale="none", **ours).fit(X, y)
    theirs = svm.SVC(C=2.0, tol=1e-5, **theirs).fit(X, y)
    np.testing.assert_array_equal(ours.predict(Q), theirs.predict(Q))
    np.testing.assert_allclose(ours.decision_function(Q), theirs.decision_function(Q), atol=1e-3)


@pytest.mark.parametrize("kernel", ["gaussian", "linear"])
@pytest.mark.parametrize(
    "name, target", [("SVR", "body_mass_g"), ("SVC", "sex"), ("SVC", "species")]
)
def test_attributes(name, target, kernel):
    X, y, _, _ = split("penguins", target)
    y, shared = ((y - y.mean()) / y.std(), {"epsilon": 0.2}) if name == "SVR" else (y, {})
    ours, theirs = KERNELS[kernel]
    ours = getattr(kernfit, name)(kernel=kernel, C=1.0, scale="none", **ours, **shared).fit(X, y)
    theirs = getattr(svm, name)(C=1.0, tol=1e-9, **theirs, **shared).fit(X, y)
    names = ["support_", "n_support_", "dual_coef_", "intercept_"]
    for attribute in names + ["coef_"] * (kernel == "linear"):
        found, expected = getattr(ours, attribute), getattr(theirs, attribute)
        assert found.shape == expected.shape
        np.testing.assert_allclose(found, expected, atol=1e-3, err_msg=attribute)
    assert np.shape(ours.n_iter_) == np.shape(theirs.n_iter_)


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("table", TARGETS)
def test_kernel_pca(table, kernel):
    X, _, Q, _ = split(table, TARGETS[table], 1500)
    ours, theirs = KERNELS[kernel]
    ours = kernfit.KernelPCA(3, kernel=kernel, scale="none", **ours).fit(X)
    if callable(function := theirs["kernel"]):
        theirs, seen, asked = {"kernel": "precomputed"}, function(X), function(Q, X)
    else:
        seen, asked = X, Q
    theirs = decomposition.KernelPCA(3, random_state=0, **theirs).fit(seen)
    np.testing.assert_allclose(ours.eigenvalues_, theirs.eigenvalues_, rtol=1e-9)
    np.testing.assert_allclose(ours.transform(Q), theirs.transform(asked), rtol=0, atol=1e-6)


@pytest.mark.filterwarnings("ignore::kernfit.KernfitWarning")
@pytest.mark.parametrize("table", ["concrete", "airfoil", "power_plant"])
def test_the_default_svr_beats_ridge(table):
    X, y, Q, truth = split(table, TARGETS[table])
    assert kernfit.SVR().fit(X, y).score(Q, truth) > kernfit.Ridge().fit(X, y).score(Q, truth)
