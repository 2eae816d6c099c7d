"""A model's measures beside those of baselines."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from featlift.errors import require
from featlift.evaluation.baseline import linear_answers
from featlift.evaluation.cases import Cases
from featlift.evaluation.measures import TITLES, Estimate, measure

MODEL = "featlift"


@dataclass(frozen=True, eq=False)
class Comparison:
    """`answers` holds each contender's probabilities or numbers, the model's first."""

    cases: Cases
    answers: dict[str, np.ndarray]
    method: str
    positive: int | None

    @classmethod
    def of(
        cls, cases: Cases, answers: np.ndarray, method: str, positive: int | None, **others: np.ndarray
    ) -> Comparison:
        trivial = "mean" if cases.classes is None else "majority class"
        return cls(cases, {MODEL: answers, **others, trivial: cases.trivial()}, method, positive)

    @cached_property
    def measures(self) -> dict[str, dict[str, Estimate]]:
        return {name: measure(self.cases, answers, self.positive) for name, answers in self.answers.items()}

    @property
    def positive_name(self) -> str | None:
        classes = self.cases.classes
        return None if classes is None or self.positive is None else str(classes[self.positive])

    @property
    def footnote(self) -> str:
        note = "In brackets are 95% intervals."
        if self.cases.classes is None:
            return note
        whose = "means over the classes" if self.positive is None else f"for detecting {self.positive_name}"
        return f"{note} AUC, sensitivity and specificity are {whose}."

    def table(self) -> pd.DataFrame:
        """Text: a row for each measure, and a column for each contender."""
        return pd.DataFrame(self.measures).map(str).rename(index=TITLES)

    def lines(self) -> list[str]:
        heading = f"{self.method}, on {len(self.cases):,} cases:"
        table = self.table()
        cells = np.array([["", *table.columns], *table.reset_index().to_numpy()], dtype=str)
        padded = np.strings.ljust(cells, np.strings.str_len(cells).max(axis=0) + 3)
        return [heading, *("".join(row).rstrip() for row in padded), self.footnote]


def positive_class(classes: np.ndarray | None, name: Any) -> int | None:
    """The place of the class to detect: the one named, or else the second of two."""
    known = [] if classes is None else list(map(str, classes))
    if name is None:
        return 1 if len(known) == 2 else None
    require(str(name) in known, f"There is no class {name!r}. The classes are {known[:20]}.")
    return known.index(str(name))


def compare(estimator: Any, cases: Cases, is_signals: bool, positive: Any = None) -> Comparison:
    """Cross-validate the estimator and a linear model on the same folds."""
    place = positive_class(cases.classes, positive)
    answers = cases.cross_validated(estimator)
    return Comparison.of(cases, answers, cases.method, place, linear=linear_answers(cases, is_signals))
