"""Repeated rows, which would otherwise sit on both sides of every split.

A copy of a row that is too detailed to recur by chance is no new evidence, so it becomes weight.
Where rows do recur by themselves, as in a table of a few categories, each counts for itself, and so
does each unit of a whole-numbered weight. Either way, weights and repeats give the same model.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from featlift.jit import compiled
from featlift.linear.targets import Targets
from featlift.simd import u64

_MOST_COPIES = 20_000


def settle_repeats(inputs: np.ndarray, targets: Targets, counts: np.ndarray) -> tuple[np.ndarray, Targets]:
    """The rows to train on, as indices, and their targets with weights of mean 1.

    `counts` are the sample weights before any class weights.
    """
    rows = np.flatnonzero(targets.weights > 0)
    groups = np.zeros(len(inputs), u64) if targets.groups is None else targets.groups.astype(u64)
    cases = hash_rows(_bits(inputs), np.arange(inputs.shape[1], dtype=u64), groups)
    hashes = hash_rows(_bits(targets.labels[:, None]), np.zeros(1, u64), cases)[rows]
    _, firsts, kinds = np.unique(hashes, return_index=True, return_inverse=True)
    distinct, counts = rows[firsts], counts[rows]
    if (counts == np.round(counts)).all() and counts.min() < counts.max() < 2**31:
        copies = np.bincount(kinds, counts).astype(np.int64)
    else:
        copies = np.bincount(kinds)
    _, case, outcomes = np.unique(cases[distinct], return_inverse=True, return_counts=True)
    has_recurred = outcomes[case] > 1  # The same cells with another target are no copy.
    has_recurred |= _are_stray(copies, targets[distinct])
    copies = np.where(
        has_recurred | _recur_by_chance(inputs, distinct, (copies > 1) & ~has_recurred), copies, 1
    )
    copies = np.ceil(copies * min(1, max(len(rows), _MOST_COPIES) / copies.sum())).astype(np.intp)
    weights = np.repeat(np.bincount(kinds, targets.weights[rows]) / copies, copies)
    kept = np.repeat(distinct, copies)
    return kept, replace(targets[kept], weights=weights / weights.mean())


def _are_stray(copies: np.ndarray, targets: Targets) -> np.ndarray:
    """A few repeats are a trait of the source, which new rows will share. Resampling makes more."""
    classes = targets.codes if targets.are_classes else np.zeros(len(copies), np.intp)
    return (np.bincount(classes) >= 0.75 * np.bincount(classes, copies))[classes] & (copies <= 8)


def _recur_by_chance(inputs: np.ndarray, distinct: np.ndarray, asked: np.ndarray) -> np.ndarray:
    """Whether other rows share each of a row's values often enough for the whole to come up again."""
    expected = np.where(asked, float(len(distinct)), 0)
    for column in inputs.T:
        if expected.max() < 1:
            break
        _, places, sharing = np.unique(column[distinct], return_inverse=True, return_counts=True)
        # The root allows for columns that go together.
        expected *= np.where(sharing > 1, np.sqrt(sharing / len(distinct)), 0)[places]
    return expected >= 1


def _bits(values: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(values, dtype=np.float64).view(u64)


@compiled
def hash_rows(cells: np.ndarray, column_keys: np.ndarray, row_keys: np.ndarray) -> np.ndarray:
    """A 64-bit hash of each row, the same for any order of (column, key) pairs."""
    hashes = np.zeros(len(cells), u64)
    for row in range(len(cells)):
        for column in range(cells.shape[1]):
            mixed = (column_keys[column] + u64(1)) * u64(0x9E3779B97F4A7C15) + row_keys[row]
            mixed ^= cells[row, column]
            for _ in range(2):
                mixed = (mixed ^ (mixed >> u64(32))) * u64(0xD6E8FEB86659FD93)
            hashes[row] += mixed ^ (mixed >> u64(32))
    return hashes
