"""What a study found, as plain records. Sentences, plots and pages are made from these."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from featlift.signals.layout import Layout
from featlift.study.design.cohort import EVERYONE
from featlift.study.inference.waves import Waves

UNDECIDED = "undecided"
PAPER_ACCURACY, PAPER_ALPHA = 0.75, 0.1


@dataclass(frozen=True)
class Method:
    correction: str
    alpha: float
    permutations: int
    levels: int
    between_subjects: bool


@dataclass(frozen=True, eq=False)
class CohortResult:
    """A tested subject, or all of them in a study between subjects.

    `counts` are the trials, or subjects, of each condition. `inflation` is the factor by which the variance
    was raised against drift, or None if the conditions were well mixed. `disagreeing_by_chance` is the number
    of trials that would disagree with their labels if all of those were right.
    """

    name: Any
    counts: tuple[int, int]
    blocks: int
    classifiers: int
    least_p_value: float
    inflation: float | None
    disagreeing_by_chance: float
    waves: Waves
    notes: tuple[str, ...]


@dataclass(frozen=True, eq=False, repr=False)
class StudyResult:
    """The fields of `EvokedStudy`, which describes them."""

    findings: pd.DataFrame
    intervals: pd.DataFrame
    across_subjects: pd.DataFrame
    shared_intervals: pd.DataFrame
    population: pd.DataFrame
    population_intervals: pd.DataFrame
    agreement: pd.DataFrame
    skipped: dict[Any, str]
    conditions: tuple[Any, Any]
    method: Method
    layout: Layout
    cohorts: tuple[CohortResult, ...]
    grand_average: Waves | None

    @property
    def waves(self) -> dict[Any, Waves]:
        """Each tested subject's by its name, and their grand average as "all"."""
        own = {cohort.name: cohort.waves for cohort in self.cohorts}
        return own if self.grand_average is None or EVERYONE in own else own | {EVERYONE: self.grand_average}
