"""What a fitted estimator offers."""

import numpy as np
import pandas as pd
import pytest

import kernfit
from kernfit import KernelRegression, KernfitWarning, KNeighborsClassifier, LinearRegression

SIZES, PRICES = {"size": [1000, 1200, 1500, 2000, 2200]}, [200e3, 250e3, 320e3, 400e3, 450e3]


def test_the_houses():
    model = KernelRegression(bandwidth=300).fit(SIZES, PRICES)
    assert round(model.predict([[1100]])[0]) == 242_825
    for row in [{"size": 1100}, [1100], pd.Series({"size": 1100})]:
        weights = [influence["weight"] for influence in model.explain(row).rows]
        assert weights == pytest.approx([0.408561, 0.408561, 0.177560, 0.004798, 0.00052], abs=1e-6)
    assert model.bandwidth_ == {"size": 300}
    distances, rows = (
        kernfit.KNeighborsRegressor(2, scale="none").fit(SIZES, PRICES).kneighbors([[1900]])
    )
    assert (distances.tolist(), rows.tolist()) == ([[100, 300]], [[3, 4]])


def test_an_arrays_bandwidths_are_keyed_by_position(arrays):
    model = KernelRegression().fit(*arrays)
    assert list(model.bandwidth_) == [0, 1, 2] and "bandwidth_" in dir(model)
    again = KernelRegression(bandwidth=model.bandwidth_).fit(*arrays)
    np.testing.assert_allclose(again.predict(arrays[0]), model.predict(arrays[0]), atol=1e-9)


@pytest.mark.parametrize("labels", [[10, 9], ["10", "9"], [True, False], [3.0, -1.0], ["b", "a"]])
def test_labels_come_back_as_they_were_given(labels):
    model = KNeighborsClassifier(1).fit([[0], [1]], labels)
    assert model.predict([[0], [1]]).tolist() == labels and model.classes_.tolist() == sorted(
        labels
    )
    assert model.classes_[model.predict_proba([[0], [1]]).argmax(axis=1)].tolist() == labels
    assert model.explain([0]).prediction == model.explain([0]).rows[0]["target"] == labels[0]


def test_a_summary_shows_text_as_text():
    model = LinearRegression().fit({"<script>\x1b[2J": [1, 2, 4]}, [1, 2, 3])
    html = model.summary()._repr_html_()
    assert "<table" in html and "script" in html and "<script" not in html
    assert "\x1b" not in str(model.summary()) and model.summary()["rows"] == 3


def test_warnings_point_at_the_callers_line():
    with pytest.warns(KernfitWarning, match="its mean was used") as caught:
        model = LinearRegression().fit({"a": [1, 2, None, 4]}, [1, 2, 3, 5])
        model.predict({"a": [None]})
    assert [warning.filename for warning in caught] == [__file__] * 2
    assert model.notes_ == [str(caught[0].message)]
    with pytest.warns(KernfitWarning, match='"b"'):
        model.fit({"a": [0, 1, 2, 3], "b": [0, 1, 2, 3]}, [1, 3, 5, 7])


@pytest.mark.parametrize(
    "parameters",
    [
        {"bandwidth": -1},
        {"bandwidth": float("nan")},
        {"bandwidth": object()},
        {"kernel": "box"},
        {"n_jobs": 0},
        {"memory_limit": "lots"},
    ],
)
def test_a_bad_parameter_is_named(parameters):
    with pytest.raises(ValueError, match=f"`{next(iter(parameters))}` cannot be"):
        KernelRegression(**parameters).fit(SIZES, PRICES)


def test_the_memory_limit(penguins):
    with pytest.raises(ValueError, match=r"the limit is 1\.0 kB"):
        KernelRegression(memory_limit="1kB").fit(*penguins)


def test_a_damaged_file(tmp_path):
    path = tmp_path / "m.kf"
    LinearRegression().fit(SIZES, PRICES).save(path)
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(ValueError, match="truncated"):
        kernfit.load(path)
