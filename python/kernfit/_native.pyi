from collections.abc import Sequence
from os import PathLike
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

_Floats: TypeAlias = NDArray[np.float64]
_Column: TypeAlias = tuple[str, NDArray[Any], list[str]]
_Columns: TypeAlias = tuple[list[str], list[_Column]]
_Data: TypeAlias = _Floats | tuple[list[str] | None, _Floats | Sequence[_Column]]
_Resources: TypeAlias = tuple[int | None, int | str | None]
_Path: TypeAlias = str | PathLike[str]

__version__: str

class KernfitWarning(UserWarning): ...

class Model:
    class_name: str
    input_width: int
    has_names: bool
    features: list[str]
    terms: list[str]
    outputs: list[str]
    classes: list[str] | None
    def __new__(cls, bytes: bytes) -> Model: ...
    def save(self, path: _Path) -> None: ...
    def compute(
        self, quantity: str, argument: float, features: _Data, flat: bool, resources: _Resources
    ) -> _Floats: ...
    def explain(
        self, row: _Data, top: int, resources: _Resources
    ) -> tuple[dict[str, Any], tuple[str, str]]: ...
    def diagnostics(
        self, features: _Data, targets: _Data, weights: _Data | None, resources: _Resources
    ) -> tuple[_Columns, dict[str, float | None]]: ...
    def summary(self) -> dict[str, Any]: ...
    def page(self) -> tuple[str, str]: ...
    def coefficients(self, output: int, level: float) -> list[dict[str, Any]] | None: ...
    def parameters(self) -> dict[str, Any]: ...
    def attributes(self) -> dict[str, Any]: ...

def fit(
    name: str,
    parameters: dict[str, Any],
    features: _Data,
    targets: _Data | None,
    weights: _Data | None,
    earlier: Model | None,
    resources: _Resources,
) -> Model: ...
def load(path: _Path) -> Model: ...
def declarations() -> list[dict[str, Any]]: ...
def from_arrow(stream: object, wanted: list[str] | None) -> _Columns: ...
def to_arrow(table: _Data) -> object: ...
def read_table(
    path: _Path, options: dict[str, Any], resources: _Resources
) -> tuple[_Columns, list[str]]: ...
def run_command(arguments: list[str]) -> int: ...
