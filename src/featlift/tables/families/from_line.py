"""Families that fit what a straight line leaves, as the second step of boosting from a linear model."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from featlift.linear.blend import blend
from featlift.losses.base import Loss
from featlift.losses.targets import Targets
from featlift.losses.tweedie import LogLink
from featlift.model.block import Block, summed_scores
from featlift.tables.streaming.refinement import GradientAccumulator, Refinable, Totals
from featlift.tables.training import TableTraining
from featlift.training.family import Family
from featlift.training.stacking import Candidate, Stack


@dataclass(frozen=True, kw_only=True)
class Correction(Family):
    """Under the losses in `from_line`, each candidate is the training's line plus a correction."""

    from_line: tuple[type[Loss], ...] = (LogLink,)

    @abstractmethod
    def fit_rest(self, training: TableTraining, stack: Stack) -> list[Candidate]:
        """As `fit`, on targets whose offsets hold the line."""

    def fit(self, training: TableTraining, stack: Stack) -> list[Candidate]:
        if not (training.line and isinstance(training.targets.loss, self.from_line)):
            return self.fit_rest(training, stack)
        return [_with_line(training, found) for found in self.fit_rest(training.after_line, stack)]


def _with_line(training: TableTraining, correction: Candidate) -> Candidate:
    """A correction is calibrated before it joins the line: a Newton step may be far too long."""
    line = training.line
    assert line is not None
    fit = blend([correction.held_out], training.after_line.scored)
    whole = line + correction.rescaled(fit.weights[0], fit.bias)
    correction = replace(correction, blocks=whole.blocks, bias=whole.bias, held_out=whole.held_out)
    if not isinstance(correction, Refinable):
        return correction
    accumulator = partial(_after_line, line.blocks, line.bias, correction.accumulator)
    return replace(
        correction, accumulator=accumulator, refined=partial(_refined, training, correction.refined)
    )


def _refined(training: TableTraining, refined: Callable[[Totals], Candidate], totals: Totals) -> Candidate:
    return _with_line(training, refined(totals))


def _after_line(
    blocks: tuple[Block, ...],
    bias: np.ndarray,
    accumulator: GradientAccumulator,
    inputs: np.ndarray,
    targets: Targets,
) -> np.ndarray:
    return accumulator(inputs, targets.after(summed_scores(blocks, bias, inputs)))
