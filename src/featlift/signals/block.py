"""What the blocks of a signal model have in common."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from featlift.errors import require
from featlift.model.block import Attributions, Block, Term, weight_sizes
from featlift.parallel import thread_map
from featlift.signals.encoder import SignalEncoder, lengths_of, row_tasks
from featlift.signals.findings.record import Rhythm

_SHARES_PER_TASK = 2**16


@dataclass(frozen=True, eq=False)
class Shape:
    """A `curve`, one value a sample, that a feature looks for from sample `first` to `last` of a channel."""

    term: Term
    channel: int
    first: int
    last: int
    curve: np.ndarray


@dataclass(frozen=True, eq=False)
class SignalBlock(Block):
    """`means` and `spreads` are each feature's mean and standard deviation in training."""

    family: ClassVar[str]

    means: np.ndarray
    spreads: np.ndarray

    @abstractmethod
    def shares(self, signals: np.ndarray) -> np.ndarray:
        """(n, channels, time, outputs) parts of the score above `base`, for signals with no padding."""

    def shapes(self, encoder: SignalEncoder, count: int) -> list[Shape]:
        """The curves of at most `count` of the most important features."""
        return []

    def rhythms(self, encoder: SignalEncoder) -> list[Rhythm]:
        """The bands whose power it weighs."""
        return []

    @property
    def importances(self) -> np.ndarray:
        return weight_sizes(self.weights) * self.spreads

    def terms(self, encoder: SignalEncoder) -> list[Term]:
        rows = zip(self.feature_names(encoder), self.importances.tolist(), self.weights, strict=True)
        return [Term(name, self.family, importance, weights) for name, importance, weights in rows]

    def base(self, length: int) -> np.ndarray:
        """The (outputs,) score that the `shares` of a signal of that length start from."""
        return self.means.astype(np.float64) @ self.weights

    def attributions(self, inputs: np.ndarray, encoder: SignalEncoder) -> Attributions:
        """Padding gets no share."""
        lengths, values = lengths_of(inputs), np.zeros((*inputs.shape, self.weights.shape[1]))

        def fill(task: slice) -> None:
            for length in np.unique(lengths[task]):
                rows = task.start + np.flatnonzero(lengths[task] == length)
                values[rows, :, :length] = self.shares(inputs[rows, :, :length])

        thread_map(fill, row_tasks(inputs, _SHARES_PER_TASK // max(16, values.shape[3]) * inputs.shape[1]))
        distinct, places = np.unique(lengths, return_inverse=True)
        return Attributions(values, np.array(list(map(self.base, distinct)))[places])

    def _require_count(self, count: int) -> None:
        fits = len(self.weights) == count and self.means.shape == self.spreads.shape == (count,)
        require(fits, f"its {self.family} do not match their weights")


def moments(features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A block's `means` and `spreads`."""
    return features.mean(axis=0), features.std(axis=0)
