"""Several models on the same folds."""

from collections.abc import Sequence
from typing import Any

from . import _input, _native
from ._reports import Comparison
from ._resources import threads
from ._types import TableLike


def compare(
    X: TableLike,
    y: TableLike,
    cv: int = 5,
    groups: Any = None,
    time: Any = None,
    *,
    models: Sequence[str] | None = None,
    sample_weight: Any = None,
    n_jobs: int | None = None,
    memory_limit: int | str | None = None,
    device: str = "cpu",
    **parameters: Any,
) -> Comparison:
    """Rank models by their error on rows that they have not seen.

    Parameters
    ----------
    X : array, list of rows, dict of columns or data frame, of shape (n_rows, n_columns)
    y : array of shape (n_rows,) or (n_rows, n_targets)
        Regressors are compared for numbers, and classifiers for text.
    cv : int, default=5
        The number of folds.
    groups : array of shape (n_rows,), optional
        Rows with the same value stay in one fold.
    time : array of shape (n_rows,), optional
        Each fold is predicted from the rows before it in these numbers or dates.
    models : list of str, optional
        The only models to try beside the baselines, by their names in the shell, such as "knn".
    sample_weight : array of shape (n_rows,), optional
    n_jobs, memory_limit, device
        As for a model.
    **parameters
        Settings such as `categorical` or `random_state`, each given to the models that take it.

    Returns
    -------
    Comparison

    Examples
    --------
    >>> import kernfit, numpy as np
    >>> X = np.linspace(0, 6, 60).reshape(-1, 1)
    >>> ranking = kernfit.compare(X, np.sin(X[:, 0]), models=["kernel"])
    >>> [standing["model"] for standing in ranking.models]
    ['kernel', 'linear', 'constant']
    """
    if not hasattr(cv, "__index__") or cv < 2:
        raise ValueError(f"`cv` cannot be {cv!r}: give a number of folds, 2 or more")
    if groups is not None and time is not None:
        raise ValueError("give `groups` or `time`, not both")
    _input.check_indexes(X, y=y, sample_weight=sample_weight, groups=groups, time=time)
    resources = threads(n_jobs), memory_limit, device
    data = _input.read_text(_input.features(X), parameters, None, resources)[0]
    weights = (
        None if sample_weight is None else _input.weights(sample_weight, _input.shape(data)[0])
    )
    folds = (cv, _column(groups, "groups"), _column(time, "time"))
    names = [models] if isinstance(models, str) else list(models or [])
    rows = data, _input.targets(y)[0], weights
    return Comparison(*_native.compare(names, parameters, rows, folds, resources))


def _column(values: Any, name: str) -> Any:
    if values is None:
        return None
    if _input.array(values).ndim != 1:
        raise ValueError(f"`{name}` must be a vector with a value for each row")
    return _input.targets(values)[0]
