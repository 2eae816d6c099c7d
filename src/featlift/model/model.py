"""A fitted model: an encoder, blocks and a bias. It needs nothing of what trained it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from featlift.errors import require
from featlift.losses.base import Loss
from featlift.losses.classes import LogLoss, probabilities
from featlift.model.block import Attributions, Block, Encoder, Term
from featlift.parallel import slices, thread_map

_ROWS_PER_TASK = 256


def summed_scores(blocks: Sequence[Block], bias: np.ndarray, inputs: np.ndarray) -> np.ndarray:
    """(rows, outputs) scores of encoded inputs."""
    scores = np.tile(bias, (len(inputs), 1))

    def fill(rows: slice) -> None:
        for block in blocks:
            block.add_scores(inputs[rows], scores[rows])

    thread_map(fill, slices(len(inputs), _ROWS_PER_TASK))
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


@dataclass(frozen=True, eq=False)
class Model:
    """score = bias + the sum over blocks of features times weights. Regression has no `classes`."""

    encoder: Encoder
    blocks: tuple[Block, ...]
    bias: np.ndarray
    classes: np.ndarray | None
    loss: Loss

    def scores(self, X: Any) -> np.ndarray:
        """(rows, outputs) scores: log odds for two classes, logits for more, or the number itself."""
        return self.scores_of_encoded(self.encoder.encode(X))

    def scores_of_encoded(self, inputs: np.ndarray) -> np.ndarray:
        return summed_scores(self.blocks, self.bias, inputs)

    def decisions(self, X: Any) -> np.ndarray:
        """The scores in scikit-learn's shape: a vector where there is one output."""
        scores = self.scores(X)
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def probabilities(self, X: Any) -> np.ndarray:
        return probabilities(self.scores(X))

    def predict(self, X: Any) -> np.ndarray:
        if self.classes is None:
            return self.decisions(X)
        return self.classes[self.probabilities(X).argmax(axis=1)]

    @property
    def weights(self) -> np.ndarray:
        """(features, outputs), in the order of `features`."""
        return np.vstack([np.empty((0, len(self.bias))), *(block.weights for block in self.blocks)])

    def features(self, X: Any) -> np.ndarray:
        return feature_matrix(self.blocks, self.encoder.encode(X))

    def feature_names(self) -> list[str]:
        """The features in words. Repeats are numbered, since frames need distinct column names."""
        seen: Counter[str] = Counter()
        names = []
        for block in self.blocks:
            for name in block.feature_names(self.encoder):
                seen[name] += 1
                names.append(name if seen[name] == 1 else f"{name} #{seen[name]}")
        return names

    def terms(self) -> list[Term]:
        """The rows of `describe()`, most important first."""
        terms = [term for block in self.blocks for term in block.terms(self.encoder)]
        return sorted(terms, key=lambda term: -term.importance)

    def attributions(self, inputs: np.ndarray) -> Attributions:
        """The whole score of encoded inputs, shared out exactly."""
        values, base = np.zeros((*inputs.shape, len(self.bias))), self.bias.copy()
        mixed: dict[str, np.ndarray] = {}
        for block in self.blocks:
            part = block.attributions(inputs, self.encoder)
            values += part.values
            base += part.base
            for name, share in part.mixed.items():
                mixed[name] = mixed.get(name, 0) + share
        return Attributions(values, base, mixed)

    @property
    def holds_training_rows(self) -> bool:
        return any(block.holds_training_rows for block in self.blocks)

    def check(self) -> None:
        """Raise `InputError` unless the parts fit together; for models that come from a file."""
        self.encoder.check()
        outputs = 1 if self.classes is None or len(self.classes) == 2 else len(self.classes)
        require(self.bias.shape == (outputs,), "its bias does not match its classes")
        is_valid = isinstance(self.loss, Loss) and isinstance(self.loss, LogLoss) == (
            self.classes is not None
        )
        require(is_valid, "its loss does not match its classes")
        for block in self.blocks:
            require(block.weights.shape[1:] == (outputs,), "its weights do not match its classes")
            block.check(self.encoder)
