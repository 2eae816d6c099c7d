"""One curve or one pair."""

from dataclasses import dataclass, replace

import numpy as np

from featlift.tables.curves.axis import Axes, Axis
from featlift.tables.curves.layout import table_scores
from featlift.tables.schema.encoder import TableEncoder


@dataclass(frozen=True, eq=False)
class Table:
    """(cells, outputs) `values` on one axis, or row by row on two, and a curve's standard `errors`.

    Over the training rows it had a mean of 0, and the standard deviation `spread`.
    """

    axes: Axes
    values: np.ndarray
    errors: np.ndarray
    spread: float = 0.0

    @property
    def is_pair(self) -> bool:
        return len(self.axes) == 2

    @property
    def grid(self) -> np.ndarray:
        """The values as (slots, outputs), or (slots, slots, outputs)."""
        return self.values.reshape(*map(len, self.axes), -1)

    def names(self, encoder: TableEncoder) -> tuple[str, ...]:
        return tuple(axis.name(encoder) for axis in self.axes)

    def scores(self, inputs: np.ndarray) -> np.ndarray:
        return table_scores(self.axes, self.values, inputs)

    def scaled(self, factor: float) -> Table:
        return Table(self.axes, self.values * factor, self.errors * abs(factor), self.spread * abs(factor))

    def along(self, points: np.ndarray) -> np.ndarray:
        """(points, outputs): a curve at values of its own column."""
        return table_scores((replace(self.axes[0], column=0),), self.values, points[:, None])

    def at(self, axis: Axis, points: np.ndarray) -> Table:
        """A curve on another axis, whose slots get what this one has at the points."""
        return Table(
            (axis,), self.along(points), replace(self, values=self.errors).along(points), self.spread
        )
