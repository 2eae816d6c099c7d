"""Trees as flat arrays."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from featlift.errors import require
from featlift.jit import compiled, inner
from featlift.simd import u64
from featlift.tables.families.trees.bitsliced import MOST_LEAVES, Steps, steps_of

_FEW_COLUMNS = 128


class Routes(NamedTuple):
    """Trees laid out for walking. A row at node i moves to `children[i]`, or to the node after that
    if its bin in `columns[i]` is set in `masks[i]`. A leaf is its own child, and has the number `leaves[i]`.
    """

    roots: np.ndarray
    depths: np.ndarray
    columns: np.ndarray
    masks: np.ndarray
    children: np.ndarray
    leaves: np.ndarray


@dataclass(frozen=True, eq=False)
class Trees:
    """Trees of `sizes` nodes, one after another and each breadth first.

    `columns` gives each node's column, or -1 for a leaf. `masks` has a row of 64-bit words for each
    node that is no leaf: the bins that go to its second child.
    """

    sizes: np.ndarray
    columns: np.ndarray
    masks: np.ndarray

    @classmethod
    def joined(cls, parts: list[Trees]) -> Trees:
        fields = zip(*((part.sizes, part.columns, part.masks) for part in parts), strict=True)
        return cls(*map(np.concatenate, fields))

    @property
    def n_leaves(self) -> int:
        return len(self.columns) - len(self.masks)

    @cached_property
    def routes(self) -> Routes:
        is_fork = self.columns >= 0
        roots = np.cumsum(self.sizes) - self.sizes
        children = np.arange(len(is_fork), dtype=np.int32)
        children[is_fork] = np.delete(children, roots)[::2]
        masks = np.zeros((len(is_fork), self.masks.shape[1]), u64)
        masks[is_fork] = self.masks
        leaves = np.cumsum(~is_fork, dtype=np.int32) - 1
        depths = _depths(children)[roots + self.sizes - 1]
        return Routes(roots, depths, np.maximum(self.columns, 0), masks, children, leaves)

    @cached_property
    def steps(self) -> Steps:
        return steps_of(self.sizes, self.columns, self.masks)

    def narrowed(self) -> tuple[np.ndarray, Trees]:
        """The columns that the trees use, or else the first, and the trees on those alone."""
        is_used = np.bincount(self.columns + 1, minlength=2)[1:] > 0
        is_used[0] |= not is_used.any()
        places = np.append(np.cumsum(is_used, dtype=np.int32) - 1, np.int32(-1))
        return np.flatnonzero(is_used), replace(self, columns=places[self.columns])

    def reading(self, codes: np.ndarray) -> tuple[np.ndarray, Steps]:
        """Codes and steps that go together. Every column costs time, so of very many only the used stay."""
        if codes.shape[1] <= _FEW_COLUMNS:
            return codes, self.steps
        sources, trees = self.narrowed()
        return codes.take(sources, axis=1), trees.steps

    def check(self, n_columns: int, n_bins: int) -> None:
        message = "its trees are not whole"
        require(self.sizes.dtype == np.int64 and self.columns.dtype == np.int32, message)
        require(self.sizes.ndim == self.columns.ndim == 1 and self.masks.dtype == u64, message)
        require(
            len(self.sizes) and (self.sizes > 0).all() and sum(self.sizes.tolist()) == len(self.columns),
            message,
        )
        is_fork = self.columns >= 0
        forks = np.add.reduceat(is_fork, np.cumsum(self.sizes) - self.sizes, dtype=np.int64)
        require((self.sizes == 2 * forks + 1).all() and self.columns.max() < n_columns, message)
        require(self.masks.ndim == 2 and len(self.masks) == forks.sum(), message)
        require(n_bins <= 64 * self.masks.shape[1] <= 256, message)
        require((self.routes.children[is_fork] > np.flatnonzero(is_fork)).all(), message)
        require(self.routes.depths.max() <= 64 and forks.max() < MOST_LEAVES, message)


@compiled
def _depths(children: np.ndarray) -> np.ndarray:
    depths = np.zeros(len(children), np.int64)
    for node in range(len(children)):
        if children[node] > node:
            depths[children[node]] = depths[children[node] + 1] = depths[node] + 1
    return depths


@inner
def goes_right(masks: np.ndarray, node: Any, code: Any) -> Any:
    return np.int64((masks[u64(node), u64(code) >> u64(6)] >> (u64(code) & u64(63))) & u64(1))
