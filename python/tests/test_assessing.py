"""Calibrated intervals, comparing, importance and effects."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.inspection import partial_dependence, permutation_importance

import kernfit


def draw(rows, seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"x": rng.random(rows), "idle": rng.random(rows)})
    X["kind"] = rng.choice(["ash", "oak"], rows)
    return X, 5 * X["x"] + (X["kind"] == "oak") + X["x"] * rng.normal(size=rows)


def test_intervals_need_calibrating_and_then_cover(tmp_path):
    (X, y), (new, truth) = draw(2000, 0), draw(5000, 1)
    with pytest.raises(ValueError, match="calibrate=True"):
        kernfit.KNeighborsRegressor().fit(X, y).predict_interval(new)
    model = clone(kernfit.KNeighborsRegressor(calibrate=True)).fit(X, y)
    lower, upper = model.predict_interval(new)
    for half in (new["x"] < 0.5, new["x"] >= 0.5):
        assert ((lower <= truth) & (truth <= upper))[half].mean() == pytest.approx(0.9, abs=0.03)
    assert model.metrics_["cv_rmse"] > model.metrics_["rmse"]
    model.save(tmp_path / "model.kf")
    loaded = kernfit.load(tmp_path / "model.kf")
    assert loaded.calibrate
    once = kernfit.KNeighborsRegressor().fit(X, y, calibrate=True)
    for same in (loaded, once, pickle.loads(pickle.dumps(model))):
        np.testing.assert_array_equal(same.predict_interval(new), (lower, upper))


def test_a_formula_survives_calibrating():
    X, y = draw(300, 2)
    plain, model = (kernfit.LinearRegression(calibrate=flag).fit(X, y) for flag in (False, True))
    np.testing.assert_array_equal(model.predict_formula_interval(X), plain.predict_interval(X))
    assert not np.allclose(model.predict_interval(X), plain.predict_interval(X))
    with pytest.raises(ValueError, match="in parts"):
        model.partial_fit(X, y)


def test_compare_ranks_and_points_out_a_leak():
    X, y = draw(200, 3)
    ranking = kernfit.compare(X.assign(later=2 * y), y, cv=3, models=["knn", "knn-classifier"])
    assert [standing["model"] for standing in ranking.models] == ["linear", "knn", "constant"]
    assert ranking.skipped[0]["model"] == "knn-classifier"
    assert '"later" gives the target' in ranking.notes[0]
    assert "constant" in repr(ranking)


def test_compare_takes_groups_times_and_text():
    X, y = draw(200, 4)
    grouped = kernfit.compare(X, y, groups=X["kind"], models=["linear"])
    assert grouped.models[0]["cv_folds"] == 2
    days = pd.Series(pd.date_range("2020-01-01", periods=200))
    assert kernfit.compare(X, y, cv=3, time=days, models=["linear"]).models[0]["cv_rows"] == 150
    assert kernfit.compare(X, np.where(y > 3, "high", "low")).models[0]["cv_accuracy"] > 0.8


def test_importance_and_effect_agree_with_scikit_learn():
    X, y = draw(3000, 5)
    model = kernfit.LinearRegression().fit(X, y)
    ours = model.importance(X, y)
    theirs = permutation_importance(
        model, X, y, scoring="neg_root_mean_squared_error", random_state=0
    ).importances_mean
    assert list(ours["column"]) == ["x", "kind", "idle"]
    np.testing.assert_allclose(ours["importance"], theirs[[0, 2, 1]], atol=0.03)
    effect = model.effect(X, "x")
    theirs = partial_dependence(model, X, ["x"], custom_values={"x": effect["x"]})
    np.testing.assert_allclose(effect["prediction"], theirs["average"][0])
    assert list(model.effect(X, 2)["kind"]) == ["ash", "oak"]
    with pytest.raises(ValueError, match='did you mean "idle"'):
        model.effect(X, "idel")


def test_a_classifier_has_importance_too():
    X, _ = draw(300, 6)
    labels = np.where(X["x"] > 0.5, 10, 9)
    model = kernfit.KNeighborsClassifier().fit(X, labels)
    found = model.importance(X, labels)
    assert found["column"][0] == "x"
    assert found["importance"][0] == pytest.approx(0.5, abs=0.1)
    assert model.effect(X, "x")["10"][[0, -1]] == pytest.approx([0, 1], abs=0.05)
