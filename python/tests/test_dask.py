"""On a real cluster of worker processes, results are those of one machine."""

import doctest
import functools
import json
import os
import pickle
import re
import warnings

import numpy as np
import pandas as pd
import pytest
from conftest import ROOT, real_table
from sklearn.base import clone

import kernfit
from kernfit import (
    GradientDescentRegressor,
    KernelRegression,
    KernelRidge,
    KNeighborsClassifier,
    KNeighborsRegressor,
    LinearRegression,
    PolynomialRegression,
    Ridge,
)

distributed = pytest.importorskip("distributed")
dask = pytest.importorskip("dask")
psutil = pytest.importorskip("psutil")
da = pytest.importorskip("dask.array")
dd = pytest.importorskip("dask.dataframe")

pytestmark = pytest.mark.filterwarnings("ignore::kernfit.KernfitWarning")

#: Uneven, with empty ones at both ends and within, and enough for two levels of merges.
CHUNKS = (0, 1, 170, 0, 3, 40, 86, 0, 100, 0)
ROWS = sum(CHUNKS)


@pytest.fixture(scope="module", autouse=True)
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


def divided(frame, chunks=CHUNKS):
    ends = np.cumsum(chunks)
    parts = [frame.iloc[end - rows : end] for rows, end in zip(chunks, ends, strict=True)]
    return dd.from_delayed(list(map(dask.delayed, parts)), frame.iloc[:0], verify_meta=False)


def spread(values, chunks=CHUNKS):
    return da.from_array(values, chunks=(chunks, *values.shape[1:]))


