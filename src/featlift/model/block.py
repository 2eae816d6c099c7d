"""The block interface: all that predicting, describing, explaining and saving know of a family."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, ClassVar, Protocol, Self

import numpy as np

from featlift.parallel import slices, thread_map

_ROWS_PER_TASK = 256


class Encoder(Protocol):
    """Turns what users pass into the array that blocks read, and holds the inputs' names.

    Like a block, an encoder is a frozen dataclass of plain values, so that it can be saved.
    """

    @property
    def n_inputs(self) -> int:
        """scikit-learn's `n_features_in_`."""

    @property
    def given_names(self) -> tuple[str, ...] | None:
        """scikit-learn's `feature_names_in_`, if the training data had names."""

    def encode(self, X: Any) -> np.ndarray:
        """Validate `X` and return an array with one row or signal per entry of its first axis."""

    def check(self) -> None:
        """Raise `InputError` unless the fields agree; for encoders that come from a file."""


@dataclass(frozen=True)
class Term:
    """A row of `describe()`: one feature, or several that mean nothing singly and have no `weights`.

    `importance` is the standard deviation, on the training data, of what it adds to the score. A small
    model's feature knows the number of training `rows` on which it is not zero, and of `events` among them.
    """

    feature: str
    family: str
    importance: float
    weights: np.ndarray | None = None
    rows: int | None = None
    events: int | None = None


@dataclass(frozen=True)
class Attributions:
    """A block's score, shared out: `base` + `values` summed over the inputs + all of `mixed`.

    `values` is (*inputs.shape, outputs) and `base` is (outputs,), or (rows, outputs) where it depends on
    a signal's length. `mixed` maps the name of a feature that mixes inputs inseparably to its
    (rows, outputs) share.
    """

    values: np.ndarray
    base: np.ndarray
    mixed: dict[str, np.ndarray] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Block(ABC):
    """Features of one family, with their (features, outputs) weights.

    Fields hold only arrays, numbers, text, None, and tuples and frozen dataclasses of those:
    they are the saved format. A row's score must not depend on the rows passed with it.
    """

    weights: np.ndarray
    rows_per_task: ClassVar[int] = _ROWS_PER_TASK

    def __len__(self) -> int:
        return len(self.weights)

    @abstractmethod
    def features(self, inputs: np.ndarray) -> np.ndarray:
        """The (rows, features) matrix."""

    @abstractmethod
    def feature_names(self, encoder: Any) -> list[str]:
        """Each feature in words, in the user's own names and units."""

    @abstractmethod
    def terms(self, encoder: Any) -> list[Term]:
        """The block's rows of `describe()`."""

    @abstractmethod
    def attributions(self, inputs: np.ndarray, encoder: Any) -> Attributions:
        """Share the block's score exactly among the inputs."""

    @abstractmethod
    def check(self, encoder: Any) -> None:
        """Raise `InputError` unless shapes and indices agree. Compiled loops check no bounds."""

    def add_scores(self, inputs: np.ndarray, scores: np.ndarray) -> None:
        """Add features times weights to the float64 `scores`; large families skip the matrix."""
        scores += self.features(inputs) @ self.weights

    def notes(self, encoder: Any) -> list[str]:
        """Lines that `summary()` adds on how to read the features."""
        return []

    def scaled(self, factor: float) -> Self:
        """The same features with `factor` times the score."""
        return replace(self, weights=(self.weights * factor).astype(self.weights.dtype))

    @property
    def holds_training_rows(self) -> bool:
        return False


def summed_scores(blocks: Sequence[Block], bias: np.ndarray, inputs: np.ndarray) -> np.ndarray:
    """(rows, outputs) scores of encoded inputs."""
    scores = np.tile(bias, (len(inputs), 1))

    def fill(rows: slice) -> None:
        for block in blocks:
            block.add_scores(inputs[rows], scores[rows])

    thread_map(fill, slices(len(inputs), min((block.rows_per_task for block in blocks), default=2**62)))
    return scores


def feature_matrix(parts: Sequence[Any], inputs: np.ndarray) -> np.ndarray:
    """The `features` of blocks, or of anything else with a length, side by side."""
    ends = np.cumsum([0, *map(len, parts)])
    features = np.empty((len(inputs), ends[-1]))

    def fill(rows: slice) -> None:
        for part, start, stop in zip(parts, ends[:-1], ends[1:], strict=True):
            features[rows, start:stop] = part.features(inputs[rows])

    thread_map(fill, slices(len(inputs), _ROWS_PER_TASK))
    return features


def merged(blocks: Iterable[Block]) -> tuple[Block, ...]:
    """Blocks that share their features, and differ only in their weights, become one."""
    by_features: dict[tuple[object, ...], Block] = {}
    for block in blocks:
        key = type(block), *(id(getattr(block, own.name)) for own in fields(block) if own.name != "weights")
        twin = by_features.get(key)
        by_features[key] = block if twin is None else replace(twin, weights=twin.weights + block.weights)
    return tuple(by_features.values())


def weight_sizes(weights: np.ndarray) -> np.ndarray:
    """One size per feature: the root mean square of its weights over the outputs."""
    return np.hypot.reduce(weights.astype(np.float64), axis=-1, initial=0) / weights.shape[-1] ** 0.5
