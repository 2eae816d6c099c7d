"""Dask frames and arrays. Workers read the partitions; only a sample and sums come back."""

import warnings
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any

import numpy as np

from featlift.errors import InputWarning, import_extra, quietly
from featlift.model.model import Model
from featlift.parallel import slices, using_threads
from featlift.shuffles import shuffles_in
from featlift.tables.streaming.dask_partitions import delayed_parts, lined_up, partitions
from featlift.tables.streaming.sources import Part, folded

_FAN_IN = 8
_UNORDERED = (
    "X comes from a shuffle, merge or set_index, so Dask may give its rows in another order each time, and "
    "these answers may not line up with them. Persist the table first, or predict inside its map_partitions."
)


@dataclass(frozen=True)
class DaskSource:
    """`parts` are delayed `Part`s, none of them empty."""

    parts: list[Any]
    n_rows: int

    @classmethod
    def of(cls, X: Any, y: Any, groups: Any, sample_weight: Any, exposure: Any = None) -> DaskSource:
        return cls(
            *delayed_parts(
                X, {"y": y, "groups": groups, "sample_weight": sample_weight, "exposure": exposure}
            )
        )

    def head(self) -> Part:
        return self.parts[0][:1000].compute()

    def reduce[Result](
        self,
        function: Callable[[Part], Result],
        combine: Callable[[Result, Result], Result],
        n_outputs: int = 1,
    ) -> Result:
        delayed = import_extra("dask", "dask").delayed
        work = partial(_over_pieces, function, combine, n_outputs)
        shared = delayed(work, traverse=False)  # It travels once to a worker.
        results = [delayed(_call)(shared, part) for part in self.parts]
        while len(results) > 1:
            results = [delayed(reduce)(combine, results[some]) for some in slices(len(results), _FAN_IN)]
        return results[0].compute()


def _call[Result](function: Callable[..., Result], *arguments: Any) -> Result:
    return function(*arguments)


def _over_pieces[Result](
    function: Callable[[Part], Result],
    combine: Callable[[Result, Result], Result],
    n_outputs: int,
    part: Part,
) -> Result:
    with using_threads(1):  # Dask has a task on each core already.
        return folded(combine, map(function, part.pieces(n_outputs)))


def apply_lazily(
    method: Callable[..., np.ndarray], model: Model, example: np.ndarray, X: Any, *exposure: Any
) -> Any:
    """A Dask array of `method`'s results, which are like the empty `example`."""
    dask, arrays = import_extra("dask", "dask"), import_extra("dask.array", "dask")
    if shuffles_in(X):
        warnings.warn(_UNORDERED, InputWarning, stacklevel=4)
    by_row = exposure and not np.isscalar(exposure[0])
    tables = partitions(X, is_optimised=not by_row)
    vectors = (
        lined_up(X, tables, {"exposure": exposure[0]})[0]
        if by_row
        else [[value] * len(tables) for value in exposure]
    )
    pieces = list(zip(tables, *vectors, strict=True))
    lengths = X.chunks[0] if hasattr(X, "rechunk") else [np.nan] * len(tables)
    shared = dask.delayed(partial(_apply, method, model, example), traverse=False)
    # Only the first partition is checked for columns that have changed, so that a call warns once.
    tasks = [dask.delayed(_call)(shared, place > 0, *piece) for place, piece in enumerate(pieces)]
    results = [
        arrays.from_delayed(task, (length, *example.shape[1:]), meta=example)
        for task, length in zip(tasks, lengths, strict=True)
    ]
    return arrays.concatenate(results, allow_unknown_chunksizes=True)


def _apply(
    method: Callable[..., np.ndarray],
    model: Model,
    example: np.ndarray,
    is_quiet: bool,
    table: Any,
    *more: Any,
) -> np.ndarray:
    with using_threads(1), quietly() if is_quiet else nullcontext():
        return method(model, table, *more) if len(table) else example
