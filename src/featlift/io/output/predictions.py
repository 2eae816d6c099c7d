"""A model's answers as CSV, a block of rows at a time."""

from __future__ import annotations

from typing import Any

import numpy as np

from featlift.atomic import PathLike
from featlift.errors import listed, option, require
from featlift.io.model_inputs import Inputs
from featlift.io.naming import naming
from featlift.io.output.csv_writer import csv_header, csv_rows
from featlift.losses.classes import probabilities
from featlift.persistence.model_file import SavedModel


class Predictions:
    """With a `threshold`, the positive class is predicted wherever its probability reaches that."""

    def __init__(self, saved: SavedModel, keep: list[str], threshold: float | None, positive: str) -> None:
        self.keep, self._model, self._threshold = keep, saved.model, threshold
        self._classes = [] if saved.model.classes is None else list(map(str, saved.model.classes))
        self._header = ["prediction", *(f"probability_{name}" for name in self._classes)]
        self._n_rows = 0
        self._positive = positive or (saved.reading.positive if saved.reading else "")
        if not self._positive and len(self._classes) == 2:
            self._positive = self._classes[1]
        clashes = [name for name in keep if name in self._header]
        require(
            not clashes, f"{option('keep')} {listed(clashes)} would repeat a column of the output. Rename it."
        )
        require(threshold is not None or not positive, f"{option('positive')} needs a {option('threshold')}.")
        if threshold is not None:
            require(self._classes, f"{option('threshold')} is for classes, but this model predicts a number.")
            require(
                0 <= threshold <= 1,
                f"{option('threshold')} must be a probability from 0 to 1, not {threshold}.",
            )
            known = self._positive in self._classes
            require(
                known, f"Say with {option('positive')} which of {listed(self._classes)} the threshold is for."
            )

    def csv(self, inputs: Inputs, path: PathLike) -> bytes:
        """The lines of a block, after the header if it is the first."""
        header = b"" if self._n_rows else csv_header([*self._header, *inputs.kept])
        with naming(path):
            encoded = self._model.encoder.encode(inputs.X)
        self._n_rows += len(encoded)
        return header + csv_rows(
            [*self._columns(self._model.scores_of_encoded(encoded)), *inputs.kept.values()]
        )

    def notes(self) -> list[str]:
        notes = []
        if self._threshold is not None:
            notes.append(f"Predicted {self._positive} from a probability of {self._threshold:g} up.")
        return notes

    def _columns(self, scores: np.ndarray) -> list[Any]:
        if not self._classes:
            return [scores[:, 0]]
        chances = probabilities(scores)
        ranked = chances.copy()
        if self._threshold is not None:
            place = self._classes.index(self._positive)
            ranked[:, place] = np.where(chances[:, place] >= self._threshold, 2, -1)
        return [np.array(self._classes, dtype=object)[ranked.argmax(axis=1)], *chances.T]