def untidy(rows, seed):
    """Sorted, so that no partition is like the whole, with a rare level and a gap at the end."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "size": 1e6 + np.sort(rng.normal(size=rows)),
            "age": rng.integers(20, size=rows).astype(float),
            "town": rng.choice(["Ely", "Wells", "ely", None], size=rows),
            "sold": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(99, size=rows), "h"),
            "weight": rng.choice([0, 0.5, 1, 3], size=rows),
        }
    )
    signal = np.sin(2 * frame["size"]) + frame["age"] / 9 + (frame["town"] == "Wells")
    frame["y"] = signal + 0.2 * rng.normal(size=rows)
    frame.loc[rows - 1, ["town", "age", "weight"]] = "Bath", np.nan, 1
    return frame


def assert_same(found, expected, y, tolerance=1e-9):
    np.testing.assert_allclose(found, expected, rtol=0, atol=tolerance * np.ptp(y))


FEATURES = ["size", "age", "town", "sold"]
NARROW = {"bandwidth": 0.4, "scale": "standard"}


@pytest.mark.parametrize(
    ("estimator", "tolerance"),
    [
        (LinearRegression(), 1e-9),
        (LinearRegression(cov_type="hc3", missing="drop"), 1e-9),
        (Ridge(), 1e-9),
        (PolynomialRegression(interactions=False), 1e-9),
        (GradientDescentRegressor(), 1e-9),
        (GradientDescentRegressor(loss="absolute", max_iter=6), 1e-9),
        (KernelRidge(solver="nystrom", rank=60, alpha=0.1, **NARROW), 1e-9),
        (KernelRidge(solver="nystrom", rank=60), 1e-6),
        (KNeighborsRegressor(), 1e-12),
        (KNeighborsRegressor(n_neighbors=9, aggregate="median", missing="drop"), 1e-12),
        (KernelRegression(), 1e-6),
        (KernelRegression(degree=2, tol=0, **NARROW), 1e-9),
    ],
    ids=lambda value: repr(value) if isinstance(value, kernfit.Estimator) else "",
)
def test_frames_with_weights_categories_and_gaps(estimator, tolerance):
    frame, new = untidy(ROWS, 0), untidy(30, 1).set_axis(range(100, 130))
    new.loc[103, "town"] = "Hull"
    alone = clone(estimator).fit(frame[FEATURES], frame["y"], frame["weight"])
    parts = divided(frame)
    model = kernfit.dask.fit(estimator, parts[FEATURES], parts["y"], parts["weight"])
    found = kernfit.dask.predict(model, divided(new, (11, 0, 19))).compute()
    assert found.index.equals(new.index)
    assert_same(found, alone.predict(new), frame["y"], tolerance)
    assert sorted(model.notes_) == sorted(alone.notes_) and model.terms_ == alone.terms_
    assert list(model.feature_names_in_) == FEATURES
    if isinstance(model, LinearRegression):
        errors = [fit.coefficients()["std_error"] for fit in (model, alone)]
        np.testing.assert_allclose(*errors, rtol=1e-9)


@pytest.mark.parametrize(
    "estimator",
    [Ridge(), KNeighborsRegressor(n_neighbors=4), KernelRegression(degree=1, **NARROW)],
    ids=repr,
)
def test_arrays_chunked_any_way_with_several_targets(estimator):
    rng = np.random.default_rng(2)
    X, Q = rng.normal(size=(ROWS, 3)), rng.normal(size=(20, 3))
    Y = np.sin(X[:, :2]) + rng.normal(size=(ROWS, 2))
    expected = clone(estimator).fit(X, Y).predict(Q)
    model = kernfit.dask.fit(estimator, da.from_array(X, (CHUNKS, 2)), da.from_array(Y, (77, 1)))
    found = kernfit.dask.predict(model, da.from_array(Q, (8, 2)))
    assert found.shape == (20, 2)
    assert_same(found.compute(), expected, Y)


def test_a_near_perfect_fit_on_many_rows_is_refined():
    rng = np.random.default_rng(3)
    X = rng.normal(size=(60_000, 8))
    y = X @ np.arange(8.0) + 1e-7 * rng.normal(size=len(X))
    model = kernfit.dask.fit(LinearRegression(), da.from_array(X, (25_000, 8)), y)
    alone = LinearRegression().fit(X, y)
    assert model.metrics_["residual_sd"] == pytest.approx(alone.metrics_["residual_sd"], rel=1e-8)
    np.testing.assert_allclose(model.coef_, alone.coef_, atol=1e-13)


@pytest.mark.parametrize("name", ["Longley", "Filip"])
def test_certified_digits(name):
    folder = ROOT.parent / "shared" / "data" / "nist"
    if not folder.exists():
        pytest.skip("../shared has no NIST tables")
    certified = json.loads((folder / "certified.json").read_text())[name]
    parts = dd.from_pandas(pd.read_csv(folder / f"{name}.csv", dtype=str).map(float), 5)
    model = PolynomialRegression(degree=certified["degree"])
    kernfit.dask.fit(model, parts.drop(columns="y"), parts["y"])
    expected = np.array(certified["coefficients"], dtype=float)
    np.testing.assert_allclose(model.coefficients()["estimate"], expected, rtol=1e-12)


def test_ties_are_shared_across_partitions():
    X, y = np.resize([1.0, -1.0], (ROWS, 1)), np.arange(float(ROWS))
    for aggregate in ["mean", "median"]:
        model = KNeighborsRegressor(n_neighbors=3, aggregate=aggregate)
        kernfit.dask.fit(model, spread(X), spread(y))
        found = kernfit.dask.predict(model, da.from_array(np.array([[0.0], [1.0]]))).compute()
        assert found == pytest.approx([199.5, 199], abs=1e-11)


@pytest.mark.parametrize("kernel", ["gaussian", "matern32", "tricube"])
def test_a_far_query_gets_the_nearest_target(kernel):
    X, y = np.array([[0.0], [1], [2]]), np.array([1.0, 2, 3])
    model = KernelRegression(bandwidth=0.01, kernel=kernel)
    kernfit.dask.fit(model, spread(X, (1, 1, 1)), y)
    found = kernfit.dask.predict(model, da.from_array(np.array([[10.0], [-10], [0.5]])))
    assert found.compute() == pytest.approx([3, 1, 1.5], abs=1e-12)


def test_strings_are_read_alike_in_every_partition():
    days = pd.date_range("2020-03-01", periods=28)
    # Alone, the first partition's dates could be either way round, and its codes are numbers.
    frame = pd.DataFrame(
        {
            "day": days.strftime("%d/%m/%Y"),
            "price": [f"{value:.1f}" for value in np.cos(range(28))],
            "code": ["1", "2"] * 4 + ["a", "b"] * 10,
            "y": np.arange(28.0) + np.sin(range(28)),
        }
    )
    frame.loc[8:9, "price"] = None
    parts, X = divided(frame, (8, 2, 0, 18)), frame.drop(columns="y")
    model = kernfit.dask.fit(LinearRegression(), parts.drop(columns="y"), parts["y"])
    alone = LinearRegression().fit(X, frame["y"])
    assert model.terms_ == alone.terms_ and model.terms_[:2] == ["day", "price"]
    np.testing.assert_allclose(model.coef_, alone.coef_, rtol=1e-9)
    assert_same(kernfit.dask.predict(model, parts).compute(), alone.predict(X), frame["y"])


def outcome(attempt):
    """What `attempt` gives, or its error; and its warnings."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            result = attempt()
        except ValueError as error:
            result = str(error)
    return result, [str(w.message) for w in caught if w.category is kernfit.KernfitWarning]


