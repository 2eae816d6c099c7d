"""Fit a model of a few readable rules, of which rows that the search did not see decide the number.

Rules are first searched on the labels, where each pays for the luck of its being picked. That finds a simple
truth, and nothing in noise. Where the default model beats both them and a constant on held-out rows, more is
there than a few rows can prove rule by rule. The rules then imitate that model: distillation, after Craven
and Shavlik (1996).
"""

from dataclasses import dataclass, replace

import numpy as np

from featlift.model.model import Model
from featlift.tables.rules.grid import Rule
from featlift.tables.rules.judging import Fold, Lead, Verdict
from featlift.tables.rules.later import lasting_rules
from featlift.tables.rules.lessons import Lesson
from featlift.tables.rules.limits import LEAST_ROWS, events_of
from featlift.tables.rules.search import Search
from featlift.tables.rules.teacher import skilled_teacher
from featlift.tables.rules.weighing import weighed
from featlift.tables.training import FOLDS, TableTraining
from featlift.training.outcomes import Numbers
from featlift.training.stacking import Candidate
from featlift.training.validation import ValidationPlan

_MOST_RULES = 100
# Folds are added until they hold so many events or groups with one; for intervals alone, so many rows.
_JUDGING_EVENTS, _INTERVAL_ROWS = 300, 200
# In standard errors: the lead of rules over a constant, and a teacher's over them that ends the judging.
_RULES_LEAD, _DECISIVE_LEAD = 1.0, 2.0
# A teacher that leads rules by less has little but its own noise to pass on.
_NATS_OVER_RULES = 3.0

_Split = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True, eq=False)
class SmallFit:
    """The model, and what `Outcome.finished` learns from: `scores` for the scored rows of `judged`.

    They are held out where they set intervals. A baseline hazard needs every row, under the model itself.
    """

    model: Model
    judged: TableTraining
    scores: np.ndarray


def fit_small(training: TableTraining) -> SmallFit:
    """At most `max_terms` rules."""
    most, labels = min(training.settings.max_terms or 0, _MOST_RULES), Lesson.of_labels(training)
    if len(training) < 2 * LEAST_ROWS or not labels.form.grid.lines:
        return _finished(labels, [], [])
    verdict, size = _judge(labels, skilled_teacher(training), most)
    lesson = verdict.lesson
    search = Search(lesson, np.ones(len(lesson.origins), bool), verdict.folds[0].rules(size))
    search.grow(size)
    if training.time is not None:
        rules, fold = lasting_rules(lesson, search.state.rules, training.time)
        return _finished(lesson, rules, [(fold, fold.search.state.scores[fold.rows])])
    return _finished(lesson, search.state.rules, [(fold, fold.scores(size)) for fold in verdict.folds])


def _judge(labels: Lesson, teacher: Candidate | None, most: int) -> tuple[Verdict, int]:
    """The folds of the lesson to learn from, and the number of rules that is earned."""
    training, splits = labels.training, _splits(labels.training)
    verdict = _judge_labels(labels, splits, most, teacher.held_out if teacher else None)
    if teacher is None:
        return verdict, verdict.size if verdict.lead.exceeds(_RULES_LEAD) else 0
    nats = verdict.lead_of(teacher.held_out).nats / verdict.share * len(training) / training.n_scored
    if nats > _NATS_OVER_RULES:
        verdict = _judge_imitation(Lesson.taught(training, teacher, nats), splits, most)
    return verdict, verdict.size


def _splits(training: TableTraining) -> list[_Split]:
    folds = ValidationPlan.settled(training.targets).folds(FOLDS, training.rng("judges"))
    return [(np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)) for fold in np.unique(folds)]


def _judge_labels(lesson: Lesson, splits: list[_Split], most: int, rival: np.ndarray | None) -> Verdict:
    """Folds are added only while the matter is open."""
    verdict, is_event = Verdict(()), events_of(lesson.targets)
    units = lesson.origins if lesson.targets.groups is None else lesson.targets.groups
    for split in splits:
        fold = Fold(lesson, *split)
        fold.grow_in_stages(most, rival)
        verdict = Verdict((*verdict.folds, fold))
        judged = np.concatenate([own.rows for own in verdict.folds])
        has_enough = len(np.unique(units[judged][is_event[judged]])) >= _JUDGING_EVENTS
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
