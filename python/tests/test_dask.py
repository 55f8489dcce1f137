"""On a real cluster of worker processes, results are those of one machine."""

import doctest
import json
import os
import pickle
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
