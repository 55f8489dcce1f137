"""Results that show themselves as text in a terminal and as HTML in a notebook."""

from typing import Any


class _Report:
    def __init__(self, data: dict[str, Any], page: tuple[str, str]) -> None:
        self._data = data
        self._text, self._html = page

    def to_dict(self) -> dict[str, Any]:
        """The same figures as plain data, with the keys of the shell's JSON."""
        return self._data

    def __getitem__(self, key: str) -> Any:
        return self._data[key]

    def __repr__(self) -> str:
        return self._text.rstrip()

    def _repr_html_(self) -> str:
        return self._html


class Summary(_Report):
    """What a model used, what it chose, and what is known of its error."""


class Explanation(_Report):
    """A prediction, and the training rows or the terms that add up to it."""

    @property
    def prediction(self) -> Any:
        """The prediction; of the first target, if there are several."""
        return self._data["prediction"]

    @property
    def rows(self) -> list[dict[str, Any]]:
        """Each training `row`, with its `target`, `weight` and `similarity`, weightiest first."""
        return list(self._data["rows"])

    @property
    def terms(self) -> list[dict[str, Any]]:
        """Each `term`, with its `value`, its `coefficient` and its `share` of the prediction."""
        return list(self._data["terms"])


class Comparison(_Report):
    """Models ranked by their error on the same folds."""

    @property
    def models(self) -> list[dict[str, Any]]:
        """Best first: each `model` with its `parameters`, `cv_rmse`, `cv_rmse_se`, `seconds`."""
        return list(self._data["models"])

    @property
    def skipped(self) -> list[dict[str, Any]]:
        """Each `model` that took no part, with the `reason`."""
        return list(self._data["skipped"])

    @property
    def notes(self) -> list[str]:
        """What there is to say about the data, such as a column that gives the target away."""
        return list(self._data["notes"])
