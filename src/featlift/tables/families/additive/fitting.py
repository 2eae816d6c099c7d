"""An additive model: ridge regression on columns and their linear splines (Hastie and Tibshirani 1986)."""

from dataclasses import dataclass

import numpy as np

from featlift.linear.ridge.held_out import rescaled_error
from featlift.losses.squared import Squared
from featlift.model.block import summed_scores
from featlift.tables.families.additive.design import Design
from featlift.tables.families.from_line import Correction
from featlift.tables.training import TableTraining
from featlift.training.stacking import Candidate, Stack

_PENALTIES = np.logspace(-3, 2.5, 9)
_HANDFUL, _LEAST_CLASS_ROWS = 14, 5


@dataclass(frozen=True, kw_only=True)
class Additive(Correction):
    """Categories and gaps come with either of its names."""

    names: tuple[str, ...] = ("columns", "windows")
    most_windows_per_column: int = 16
    most_windows: int = 192

    def fit_rest(self, training: TableTraining, stack: Stack) -> list[Candidate]:
        with_columns, with_windows = map(training.settings.wants, self.names)
        count = min(
            self.most_windows_per_column, self.most_windows // max(1, (training.encoder.levels == 0).sum())
        )
        count = max(count if with_windows else 1, 1 if with_columns else 2)
        design = Design.of(training, count, with_columns)
        if not len(design.block):
            return []
        fit = design.fit(training.linearised.targets[design.rows], _PENALTIES, rescaled_error)
        return [design.candidate(fit, training.n_scored)]


def is_handful(training: TableTraining) -> bool:
    """Whether leaving a row out takes away so much of its class that held-out scores point the wrong way."""
    return len(training) < _HANDFUL or int(np.bincount(training.targets.codes).max()) < _LEAST_CLASS_ROWS


def fit_handful(training: TableTraining) -> Candidate:
    """One Newton step of a linear model from the constant, with a fixed penalty."""
    design, targets, bias = Design.of(training), training.targets, training.targets.constant()
    penalty = np.array([0.05 if isinstance(targets.loss, Squared) else 0.5])
    step = design.candidate(design.fit(targets.after(bias).linearised(), penalty), 0)
    blocks, bias = step.blocks * bool(len(design.block)), bias + step.bias
    return Candidate(blocks, bias, summed_scores(blocks, bias, training.inputs[: training.n_scored]))
