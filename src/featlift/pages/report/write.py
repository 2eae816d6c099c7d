"""`report`: evaluate a model, and put the parts of its page together."""

from collections.abc import Sequence
from typing import Any

from sklearn.utils.validation import check_is_fitted

from featlift import progress
from featlift.atomic import PathLike, require_writable
from featlift.errors import quietly, require
from featlift.evaluation.cases import Cases
from featlift.evaluation.contenders import Fit
from featlift.evaluation.result import Evaluation
from featlift.evaluation.run import evaluate_cases
from featlift.evaluation.wording import tables
from featlift.model.estimator import BlockEstimator
from featlift.pages.page import write_page
from featlift.pages.panels import Panel, Table
from featlift.pages.report import opening, privacy
from featlift.pages.report.answers import answer_panels
from featlift.pages.report.class_plots import class_panels, confusion_table
from featlift.pages.report.explained import Explained
from featlift.pages.report.outcome_plots import number_panels, survival_panels, time_panels
from featlift.pages.report.reasons import signal_reasons, table_reasons
from featlift.pages.report.subject import Subject
from featlift.pages.report.whole_model import listing
from featlift.parallel import using_threads

_PANELS_IN_A_ROW = 3


def report(
    model: Any,
    X: Any,
    y: Any,
    path: PathLike,
    *,
    groups: Any = None,
    held_out: bool = False,
    positive: Any = None,
    target: str = "",
    show_rows: bool = False,
    sample_weight: Any = None,
    exposure: Any = None,
    by: Any = None,
    threshold: float | None = None,
) -> None:
    """Write one self-contained HTML page on a fitted model: what it does, how well, and why.

    The scores are those of `evaluate`. The page of a small or additive model is the whole model.

    Parameters
    ----------
    model : estimator
        One of featlift's, fitted or loaded.
    X : array-like, DataFrame or mne.Epochs
        A table or signals, as `fit` takes them.
    y : array-like of shape (n_cases,) or None
        Their outcomes. Epochs and windows bring their own.
    path : str or path-like
        The file to write. It is replaced whole or not at all.
    groups : array-like of shape (n_cases,), optional
        Marks cases that belong together. By default a column that identifies people does.
    held_out : bool, default=False
        The model never saw `X`, so score it as it is. Otherwise clones are cross-validated.
    positive : label, optional
        The class that the page speaks of. By default the second of two, unless the first is rare.
    target : str, optional
        What `y` is called. By default the name of a series.
    show_rows : bool, default=False
        Explain a few single cases, with their values. Otherwise the page explains only means over five or
        more people, and no row of `X` can be rebuilt from it.
    sample_weight : array-like of shape (n_cases,), optional
        How much each case counts, in the clones' fits and in the scores.
    exposure : float or array-like of shape (n_cases,), optional
        For a loss with a log link, what each outcome is a total over.
    by : str or array-like of shape (n_cases,), optional
        Also give the scores for each value of this column.
    threshold : float, optional
        Predict the positive class from this probability up.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from sklearn.datasets import load_diabetes
    >>> import featlift
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> model = featlift.SupportFeatureRegressor(interactions=0).fit(X, y)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     page = pathlib.Path(folder, "report.html")
    ...     featlift.report(model, X, y, page, target="progression")
    ...     "The whole model" in page.read_text(encoding="utf-8")
    True
    """
    kind = type(model).__name__
    require(isinstance(model, BlockEstimator), f"A report needs one of featlift's own models, not a {kind}.")
    check_is_fitted(model)
    require_writable(path)
    fits: list[Fit] = []
    with using_threads(model.n_jobs):
        cases = Cases.of(model, X, y, groups, sample_weight, exposure, by, held_out=held_out)
        result = evaluate_cases(model, cases, held_out, positive, threshold, fits=fits)
    write_report(model, cases, result, fits, path, target or str(getattr(y, "name", None) or ""), show_rows)


def write_report(
    estimator: Any,
    cases: Cases,
    result: Evaluation,
    fits: list[Fit],
    path: PathLike,
    target: str,
    show_rows: bool = False,
) -> None:
    """The page on a model whose evaluation on the cases is at hand, with the `fits` that it kept."""
    model, hidden = privacy.without_people(estimator.model_, cases, result.held_out)
    subject = Subject(estimator, model, cases, result, target)
    # Whatever is odd about the cases was heard when they were scored.
    with using_threads(estimator.n_jobs), quietly():
        progress.advance("explaining", 0, 1)
        explained = Explained.of(subject, fits)
        progress.advance("drawing", 0, 1)
        reasons = table_reasons(subject) if subject.is_table else signal_reasons(subject, explained)
        answers = answer_panels(subject, explained, show_rows)
    warnings = [privacy.scrubbed(message[:1].upper() + message[1:], hidden) for message in result.warnings]
    write_page(
        path,
        "report.html",
        title=f"A model of {target}" if target else "Model report",
        subject=subject,
        lead=[opening.purpose(subject), opening.performance(subject), *result.verdict],
        warnings=warnings,
        notes=[*result.notes, *opening.left_out(subject)],
        hidden=list(hidden),
        reasons=reasons,
        scores=_scores(subject),
        answers=answers,
        explained=explained,
        show_rows=show_rows,
        listing=listing(subject),
    )


def _scores(subject: Subject) -> dict[str, Sequence[Panel]]:
    result = subject.result
    draw = {"classes": class_panels, "survival": survival_panels}.get(result.outcome, number_panels)
    panels = draw(subject) + time_panels(subject)
    found = [
        Table(own.title, own.table, " ".join(own.sentences))
        for own in tables(result)
        if own.table is not None
    ]
    if result.confusion is not None and len(panels) < _PANELS_IN_A_ROW:
        panels.append(confusion_table(subject, result.confusion))
    elif result.confusion is not None:
        found.insert(1, confusion_table(subject, result.confusion))
    return {"pictures": panels, "tables": found}
