"""Agreeing on what columns of strings or objects hold, which one partition alone may not show.

A sample of each column's distinct strings, its witnesses, is read once to settle its kind. Every
partition then reads its own strings together with them, so that all take "01/02/2020" or "1,500"
the same way.
"""

from typing import Any

import dask
import numpy as np

from .. import _input, _native
from .._types import Column, Data, Habits, Resources
from ._collections import Delayed, merged

MOST_WITNESSES = 2000

#: For some columns, by position: distinct strings from all over the rows.
Witnesses = dict[int, list[str]]

#: For each column that has values: its kind, and its witnesses if that is "text".
_Seen = dict[int, tuple[str, list[str]]]


def agree(
    blank: Any, parts: list[Delayed], parameters: dict[str, Any], resources: Resources
) -> tuple[Data, Habits, Witnesses]:
    """The columns, with no rows; and the witnesses of those whose strings are numbers or dates."""
    data = _input.features(blank)
    dtypes = blank.dtypes if hasattr(blank, "dtypes") else [blank.dtype]
    if all(dtype.kind in "fiubMm" or dtype.name == "category" for dtype in dtypes):
        return data, {}, {}
    names, columns = data[0], list(data[1])
    seen: _Seen = merged(_merge, [dask.delayed(_look)(part) for part in parts]).compute()
    rows = max((len(strings) for _, strings in seen.values()), default=0)
    for j, (kind, _, _) in enumerate(columns):
        kind, strings = seen.get(j, (kind, []))
        if kind == "mixed":
            raise ValueError(
                f"column {names[j] if names else f'x{j}'!r} mixes text, numbers or dates\n"
                "  help: fix the cells, or convert them all to str if they are categories"
            )
        if kind in ("text", "category"):
            columns[j] = kind, np.resize(np.arange(len(strings)) if strings else -1, rows), strings
        else:
            columns[j] = kind, np.zeros(rows), []
    data, habits = _input.read_text((names, columns), parameters, None, resources)
    read = data[1]
    witnesses = {j: was[2] for j, was in enumerate(columns) if read[j][0] != was[0]}
    return (names, [(kind, values[:0], []) for kind, values, _ in read]), habits, witnesses


def read(data: Data, witnesses: Witnesses, resources: Resources) -> Data:
    """One partition, with the columns that have `witnesses` read as numbers or dates."""
    if not witnesses:
        return data
    names, columns, rows = data[0], list(data[1]), _input.shape(data)[0]
    positions = sorted(witnesses)
    extra = max(map(len, witnesses.values()))
    texts: list[Column] = []
    for j in positions:
        kind, codes, levels = columns[j]
        own = codes if kind == "text" else np.full(rows, -1)
        added = len(levels) + np.resize(np.arange(len(witnesses[j])), extra)
        texts.append(("text", np.concatenate([own, added]), levels + witnesses[j]))
    table = [names[j] if names else f"x{j}" for j in positions], texts
    # The witnesses' own reading has given the notes.
    found, _ = _native.read_text(table, list(range(len(texts))), {}, None, False, resources)
    for place, (kind, values, _) in found:
        columns[positions[place]] = kind, values[:rows], []
    return names, columns


def _look(part: Any) -> _Seen:
    return {
        j: (kind, _thinned(levels) if kind == "text" else [])
        for j, (kind, values, levels) in enumerate(_input.features(part)[1])
        if (levels if kind in ("text", "category") else not np.isnan(values).all())
    }


def _merge(parts: list[_Seen]) -> _Seen:
    total: _Seen = {}
    for part in parts:
        for j, (kind, strings) in part.items():
            known, earlier = total.get(j, (kind, []))
            total[j] = kind if kind == known else "mixed", earlier + strings
    return {j: (kind, _thinned(list(dict.fromkeys(all_)))) for j, (kind, all_) in total.items()}


def _thinned(strings: list[str]) -> list[str]:
    return strings[:: 1 + len(strings) // MOST_WITNESSES]