def numbered_through(message, chunks):
    """`message` with one machine's row numbers. A bare row is in the last partition named."""
    start = 0

    def renumber(place):
        nonlocal start
        start = sum(chunks[: int(place[2])]) if place[2] else start
        return f"row {start + int(place[1])}"

    return re.sub(r"row (\d+)(?: of partition (\d+))?", renumber, message)


def fit_both(frame, chunks, estimator=None):
    """The outcomes on partitions and on one machine, whose errors then number rows alike."""
    estimator, parts = estimator or LinearRegression(), divided(frame, chunks)
    X = [name for name in frame if name != "y"]
    found, notes = outcome(lambda: kernfit.dask.fit(clone(estimator), parts[X], parts["y"]))
    if isinstance(found, str):
        found = numbered_through(found, chunks)
    return (found, notes), outcome(lambda: clone(estimator).fit(frame[X], frame["y"]))


def with_dots(values):
    return [f"{value:,}".replace(",", ".") for value in values]


THOUSANDS = [*range(1000, 5000), 1_234_567]
EARLY_DAYS = [
    f"{d:02}/{m:02}/{y}" for y in range(1990, 2018) for m in range(1, 13) for d in range(1, 13)
]


@pytest.mark.parametrize("chunks", [(4001,), (2000, 2001), (0, 1, *[500] * 7, 499, 1)], ids=len)
def test_one_cell_settles_the_decimal_mark_of_every_partition(chunks):
    frame = pd.DataFrame({"a": with_dots(THOUSANDS), "y": np.array(THOUSANDS, float)})
    parts = divided(frame, chunks)
    model = kernfit.dask.fit(LinearRegression(), parts[["a"]], parts["y"])
    assert model.coef_ == pytest.approx([1]) and model.intercept_ == pytest.approx(0, abs=1e-6)
    # Fitted on numbers, these have no habits by which to read a partition alone.
    numbers = divided(frame.assign(a=THOUSANDS), chunks)
    for other in [LinearRegression(), KNeighborsRegressor(n_neighbors=1)]:
        kernfit.dask.fit(other, numbers[["a"]], numbers["y"])
        assert_same(kernfit.dask.predict(other, parts).compute(), THOUSANDS, THOUSANDS)
    cells = spread(frame[["a"]].to_numpy(object), chunks)
    assert_same(kernfit.dask.predict(model, cells).compute(), THOUSANDS, THOUSANDS)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["2", "3", "4", "5more"] * 50, 3),
        ([*EARLY_DAYS[:4000], "25/01/2020"], 1),
        (["other"] * 180 + list(map(str, range(10))) * 2, 10),
        ([None] * 150 + ["5%", "7%", "NA", "0", "12.5%"] * 10, 2),
        ([None] * 150 + ["u", "v"] * 25, 2),
        (["0", "1", "2"] * 130 + list("abcdefgh"), 'but row 390 has "a", row 391 has "b"'),
        (["oops", *map(str, range(200)), "call us"], 'row 0 has "oops", row 201 has "call us"'),
        (["1 kg"] * 99 + ["2 lb"], 'mixes units: row 0 has "1 kg", but row 99 has "2 lb"'),
        (["3"] * 99 + ["2%"], 'mixes units: row 99 has "2%", but row 0 has "3"'),
        (["01/01/2020"] * 99 + ["01/02/2020"], 'ambiguous: row 99 has "01/02/2020"'),
        (["1", "2"] * 50 + ["1e999"], "row 100"),
    ],
    ids=lambda value: str(value[-1] if isinstance(value, list) else ""),
)
def test_strings_are_judged_with_their_counts(cells, expected):
    """`expected` is the number of terms, or a part of the error."""
    frame = pd.DataFrame({"a": cells, "y": np.sin(range(len(cells)))})
    chunks = (0, *[len(cells) // 9] * 8, len(cells) - len(cells) // 9 * 8)
    (found, notes), (alone, its_notes) = fit_both(frame, chunks)
    assert notes == its_notes
    if isinstance(expected, str):
        assert found == alone and expected in found
    else:
        assert found.terms_ == alone.terms_ and len(found.terms_) == expected
        predictions = kernfit.dask.predict(found, divided(frame, chunks)).compute()
        assert_same(predictions, alone.predict(frame), frame["y"])


def test_one_column_settles_another_unless_it_is_declared_a_category():
    frame = pd.DataFrame({"a": ["1,500", "2,250"] * 10, "b": ["1", "2", "3", "4"] * 5})
    frame = frame.assign(y=np.arange(20.0) % 2 * 0.75)
    frame.loc[19, "b"] = "2,5"
    (found, notes), (_, its_notes) = fit_both(frame, (10, 10))
    assert found.coef_ == pytest.approx([1, 0], abs=1e-9) and notes == its_notes
    (found, _), (alone, _) = fit_both(frame, (10, 10), LinearRegression(categorical=["b"]))
    assert found == alone and "ambiguous" in found


def test_a_bad_string_is_named_by_its_row_and_partition():
    frame = pd.DataFrame({"a": list(map(str, range(6000))), "y": np.arange(6000.0)})
    model = LinearRegression().fit(frame[["a"]], frame["y"])
    frame.loc[[3007, 3009, 5999], "a"] = "oops"
    parts = divided(frame, (3000, 2998, 2))
    places = 'row 7 of partition 1 has "oops", row 9 has "oops", row 1 of partition 2 has "oops"'
    with pytest.raises(ValueError, match=places):
        kernfit.dask.fit(LinearRegression(), parts[["a"]], parts["y"])
    with pytest.raises(ValueError, match=places):
        kernfit.dask.predict(model, parts).compute()


@pytest.mark.parametrize("dtype", [str, "category"])
@pytest.mark.parametrize(
    ("y", "expected"),
    [
        (["2,816", "3,100"] * 10, 'holds text such as "2,816"'),
        (["1.5"] * 19 + ["2,816"], "row 19"),
        (["oops"] + ["1.5"] * 19, "row 0"),
    ],
)
def test_a_text_target_gets_the_same_advice(y, expected, dtype):
    frame = pd.DataFrame({"a": np.arange(20.0), "y": pd.Series(y, dtype=dtype)})
    (found, _), (alone, _) = fit_both(frame, (0, 1, 18, 1))
    assert found == alone and expected in found


def test_reordered_indexes_are_an_error():
    frame = pd.DataFrame({"a": np.arange(20.0), "y": np.arange(20.0) + 1})
    X, y, parts = frame[["a"]], frame["y"], divided(frame, (8, 12))
    turned = parts.map_partitions(lambda part: part.iloc[::-1])["y"]
    model, classifier = LinearRegression().fit(X, y), KNeighborsClassifier(n_neighbors=1).fit(X, y)
    on_dask = functools.partial(kernfit.dask.fit, LinearRegression(), parts[["a"]])
    with pytest.raises(ValueError, match=r"partition \d: X and y have the same index in"):
        on_dask(turned)
    with pytest.raises(ValueError, match=r"partition \d: X and sample_weight have the same"):
        on_dask(parts["y"], turned)
    methods = [model.fit, model.partial_fit, model.score, model.importance, model.diagnostics]
    for method in [*methods, classifier.fit, classifier.score, kernfit.compare]:
        with pytest.raises(ValueError, match="X and y have the same index in"):
            method(X, y[::-1])
        with pytest.raises(ValueError, match="X and sample_weight have the same index in"):
            method(X, y, sample_weight=y[::-1])
    # Both remedies that the error offers, and the same labels in another type.
    assert model.fit(X, y[::-1].loc[X.index]).coef_ == pytest.approx([1])
    assert on_dask(turned.values).coef_ == pytest.approx(
        model.fit(X, turned.compute().values).coef_
    )
    assert model.fit(X, y.set_axis(X.index + 5)).coef_ == pytest.approx([1])
    assert model.fit(X, y.set_axis(X.index.astype("Int64"))).coef_ == pytest.approx([1])


def test_files_classes_and_models_from_one_machine(tmp_path):
    frame = pd.read_csv(real_table("penguins"))
    dd.from_pandas(frame, 6).to_parquet(tmp_path)
    parts = dd.read_parquet(tmp_path)
    X, y = frame.drop(columns="species"), frame["species"]
    model = KNeighborsClassifier(n_neighbors=15)
    expected = clone(model).fit(X, y).predict(X)
    kernfit.dask.fit(model, parts.drop(columns="species"), parts["species"])
    assert (kernfit.dask.predict(model, parts).compute() == expected).all()

    machine, components = kernfit.SVC(C=1, gamma=0.2).fit(X, y), kernfit.KernelPCA().fit(X)
    both = parts.assign(found=kernfit.dask.predict(machine, parts)).compute()
    assert (both["found"] == machine.predict(X)).all()
    found = kernfit.dask.predict(components, parts).compute()
    np.testing.assert_allclose(found, components.transform(X), atol=1e-9)


@pytest.mark.parametrize("dtype", [bool, float, "category"])
def test_labels_keep_their_type(dtype, arrays):
    X, y = arrays[0], pd.Series(arrays[1] > 0).astype(int).astype(dtype)
    model = kernfit.dask.fit(KNeighborsClassifier(), spread(X, (0, 80)), divided(y, (0, 80)))
    found = kernfit.dask.predict(model, spread(X, (80,))).compute()
    np.testing.assert_array_equal(found, KNeighborsClassifier().fit(X, y).predict(X), strict=True)


def test_a_spread_model_holds_no_rows(client, tmp_path):
    X = da.random.default_rng(0).normal(size=(120_000, 2), chunks=(10_000, 2))
    model = kernfit.dask.fit(KNeighborsRegressor(n_neighbors=[1, 30]), X, X[:, 0])
    assert model.notes_ == ["`n_neighbors` was chosen on a sample of 50,000 of the 120,000 rows"]
    assert len(pickle.dumps(model._model)) < 5000
    homes = client.who_has(distributed.futures_of(model._shards))
    assert len(homes) == 12 and len({home for each in homes.values() for home in each}) == 2
    assert_same(kernfit.dask.predict(model, X[:50]).compute(), X[:50, 0].compute(), [0, 1], 0.1)
    for attempt in [lambda: model.predict([[0, 0]]), lambda: model.save(tmp_path / "model.kf")]:
        with pytest.raises(ValueError, match="spread over a cluster"):
            attempt()
    assert model.set_params(n_neighbors=1).fit([[0, 0]], [7]).predict([[1, 1]]) == [7]


@pytest.mark.parametrize(
    "estimator",
    [
        kernfit.AutoRegressor(),
        kernfit.QuantileRegressor(),
        kernfit.SVR(),
        kernfit.KernelPCA(),
        kernfit.GaussianProcessRegressor(),
        KernelRidge(),
        GradientDescentRegressor(batch_size=8),
    ],
    ids=repr,
)
def test_a_model_that_needs_all_its_rows_says_so(estimator, arrays):
    X, y = (spread(values, (30, 50)) for values in arrays)
    with pytest.raises(ValueError, match="cannot be fitted on partitions"):
        kernfit.dask.fit(estimator, X, y)


def test_faults_are_named_with_their_partition(arrays):
    X, y = arrays
    fit, parts = kernfit.dask.fit, spread(X, (30, 50))
    with pytest.raises(ValueError, match="inf in row 5 of partition 1"):
        fit(Ridge(), da.where(da.arange(80)[:, None] == 35, np.inf, parts), y)
    with pytest.raises(ValueError, match=r"y has no value .* row 5 of partition 1"):
        fit(Ridge(), parts, np.where(np.arange(80) == 35, np.nan, y))
    with pytest.raises(ValueError, match="weight is zero"):
        fit(Ridge(), parts, y, sample_weight=0)
    with pytest.raises(ValueError, match="no rows"):
        fit(Ridge(), spread(X[:0], (0, 0)), spread(y[:0], (0, 0)))
    frame = pd.DataFrame(X)
    with pytest.raises(ValueError, match="partition 0: X has 30 rows, but y has 31"):
        fit(Ridge(), divided(frame, (30, 49)), divided(frame[0], (31, 49)))
    with pytest.raises(TypeError, match="must be a Dask array"):
        fit(Ridge(), X, y)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        fit(LinearRegression(), da.where(parts == X[7, 1], np.nan, parts), y)
    assert any("its mean was used" in str(warning.message) for warning in caught)


def test_the_example():
    assert doctest.testmod(kernfit.dask).failed == 0


@pytest.mark.parametrize("estimator", [Ridge(), KNeighborsRegressor()], ids=repr)
def test_a_worker_dies_midway(estimator, client, tmp_path):
    def fatal(block, block_id=None):
        """The second time that this partition is read, its worker dies on the spot."""
        if block_id[0] == 5:
            reads = len(list(tmp_path.iterdir()))
            (tmp_path / f"{reads}-{os.getpid()}").touch()
            if reads == 1:
                os._exit(1)
        return block

    rng = np.random.default_rng(4)
    X, y = rng.normal(size=(ROWS, 3)), rng.normal(size=ROWS)
    y += X[:, 0]
    expected = clone(estimator).fit(X, y).predict(X[:40])
    client.wait_for_workers(2)
    before = set(client.run(os.getpid).values())
    parts = spread(X).persist().map_blocks(fatal, meta=X[:0])
    model = kernfit.dask.fit(estimator, parts, spread(y).persist())
    assert len(list(tmp_path.iterdir())) > 2
    client.wait_for_workers(2)
    assert len(before - set(client.run(os.getpid).values())) == 1
    if model._shards:
        # Its rows are lost as well, and made again.
        homes = client.who_has(distributed.futures_of(model._shards))
        psutil.Process(client.run(os.getpid)[next(iter(homes.values()))[0]]).kill()
    assert_same(kernfit.dask.predict(model, spread(X[:40], (40,))).compute(), expected, y)
