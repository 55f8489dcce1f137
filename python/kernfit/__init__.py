"""Fast, exact regression: linear, nearest-neighbour and kernel models that tune themselves.

The models are scikit-learn estimators that take NumPy arrays and pandas, Polars and Arrow tables
as they stand, with their text, dates and missing cells.

>>> import kernfit
>>> model = kernfit.ConstantRegressor().fit({"size": [1000, 1200]}, [200e3, 250e3])
>>> model.predict({"size": [1100]})
array([225000.])
"""

# Names are imported on first use, so that `import kernfit` and the `kernfit` command do not wait
# for NumPy and scikit-learn. Even `typing` takes longer to import than the command takes to run.
from ._native import KernfitWarning as KernfitWarning
from ._native import __version__ as __version__

TYPE_CHECKING = False
if TYPE_CHECKING:
    from . import dask as dask
    from . import kernels as kernels
    from . import models as models
    from ._compare import compare as compare
    from ._estimator import Estimator as Estimator
    from ._loading import load as load
    from ._plot import Plot as Plot
    from ._reports import Comparison as Comparison
    from ._reports import Explanation as Explanation
    from ._reports import Summary as Summary
    from ._table import Table as Table
    from ._table import read_table as read_table
    from .models import *  # noqa: F403
else:
    _HOMES = {
        "Comparison": "._reports",
        "Estimator": "._estimator",
        "Explanation": "._reports",
        "Plot": "._plot",
        "Summary": "._reports",
        "Table": "._table",
        "compare": "._compare",
        "load": "._loading",
        "read_table": "._table",
    }

    def _homes() -> dict[str, str]:
        from ._native import declarations

        return _HOMES | {model["class"]: ".models" for model in declarations()}

    def __getattr__(name: str) -> object:
        if name == "__all__":
            return sorted([*_homes(), "KernfitWarning"])
        from importlib import import_module

        if name in ("dask", "kernels", "models"):
            return import_module(f".{name}", __name__)
        home = _homes().get(name)
        if home is None:
            raise AttributeError(f"module 'kernfit' has no attribute {name!r}")
        globals()[name] = getattr(import_module(home, __name__), name)
        return globals()[name]

    def __dir__() -> list[str]:
        return [*__getattr__("__all__"), "__version__"]
