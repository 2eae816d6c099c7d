"""Whether random folds flatter a model of dated rows.

One more fit, on the earliest four fifths, answers for the rest. It has as many rows as a fold's fit and is
compared with the folds on the same cases, so that only the direction of time differs.
"""

import re
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from featlift.evaluation.cases import Cases
from featlift.evaluation.measures.base import Answers, Scorer
from featlift.evaluation.measures.estimates import Estimate
from featlift.evaluation.splits import FOLDS, Split, fault_of, split_of
from featlift.tables.schema.names import words_of

_LEAST_LATER_CASES = 20
_NAMES_A_BIRTH = re.compile(r"birth|born|\bdob\b")
# Clearly worse is by this many times the reach of a 95% interval, and by this part of a constant's loss.
_LEAST_EVIDENCE, _LEAST_LOSS = 1.25, 0.03


@dataclass(frozen=True)
class LaterRows:
    """The model's measures on the latest rows.

    Attributes
    ----------
    column : str
        The column of dates.
    start : str
        The first date of those rows.
    n_cases : int
    forward, in_folds : dict of Estimate
        From a fit on the earlier rows, and from the random folds.
    is_worse : bool
        Whether the former is clearly worse.
    answers : DataFrame
        Those of the fit on the earlier rows, as in `Evaluation`.
    """

    column: str
    start: str
    n_cases: int
    forward: dict[str, Estimate]
    in_folds: dict[str, Estimate]
    is_worse: bool
    answers: pd.DataFrame = field(repr=False, compare=False)


@dataclass(frozen=True, eq=False)
class LaterCheck:
    """The `split` of the cases by the dates at that `place`."""

    cases: Cases
    place: int
    split: Split

    @classmethod
    def of(cls, cases: Cases) -> LaterCheck | None:
        """If the cases have dates that allow it. Of several columns, the latest is the time of the row."""
        columns, encoded = cases.inputs.encoder.columns if cases.inputs.encoder else (), cases.inputs.encoded
        places = [
            place
            for place, column in enumerate(columns)
            if column.kind == "date"
            and not _NAMES_A_BIRTH.search(words_of(column.name))
            and np.isnan(encoded[:, place]).mean() < 0.2
        ]
        for place in sorted(places, key=lambda place: -np.nanmedian(encoded[:, place])):
            split = split_of(cases, *cases.plan.forward(encoded[:, place], 1 - 1 / FOLDS))
            is_large = len(split.scored) >= _LEAST_LATER_CASES and len(split.training) >= len(split.scored)
            if is_large and not fault_of(cases, split):
                return cls(cases, place, split)
        return None

    def judged(self, scorer: Scorer, forward: Answers, in_folds: Answers) -> LaterRows:
        """Both are answers for the split's scored cases."""
        inputs, scored = self.cases.inputs, self.cases.scored(self.split.scored)
        assert inputs.encoder
        gap = scored.signed(scorer.mean_loss(scored, forward) - scorer.mean_loss(scored, in_folds))
        of_constant = scorer.mean_loss(scored, scorer.constant(scored)).value
        is_worse = (
            gap.value > _LEAST_EVIDENCE * (gap.high - gap.value) and gap.value > _LEAST_LOSS * of_constant
        )
        column = inputs.encoder.columns[self.place]
        start = column.show(np.floor(inputs.encoded[self.split.scored, self.place].min()))
        measures = (scorer.measures(scored, answers) for answers in (forward, in_folds))
        answers = scorer.frame(scored, forward, self.split.scored)
        return LaterRows(
            column.name, start, len(scored), next(measures), next(measures), bool(is_worse), answers
        )
