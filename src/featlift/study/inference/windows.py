"""Where the local classifiers read: windows of the pyramid of averages, without its coarse values."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from featlift.errors import require
from featlift.model.estimator import require_count
from featlift.signals.lifting.pyramid import DyadicGrid, level_sizes, level_starts, max_levels

_CELLS = 4


@dataclass(frozen=True, eq=False)
class Windows:
    """A window is four neighbouring nodes of one level, its cells, and one node of the level below.

    `nodes` is (windows, taps), with that finer node first.
    """

    length: int
    levels: int
    nodes: np.ndarray

    @classmethod
    def of(cls, length: int, levels: int | None) -> Windows:
        """A classifier that reads most of a trial cannot say when, so by default none does."""
        if levels is None:
            levels = max(1, (length // (2 * _CELLS)).bit_length() - 1)
        require_count("levels", levels)
        most = max_levels(length)
        require(levels <= most, f"Too many levels: {length} samples allow {most}, but levels={levels}.")
        grid = DyadicGrid.of(length, [_CELLS] * levels)
        return cls(length, levels, grid.nodes()[grid.is_detail])

    def __len__(self) -> int:
        return len(self.nodes)

    @property
    def cells(self) -> np.ndarray:
        """(windows, cells). Where a level has too few nodes, the first is repeated at the end."""
        return self.nodes[:, 1:]

    @cached_property
    def level_nodes(self) -> list[slice]:
        """The nodes of each level, from the samples up."""
        starts = level_starts(self.length, self.levels).tolist()
        return list(map(slice, starts, starts[1:], strict=False))

    @cached_property
    def node_levels(self) -> np.ndarray:
        return np.repeat(np.arange(self.levels + 1), level_sizes(self.length, self.levels))

    @cached_property
    def node_spans(self) -> np.ndarray:
        """(nodes, 2): the first and the last sample that each node averages."""
        levels = self.node_levels
        positions = np.arange(len(levels)) - level_starts(self.length, self.levels)[levels]
        return np.column_stack([positions << levels, np.minimum((positions + 1) << levels, self.length) - 1])
