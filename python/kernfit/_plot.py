"""A plot that shows itself in a notebook and saves as SVG or PNG."""

from os import PathLike
from typing import Literal, TypeAlias

from . import _native

Kind: TypeAlias = Literal[
    "fit",
    "effects",
    "predicted",
    "residuals",
    "qq",
    "importance",
    "tuning",
    "loss",
    "regions",
    "scores",
]
Theme: TypeAlias = Literal["auto", "light", "dark"]


class Plot:
    """What a model's `plot` method gives."""

    def __init__(self, picture: _native.Picture) -> None:
        self._picture = picture

    def to_svg(self) -> str:
        """Give the text of an SVG file."""
        return self._picture.svg()

    def to_png(self) -> bytes:
        """Give the contents of a PNG file."""
        return self._picture.png()

    def save(self, path: str | PathLike[str]) -> None:
        """Write the plot to `path`, which ends with .svg or .png."""
        self._picture.save(path)

    def __repr__(self) -> str:
        return f"<Plot: {self._picture.title}>"

    def _repr_svg_(self) -> str:
        return self.to_svg()
