"""Agreeing on what columns of strings or objects hold, which one partition alone may not show.

The reader counts what each partition's strings could be. The counts add up to those of one machine,
and every partition is read by their sum, so that all take "01/02/2020" or "1,500" the same way.
"""

from dataclasses import dataclass, field
from typing import Any

import dask
import numpy as np

from .. import _input, _native
from .._types import Column, Data, Habits, Resources
from ._collections import Delayed, merged, partition_name, shared


@dataclass(frozen=True)
class Survey:
    """What some partitions hold."""

    #: By name, the kind of each column that has values.
    kinds: dict[str, str] = field(default_factory=dict)
    #: The reader's counts of their strings.
    counts: bytes = b""


@dataclass(frozen=True)
class Reader:
    """Takes tables for a fit with these `parameters`, or for a fitted `model`."""

    parameters: dict[str, Any]
    model: _native.Model | None
    resources: Resources

    def survey(self, parts: list[Delayed]) -> Delayed:
        """The `Survey` of all the partitions."""
        look, reader = dask.delayed(Reader._look), shared(self)
        return merged(_merge, [look(reader, i, part) for i, part in enumerate(parts)])

    def read(self, X: Any, survey: Survey, part: str, warns: bool) -> tuple[Data, Habits]:
        """Some of the rows that `survey` tells of, which messages call `part`."""
        data = self._table(X)
        if not survey.kinds:
            return data, {}
        data = _with_kinds(data, survey.kinds)
        among = part, survey.counts
        return _input.read_text(data, self.parameters, self.model, self.resources, among, warns)

    def needs_survey(self, blank: Any) -> bool:
        """Whether the types of the columns of `blank` leave it open what some of them hold."""
        if not (loose := _loose_columns(blank)):
            return False
        if self.model is None:
            return True
        # A model says which columns are labels. It reads the others, even if they are empty.
        if isinstance(blank, np.ndarray):
            row = np.full((1, blank.shape[1]), "")
        else:
            row = blank.reset_index(drop=True).reindex([0])
            for j in loose:
                row.isetitem(j, [""])
        data = self._table(row)
        read = _input.read_text(data, {}, self.model, self.resources)[0]
        return _input.texts(read) != _input.texts(data)

    def _table(self, X: Any) -> Data:
        return _input.features(X) if self.model is None else _input.queries(X, self.model)

    def _look(self, number: int, X: Any) -> Survey:
        data, part = self._table(X), partition_name(number)
        counts = _native.survey_text(
            data, _input.texts(data), self.parameters, self.model, part, self.resources
        )
        return Survey(_kinds(data), counts)


def agreed_targets(blank: Any, targets: Data, parts: list[Delayed]) -> Data:
    """A regressor's `targets`, which have no rows, with the kinds that all the partitions show.

    Text keeps the labels by which the library tells a category from numbers with a stray cell.
    """
    if not _loose_columns(blank, categories=True):
        return targets
    kinds, labels = merged(
        _merge_targets, list(map(dask.delayed(_look_at_targets), parts))
    ).compute()
    agreed = _with_kinds(targets, kinds)
    columns = _columns(agreed)
    return agreed[0], [(kind, cells, labels.get(name, [])) for name, (kind, cells, _) in columns]


#: The kinds of the targets, and the telling labels of each.
_TargetSurvey = tuple[dict[str, str], dict[str, list[str]]]


def _look_at_targets(y: Any) -> _TargetSurvey:
    targets = _input.targets(y)[0]
    return _kinds(targets), {name: _telling(levels) for name, (_, _, levels) in _columns(targets)}


def _merge_targets(parts: list[_TargetSurvey]) -> _TargetSurvey:
    labels: dict[str, list[str]] = {}
    for _, part in parts:
        for name, later in part.items():
            labels[name] = _telling(labels.get(name, []) + later)
    return _merge_kinds([kinds for kinds, _ in parts]), labels


def _telling(labels: list[str]) -> list[str]:
    number = _native.first_number(labels)
    return labels[:1] if number is None else [number]


def _loose_columns(blank: Any, categories: bool = False) -> list[int]:
    """Where `blank` has strings or objects; or categories too, whose levels it may not know."""
    dtypes = blank.dtypes if hasattr(blank, "columns") else [blank.dtype]
    return [
        j
        for j, dtype in enumerate(dtypes)
        if dtype.kind not in "fiubMm" and (categories or dtype.name != "category")
    ]


def _columns(data: Data) -> list[tuple[str, Column]]:
    """The columns of `data`, with their names."""
    names, cells = data if isinstance(data, tuple) else (None, data)
    columns = [("number", c, []) for c in cells.T] if isinstance(cells, np.ndarray) else cells
    return [(names[j] if names else f"x{j}", column) for j, column in enumerate(columns)]


def _kinds(data: Data) -> dict[str, str]:
    return {
        name: kind
        for name, (kind, values, levels) in _columns(data)
        if (levels if kind in ("text", "category") else not np.isnan(values).all())
    }


def _with_kinds(data: Data, kinds: dict[str, str]) -> tuple[list[str] | None, list[Column]]:
    """`data`, whose columns with no values have the kinds that other partitions show."""

    def agreed(column: Column, kind: str | None) -> Column:
        if kind is None or kind == column[0]:
            return column
        return kind, np.full(len(column[1]), -1 if kind in ("text", "category") else np.nan), []

    columns = [agreed(column, kinds.get(name)) for name, column in _columns(data)]
    return data[0] if isinstance(data, tuple) else None, columns


def _merge(parts: list[Survey]) -> Survey:
    kinds = _merge_kinds([part.kinds for part in parts])
    return Survey(kinds, _native.merge_text_surveys([part.counts for part in parts]))


def _merge_kinds(parts: list[dict[str, str]]) -> dict[str, str]:
    kinds: dict[str, str] = {}
    for part in parts:
        for name, kind in part.items():
            if kinds.setdefault(name, kind) != kind:
                raise ValueError(
                    f"column {name!r} mixes text, numbers or dates\n"
                    "  help: fix the cells, or convert them all to str if they are categories"
                )
    return kinds
