"""Fitting and predicting on Dask arrays and data frames, whose rows stay where they are.

Dask schedules the work and repeats what a lost worker held. The arithmetic is the library's own,
so results equal those of one machine.

>>> import dask.array as da, kernfit.dask
>>> X = da.arange(1000.0, chunks=300).reshape(-1, 1)
>>> model = kernfit.dask.fit(kernfit.LinearRegression(), X, 2 * X[:, 0] + 1)
>>> kernfit.dask.predict(model, X[:2]).compute().round(9)
array([1., 3.])
"""

from importlib.util import find_spec

if find_spec("dask") is None:
    raise ModuleNotFoundError("kernfit.dask needs Dask: pip install 'kernfit[dask]'", name="dask")

from ._fit import fit
from ._predict import predict

__all__ = ["fit", "predict"]
