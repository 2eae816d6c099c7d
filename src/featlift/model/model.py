"""A fitted model: an encoder, blocks and a bias. It needs nothing of what trained it."""

from collections import Counter
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np

from featlift.errors import InputError, require
from featlift.losses.base import Loss
from featlift.losses.classes import LogLoss, probabilities
from featlift.losses.cox import Cox
from featlift.model.block import Attributions, Block, Encoder, Term, feature_matrix, summed_scores
from featlift.model.intervals import Intervals


def numbered(names: list[str]) -> list[str]:
    """With `#2`, `#3` and so on after each repeat."""
    seen: Counter[str] = Counter()
    distinct = []
    for name in names:
        seen[name] += 1
        distinct.append(name if seen[name] == 1 else f"{name} #{seen[name]}")
    return distinct


@dataclass(frozen=True, eq=False)
class Model:
    """score = bias + the sum over blocks of features times weights. Only classes have `classes`.

    No prediction is below the `floor`. Models of numbers have `intervals`.
    """

    encoder: Encoder
    blocks: tuple[Block, ...]
    bias: np.ndarray
    classes: np.ndarray | None
    loss: Loss
    floor: float | None = None
    intervals: Intervals | None = None

    def scores(self, X: Any) -> np.ndarray:
        """(rows, outputs) scores: log odds for two classes, logits for more, or the number itself."""
        return self.scores_of_encoded(self.encoder.encode(X))

    def scores_of_encoded(self, inputs: np.ndarray) -> np.ndarray:
        scores = summed_scores(self.blocks, self.bias, inputs)
        return scores if self.floor is None else np.maximum(scores, self.floor)

    def decisions(self, X: Any) -> np.ndarray:
        """The scores in scikit-learn's shape: a vector where there is one output."""
        scores = self.scores(X)
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def probabilities(self, X: Any) -> np.ndarray:
        return probabilities(self.scores(X))

    def predict(self, X: Any, exposure: np.ndarray | float = 1.0) -> np.ndarray:
        if self.classes is None:
            return self.loss.prediction(self.scores(X))[:, 0] * exposure
        return self.classes[self.probabilities(X).argmax(axis=1)]

    def interval(self, X: Any, exposure: np.ndarray | float = 1.0, *, level: float) -> np.ndarray:
        """(rows, 2) bounds that hold that share of new outcomes."""
        inputs = self.encoder.encode(X)
        return self.bounds(
            inputs, self.loss.prediction(self.scores_of_encoded(inputs))[:, 0] * exposure, level
        )

    def bounds(self, inputs: np.ndarray, predictions: np.ndarray, level: float) -> np.ndarray:
        """The same, for encoded rows and their predictions."""
        require(
            isinstance(level, Real) and 0 < level < 1, f"The level must lie between 0 and 1, not {level!r}."
        )
        if self.intervals is None:
            raise InputError(
                "This model has no intervals. A model of numbers gets them when it is fitted again."
            )
        bounds = self.intervals.bounds(inputs, predictions, level)
        return np.maximum(bounds, 0) if self.floor == 0 or self.loss.takes_exposure else bounds

    def survival(self, X: Any, times: Any) -> np.ndarray:
        """(rows, times) chances of no event so far."""
        assert isinstance(self.loss, Cox)
        times = np.atleast_1d(times)
        times = times / np.timedelta64(1, "D") if times.dtype.kind == "m" else times
        is_valid = times.ndim == 1 and times.dtype.kind in "iuf" and (times >= 0).all()
        require(is_valid, "The times of a survival curve must be a list of numbers, none of them negative.")
        return self.loss.survival(self.scores(X), times)

    @property
    def weights(self) -> np.ndarray:
        """(features, outputs), in the order of `features`."""
        return np.vstack([np.empty((0, len(self.bias))), *(block.weights for block in self.blocks)])

    def features(self, X: Any) -> np.ndarray:
        return feature_matrix(self.blocks, self.encoder.encode(X))

    def feature_names(self) -> list[str]:
        """The features in words. Repeats are numbered, since frames need distinct column names."""
        return numbered([name for block in self.blocks for name in block.feature_names(self.encoder)])

    def terms(self) -> list[Term]:
        """The rows of `describe()`, most important first."""
        terms = [term for block in self.blocks for term in block.terms(self.encoder)]
        terms.sort(key=lambda term: -term.importance)
        pairs = zip(terms, numbered([term.feature for term in terms]), strict=True)
        return [term if name == term.feature else replace(term, feature=name) for term, name in pairs]

    def attributions(self, inputs: np.ndarray) -> Attributions:
        """The whole score of encoded inputs, shared out exactly."""
        values, base = np.zeros((*inputs.shape, len(self.bias))), np.tile(self.bias, (len(inputs), 1))
        mixed: dict[str, np.ndarray] = {}
        for block in self.blocks:
            part = block.attributions(inputs, self.encoder)
            values += part.values
            base += part.base
            for name, share in part.mixed.items():
                mixed[name] = mixed.get(name, 0) + share
        if self.floor is not None:
            lifts = np.maximum(self.floor - summed_scores(self.blocks, self.bias, inputs), 0)
            mixed |= {f"floor at {self.floor:g}": lifts} if lifts.any() else {}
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
        self.loss.check()
        if self.intervals:
            self.intervals.check(self.encoder)
        for block in self.blocks:
            require(block.weights.shape[1:] == (outputs,), "its weights do not match its classes")
            block.check(self.encoder)
