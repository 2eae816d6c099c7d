"""A fair sample in one pass, whatever the order of the rows and however they are cut into parts.

Each row's key is a hash of its number. The sample is the rows with the lowest keys, and with them
the lowest few of each class, so that no rare class is lost.
"""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from featlift.errors import numbering_rows, require
from featlift.tables.schema.frames import stacked
from featlift.tables.streaming.sources import Part, Source
from featlift.training.hashing import hash_rows
from featlift.training.labels import MAX_CLASSES, factorize

_ROWS_OF_EACH_CLASS = 200


@dataclass(frozen=True, eq=False)
class Sample:
    """Sampled rows in pieces, and the summed weight of each class in all `n_rows` rows."""

    pieces: list[Part]
    totals: Counter[Any]
    n_rows: int

    def joined(self) -> Part:
        pieces = [piece for piece in self.pieces if len(piece)]
        table = stacked([piece.table for piece in pieces])

        def vector(name: str) -> Any:
            parts = [getattr(piece, name) for piece in pieces]
            return None if parts[0] is None else np.concatenate(parts)

        return Part(table, *map(vector, ("labels", "weights", "groups", "numbers")))

    def corrections(self, rows: Part) -> np.ndarray:
        """Factors for the sampled rows' weights that give each class its share of the whole."""
        if not self.totals:
            return np.ones(len(rows))
        codes, classes = factorize(rows.labels, "label")
        whole = np.array([self.totals[label] for label in classes.tolist()])
        return (whole / np.maximum(np.bincount(codes, rows.weights), 1e-300))[codes]


@dataclass
class _Sampler:
    """`bound` is a key that no row of the sample exceeds, unless its class is rare."""

    size: int
    are_classes: bool
    seed: int
    bound: float

    def keys(self, numbers: np.ndarray) -> np.ndarray:
        cells, seed = numbers.astype(np.uint64)[:, None], np.array([self.seed], np.uint64)
        return hash_rows(cells, seed, np.zeros(len(cells), np.uint64)) / 2.0**64

    def of(self, part: Part) -> Sample:
        totals: Counter[Any] = Counter()
        codes = np.zeros(len(part), np.intp)
        if self.are_classes:
            with numbering_rows(part.numbers):
                codes, classes = factorize(part.labels, "label")
            totals.update(dict(zip(classes.tolist(), np.bincount(codes, part.weights), strict=True)))
        return Sample([part[self._kept(self.keys(part.numbers), codes)]], totals, len(part))

    def _kept(self, keys: np.ndarray, codes: np.ndarray) -> np.ndarray:
        is_kept = keys <= self.bound
        if self.are_classes:
            quota = min(_ROWS_OF_EACH_CLASS, max(3, self.size // MAX_CLASSES))
            is_short = np.bincount(codes, is_kept) < quota
            rows = np.flatnonzero(is_short[codes])
            rows = rows[np.lexsort((keys[rows], codes[rows]))]
            is_kept[rows[np.arange(len(rows)) - np.searchsorted(codes[rows], codes[rows]) < quota]] = True
        return is_kept

    def merged(self, first: Sample, second: Sample) -> Sample:
        totals = first.totals.copy()
        totals.update(second.totals)
        require(
            len(totals) <= MAX_CLASSES, f"The target has over {MAX_CLASSES:,} classes. Is it an identifier?"
        )
        sample = Sample(first.pieces + second.pieces, totals, first.n_rows + second.n_rows)
        return self.pruned(sample) if sum(map(len, sample.pieces)) > 1.5 * self.size else sample

    def pruned(self, sample: Sample) -> Sample:
        keys = self.keys(np.concatenate([piece.numbers for piece in sample.pieces]))
        if len(keys) > self.size:
            self.bound = min(self.bound, np.partition(keys, self.size - 1)[self.size - 1])
        labels = np.concatenate([piece.labels for piece in sample.pieces])
        codes = pd.factorize(labels)[0] if self.are_classes else np.zeros(len(labels), np.intp)
        kept = np.split(self._kept(keys, codes), np.cumsum(list(map(len, sample.pieces)))[:-1])
        return replace(
            sample,
            pieces=[piece[rows] for piece, rows in zip(sample.pieces, kept, strict=True) if rows.any()],
        )


def take_sample(source: Source, size: int, are_classes: bool, seed: int) -> Sample:
    # Knowing the number of rows, workers can drop nearly all that will not be kept.
    bound = (size + 10 * size**0.5) / source.n_rows if source.n_rows else 1.0
    sampler = _Sampler(size, are_classes, seed, bound)
    return sampler.pruned(source.reduce(sampler.of, sampler.merged))
