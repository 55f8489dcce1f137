"""How `auto` does on the tables in ../shared/data/real: its error, its honesty and its intervals.

The test rows are those whose index leaves 4 when divided by 5. CatBoost's errors are those
that the data's README gives for the same split and default settings.
"""

import sys
import time
import warnings

import numpy as np
import pandas as pd

from harness.job import ROOT

#: For each table: its target, CatBoost's test RMSE, and the columns left out.
TABLES = {
    "auto_mpg": ("mpg", 2.6042, ["name"]),
    "concrete": ("strength", 3.8992, []),
    "airfoil": ("Scaled Sound Pressure Level", 1.4279, []),
    "ames": ("SalePrice", 17172, ["Order", "PID"]),
    "abalone": ("rings", 2.1851, []),
    "winequality-white": ("quality", 0.65609, []),
    "power_plant": ("PE", 3.1368, []),
    "california_housing": ("median_house_value", 46343, []),
    "protein_casp": ("RMSD", 3.8076, []),
    "diamonds": ("price", 554.36, []),
}


def measure(name: str) -> dict[str, float]:
    import kernfit

    target, catboost, left_out = TABLES[name]
    path = ROOT.parent / "shared" / "data" / "real" / f"{name}.csv"
    table = pd.DataFrame.from_arrow(kernfit.read_table(path)).drop(columns=left_out)
    is_test = np.arange(len(table)) % 5 == 4
    train, test = table[~is_test], table[is_test]
    is_new = test.merge(train.drop_duplicates(), how="left", indicator=True)["_merge"] != "both"

    start = time.perf_counter()
    model = kernfit.AutoRegressor(calibrate=True).fit(train.drop(columns=target), train[target])
    seconds = time.perf_counter() - start

    y, (lower, upper) = test[target].to_numpy(), model.predict_interval(test, level=0.9)
    squares = (model.predict(test) - y) ** 2
    new = squares[is_new.to_numpy()]
    noise = np.hypot(new.std() / np.sqrt(4 * new.sum()), model.metrics_["cv_rmse_se"])
    return {
        "rmse": np.sqrt(squares.mean()),
        "of CatBoost's": np.sqrt(squares.mean()) / catboost,
        "cv_rmse": model.metrics_["cv_rmse"],
        "standard errors off": (model.metrics_["cv_rmse"] - np.sqrt(new.mean())) / noise,
        "90% covers": ((lower <= y) & (y <= upper)).mean(),
        "seconds": seconds,
    }


if __name__ == "__main__":
    sys.path.insert(0, str(ROOT / "python"))
    warnings.simplefilter("ignore")
    results = pd.DataFrame({name: measure(name) for name in sys.argv[1:] or TABLES}).T
    print(pd.concat([results, results.agg(["median", "mean", "max"])]).round(3).to_string())
