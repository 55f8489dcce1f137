"""From a model file to an estimator of the right class."""

from os import PathLike
from typing import Any

from . import _native, models


def load(path: str | PathLike[str]) -> Any:
    """Read a model that was saved from Python, Rust or the shell.

    The file holds only numbers and text, so unlike a pickle it cannot run code.

    Parameters
    ----------
    path : str or path
        The model file.

    Returns
    -------
    Estimator
        A fitted estimator of the model's own class, with every "auto" parameter resolved.
    """
    model = _native.load(path)
    return getattr(models, model.class_name)._from_model(model)
