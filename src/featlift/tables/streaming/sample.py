"""A fair sample in one pass, whatever the order of the rows and however they are cut into parts.

Each row's key is a hash of its number. The sample is the rows with the lowest keys, and with them
the lowest few of each class, so that no rare class is lost.
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from featlift.errors import numbering_rows, require
from featlift.tables.schema.frames import stacked
from featlift.tables.streaming.budget import LEAST_ROWS_OF_A_CLASS
from featlift.tables.streaming.sources import Part, Source
from featlift.training.hashing import hash_rows
from featlift.training.labels import MAX_CLASSES, factorize

_MOST_ROWS_RESERVED = 200


@dataclass(frozen=True, eq=False)
class Sample:
    """Sampled rows in pieces, and the summed weight of each class in all `n_rows` rows."""

    pieces: list[Part]
    totals: Counter[Any]
    n_rows: int

    def vector(self, name: str) -> Any:
        """One of the pieces' fields, for all their rows."""
        parts = [getattr(piece, name) for piece in self.pieces]
        return None if parts[0] is None else np.concatenate(parts)

    def joined(self) -> Part:
        table = stacked([piece.table for piece in self.pieces])
        return Part(table, *map(self.vector, ("labels", "weights", "groups", "numbers")))

    def corrections(self, rows: Part) -> np.ndarray:
        """Factors for the sampled rows' weights that give each class its share of the whole."""
        if not self.totals:
            return np.ones(len(rows))
        codes, classes = factorize(rows.labels, "label")
        whole = np.array([self.totals[label] for label in classes.tolist()])
        return (whole / np.maximum(np.bincount(codes, rows.weights), 1e-300))[codes]


@dataclass
class _Sampler:
    """`bound` is a key that no row of the sample exceeds, unless its class is rare.

    The sample shrinks as more classes turn up, so its size too is the same for any order of the rows.
    """

    size_for: Callable[[int], int]
    are_classes: bool
    seed: int
    bound: float

    def keys(self, numbers: np.ndarray) -> np.ndarray:
        cells, seed = numbers.astype(np.uint64)[:, None], np.array([self.seed], np.uint64)
        return hash_rows(cells, seed, np.zeros(len(cells), np.uint64)) / 2.0**64

    def of(self, part: Part) -> Sample:
        totals: Counter[Any] = Counter()
        if self.are_classes:
            with numbering_rows(part.numbers):
                codes, classes = factorize(part.labels, "label")
            totals.update(dict(zip(classes.tolist(), np.bincount(codes, part.weights), strict=True)))
        return self.pruned(Sample([part], totals, len(part)))

    def merged(self, first: Sample, second: Sample) -> Sample:
        totals = first.totals.copy()
        totals.update(second.totals)
        sample = Sample(first.pieces + second.pieces, totals, first.n_rows + second.n_rows)
        return self.pruned(sample) if sum(map(len, sample.pieces)) > 1.5 * self._size(sample) else sample

    def _size(self, sample: Sample) -> int:
        count = len(sample.totals)
        require(count <= MAX_CLASSES, f"The target has over {MAX_CLASSES:,} classes. Is it an identifier?")
        return self.size_for(max(1, count))

    def pruned(self, sample: Sample, is_final: bool = False) -> Sample:
        """The rows that the sample may yet need. In the end, those of rare classes displace others."""
        size, keys = self._size(sample), self.keys(sample.vector("numbers"))
        if len(keys) > size:
            self.bound = min(self.bound, np.partition(keys, size - 1)[size - 1])
        if self.are_classes:
            keys[self._first_of_each_class(sample, keys, size)] = -1
        is_kept = keys <= self.bound
        if is_final:
            is_kept[np.argsort(keys)[size:]] = False
        kept = np.split(is_kept, np.cumsum(list(map(len, sample.pieces)))[:-1])
        pieces = [piece[rows] for piece, rows in zip(sample.pieces, kept, strict=True) if rows.any()]
        return replace(sample, pieces=pieces)

    def _first_of_each_class(self, sample: Sample, keys: np.ndarray, size: int) -> np.ndarray:
        """The rows that a class keeps however rare it is. Those that weigh something come first."""
        quota = int(np.clip(size // MAX_CLASSES, LEAST_ROWS_OF_A_CLASS, _MOST_ROWS_RESERVED))
        codes, is_idle = pd.factorize(sample.vector("labels"))[0], sample.vector("weights") == 0
        is_early = (keys <= self.bound) & ~is_idle
        rows = np.flatnonzero(is_early | (np.bincount(codes, is_early) < quota)[codes])
        rows = rows[np.lexsort((keys[rows], is_idle[rows], codes[rows]))]
        return rows[np.arange(len(rows)) - np.searchsorted(codes[rows], codes[rows]) < quota]


def take_sample(source: Source, size_for: Callable[[int], int], are_classes: bool, seed: int) -> Sample:
    """`size_for` gives the sample's size from the number of classes, which is 1 for other outcomes."""
    # Knowing the number of rows, workers can drop nearly all that will not be kept.
    most = size_for(1)
    bound = (most + 10 * most**0.5) / source.n_rows if source.n_rows else 1.0
    sampler = _Sampler(size_for, are_classes, seed, bound)
    return sampler.pruned(source.reduce(sampler.of, sampler.merged), is_final=True)
