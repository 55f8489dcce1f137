"""The same table gives the same model, however it is held."""

import datetime
import os
import subprocess
import sys
import tracemalloc
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from conftest import ROOT

import kernfit
from kernfit import KernfitWarning, LinearRegression

LAYOUTS = {
    "fortran": np.asfortranarray,
    "strided": lambda X: np.repeat(X, 2, axis=1)[:, ::2],
    "reversed": lambda X: X[::-1, ::-1].copy()[::-1, ::-1],
    "unaligned": lambda X: np.frombuffer(b"\0" + X.tobytes(), offset=1).reshape(X.shape),
    "big-endian": lambda X: X.astype(">f8"),
    "float32": lambda X: X.astype(np.float32),
    "int8": lambda X: X.astype(np.int8),
    "objects": lambda X: X.astype(object),
    "masked": np.ma.array,
    "lists": np.ndarray.tolist,
    "pandas": pd.DataFrame,
    "polars": pl.DataFrame,
}


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_any_layout(layout, arrays):
    X, y = arrays
    expected = LinearRegression().fit(X, y).predict(X)
    model = LinearRegression().fit(layout(X), np.repeat(y, 2)[::2])
    np.testing.assert_allclose(model.predict(layout(X)), expected, atol=1e-11)


@pytest.mark.parametrize("hold", [np.asarray, np.asfortranarray, pd.DataFrame])
def test_float64_is_not_copied(hold):
    X = np.random.default_rng(0).normal(size=(100_000, 5))
    held, y = hold(X), X[:, 0].copy()
    tracemalloc.start()
    LinearRegression().fit(held, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 20


def mixed_columns():
    rng = np.random.default_rng(0)

    def column(choices):
        return [
            None if rng.random() < 0.1 else choices[rng.integers(len(choices))] for _ in range(90)
        ]

    return {
        "size": column(range(100)),
        "town": column(["Ely", "Wells", "Bath"]),
        "sold": column([True, False]),
        "day": column([datetime.date(2020, 1, day) for day in range(1, 29)]),
        "time": column(
            [datetime.datetime(2021, 1, 1, h, tzinfo=datetime.timezone.utc) for h in range(24)]
        ),
        "wait": column([datetime.timedelta(hours=hours) for hours in range(50)]),
        "fee": column([Decimal("1.25"), Decimal("2.50"), Decimal("0.75")]),
        "nothing": [None] * 90,
    }, rng.normal(size=90)


def in_chunks(columns):
    halves = [pa.table(columns).slice(start, 45) for start in (0, 45)]
    return pa.concat_tables(t.set_column(1, "town", t["town"].dictionary_encode()) for t in halves)


FRAMES = {
    "pandas": pd.DataFrame,
    "pandas objects": lambda columns: pd.DataFrame(columns, dtype=object),
    "pandas nullable": lambda columns: (
        pd.DataFrame(columns).convert_dtypes().astype({"town": "category"})
    ),
    "pandas on arrow": lambda columns: pa.table(columns).to_pandas(types_mapper=pd.ArrowDtype),
    "polars": pl.DataFrame,
    "polars categories": lambda columns: pl.DataFrame(columns).cast({"town": pl.Categorical}),
    "arrow": pa.table,
    "arrow in chunks": in_chunks,
}


@pytest.mark.parametrize("frame", FRAMES.values(), ids=FRAMES)
def test_any_frame(frame):
    columns, y = mixed_columns()
    with pytest.warns(KernfitWarning):
        plain, model = LinearRegression().fit(columns, y), LinearRegression().fit(frame(columns), y)
        np.testing.assert_allclose(model.predict(frame(columns)), plain.predict(columns), atol=1e-8)
    assert model.terms_ == plain.terms_ and "town[missing]" in model.terms_
    np.testing.assert_allclose(model.coef_, plain.coef_, rtol=1e-8)


@pytest.mark.parametrize("frame", [dict, pd.DataFrame, pl.DataFrame, pa.table])
@pytest.mark.filterwarnings("ignore:.*far outside the training data")
def test_columns_are_matched_by_name_and_others_are_not_read(frame):
    model = LinearRegression().fit(frame({"a": [0.0, 1, 0], "b": [0.0, 0, 1]}), [0, 1, 10])
    assert model.predict(frame({"tags": [["x"]], "b": [2], "a": [1]})) == pytest.approx([21])
    with pytest.raises(ValueError, match='no column "a"'):
        model.predict(frame({"b": [2], "c": [1]}))
    with pytest.raises((TypeError, ValueError), match="tags"):
        model.fit(frame({"tags": [["x"], ["y"]], "b": [2, 3]}), [1, 2])


@pytest.mark.filterwarnings("ignore:.*far outside the training data")
def test_rows_may_mix_numbers_and_text_but_a_column_may_not():
    model = LinearRegression().fit([[1, "a"], [2, "a"], [1, "b"], [3, "b"]], [1, 2, 11, 13])
    assert model.terms_ == ["x0", "x1[b]"] and model.predict([[5, "b"]]) == pytest.approx([15])
    with pytest.raises(ValueError, match=r"'size' mixes .*call us"):
        model.fit(pd.DataFrame({"size": [1.5, "call us", 2.5]}), [1, 2, 3])


@pytest.mark.parametrize("y", [[1, None, 3], np.array([1, np.nan, 3]), pl.Series([1, None, 3])])
@pytest.mark.parametrize("cls", [LinearRegression, kernfit.KNeighborsClassifier])
def test_a_missing_target_is_an_error(cls, y):
    with pytest.raises(ValueError, match=r"no value .* in row 1"):
        cls().fit([[1], [2], [3]], y)


def test_several_targets(arrays):
    X, y = arrays
    model = LinearRegression().fit(X, np.column_stack([y, -2 * y]))
    alone = LinearRegression().fit(X, y)
    np.testing.assert_allclose(model.predict(X), np.outer(alone.predict(X), [1, -2]), atol=1e-10)
    np.testing.assert_allclose(model.coef_, np.outer([1, -2], alone.coef_))
    np.testing.assert_allclose(model.predict_interval(X)[1][:, 0], alone.predict_interval(X)[1])


def test_read_table(tmp_path):
    path = tmp_path / "t.csv"
    path.write_text("zip;day;town;y\n01;2020-01-02;Ely;1,5\n02;;Wells;2,5\n01;2020-01-04;;3\n")
    table = kernfit.read_table(path, categorical=["zip"])
    expected = {
        "zip": ["01", "02", "01"],
        "day": [datetime.datetime(2020, 1, 2), None, datetime.datetime(2020, 1, 4)],
        "town": ["Ely", "Wells", None],
        "y": [1.5, 2.5, 3.0],
    }
    assert pa.table(table).to_pydict() == pl.DataFrame(table).to_dict(as_series=False) == expected
    assert {name: table[name].tolist() for name in table.columns} == expected
    model = LinearRegression().fit(table.drop("y", "day", "town"), table["y"])
    assert model.predict(table) == pytest.approx([2.25, 2.5, 2.25])
    assert "3 rows" in repr(table) and "Wells</td>" in table._repr_html_()
    with pytest.raises(FileNotFoundError, match="nowhere"):
        kernfit.read_table(tmp_path / "nowhere.csv")


def test_a_model_remembers_how_its_table_was_read(tmp_path):
    (tmp_path / "a.csv").write_text("x\ty\n1,500\t3\n2,500\t5\n-99\t9\n5,000\t10\n")
    (tmp_path / "b.csv").write_text("x\tnote\n3,500\ta\n-99\tb\n")
    table = kernfit.read_table(tmp_path / "a.csv", na="-99", decimal="comma")
    with pytest.warns(kernfit.KernfitWarning, match="left out"):
        model = LinearRegression(missing="drop").fit(table.drop("y"), table["y"])
    model.partial_fit({"x": [4.0]}, [8.0]).save(tmp_path / "m.kf")
    files = [str(tmp_path / name) for name in ["m.kf", "b.csv", "out.csv"]]
    # In a process of its own, since the command takes over Ctrl-C.
    command = [sys.executable, "-m", "kernfit", "predict", *files[:2], "-o", files[2]]
    subprocess.run(command, env=os.environ | {"PYTHONPATH": str(ROOT / "python")}, check=True)
    found = pd.read_csv(files[2], skip_blank_lines=False)["prediction"]
    np.testing.assert_allclose(found, [7, np.nan])


def test_integer_labels_are_matched_as_names(arrays, tmp_path):
    X, y = arrays
    frame, backwards = pd.DataFrame(X), pd.DataFrame(X).iloc[:, ::-1]
    expected = LinearRegression().fit(X, y).predict(X)
    for training in [frame, backwards]:
        LinearRegression().fit(training, y).save(tmp_path / "m.kf")
        model = kernfit.load(tmp_path / "m.kf")
        for rows in [frame, backwards, backwards.assign(other="a"), training.to_numpy()]:
            np.testing.assert_allclose(model.predict(rows), expected, atol=1e-10)
        with pytest.raises(ValueError, match="no column"):
            model.predict(frame.rename(columns={0: 99}))
    by_position = LinearRegression().fit(backwards.to_numpy(), y)
    np.testing.assert_allclose(by_position.predict(backwards), expected, atol=1e-10)


@pytest.mark.parametrize("frame", [dict, pd.DataFrame, pl.DataFrame, pa.table])
def test_strings_are_read_as_the_shell_reads_them(frame):
    y = [1, 2, 4, 8]
    for cells, between in [
        (["1", "2", "4", "8.0"], "3"),
        ([f"2020-01-0{day}" for day in y], "3 Jan 2020"),
    ]:
        model = LinearRegression().fit(frame({"a": cells}), y)
        assert model.terms_ == ["a"]
        assert model.predict(frame({"a": [between]})) == pytest.approx([3])
    stray = frame({"a": ["1", "2", "call us", "2"]})
    with pytest.raises(ValueError, match=r'"a" should hold numbers.*row 2.*"call us"'):
        LinearRegression().fit(stray, y)
    model = LinearRegression(categorical=["a"]).fit(stray, y)
    assert model.predict(stray) == pytest.approx([1, 5, 4, 5])
    model = LinearRegression(ordinal={"a": ["1", "2", "call us"]}).fit(stray, [0, 1, 2, 1])
    assert model.predict(stray) == pytest.approx([0, 1, 2, 1])


def test_categorical_strings_and_dates_keep_their_labels():
    days, y = pd.DataFrame({"d": ["2020-01-01", "2020-02-01"] * 2}), [1, 2, 1, 2]
    dates = days.apply(pd.to_datetime)
    forms = [days, days.astype("category"), dates, dates.astype("category")]
    assert LinearRegression().fit(forms[1], y).terms_ == ["d[2020-02-01]"]
    for training in forms:
        model = LinearRegression(categorical=["d"]).fit(training, y)
        assert model.terms_ == ["d[2020-02-01]"]
        for rows in forms:
            assert model.predict(rows) == pytest.approx(y)


def test_labels_that_are_merged_are_warned_of():
    with pytest.warns(KernfitWarning, match='"AA", "aa" count as one level'):
        LinearRegression().fit({"gene": ["AA", "aa", "b", "b"]}, [1, 2, 3, 4])


def test_a_table_converts_to_pandas():
    table = kernfit.read_table(ROOT / "examples" / "penguins.csv")
    frame = table.to_pandas()
    assert list(frame.columns) == table.columns and frame["body_mass_g"].isna().sum() == 2
