"""The shell's table reader, and the table that it gives."""

from collections.abc import Iterable, Sequence
from os import PathLike
from typing import Any, Literal, overload

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._columns import from_array
from ._resources import threads
from ._types import Column, Data, Habits


class Table:
    """Named columns of numbers, dates and categories.

    Models take it as `X`. `table.to_pandas()`, `polars.DataFrame(table)` and
    `pyarrow.table(table)` convert it.

    Attributes
    ----------
    notes : list of str
        What there is to say about how it was read.
    metrics : dict
        Figures of the whole table, where a model's method made it.
    """

    def __init__(
        self, names: Iterable[str], columns: Iterable[Column], notes: Iterable[str] = ()
    ) -> None:
        settled = (("category", *held[1:]) if held[0] == "text" else held for held in columns)
        self._columns: dict[str, Column] = dict(zip(names, settled, strict=True))
        self.notes = list(notes)
        self.metrics: dict[str, float | None] = {}
        self._habits: Habits = {}

    @classmethod
    def _from_records(cls, records: list[dict[str, Any]]) -> "Table":
        cells = {key: np.array([row[key] for row in records], dtype=object) for key in records[0]}
        return cls(cells, (from_array(values, key) for key, values in cells.items()))

    @property
    def columns(self) -> list[str]:
        """The columns' names."""
        return list(self._columns)

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of rows and columns."""
        return len(self), len(self._columns)

    def __len__(self) -> int:
        return next((len(values) for _, values, _ in self._columns.values()), 0)

    def __contains__(self, name: object) -> bool:
        return name in self._columns

    @overload
    def __getitem__(self, key: str) -> NDArray[Any]: ...
    @overload
    def __getitem__(self, key: list[str]) -> "Table": ...
    def __getitem__(self, key: str | list[str]) -> "NDArray[Any] | Table":
        """One column as an array, or a list of columns as a table."""
        if isinstance(key, list):
            table = Table(key, map(self._column, key), self.notes)
            table._habits = self._habits
            return table
        kind, values, levels = self._column(key)
        if kind == "category":
            return np.array([*levels, None], dtype=object)[values]
        return np.round(values * 86_400e6).astype("datetime64[us]") if kind == "date" else values

    def drop(self, *names: str) -> "Table":
        """The table without these columns."""
        for name in names:
            self._column(name)
        return self[[name for name in self._columns if name not in names]]

    def to_pandas(self) -> Any:
        """The table as a pandas data frame."""
        import pandas

        return pandas.DataFrame({name: self[name] for name in self._columns})

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return _native.to_arrow(self._data())

    def __repr__(self) -> str:
        return self._page()[0].rstrip()

    def _repr_html_(self) -> str:
        return self._page()[1]

    def _page(self) -> tuple[str, str]:
        names, rows = self.columns[:12], len(self) if len(self) <= 40 else 10
        shown = [self._columns[name] for name in names]
        head = Table(names, ((kind, values[:rows], levels) for kind, values, levels in shown))
        cells = [[_cell(value) for value in head[name].tolist()] for name in names]
        title = f"Table of {len(self):,} rows and {self.shape[1]:,} columns"
        if head.shape != self.shape:
            title += f", showing the first {rows} rows and {len(names)} columns"
        labels = next((j for j, column in enumerate(shown) if column[0] != "category"), len(names))
        notes = [
            *self.notes,
            *(f"{name} is {_cell(value)}" for name, value in self.metrics.items()),
        ]
        return _native.lay_out(
            title, names, labels, list(map(list, zip(*cells, strict=True))), notes
        )

    def _column(self, name: str) -> Column:
        if name not in self._columns:
            raise KeyError(f"the table has no column {name!r}; it has {self.columns}")
        return self._columns[name]

    def _data(self) -> Data:
        return self.columns, list(self._columns.values())


def read_table(
    path: str | PathLike[str],
    *,
    columns: Sequence[str] | None = None,
    categorical: Sequence[str] = (),
    na: str | Sequence[str] = (),
    delimiter: str | None = None,
    decimal: Literal["point", "comma", ".", ","] | None = None,
    date_order: Literal["dmy", "mdy", "ymd"] | None = None,
    encoding: str | None = None,
    sheet: str | int | None = None,
    skip_rows: int | None = None,
    header: bool | None = None,
    n_jobs: int | None = None,
    memory_limit: int | str | None = None,
) -> Table:
    """Read a CSV, Parquet or Excel file as the `kernfit` command does.

    Whatever is left unsaid is worked out from the file, and `Table.notes` says what was decided.

    Parameters
    ----------
    path : str or path
        The file.
    columns : list of str, optional
        The only columns to read.
    categorical : list of str
        Columns to keep as they are spelled, even if they look like numbers.
    na : str or list of str
        More spellings of a missing cell.
    delimiter : str, optional
        The character between cells.
    decimal : {"point", "comma"}, optional
        The decimal mark, where the file leaves it in doubt.
    date_order : {"dmy", "mdy", "ymd"}, optional
        The order of day, month and year, where the file leaves it in doubt.
    encoding : str, optional
        The text encoding, such as "windows-1252".
    sheet : str or int, optional
        The sheet of a workbook, by name or by number from 1.
    skip_rows : int, optional
        The number of lines above the table.
    header : bool, optional
        Whether the first row names the columns.
    n_jobs : int, optional
        The most threads to use.
    memory_limit : int or str, optional
        Refuse a table that needs more memory than this many bytes, or a size such as "4GB".

    Returns
    -------
    Table
    """
    options = {
        "only": None if columns is None else _listed(columns),
        "kinds": [(name, "category") for name in _listed(categorical)],
        "na": _listed(na),
        "delimiter": delimiter,
        "decimal": decimal,
        "date_order": date_order,
        "encoding": encoding,
        "sheet": None if sheet is None else str(sheet),
        "skip_rows": skip_rows,
        "header": header is True,
        "no_header": header is False,
    }
    columns_read, notes, habits = _native.read_table(path, options, (threads(n_jobs), memory_limit))
    table = Table(*columns_read, notes)
    table._habits = habits
    return table


def _listed(texts: str | Sequence[str]) -> list[str]:
    return [texts] if isinstance(texts, str) else list(texts)


def _cell(value: object) -> str:
    return f"{value:.6g}" if isinstance(value, float) else str(value)
