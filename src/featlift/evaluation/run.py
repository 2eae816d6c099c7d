"""`evaluate`: fit what has to be fitted, and measure it all."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import is_classifier, is_regressor
from sklearn.utils.validation import check_is_fitted

from featlift import progress
from featlift.errors import InputError, quietly, require, warn
from featlift.evaluation.baseline import LINEAR
from featlift.evaluation.cases import Cases
from featlift.evaluation.contenders import Contenders, Fit
from featlift.evaluation.inputs import core_of, fitted_model, is_ours
from featlift.evaluation.later import LaterCheck
from featlift.evaluation.measures.base import Answers, Scorer
from featlift.evaluation.measures.classes import ClassScorer, are_rare, class_shares
from featlift.evaluation.measures.estimates import Scored
from featlift.evaluation.measures.numbers import AmountScorer, NumberScorer
from featlift.evaluation.measures.survival import SurvivalScorer
from featlift.evaluation.notes import notes_on
from featlift.evaluation.result import Evaluation, Subgroup
from featlift.evaluation.splits import Scheme, Split, cross_validation, forward, require_fits, split_of
from featlift.model.decision import Decision
from featlift.parallel import thread_map, using_threads
from featlift.signals.events import class_named

_LEAST_CASES_FOR_OWN_BASELINE = 30


def evaluate(
    model: Any,
    X: Any,
    y: Any = None,
    *,
    groups: Any = None,
    held_out: bool = False,
    by: Any = None,
    sample_weight: Any = None,
    exposure: Any = None,
    positive: Any = None,
    threshold: float | None = None,
) -> Evaluation:
    """Measure a model on cases that it was not fitted on, beside a linear model and a constant.

    Clones of the model are cross-validated in five folds or, if it has a `time_column`, scored forward in
    time. Groups, copies of a row and overlapping windows are never on both sides of a split.

    Parameters
    ----------
    model : estimator
        One of featlift's, or any regressor or classifier with probabilities. It is left as it is.
    X : array-like, DataFrame or mne.Epochs
        A table or signals, as `fit` takes them.
    y : array-like of shape (n_cases,), optional
        Their outcomes. Epochs and windows bring their own.
    groups : array-like of shape (n_cases,), optional
        Marks cases that belong together. By default a column that identifies people does.
    held_out : bool, default=False
        The model is fitted and never saw `X`, so score it as it is.
    by : str or array-like of shape (n_cases,), optional
        Also give the measures for each value of this column.
    sample_weight : array-like of shape (n_cases,), optional
        How much each case counts, in the fits and in the measures.
    exposure : float or array-like of shape (n_cases,), optional
        For a loss with a log link, what each outcome is a total over.
    positive : label, optional
        The class to detect. By default the second of two, unless the first is rare and there is no
        `threshold`.
    threshold : float, optional
        Predict that class from this probability up, in place of the most probable one.

    Returns
    -------
    Evaluation
        It prints as ``featlift evaluate`` does, and its `to_dict` is that command's JSON.

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> import featlift
    >>> X, y = load_breast_cancer(return_X_y=True, as_frame=True)
    >>> result = featlift.evaluate(featlift.SupportFeatureClassifier(), X, y)
    >>> result.method
    '5-fold cross-validation'
    >>> result.measures["featlift"]["auc"].low > 0.95
    True
    """
    can_answer = hasattr(model, "__sklearn_tags__") and not isinstance(model, type)
    can_answer = can_answer and (
        hasattr(model, "predict_proba" if is_classifier(model) else "predict_survival") or is_regressor(model)
    )
    require(can_answer, f"{model!r:.80} is no estimator that gives probabilities, numbers or survival.")
    if held_out:
        check_is_fitted(model)
    with using_threads(getattr(core_of(model), "n_jobs", None)):
        cases = Cases.of(model, X, y, groups, sample_weight, exposure, by, held_out=held_out)
        result = evaluate_cases(model, cases, held_out, positive, threshold)
    for message in result.warnings:
        warn(message)
    return result


def evaluate_cases(
    model: Any,
    cases: Cases,
    held_out: bool = False,
    positive: Any = None,
    threshold: float | None = None,
    training: Cases | None = None,
    fits: list[Fit] | None = None,
) -> Evaluation:
    """For held-out cases, the linear model is fitted on the model's `training`, if that is known.

    The clones of a signal model are added to `fits`, so that each can explain what it did not see.
    """
    if (own := fitted_model(model)) and cases.inputs.encoder is None and positive is not None:
        positive = class_named(positive, own)
    decision = Decision.of(cases.classes, positive, threshold)
    if held_out:
        everything = split_of(cases, np.arange(0), np.arange(len(cases)))
        scheme = Scheme("a held-out test", [everything])
    else:
        scheme = cross_validation(cases) if cases.time is None else forward(cases)
        require_fits(cases, scheme)
    rows = np.sort(scheme.rows)
    scored = cases.scored(rows)
    scorer = _scorer(cases, scored, decision, is_chosen=positive is not None or threshold is not None)
    contenders = Contenders(
        model, cases, getattr(scorer, "times", None), None if cases.inputs.encoder else fits
    )

    name = "featlift" if is_ours(core_of(model)) else "model"
    answer = (lambda split: contenders.of_fitted(model, split.scored)) if held_out else contenders.refitted
    jobs = {name: _Job(scheme, answer)}
    check = None if held_out or cases.time is not None else LaterCheck.of(cases)
    if check:
        jobs["later"] = _Job(Scheme("", [check.split]), contenders.refitted)
    if linear := (_held_out_baseline(contenders, training) if held_out else _Job(scheme, contenders.linear)):
        jobs[LINEAR] = linear
    answers, heard = _run(jobs, "scoring" if held_out else "cross-validating")
    later = None
    if check:
        in_folds = answers[name][np.searchsorted(rows, check.split.scored)]
        later = check.judged(scorer, answers.pop("later"), in_folds)
    answers[scorer.constant_name] = scorer.constant(scored)

    result = _measured(cases, rows, scorer, answers, scheme.method)
    # Each clone repeats, of its own part, what was said of the whole.
    warnings = {message.partition(". ")[0]: message for message in reversed([*cases.warnings, *heard])}
    result = replace(result, later=later, held_out=held_out, warnings=list(warnings.values())[::-1])
    return replace(result, notes=notes_on(result, model, cases, training))


class _Job(NamedTuple):
    """One contender's answers, split by split."""

    scheme: Scheme
    answer: Callable[[Split], Answers]


