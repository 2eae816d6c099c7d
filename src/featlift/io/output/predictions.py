"""A model's answers as CSV, a block of rows at a time."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from featlift.atomic import PathLike
from featlift.errors import listed, option, require
from featlift.io.model_inputs import Inputs
from featlift.io.naming import naming
from featlift.io.output.csv_writer import csv_header, csv_rows
from featlift.io.output.reasons import reason_columns
from featlift.io.tables.reading import Reading
from featlift.losses.classes import probabilities
from featlift.losses.cox import Cox
from featlift.model.decision import Decision
from featlift.model.words import score_words
from featlift.persistence.model_file import SavedModel

_NUMBER = re.compile(r"-?(\d+\.?\d*|\.\d+)")


@dataclass(frozen=True)
class Wishes:
    """What the user asked for. `exposure` is a column or a number, and `at` are times of survival."""

    keep: Sequence[str] = ()
    threshold: float | None = None
    positive: str = ""
    interval: float | None = None
    exposure: str = ""
    at: Sequence[float] = ()
    reasons: int = 0


class Predictions:
    """A threshold, its class or an exposure that is not wished for is as the model remembers it."""

    def __init__(self, saved: SavedModel, wishes: Wishes) -> None:
        self._model, self._wishes, self._n_rows = saved.model, wishes, 0
        remembered = saved.reading or Reading()
        self._decision = _decision(saved.model.classes, wishes, remembered)
        self._check_numbers()
        is_number = _NUMBER.fullmatch(wishes.exposure)
        self.exposure_column = "" if is_number else wishes.exposure or remembered.exposure
        self._exposure = float(wishes.exposure) if is_number else 1.0
        require(self._exposure > 0, f"{option('exposure')} must be above zero, not {wishes.exposure}.")
        self._classes = [] if saved.model.classes is None else list(map(str, saved.model.classes))
        self._header = [
            "prediction",
            *(f"probability_{name}" for name in self._classes),
            *(("low", "high") if wishes.interval else ()),
            *(f"survival_{time:.15g}" for time in wishes.at),
            *(f"reason_{rank + 1}" for rank in range(wishes.reasons)),
        ]
        clashes = [name for name in wishes.keep if name in self._header]
        require(
            not clashes, f"{option('keep')} {listed(clashes)} would repeat a column of the output. Rename it."
        )

    def csv(self, inputs: Inputs, path: PathLike) -> bytes:
        """The lines of a block, after the header if it is the first."""
        header = b"" if self._n_rows else csv_header([*self._header, *inputs.kept])
        with naming(path):
            encoded = self._model.encoder.encode(inputs.X)
        self._n_rows += len(encoded)
        exposures = self._exposure if inputs.exposures is None else inputs.exposures
        scores = self._model.scores_of_encoded(encoded)
        columns = [*self._columns(encoded, scores, exposures), *self._reasons(encoded, scores)]
        return header + csv_rows([*columns, *inputs.kept.values()])

    def notes(self) -> list[str]:
        notes, decision = [], self._decision
        if decision.threshold is not None and decision.positive is not None:
            positive = self._classes[decision.positive]
            notes.append(f"Predicted {positive} from a probability of {decision.threshold:g} up.")
        if self.exposure_column:
            notes.append(f"Each prediction is a total over the row's {self.exposure_column!r}.")
        if self._wishes.at and max(self._wishes.at) > (last := self._model.loss.times.max(initial=0)):
            notes.append(f"The last event in training was at {last:g}. Past it, the curves stay level.")
        if self._wishes.reasons:
            score = (
                "The score of the predicted class" if len(self._model.bias) > 1 else score_words(self._model)
            )
            notes.append(f"{score} is a base value plus a share for each reason, which is given in brackets.")
        return notes

    def _reasons(self, encoded: np.ndarray, scores: np.ndarray) -> list[Any]:
        if not self._wishes.reasons:
            return []
        outputs = (
            self._decision.codes(probabilities(scores)) if scores.shape[1] > 1 else np.zeros(len(scores), int)
        )
        return reason_columns(self._model, encoded, outputs, self._wishes.reasons)

    def _check_numbers(self) -> None:
        model, wishes = self._model, self._wishes
        is_survival = isinstance(model.loss, Cox)
        require(not wishes.at or is_survival, f"{option('at')} is for a model of survival.")
        require(all(time >= 0 for time in wishes.at), f"{option('at')} takes times, none of them negative.")
        require(
            not wishes.exposure or model.loss.takes_exposure,
            f"{option('exposure')} is for a model with {option('loss', 'poisson')} or the like.",
        )
        if wishes.interval is not None:
            require(
                model.classes is None and not is_survival,
                f"{option('interval')} is for a model of numbers, not of classes or survival.",
            )
            require(
                0 < wishes.interval < 1,
                f"{option('interval')} must lie between 0 and 1, such as 0.9, not {wishes.interval:g}.",
            )

    def _columns(self, encoded: np.ndarray, scores: np.ndarray, exposures: np.ndarray | float) -> list[Any]:
        model, wishes = self._model, self._wishes
        if self._classes:
            chances = probabilities(scores)
            return [np.array(self._classes, dtype=object)[self._decision.codes(chances)], *chances.T]
        predictions = model.loss.prediction(scores)[:, 0] * exposures
        if wishes.at:
            return [predictions, *model.loss.survival(scores, np.array(wishes.at)).T]
        bounds = model.bounds(encoded, predictions, wishes.interval).T if wishes.interval else ()
        return [predictions, *bounds]


def _decision(classes: np.ndarray | None, wishes: Wishes, remembered: Reading) -> Decision:
    """The threshold of training was for the class of training, so another class needs its own."""
    if wishes.threshold is not None:
        return Decision.of(classes, wishes.positive or remembered.positive or None, wishes.threshold)
    decision = Decision.of(classes, remembered.positive or None, remembered.threshold)
    if wishes.positive:
        is_same = Decision.of(classes, wishes.positive).positive == decision.positive
        require(
            is_same and decision.threshold is not None, f"{option('positive')} needs a {option('threshold')}."
        )
    return decision
