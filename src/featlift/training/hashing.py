"""Hashes of rows, to find equal ones and to order them by their content alone."""

import numpy as np

from featlift.jit import compiled
from featlift.parallel import slices, thread_map
from featlift.simd import u64

_VALUES_PER_TASK = 2**18


def content_hashes(rows: np.ndarray) -> np.ndarray:
    """A hash of the numbers in each entry of the first axis. All gaps are equal, and so are both zeros."""
    flat = rows.reshape(len(rows), -1)
    column_keys = np.arange(flat.shape[1], dtype=u64)

    def hashed(part: slice) -> np.ndarray:
        values = np.add(flat[part], 0.0, dtype=np.float64, order="C")
        values[np.isnan(values)] = np.nan
        return hash_rows(values.view(u64), column_keys, np.zeros(len(values), u64))

    return np.concatenate(thread_map(hashed, slices(len(flat), 1 + _VALUES_PER_TASK // flat.shape[1])))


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
