"""Where rows come from. A source applies a function to each part of its rows, and combines the results."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from featlift.errors import InputError, numbering_rows
from featlift.parallel import slices
from featlift.progress import advance
from featlift.tables.schema.frames import Table, as_table, labels_of, require_same_columns, rows_of
from featlift.training.labels import as_vector, block_weights, with_exposures

_CELLS_AT_ONCE = 2**20


@dataclass(frozen=True, eq=False)
class Part:
    """Rows with what comes with them. `numbers` are their places in the whole table."""

    table: Table
    labels: np.ndarray
    weights: np.ndarray
    groups: np.ndarray | None
    numbers: np.ndarray

    @classmethod
    def of(
        cls,
        X: Any,
        y: Any,
        groups: Any = None,
        sample_weight: Any = None,
        exposure: Any = None,
        start: int = 0,
    ) -> Part:
        table = as_table(X)
        count = len(table)
        with numbering_rows(range(start, start + count)):
            labels, weights = (
                with_exposures(as_vector(y, count, "y"), exposure),
                block_weights(sample_weight, count),
            )
        groups = None if groups is None else as_vector(groups, count, "groups")
        return cls(table, labels, weights, groups, np.arange(start, start + count))

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, rows: np.ndarray | slice) -> Part:
        groups = None if self.groups is None else self.groups[rows]
        return Part(
            rows_of(self.table, rows), self.labels[rows], self.weights[rows], groups, self.numbers[rows]
        )

    def pieces(self, n_outputs: int = 1) -> Iterator[Part]:
        return (self[rows] for rows in row_blocks(self.table, n_outputs))


def row_blocks(table: Table, n_outputs: int = 1) -> list[slice]:
    """Slices of a table whose encoded copies are small, as are the few arrays of their scores."""
    return slices(len(table), max(1024, _CELLS_AT_ONCE // max(table.shape[1], 4 * n_outputs)))


def folded[Result](combine: Callable[[Result, Result], Result], results: Iterator[Result]) -> Result:
    """Unlike `functools.reduce`, it lets go of the last two results while the next is made."""
    total = next(results)
    for result in results:
        total = combine(total, result)
        del result
    return total


class Source(Protocol):
    @property
    def n_rows(self) -> int | None:
        """The number of rows, if it is known before reading them."""

    def head(self) -> Part:
        """Some of the first rows."""

    def reduce[Result](
        self,
        function: Callable[[Part], Result],
        combine: Callable[[Result, Result], Result],
        n_outputs: int = 1,
    ) -> Result:
        """One pass over the rows. Both functions may run in other processes.

        A function that makes `n_outputs` scores for each row gets fewer rows at a time.
        """


@dataclass(frozen=True)
class LocalSource:
    """Parts that this process reads one after another. `read` starts a pass."""

    read: Callable[[], Iterable[Part]]
    n_rows: int | None = None

    @classmethod
    def of_blocks(
        cls, blocks: Iterable[tuple[Any, ...]] | Callable[[], Iterable[tuple[Any, ...]]]
    ) -> LocalSource:
        if isinstance(blocks, Iterator):
            raise InputError(
                "The blocks are read more than once: pass a list, or a function that yields them."
            )

        def read() -> Iterator[Part]:
            start, first = 0, None
            for X, y, *rest in blocks() if callable(blocks) else blocks:
                if len(y):
                    groups, weights, exposure = (*rest, None, None, None)[:3]
                    part = Part.of(X, y, groups, weights, exposure, start)
                    first = first or labels_of(part.table)
                    require_same_columns(labels_of(part.table), first)
                    yield part
                    start += len(y)

        return cls(read)

    def head(self) -> Part:
        for part in self.read():
            return next(part.pieces())
        raise InputError("The table has no rows.")

    def reduce[Result](
        self,
        function: Callable[[Part], Result],
        combine: Callable[[Result, Result], Result],
        n_outputs: int = 1,
    ) -> Result:
        def results() -> Iterator[Result]:
            for part in self.read():
                yield from map(function, part.pieces(n_outputs))
                advance("rows read", int(part.numbers[-1]) + 1, self.n_rows or 0)

        return folded(combine, results())
