"""Blocks of many features that mean little singly."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from featlift.tables.block import TableBlock


@dataclass(frozen=True, eq=False)
class GroupedBlock(TableBlock):
    """`spread` is the standard deviation of the whole block's score on the training rows."""

    spread: float

    def scaled(self, factor: float) -> Self:
        return replace(super().scaled(factor), spread=float(self.spread * abs(factor)))


def spread_of(scores: np.ndarray) -> float:
    return float(np.sqrt(scores.astype(np.float64).var(axis=0).mean()))
