"""`python csv_line.py SOLVER FILE` prints the least-squares coefficients of y, by Polars and NumPy.

Text is one-hot, and a missing number gets its column's mean and an indicator, as in kernfit.
"""

import json
import sys

import numpy as np
import polars as pl


def main(solver: str, path: str) -> None:
    table = pl.read_csv(path)
    y = table.drop_in_place("y").to_numpy()
    for name, kind in table.schema.items():
        if kind == pl.String:
            levels = table[name].unique().sort()[1:]
            marks = [(pl.col(name) == level).alias(f"{name}[{level}]") for level in levels]
            table = table.with_columns(marks).drop(name)
        elif table[name].has_nulls():
            mark = pl.col(name).is_null().alias(f"{name}[missing]")
            table = table.with_columns(mark, pl.col(name).fill_null(strategy="mean"))
    table = table.with_columns(intercept=1.0)
    X = table.cast(pl.Float64).to_numpy()
    if solver == "lstsq":
        coefficients = np.linalg.lstsq(X, y, rcond=None)[0]
    else:
        coefficients = np.linalg.solve(X.T @ X, X.T @ y)
    print(json.dumps(dict(zip(table.columns, coefficients.tolist(), strict=True))))


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2])
