"""Local polynomials, bandwidths and class probabilities, beside statsmodels and scikit-learn."""

import numpy as np
import pandas as pd
import pytest
from conftest import real_table
from sklearn import neighbors
from statsmodels.nonparametric.kernel_regression import KernelReg

import kernfit


@pytest.mark.parametrize(
    ("name", "columns", "target"),
    [
        ("penguins", ["bill_length_mm", "flipper_length_mm"], "body_mass_g"),
        ("mcycle", ["times"], "accel"),
        ("power_plant", ["AT", "V", "AP"], "PE"),
    ],
)
def test_local_linear_fits_and_slopes(name, columns, target):
    frame = pd.read_csv(real_table(name)).dropna()
    X, y = frame[columns].to_numpy(float), frame[target].to_numpy(float)
    widths, Q = 0.4 * X.std(axis=0), (X[:60] + X[60:120]) / 2
    ours = kernfit.KernelRegression(bandwidth=dict(enumerate(widths)), degree=1).fit(X, y)
    means, slopes = KernelReg(y, X, "c" * len(columns), reg_type="ll", bw=widths).fit(Q)
    np.testing.assert_allclose(ours.predict(Q), means, rtol=0, atol=1e-8 * np.ptp(y))
    np.testing.assert_allclose(
        ours.predict_slopes(Q) * widths, slopes * widths, atol=1e-8 * np.ptp(y)
    )


@pytest.mark.parametrize(("degree", "kind"), [(0, "lc"), (1, "ll")])
@pytest.mark.parametrize(
    ("name", "column", "target"),
    [
        ("mcycle", "times", "accel"),
        ("cps71", "age", "logwage"),
        ("penguins", "bill_length_mm", "body_mass_g"),
    ],
)
def test_the_chosen_bandwidth_is_as_good_as_statsmodels(name, column, target, degree, kind):
    frame = pd.read_csv(real_table(name)).dropna()
    X, y = frame[[column]].to_numpy(float), frame[target].to_numpy(float)
    theirs = KernelReg(y, X, "c", reg_type=kind)
    chosen = np.array(list(kernfit.KernelRegression(degree=degree).fit(X, y).bandwidth_.values()))
    assert theirs.cv_loo(chosen, theirs.est[kind]) <= 1.001 * theirs.cv_loo(
        theirs.bw, theirs.est[kind]
    )


@pytest.mark.parametrize("weights", ["uniform", "distance"])
def test_class_probabilities_without_ties(weights):
    frame = pd.read_csv(real_table("penguins")).dropna()
    X, y = frame[["bill_length_mm", "bill_depth_mm"]].to_numpy(), frame["species"].to_numpy()
    Q = X + np.random.default_rng(0).normal(size=X.shape)
    theirs = neighbors.KNeighborsClassifier(7, weights=weights).fit(X, y)
    distances = theirs.kneighbors(Q, 8)[0]
    Q = Q[distances[:, 7] - distances[:, 6] > 1e-9]
    ours = kernfit.KNeighborsClassifier(7, weights=weights, scale="none").fit(X, y)
    assert list(ours.classes_) == list(theirs.classes_)
    np.testing.assert_allclose(ours.predict_proba(Q), theirs.predict_proba(Q), atol=1e-12)
