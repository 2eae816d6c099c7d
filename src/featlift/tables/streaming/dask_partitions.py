"""Cut a Dask table, and what comes with it, into partitions whose rows belong together.

No graph is optimised. Dask would optimise X and y apart, and so shuffle each by itself. As they were written
they share their steps, and each pass takes both from one run of those.
"""

from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from featlift.errors import import_extra, require
from featlift.shuffles import is_dask, shuffles_in, unmatched
from featlift.tables.streaming.sources import Part
from featlift.training.labels import as_vector


def partitions(collection: Any, is_optimised: bool = False) -> list[Any]:
    """Delayed blocks of whole rows."""
    if hasattr(collection, "rechunk"):
        collection = collection.rechunk(dict.fromkeys(range(1, collection.ndim), -1))
        return list(collection.to_delayed(is_optimised).flat)
    return collection.to_delayed(is_optimised)


def delayed_parts(X: Any, vectors: dict[str, Any]) -> tuple[list[Any], int]:
    """Delayed `Part`s, none of them empty, and the number of rows. `vectors` are those of `Part.of`."""
    tables = partitions(X)
    pieces, starts, is_fixed = lined_up(X, tables, vectors)
    rows = zip(tables, *pieces, starts[:-1].tolist(), strict=True)
    join = import_extra("dask", "dask").delayed(_part if is_fixed else _part_in_content_order)
    return [join(*given) for given, length in zip(rows, np.diff(starts), strict=True) if length], int(
        starts[-1]
    )


def lined_up(X: Any, tables: list[Any], vectors: dict[str, Any]) -> tuple[list[list[Any]], np.ndarray, bool]:
    """Each vector's piece for each partition; where those start; and whether their rows keep their order."""
    dask, shuffles = import_extra("dask", "dask"), shuffles_in(X)
    lazy = {name: partitions(vector) for name, vector in vectors.items() if is_dask(vector)}
    lengths, are_sorted, lazy_lengths = dask.compute(
        list(map(dask.delayed(len), tables)),
        list(map(dask.delayed(_is_sorted_by_key), tables)),
        {name: list(map(dask.delayed(len), pieces)) for name, pieces in lazy.items()},
        optimize_graph=False,
    )
    starts, is_fixed = np.cumsum([0, *lengths]), not shuffles or all(are_sorted)
    require(starts[-1], "The table has no rows.")

    def pieces_of(name: str, vector: Any) -> list[Any]:
        if vector is None or np.isscalar(vector):
            return [vector] * len(tables)
        own_shuffles = shuffles_in(vector)
        if own_shuffles == shuffles and lazy_lengths.get(name) == lengths:
            return lazy[name]
        # All else is matched by position, which takes an order that is the same in every pass.
        if not is_fixed or (own_shuffles and not shuffles):
            raise unmatched(name)
        if name in lazy:
            return _cut_again(lazy[name], np.cumsum([0, *lazy_lengths[name]]), starts, name)
        return np.split(as_vector(vector, starts[-1], name), starts[1:-1])

    return list(map(pieces_of, vectors, vectors.values(), strict=True)), starts, is_fixed


def _is_sorted_by_key(table: Any) -> bool:
    """As after `set_index` on an identifier, which leaves only one order. A merge's index has no name."""
    if not isinstance(table, pd.DataFrame) or table.index.name is None:
        return not len(table)
    return table.index.is_unique and table.index.is_monotonic_increasing


def _cut_again(pieces: list[Any], bounds: np.ndarray, starts: np.ndarray, name: str) -> list[Any]:
    """The delayed pieces of a vector, which start at `bounds`, cut at the table's `starts` instead."""
    require(
        bounds[-1] == starts[-1], f"X has {starts[-1]} rows but {name} has {bounds[-1]}; they must match."
    )
    stretch, cut = import_extra("dask", "dask").delayed(_stretch), []
    for start, stop in pairwise(starts):
        first, last = np.searchsorted(bounds, start, "right") - 1, np.searchsorted(bounds, stop)
        cut.append(stretch(pieces[first:last], start - bounds[first], stop - bounds[first]))
    return cut


def _stretch(pieces: list[Any], start: int, stop: int) -> np.ndarray:
    return np.concatenate([np.asarray(piece) for piece in pieces if len(piece)])[start:stop]


def _part(table: Any, y: Any, groups: Any, weights: Any, exposure: Any, start: int) -> Part:
    for name, vector in {"y": y, "groups": groups, "sample_weight": weights, "exposure": exposure}.items():
        if _is_reordered(table, vector):
            raise unmatched(name)
    return Part.of(table, y, groups, weights, exposure, start)


def _is_reordered(table: Any, vector: Any) -> bool:
    """Whether the index shows that these are the table's rows, shuffled apart and persisted."""
    if not isinstance(table, pd.DataFrame) or not isinstance(vector, pd.Series | pd.DataFrame):
        return False
    return not table.index.equals(vector.index) and bool(table.index.isin(vector.index).all())


def _part_in_content_order(*given: Any) -> Part:
    """A row's number decides whether it is sampled or scored, so it must be the same in every pass."""
    part = _part(*given)
    columns = [part.table, part.labels, part.weights, *([] if part.groups is None else [part.groups])]
    hashes = [
        pd.util.hash_pandas_object(pd.DataFrame(cells), index=False, categorize=False) for cells in columns
    ]
    return replace(part[np.lexsort(hashes)], numbers=part.numbers)
