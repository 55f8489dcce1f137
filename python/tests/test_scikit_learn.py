"""Every class in the catalogue is a scikit-learn estimator."""

import doctest
import pickle

import numpy as np
import pytest
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.compose import make_column_transformer
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import shuffle
from sklearn.utils.estimator_checks import parametrize_with_checks

import kernfit

CLASSES = [getattr(kernfit, name) for name in kernfit.models.__all__]


def expected_failures(estimator):
    if "n_neighbors" in estimator.get_params():
        reason = "k rows are taken and then weighed, so a weight is not a repeat"
        return {"check_sample_weight_equivalence_on_dense_data": reason}
    return {}


@pytest.mark.filterwarnings("ignore::kernfit.KernfitWarning")
@parametrize_with_checks([cls() for cls in CLASSES], expected_failed_checks=expected_failures)
def test_check(estimator, check):
    check(estimator)


@pytest.mark.parametrize("owner", [kernfit, *CLASSES])
def test_the_docstring_example_runs(owner):
    example = doctest.DocTestParser().get_doctest(owner.__doc__, {}, owner.__name__, None, 0)
    results = doctest.DocTestRunner().run(example)
    assert results.attempted and not results.failed


@pytest.mark.filterwarnings("ignore::kernfit.KernfitWarning")
@pytest.mark.parametrize("cls", CLASSES)
def test_a_model_is_the_same_saved_pickled_or_refitted_as_resolved(cls, penguins, tmp_path):
    X, y = penguins
    if is_classifier(cls()):
        X, y = X.drop(columns="species"), X["species"]
    model = cls().fit(X, y)
    method = "predict" if is_classifier(model) or is_regressor(model) else "transform"
    expected = getattr(model, method)(X)
    model.save(tmp_path / "m.kf")
    loaded = kernfit.load(tmp_path / "m.kf")
    for copy in [loaded, pickle.loads(pickle.dumps(model))]:
        assert type(copy) is cls and list(copy.feature_names_in_) == list(X)
        np.testing.assert_array_equal(getattr(copy, method)(X[X.columns[::-1]]), expected)
    refitted = getattr(clone(loaded).fit(X, y), method)(X)
    if is_classifier(model):
        np.testing.assert_array_equal(refitted, expected)
    else:
        np.testing.assert_allclose(refitted, expected, rtol=1e-3, atol=1e-6)


def test_pipelines_searches_and_folds(penguins):
    X, y = shuffle(*penguins, random_state=0)
    scale = make_column_transformer((StandardScaler(), ["bill_length_mm", "flipper_length_mm"]))
    pipeline = make_pipeline(scale, kernfit.KNeighborsRegressor(scale="none"))
    search = GridSearchCV(pipeline, {"kneighborsregressor__n_neighbors": np.array([1, 15])})
    assert search.fit(X, y).best_estimator_[-1].n_neighbors_ == 15
    scores = cross_val_score(kernfit.LinearRegression(), X, y)
    assert scores.min() > 0.75
