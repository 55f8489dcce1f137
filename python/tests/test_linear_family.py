"""The linear family against statsmodels, scikit-learn, SciPy and R's quantreg."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from conftest import real_table
from numpy.testing import assert_allclose
from scipy import optimize, stats
from sklearn import linear_model, pipeline, preprocessing

import kernfit

TARGETS = {
    "penguins": "body_mass_g",
    "stackloss": "STACKLOSS",
    "abalone": "rings",
    "auto_mpg": "mpg",
    "concrete": "strength",
    "california_housing": "median_house_value",
}

# The least sums of losses for the quantiles 0.1, 0.5 and 0.75, from quantreg's rq(y ~ ., tau).
QUANTREG = {
    ("stackloss", "STACKLOSS"): [8.54649532710283, 21.0405797101449, 16.2521551724138],
    ("mcycle", "accel"): [1107.27753846154, 2402.43981481481, 1643.47005208333],
    ("cps71", "logwage"): [30.2543655555556, 43.7511, 30.4415],
    ("winequality-white", "quality"): [613.669301042729, 1423.16832827637, 1163.68498622923],
    ("abalone", "rings"): [1131.77663745698, 3223.20083606071, 2959.41118737602],
}


def read(name, target):
    frame = pd.read_csv(real_table(name), sep=";" if name.startswith("wine") else ",")
    frame = frame.drop(columns="name", errors="ignore").dropna(ignore_index=True)
    return frame, frame.pop(target).to_numpy(float)


def design(X):
    """A constant, and each category as indicators of its levels after the first."""
    parts = [
        X[[name]] if pd.api.types.is_numeric_dtype(X[name]) else pd.get_dummies(X[name]).iloc[:, 1:]
        for name in X
    ]
    return np.column_stack([np.ones(len(X)), *parts]).astype(float)


def pinball(residuals, quantile, weights=1.0):
    return np.sum(weights * residuals * (quantile - (residuals < 0)))


@pytest.fixture(params=TARGETS, scope="module")
def table(request):
    return read(request.param, TARGETS[request.param])


@pytest.mark.parametrize("cov_type", ["classical", "hc3"])
@pytest.mark.parametrize("weighted", [False, True])
def test_inference_is_statsmodels(table, weighted, cov_type):
    X, y = table
    weights = 0.5 + np.arange(len(y)) % 4 if weighted else None
    ours = kernfit.LinearRegression(cov_type=cov_type).fit(X, y, weights)
    theirs = sm.WLS(y, design(X), 1.0 if weights is None else weights).fit(
        cov_type="HC3" if cov_type == "hc3" else "nonrobust", use_t=True
    )
    found, (lower, upper) = ours.coefficients(), theirs.conf_int().T
    expected = {"estimate": theirs.params, "std_error": theirs.bse, "t": theirs.tvalues}
    for key, values in (expected | {"lower": lower, "upper": upper}).items():
        assert_allclose(found[key], values, rtol=1e-8, err_msg=key)
    assert_allclose(found["p_value"], theirs.pvalues, rtol=1e-8, atol=1e-100)
    metrics = {
        "r2": theirs.rsquared,
        "adjusted_r2": theirs.rsquared_adj,
        "residual_sd": np.sqrt(theirs.scale),
        "f_statistic": theirs.fvalue,
        "f_p_value": theirs.f_pvalue,
        "log_likelihood": theirs.llf,
        "aic": theirs.aic,
        "bic": theirs.bic,
        "df_residual": theirs.df_resid,
    }
    for key, value in metrics.items():
        assert_allclose(ours.summary()["metrics"][key], value, rtol=1e-8, atol=1e-100, err_msg=key)
    prediction = theirs.get_prediction(design(X)[:20], weights=1.0)
    for method, new in [(ours.predict_interval, True), (ours.predict_mean_interval, False)]:
        assert_allclose(method(X[:20]), prediction.conf_int(obs=new, alpha=0.1).T, rtol=1e-8)


def test_diagnostics_are_statsmodels(table):
    X, y = table
    weights = 0.5 + np.arange(len(y)) % 4
    ours = kernfit.LinearRegression().fit(X, y, weights).diagnostics(X, y, weights)
    root = np.sqrt(weights)
    theirs = sm.OLS(y * root, design(X) * root[:, None]).fit().get_influence()
    expected = {
        "leverage": theirs.hat_matrix_diag,
        "standardized_residual": theirs.resid_studentized_internal,
        "cooks_distance": theirs.cooks_distance[0],
        "loo_residual": theirs.resid_press / root,
    }
    if len(y) < 100:
        expected["studentized_residual"] = theirs.resid_studentized_external
    for key, values in expected.items():
        assert_allclose(ours[key], values, rtol=1e-8, atol=1e-9 * np.abs(values).mean())
    assert_allclose(ours.metrics["loo_rmse"] ** 2, np.sum(theirs.resid_press**2) / weights.sum())


@pytest.mark.parametrize("count", [4, 30, 1e3, 1.9e5, 2.1e5, 1e7, 1e10])
def test_tails_hold_at_any_degrees_of_freedom(count):
    rng = np.random.default_rng(0)
    X, noise = np.split(np.linalg.qr(np.c_[np.ones(8), rng.normal(size=(8, 3))])[0][:, 1:], [2], 1)
    for strength in [0.01, 1.0, 6.0]:
        y = noise[:, 0] + X @ [1.0, 2.0] * strength / np.sqrt(count)
        model = kernfit.LinearRegression(weight_type="frequency").fit(X, y, np.full(8, count / 8))
        found, freedom = model.coefficients(level=0.99), count - 3
        assert_allclose(found["p_value"], 2 * stats.t.sf(np.abs(found["t"]), freedom), rtol=1e-8)
        reach = (found["upper"] - found["estimate"]) / found["std_error"]
        assert_allclose(reach, stats.t.ppf(0.995, freedom), rtol=1e-8)
        tail = stats.f.sf(model.summary()["metrics"]["f_statistic"], 2, freedom)
        assert_allclose(
            model.summary()["metrics"]["f_p_value"], tail, rtol=1e-8 if count < 1e8 else 1e-5
        )


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("shape", [(300, 6), (30, 400)])
def test_ridge_is_scikit_learns(shape, fit_intercept):
    rng = np.random.default_rng(0)
    X = rng.lognormal(size=shape)
    y, weights = X[:, :2] + rng.normal(size=(len(X), 2)), rng.uniform(0.5, 2, len(X))
    alphas = [0.1, 3.0, 100.0, 3000.0]
    theirs = linear_model.RidgeCV(alphas, fit_intercept=fit_intercept).fit(X, y[:, 0], weights)
    ours = kernfit.Ridge(alphas, fit_intercept=fit_intercept, scale="none")
    assert ours.fit(X, y[:, 0], weights).alpha_ == theirs.alpha_
    theirs = linear_model.Ridge(3.0, fit_intercept=fit_intercept).fit(X, y, weights)
    ours.set_params(alpha=3.0).fit(X, y, weights)
    assert_allclose(ours.coef_, theirs.coef_, atol=1e-11)
    assert_allclose(ours.intercept_, theirs.intercept_, atol=1e-10)


def test_a_penalised_polynomial_is_scikit_learns_pipeline():
    X, y = read("penguins", "body_mass_g")
    X = X[["bill_length_mm", "bill_depth_mm", "flipper_length_mm"]].to_numpy(float)
    theirs = pipeline.make_pipeline(
        preprocessing.StandardScaler(),
        preprocessing.PolynomialFeatures(4, include_bias=False),
        linear_model.Ridge(2.0),
    )
    ours = kernfit.PolynomialRegression(degree=4, alpha=2.0).fit(X, y)
    assert_allclose(ours.predict(X), theirs.fit(X, y).predict(X), rtol=1e-10)


@pytest.mark.parametrize(("name", "target"), QUANTREG)
def test_quantile_objectives_are_quantregs(name, target):
    X, y = read(name, target)
    for quantile, least in zip([0.1, 0.5, 0.75], QUANTREG[name, target], strict=True):
        residuals = y - kernfit.QuantileRegressor(quantile).fit(X, y).predict(X)
        assert_allclose(pinball(residuals, quantile), least, rtol=1e-12)


@pytest.mark.filterwarnings("ignore::kernfit.KernfitWarning")
@pytest.mark.parametrize("seed", range(16))
def test_quantile_objectives_on_tied_and_degenerate_rows(seed):
    rng = np.random.default_rng(seed)
    rows, columns = rng.choice([12, 200, 3000]), rng.choice([1, 4, 15])
    X = rng.integers(0, rng.choice([2, 5]), size=(rows, columns)).astype(float)
    X[:, -1] = X[:, 0]
    y = X[:, 0] + rng.integers(-2, 3, rows) * (rng.random(rows) < rng.choice([0.2, 1.0]))
    weights, quantile = rng.integers(1, 4, rows), rng.choice([0.01, 0.25, 0.5])
    A = np.c_[np.ones(rows), X].T
    bounds = np.c_[weights * (quantile - 1), weights * quantile]
    least = -optimize.linprog(-y, A_eq=A, b_eq=np.zeros(len(A)), bounds=bounds).fun
    residuals = y - kernfit.QuantileRegressor(quantile).fit(X, y, weights).predict(X)
    assert_allclose(pinball(residuals, quantile, weights), least, rtol=1e-10, atol=1e-10)
