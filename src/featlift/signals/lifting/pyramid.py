"""Split and update: the pyramid of averages, and where each coefficient reads it.

A pyramid is laid flat: the samples, then each coarser level. Its entries are called nodes.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np


def max_levels(length: int) -> int:
    """The number of halvings that leave one value."""
    return (length - 1).bit_length()


def level_sizes(length: int, levels: int) -> np.ndarray:
    """The number of nodes at each level from 0 to `levels`. A sample without a partner moves up alone."""
    return -(-length >> np.arange(levels + 1))


def level_starts(length: int, levels: int) -> np.ndarray:
    """Each level's first node, and then the number of all nodes."""
    return np.concatenate([[0], np.cumsum(level_sizes(length, levels))])


def node_parents(length: int, levels: int) -> np.ndarray:
    """For each node above the samples, the two nodes that it averages."""
    starts = level_starts(length, levels)
    firsts = [np.arange(starts[level], starts[level + 1], 2) for level in range(levels)]
    seconds = [np.minimum(first + 1, starts[level + 1] - 1) for level, first in enumerate(firsts)]
    return np.column_stack([np.concatenate(firsts), np.concatenate(seconds)])


def pyramid(samples: np.ndarray, levels: int) -> np.ndarray:
    """The nodes of (time, ...) samples, as (nodes, ...)."""
    length = len(samples)
    starts, parents = level_starts(length, levels), node_parents(length, levels)
    nodes = np.empty((starts[-1], *samples.shape[1:]))
    nodes[:length] = samples
    for start, stop in pairwise(starts[1:]):
        first, second = parents[start - length : stop - length].T
        nodes[start:stop] = (nodes[first] + nodes[second]) / 2
    return nodes


@dataclass(frozen=True, eq=False)
class DyadicGrid:
    """Where the coefficients of one signal lie, in the paper's order: the coarse values, then levels 1 to M.

    `windows` gives the number of coarse values that each one reads, and 0 for a coarse value itself.
    """

    levels: int
    windows: np.ndarray

    @classmethod
    def of(cls, length: int, windows: Sequence[int | np.ndarray]) -> DyadicGrid:
        """From each level's window or windows, which are cut to the length of the level."""
        sizes = level_sizes(length, len(windows))
        details = [
            np.broadcast_to(np.minimum(window, coarse), fine // 2)
            for window, fine, coarse in zip(windows, sizes[:-1], sizes[1:], strict=True)
        ]
        return cls(len(windows), np.concatenate([np.zeros(sizes[-1], np.int64), *details]))

    def __len__(self) -> int:
        return len(self.windows)

    @property
    def is_detail(self) -> np.ndarray:
        return self.windows > 0

    @property
    def reads(self) -> np.ndarray:
        """(coefficients, taps): False where a narrow window is padded to the widest."""
        return np.arange(self.windows.max() + 1) <= self.windows[:, None]

    def places(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each coefficient's level, its position there, and the first coarse position that it reads."""
        sizes = level_sizes(len(self), self.levels)
        counts = np.concatenate([sizes[-1:], sizes[:-1] // 2])
        level = np.repeat([self.levels, *range(1, self.levels + 1)], counts)
        position = np.arange(len(self)) - np.repeat(np.cumsum(counts) - counts, counts)
        width = np.maximum(self.windows, 1)
        return level, position, np.clip(position - (width - 1) // 2, 0, sizes[level] - width)

    def nodes(self) -> np.ndarray:
        """(coefficients, taps): the even node, then the coarse window. A coarse value reads itself."""
        level, position, first = self.places()
        starts = level_starts(len(self), self.levels)
        steps = np.arange(self.windows.max()) * self.reads[:, 1:]
        window = (starts[level] + first)[:, None] + steps
        even = np.where(self.is_detail, starts[level - 1] + 2 * position + 1, window[:, 0])
        return np.column_stack([even, window])

    @cached_property
    def wiring(self) -> tuple[np.ndarray, np.ndarray, tuple[int, ...]]:
        """The compiled loops' `parents`, `nodes` and `taps`. Unsigned indices need no test for a sign."""
        nodes = self.nodes().astype(np.uint32)
        return node_parents(len(self), self.levels).astype(np.uint32), nodes, tuple(range(nodes.shape[1]))

    def supports(self) -> tuple[np.ndarray, np.ndarray]:
        """The first and the last sample that each coefficient depends on."""
        level, _, first = self.places()
        return first << level, np.minimum((first + np.maximum(self.windows, 1)) << level, len(self)) - 1

    def filters(self, coefficients: np.ndarray) -> list[np.ndarray]:
        """For each coefficient, the (taps, support) weights that make its nodes from the samples."""
        starts, nodes, (first, last) = level_starts(len(self), self.levels), self.nodes(), self.supports()
        # A sample's weight in its node halves at each level where the node below had a partner.
        samples, below = np.arange(len(self)), np.arange(self.levels)[:, None]
        paired = (samples >> below | 1) < level_sizes(len(self), self.levels)[below]
        shares = np.vstack([np.ones(len(self)), np.cumprod(np.where(paired, 0.5, 1), axis=0)])
        filters = []
        for coefficient in coefficients:
            level = np.searchsorted(starts, nodes[coefficient], side="right")[:, None] - 1
            support = samples[first[coefficient] : last[coefficient] + 1]
            inside = support >> level == nodes[coefficient, :, None] - starts[level]
            filters.append(inside * shares[level, support])
        return filters

    def is_valid(self) -> bool:
        if self.windows.ndim != 1 or self.windows.dtype != np.int64 or type(self.levels) is not int:
            return False
        if not 1 <= self.levels <= max_levels(len(self)):
            return False
        sizes = level_sizes(len(self), self.levels)
        is_detail = np.arange(len(self)) >= sizes[-1]
        return bool(
            ((self.windows >= is_detail) & (self.windows <= sizes[self.places()[0]] * is_detail)).all()
        )
