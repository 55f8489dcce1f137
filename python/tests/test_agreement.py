"""With explicit parameters, the numbers are scikit-learn's and statsmodels'."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from conftest import real_table
from sklearn import linear_model, neighbors

import kernfit

TARGETS = {
    "penguins": "body_mass_g",
    "concrete": "strength",
    "power_plant": "PE",
    "california_housing": "median_house_value",
}


@pytest.fixture(params=TARGETS, scope="module")
def split(request):
    """Standardised training rows, their targets, and other rows."""
    frame = pd.read_csv(real_table(request.param)).select_dtypes("number").dropna()
    y = frame.pop(TARGETS[request.param]).to_numpy(float)
    X = ((frame - frame.mean()) / frame.std()).to_numpy()
    held = np.arange(len(y)) % 5 == 4
    return X[~held], y[~held], X[held][:200]


def assert_agree(ours, theirs, y):
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-9 * np.ptp(y))


def test_linear(split):
    X, y, Q = split
    weights = 1.0 + np.arange(len(y)) % 3
    ours = kernfit.LinearRegression().fit(X, y, weights)
    assert_agree(ours.predict(Q), linear_model.LinearRegression().fit(X, y, weights).predict(Q), y)


def test_inference(split):
    X, y, Q = split
    ours, theirs = kernfit.LinearRegression().fit(X, y), sm.OLS(y, sm.add_constant(X)).fit()
    np.testing.assert_allclose(ours.coefficients()["std_error"], theirs.bse, rtol=1e-8)
    leverage = theirs.get_influence().hat_matrix_diag
    np.testing.assert_allclose(ours.diagnostics(X, y)["leverage"], leverage, rtol=1e-8)
    prediction = theirs.get_prediction(sm.add_constant(Q, has_constant="add"))
    assert_agree(ours.predict_interval(Q), prediction.conf_int(obs=True, alpha=0.1).T, y)
    assert_agree(ours.predict_mean_interval(Q), prediction.conf_int(alpha=0.1).T, y)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
@pytest.mark.parametrize("weights", ["uniform", "distance"])
def test_knn_without_ties(split, weights, metric):
    X, y, Q = split
    theirs = neighbors.KNeighborsRegressor(
        7, weights=weights, metric=metric, algorithm="kd_tree"
    ).fit(X, y)
    distances = theirs.kneighbors(Q, 8)[0]
    Q = Q[distances[:, 7] - distances[:, 6] > 1e-9]
    assert len(Q) > 30
    ours = kernfit.KNeighborsRegressor(7, weights=weights, metric=metric, scale="none").fit(X, y)
    assert_agree(ours.predict(Q), theirs.predict(Q), y)


def test_kernel(split):
    X, y, Q = split
    widths = np.linspace(0.4, 0.9, X.shape[1])
    theirs = sm.nonparametric.KernelReg(y, X, "c" * len(widths), reg_type="lc", bw=widths)
    ours = kernfit.KernelRegression(bandwidth=dict(enumerate(widths))).fit(X, y)
    assert_agree(ours.predict(Q[:60]), theirs.fit(Q[:60])[0], y)
