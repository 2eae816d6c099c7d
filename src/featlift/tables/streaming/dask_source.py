"""Dask frames and arrays. Workers read the partitions; only a sample and sums come back."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any

import numpy as np

from featlift.errors import import_extra, require
from featlift.model.model import Model
from featlift.parallel import slices, using_threads
from featlift.tables.streaming.sources import Part, Result

_FAN_IN = 8


def is_dask(X: Any) -> bool:
    return hasattr(X, "__dask_graph__")


def _partitions(collection: Any) -> list[Any]:
    """Delayed blocks of whole rows."""
    if not hasattr(collection, "rechunk"):
        return collection.to_delayed()
    return list(collection.rechunk(dict.fromkeys(range(1, collection.ndim), -1)).to_delayed().flat)


@dataclass(frozen=True)
class DaskSource:
    """`parts` are delayed `Part`s, none of them empty."""

    parts: list[Any]
    n_rows: int

    @classmethod
    def of(cls, X: Any, y: Any, groups: Any, sample_weight: Any) -> DaskSource:
        dask = import_extra("dask", "dask")
        tables = _partitions(X)
        lengths = dask.compute(*map(dask.delayed(len), tables))
        starts = np.cumsum([0, *lengths])
        require(starts[-1], "The table has no rows.")
        vectors = [
            _aligned(*named, starts)
            for named in ((y, "y"), (groups, "groups"), (sample_weight, "sample_weight"))
        ]
        fields = zip(tables, *vectors, starts[:-1].tolist(), strict=True)
        parts = [
            dask.delayed(Part.of)(*given) for given, length in zip(fields, lengths, strict=True) if length
        ]
        return cls(parts, int(starts[-1]))

    def head(self) -> Part:
        return self.parts[0][:1000].compute()

    def reduce(
        self, function: Callable[[Part], Result], combine: Callable[[Result, Result], Result]
    ) -> Result:
        delayed = import_extra("dask", "dask").delayed
        shared = delayed(
            partial(_over_pieces, function, combine), traverse=False
        )  # It travels once to a worker.
        results = [delayed(_call)(shared, part) for part in self.parts]
        while len(results) > 1:
            results = [delayed(reduce)(combine, results[some]) for some in slices(len(results), _FAN_IN)]
        return results[0].compute()


def _aligned(vector: Any, name: str, starts: np.ndarray) -> list[Any]:
    """A vector's pieces, one for each of the table's partitions."""
    if vector is None:
        return [None] * (len(starts) - 1)
    if not is_dask(vector):
        require(len(vector) == starts[-1], f"X has {starts[-1]} rows but {name} has {len(vector)}.")
        return np.split(np.asarray(vector), starts[1:-1])
    if hasattr(vector, "rechunk") and vector.shape[0] == starts[-1]:
        vector = vector.rechunk({0: tuple(np.diff(starts).tolist())})
    pieces = _partitions(vector)
    require(len(pieces) == len(starts) - 1, f"{name} must have the same partitions as X.")
    return pieces


def _call(function: Callable[[Part], Result], part: Part) -> Result:
    return function(part)


def _over_pieces(
    function: Callable[[Part], Result], combine: Callable[[Result, Result], Result], part: Part
) -> Result:
    with using_threads(1):  # Dask has a task on each core already.
        return reduce(combine, map(function, part.pieces()))


def apply_lazily(
    method: Callable[[Model, Any], np.ndarray], model: Model, X: Any, example: np.ndarray
) -> Any:
    """A Dask array of `method`'s results, which are like the empty `example`."""
    dask, arrays = import_extra("dask", "dask"), import_extra("dask.array", "dask")
    tables = _partitions(X)
    lengths = X.chunks[0] if hasattr(X, "rechunk") else [np.nan] * len(tables)
    shared = dask.delayed(partial(_apply, method, model, example), traverse=False)
    results = [
        arrays.from_delayed(dask.delayed(_call)(shared, table), (length, *example.shape[1:]), meta=example)
        for table, length in zip(tables, lengths, strict=True)
    ]
    return arrays.concatenate(results, allow_unknown_chunksizes=True)


def _apply(
    method: Callable[[Model, Any], np.ndarray], model: Model, example: np.ndarray, table: Any
) -> np.ndarray:
    with using_threads(1):
        return method(model, table) if len(table) else example
