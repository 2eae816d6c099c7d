"""The level over time and its cycles. Fitted beside a linear model, they take what no column explains."""

from dataclasses import dataclass

import numpy as np

from featlift.model.block import Block
from featlift.tables.families.additive.block import AdditiveBlock
from featlift.tables.families.additive.design import Design
from featlift.tables.families.additive.lookup_block import LookupBlock
from featlift.tables.families.additive.lookups import lookup_keys
from featlift.tables.families.additive.straight import fit_line
from featlift.tables.training import TableTraining

_WINDOWS = 8
_MOST_LOOKED_UP = 300


@dataclass(frozen=True, eq=False)
class Level:
    """`curve` is in the time alone. The `lookups` are of weekdays, months, hours, and of many categories."""

    curve: tuple[Block, ...]
    lookups: tuple[LookupBlock, ...]
    others: tuple[Block, ...]

    @classmethod
    def of(
        cls, training: TableTraining, clocks: np.ndarray, time: int, refused: set[tuple[int, str]]
    ) -> Level:
        """With no lookup whose (column, key) is `refused`."""
        training = training.without(clocks[clocks != time])
        design = Design.of(training, np.where(np.arange(training.encoder.n_inputs) == time, _WINDOWS, 1))
        keys = [
            (column, key, count)
            for column, key, count in lookup_keys(training.encoder)
            if count <= _MOST_LOOKED_UP and not training.signs[column] and (column, key) not in refused
        ]
        blocks = fit_line(design.with_lookups(keys), 0).blocks
        lines = [block for block in blocks if isinstance(block, AdditiveBlock)]
        lookups = tuple(block for block in blocks if isinstance(block, LookupBlock))
        curve, others = (
            tuple(line.part((line.columns == time) == is_time) for line in lines) for is_time in (True, False)
        )
        return cls(curve, lookups, others)

    @property
    def blocks(self) -> tuple[Block, ...]:
        return *self.curve, *self.lookups

    def lapsed(self, latest: TableTraining) -> set[tuple[int, str]]:
        """The lookups that do not help on later rows. A step in the level can pass for a season."""
        every = (*self.blocks, *self.others)

        def loss(blocks: tuple[Block, ...]) -> float:
            left = latest.scored.after(
                latest.scores_of(blocks, np.zeros(latest.targets.n_outputs), slice(latest.n_scored))
            )
            return left.mean_loss(left.constant())

        least = loss(every)
        return {
            (one.column, one.key)
            for one in self.lookups
            if loss(tuple(block for block in every if block is not one)) < least
        }