def _held_out_baseline(contenders: Contenders, training: Cases | None) -> _Job | None:
    """With nothing else to learn from, it is cross-validated on the held-out cases, if they allow that."""
    cases = contenders.cases
    if training is not None:
        split = Split(*(np.flatnonzero(own.targets.weights) for own in (training, cases)))
        return _Job(Scheme("", [split]), partial(contenders.linear, training=training))
    if len(cases) < _LEAST_CASES_FOR_OWN_BASELINE:
        return None
    try:
        scheme = cross_validation(cases)
        require_fits(cases, scheme)
    except InputError:
        return None
    return _Job(scheme, contenders.linear)


def _run(jobs: dict[str, _Job], stage: str) -> tuple[dict[str, Answers], list[str]]:
    """Each job's answers in the order of the cases, and the warnings of the first fit."""
    tasks = [(name, split) for name, job in jobs.items() for split in job.scheme.splits]
    finished: list[str] = []

    def work(task: tuple[str, Split]) -> tuple[Answers, list[str]]:
        progress.advance(stage, len(finished), len(tasks))
        with progress.listening(lambda *_: None), quietly() as heard:
            answers = jobs[task[0]].answer(task[1])
        finished.append(task[0])
        return answers, heard

    results, found = thread_map(work, tasks), {}
    for name, job in jobs.items():
        parts = [answers for (owner, _), (answers, _) in zip(tasks, results, strict=True) if owner == name]
        found[name] = Answers.joined(parts)[np.argsort(job.scheme.rows)]
    return found, results[0][1]


def _scorer(cases: Cases, scored: Scored, decision: Decision, is_chosen: bool) -> Scorer:
    if cases.targets.durations is not None:
        return SurvivalScorer.of(scored)
    if cases.classes is None:
        return AmountScorer() if cases.targets.loss.takes_exposure else NumberScorer()
    rare = are_rare(class_shares(scored, len(cases.classes)))
    if len(rare) == 2 and rare[0] and not is_chosen:
        decision = Decision(positive=0)
    return ClassScorer(cases.classes, decision, bool(rare.any()))


def _measured(
    cases: Cases, rows: np.ndarray, scorer: Scorer, answers: dict[str, Answers], method: str
) -> Evaluation:
    scored, own = cases.scored(rows), next(iter(answers.values()))
    measures = dict(zip(answers, thread_map(partial(scorer.measures, scored), answers.values()), strict=True))
    own_loss, *losses = (scorer.mean_loss(scored, each) for each in answers.values())
    gaps = {
        name: scored.signed(own_loss - loss) for name, loss in zip(list(answers)[1:], losses, strict=True)
    }
    parts = dict(cases.subgroups.among(rows)) if cases.subgroups else {}
    subgroups = {
        label: Subgroup(len(part), scorer.measures(scored[part], own[part])) for label, part in parts.items()
    }
    details: dict[str, Any] = scorer.tables(scored, answers)
    if isinstance(scorer, SurvivalScorer):
        details["horizon"] = float(scorer.times[-1])
    if isinstance(scorer, ClassScorer):
        names, place = list(map(str, scorer.classes)), scorer.decision.positive
        details["shares"] = dict(zip(names, class_shares(scored, len(names)).tolist(), strict=True))
        details["positive"] = None if place is None else names[place]
        details |= {"threshold": scorer.decision.threshold, "has_rare_class": scorer.has_rare_class}
    return Evaluation(
        outcome=scorer.outcome,
        method=method,
        n_cases=len(rows),
        n_units=scored.count_units(),
        measures=measures,
        loss=scorer.loss,
        gaps=gaps,
        answers=scorer.frame(scored, own, rows),
        by=cases.subgroups.name if cases.subgroups else None,
        subgroups=subgroups,
        **details,
    )
