"""A family of features, what it is fitted on, and what it returns."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any
from zlib import crc32

import numpy as np

from featlift.device import Device
from featlift.losses.base import Loss
from featlift.losses.targets import Targets
from featlift.model.block import Block, summed_scores
from featlift.training.outcomes import Outcome
from featlift.training.stacking import Candidate, Stack


@dataclass(frozen=True, eq=False, kw_only=True)
class Training:
    """Encoded rows with no copies among them, shuffled into an order that depends on their content alone.

    So the first rows are a fair sample, and the order of the user's rows makes no difference. The first
    `n_scored` rows are *scored*: each family scores them by fits that did not see them or their group.
    """

    encoder: Any
    inputs: np.ndarray
    targets: Targets
    outcome: Outcome
    n_scored: int
    seed: int
    device: Device

    def __len__(self) -> int:
        return len(self.inputs)

    @property
    def scored(self) -> Targets:
        """The targets that held-out scores are judged against."""
        return self.targets[: self.n_scored]

    def scores_of(self, blocks: tuple[Block, ...], bias: np.ndarray, rows: slice) -> np.ndarray:
        return summed_scores(blocks, bias, self.inputs[rows])

    def rng(self, purpose: str) -> np.random.Generator:
        """A generator for one purpose, so that results do not depend on which thread runs first."""
        return np.random.default_rng([self.seed, crc32(purpose.encode())])


@dataclass(frozen=True, kw_only=True)
class Family(ABC):
    """A kind of feature with its way of fitting. Its fields are its constants.

    Attributes
    ----------
    names : tuple of str
        The words in an estimator's `families` that ask for it. With none it is always tried.
    losses : tuple of type
        The losses that it supports.
    prior : float
        How much more of the stack it is expected to earn than its held-out loss suggests.
    """

    names: tuple[str, ...] = ()
    losses: tuple[type[Loss], ...] = (Loss,)
    prior: float = 1.0

    def supports(self, training: Any) -> bool:
        """Whether it can be fitted under this training's loss and constraints, and is worth trying."""
        return isinstance(training.targets.loss, self.losses)

    @abstractmethod
    def fit(self, training: Any, stack: Stack) -> list[Candidate]:
        """Any number of candidates. `stack` holds those of the earlier stages."""
