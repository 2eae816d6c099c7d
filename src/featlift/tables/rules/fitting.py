"""Fit a model of a few readable rules, of which rows that the search did not see decide the number.

Rules are first searched on the labels, where each pays for the luck of its being picked. That finds a simple
truth, and nothing in noise. Where the default model beats both them and a constant on held-out rows, more is
there than a few rows can prove rule by rule. The rules then imitate that model: distillation, after Craven
and Shavlik (1996).
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from featlift.model.model import Model
from featlift.tables.families.additive.fitting import is_handful
from featlift.tables.rules.grid import Rule
from featlift.tables.rules.judging import Fold, Lead, Verdict, lead_between
from featlift.tables.rules.later import lasting_rules
from featlift.tables.rules.lessons import Lesson, least_noise
from featlift.tables.rules.limits import LEAST_ROWS, events_of
from featlift.tables.rules.noise import noise_of, robust
from featlift.tables.rules.search import Search
from featlift.tables.rules.weighing import weighed
from featlift.tables.time.clock import clocks
from featlift.tables.training import FOLDS, TableTraining
from featlift.training.outcomes import Numbers
from featlift.training.stacking import Candidate
from featlift.training.validation import ValidationPlan

_MOST_RULES = 100
# More rows than this prove their rules without a teacher.
_MOST_TAUGHT_ROWS = 8000
# Folds are added until they hold so many events; or, for intervals alone, so many rows.
_JUDGING_EVENTS, _INTERVAL_ROWS = 300, 200
_FIRST_LATER_SHARE = 0.75
# In standard errors: the lead of rules over a constant, that of the teacher, and its lead over those rules.
_RULES_LEAD, _TEACHER_LEAD, _LEAD_OVER_RULES, _DECISIVE_LEAD = 1.0, 2.1, 0.0, 2.0

_Split = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True, eq=False)
class SmallFit:
    """The model, and what `Outcome.finished` learns from: `scores` for the scored rows of `judged`.

    They are held out where they set intervals. A baseline hazard needs every row, under the model itself.
    """

    model: Model
    judged: TableTraining
    scores: np.ndarray


def fit_small(training: TableTraining, teach: Callable[[], Candidate]) -> SmallFit:
    """At most `max_terms` rules. `teach` fits the default model."""
    most, labels = min(training.settings.max_terms or 0, _MOST_RULES), Lesson.of_labels(training)
    if len(training) < 2 * LEAST_ROWS or not labels.form.grid.lines:
        return _finished(labels, [], [])
    if training.time is not None:
        return _fit_for_later(labels, training.time, most)
    teacher = teach() if len(training) <= _MOST_TAUGHT_ROWS and not is_handful(training) else None
    rival = teacher.held_out if teacher and _has_skill(training, teacher) else None
    splits = _splits(training)
    verdict = _judge_labels(labels, splits, most, rival)
    if teacher and rival is not None and (lead := verdict.lead_of(rival)).exceeds(_LEAD_OVER_RULES):
        nats = lead.nats / verdict.share * len(training) / training.n_scored
        verdict = _judge_imitation(Lesson.taught(training, teacher, nats), splits, most)
    is_earned = rival is not None or verdict.lead.exceeds(_RULES_LEAD)
    lesson, size = verdict.lesson, verdict.size if is_earned else 0
    search = Search(lesson, np.ones(len(lesson.origins), bool), verdict.folds[0].rules(size))
    search.grow(size)
    return _finished(lesson, search.state.rules, [(fold, fold.scores(size)) for fold in verdict.folds])


def _has_skill(training: TableTraining, teacher: Candidate) -> bool:
    scores = teacher.held_out
    scored = robust(training.scored.profiled(scores), scores)
    noise, constant = max(noise_of(scored, scores), least_noise(scored)), 0 * scores + scored.constant()
    return lead_between(scored, scores, constant, noise).exceeds(_TEACHER_LEAD)


def _splits(training: TableTraining) -> list[_Split]:
    folds = ValidationPlan.settled(training.targets).folds(FOLDS, training.rng("judges"))
    return [(np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)) for fold in np.unique(folds)]


def _judge_labels(lesson: Lesson, splits: list[_Split], most: int, rival: np.ndarray | None) -> Verdict:
    """Folds are added only while the matter is open."""
    verdict, is_event = Verdict(()), events_of(lesson.targets)
    for split in splits:
        fold = Fold(lesson, *split)
        fold.grow_in_stages(most, rival)
        verdict = Verdict((*verdict.folds, fold))
        has_enough = sum(is_event[own.rows].sum() for own in verdict.folds) >= _JUDGING_EVENTS
        rival_lead = Lead() if rival is None else verdict.lead_of(rival)
        is_rival_out = rival is None or not rival_lead.exceeds(-1)
        if rival_lead.exceeds(_DECISIVE_LEAD) or (has_enough and is_rival_out):
            break
    return verdict


def _judge_imitation(lesson: Lesson, splits: list[_Split], most: int) -> Verdict:
    """The teacher's answers hold little noise, so one fold judges well."""
    wanted = _INTERVAL_ROWS if isinstance(lesson.training.outcome, Numbers) else 0
    count = 1 + np.searchsorted(np.cumsum([len(judging) for _, judging in splits]), wanted)
    folds = tuple(Fold(lesson, *split) for split in splits[:count])
    for fold in folds:
        fold.grow(most)
    return Verdict(folds)


def _fit_for_later(lesson: Lesson, time: int, most: int) -> SmallFit:
    training = lesson.training
    split = ValidationPlan.settled(training.targets).forward(training.inputs[:, time], _FIRST_LATER_SHARE)
    fold = Fold(lesson, *split)
    fold.grow_in_stages(most)
    rules, scores, lead = lasting_rules(fold, clocks(training.inputs, training.encoder.levels, time))
    if not lead.exceeds(_RULES_LEAD):
        rules, scores = [], fold.scores(0)
    return _finished(lesson, lesson.support.held(rules, lesson.form.grid), [(fold, scores)])


def _finished(lesson: Lesson, rules: list[Rule], held_out: list[tuple[Fold, np.ndarray]]) -> SmallFit:
    training, model = lesson.training, weighed(lesson, rules)
    if not (held_out and isinstance(training.outcome, Numbers)):
        shift, scale = training.outcome.score_unit
        scores = model.scores_of_encoded(training.inputs[: training.n_scored])
        return SmallFit(model, training, (scores - shift) / scale)
    scores = np.full((len(training), 1), np.nan)
    for fold, own in held_out:
        is_real = fold.rows < lesson.n_real
        scores[lesson.origins[fold.rows[is_real]]] = own[is_real] + fold.search.level
    judged = replace(training, origins=np.arange(len(training))).subset(np.flatnonzero(~np.isnan(scores)))
    return SmallFit(model, judged, scores[judged.origins[: judged.n_scored]])
