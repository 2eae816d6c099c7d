"""The default model for later rows: a level that is carried forward, and families blind to the time.

Random folds reward a family for remembering each date. So the level is fitted first, beside a linear model,
and the families fit what it leaves. Their shares come from a fit on the earlier rows that is judged on the
latest.
"""

from dataclasses import dataclass, replace

import numpy as np

from featlift.model.block import summed_scores
from featlift.parallel import thread_map
from featlift.tables.default import fit_default, wanted_stages, with_line
from featlift.tables.families import stages
from featlift.tables.families.additive.fitting import is_handful
from featlift.tables.families.additive.straight import continuation
from featlift.tables.time.clock import clocks
from featlift.tables.time.history import History
from featlift.tables.time.level import Level
from featlift.tables.training import TableTraining
from featlift.training.family import Family
from featlift.training.fit import Stages
from featlift.training.stacking import Candidate, Stack, Stacking
from featlift.training.validation import ValidationPlan

_ORIGIN = 0.75
_LEAST_JUDGING_ROWS = 20
# The shares are the priors, and only their sum is fitted.
_FIXED_SHARES = Stacking(sharpness=0, pull=1e9, least_share=0)


@dataclass(frozen=True, eq=False)
class LaterFit:
    """The fit on all rows, and the `forecasts` that earlier rows gave for the scored `latest` ones."""

    fit: Candidate
    latest: TableTraining
    forecasts: np.ndarray


@dataclass(frozen=True, eq=False)
class _Verdict:
    """What the latest rows say: which families and lookups hold, and how much of their confidence."""

    stages: Stages
    lapsed: set[tuple[int, str]]
    confidence: float
    forecasts: np.ndarray


def fit_for_later(training: TableTraining, time: int) -> LaterFit:
    hidden = clocks(training.inputs, training.encoder.levels, time)
    split = forward_split(training, time)
    verdict = _judge(*split, hidden, time) if split else None
    level = Level.of(training, hidden, time, verdict.lapsed if verdict else set())
    rest = training.after(level.blocks).without(hidden)
    fit = fit_default(rest, (verdict.stages, _FIXED_SHARES) if verdict else None)
    if verdict:
        fit = fit.rescaled(
            verdict.confidence, rest.scored.after(verdict.confidence * fit.held_out).constant()
        )
    history = History.of(training, time, level.curve, rest.scored.profiled(fit.held_out).after(fit.held_out))
    held_out = fit.held_out + summed_scores(
        level.blocks, np.zeros_like(fit.bias), training.inputs[: rest.n_scored]
    )
    whole = Candidate((*level.blocks, *fit.blocks, *history.carried_on()), fit.bias, held_out)
    if verdict is None or split is None:
        return LaterFit(whole, training, held_out)
    latest = split[1]
    return LaterFit(whole, latest, verdict.forecasts + history.misses(latest.n_scored))


def forward_split(training: TableTraining, time: int) -> tuple[TableTraining, TableTraining] | None:
    """The earlier rows and the latest, if there are enough to fit on the one and judge on the other."""
    earlier, later = ValidationPlan.settled(training.targets).forward(training.inputs[:, time], _ORIGIN)
    early, latest = training.subset(earlier), training.subset(later)
    can_fit = not is_handful(early) and np.ptp(early.targets.labels) > 0
    return (early, latest) if can_fit and len(later) >= _LEAST_JUDGING_ROWS else None


def _judge(early: TableTraining, latest: TableTraining, hidden: np.ndarray, time: int) -> _Verdict:
    """Fit each family on the early rows, calibrated as it will be on all, and stack them on the latest."""
    level = Level.of(early, hidden, time, set())
    if lapsed := level.lapsed(latest):
        level = Level.of(early, hidden, time, lapsed)
    given = latest.scores_of(level.blocks, np.zeros(early.targets.n_outputs), slice(latest.n_scored))
    early = with_line(early.after(level.blocks).without(hidden))
    first, *others = wanted_stages(early)
    stack, inputs = Stack(early.scored, stages.STACKING), latest.inputs[: latest.n_scored]
    families = [family for family in (*first, Line()) if family.supports(early)]

    def foresee(family: Family) -> list[np.ndarray]:
        scores = []
        for candidate in family.fit(early, stack):
            whole = stack.with_candidates([candidate]).whole
            scores.append(summed_scores(whole.blocks + continuation(early), whole.bias, inputs))
        return scores

    found = [
        (family, scores)
        for family, own in zip(families, thread_map(foresee, families), strict=True)
        for scores in own
    ]
    candidates = tuple(Candidate((), np.zeros(1), scores, family.prior) for family, scores in found)
    judged = Stack(latest.scored.after(given), stages.STACKING, candidates)
    kept = [
        replace(family, prior=weight)
        for (family, _), weight in zip(found, judged.weights, strict=True)
        if weight
    ]
    return _Verdict([kept, *others], lapsed, min(judged.weights.sum(), 1.0), given + judged.whole.held_out)


@dataclass(frozen=True, kw_only=True)
class Line(Family):
    """The line by itself, which often outlasts the others."""

    def fit(self, training: TableTraining, stack: Stack) -> list[Candidate]:
        return [training.line] if training.line else []
