"""What the measures of every kind of outcome share."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd

from featlift.evaluation.measures.estimates import Estimate, Mean, Scored


@dataclass(frozen=True, eq=False)
class Answers:
    """A contender's answers for some cases.

    Attributes
    ----------
    predictions : ndarray of shape (cases, classes) or (cases,)
        Probabilities, expected values or log hazard ratios.
    bounds : ndarray of shape (cases, 2), optional
        Prediction intervals.
    survival : ndarray of shape (cases, times), optional
    """

    predictions: np.ndarray
    bounds: np.ndarray | None = None
    survival: np.ndarray | None = None

    def __getitem__(self, rows: np.ndarray) -> Answers:
        return Answers(**{name: own[rows] for name, own in vars(self).items() if own is not None})

    @classmethod
    def joined(cls, parts: list[Answers]) -> Answers:
        by_name = {name: [vars(part)[name] for part in parts] for name in vars(parts[0])}
        whole = {name: own for name, own in by_name.items() if all(each is not None for each in own)}
        return cls(**{name: np.concatenate(own) for name, own in whole.items()})


class Scorer(ABC):
    """How answers are judged for one kind of outcome.

    Attributes
    ----------
    outcome : str
        The kind's name.
    loss : str
        The key of the measure that decides between contenders.
    constant_name : str
        What the baseline that ignores the inputs is called.
    """

    outcome: ClassVar[str]
    loss: ClassVar[str]
    constant_name: ClassVar[str]

    @abstractmethod
    def measures(self, scored: Scored, answers: Answers) -> dict[str, Estimate]:
        """By their keys, with those first that say the most."""

    @abstractmethod
    def mean_loss(self, scored: Scored, answers: Answers) -> Mean:
        """The measure `loss`, or what rises with it."""

    @abstractmethod
    def constant(self, scored: Scored) -> Answers:
        """The best answers for these cases that ignore their inputs."""

    @abstractmethod
    def tables(self, scored: Scored, answers: dict[str, Answers]) -> dict[str, pd.DataFrame]:
        """Bins and curves, by their names in `Evaluation`. The model's `answers` come first."""

    @abstractmethod
    def columns(self, scored: Scored, answers: Answers) -> dict[str, np.ndarray]:
        """Each case's outcome and answer."""

    def frame(self, scored: Scored, answers: Answers, rows: np.ndarray) -> pd.DataFrame:
        """The `columns` and the weights, indexed by the cases' places."""
        return pd.DataFrame(self.columns(scored, answers), index=rows).assign(weight=scored.weights)
