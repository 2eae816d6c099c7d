"""A model's report: what it does, how well, and why."""

from __future__ import annotations

from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from featlift import progress
from featlift.atomic import PathLike, require_writable
from featlift.errors import require
from featlift.evaluation.cases import Cases
from featlift.evaluation.comparison import Comparison, positive_class
from featlift.model.estimator import BlockEstimator
from featlift.pages import report_text
from featlift.pages.effect_plots import effect_pictures
from featlift.pages.page import write_page
from featlift.pages.reason_plots import case_pictures, importance_picture
from featlift.pages.score_plots import score_pictures
from featlift.pages.shape_plots import shape_pictures
from featlift.parallel import using_threads
from featlift.signals.events import class_named, labelled_like
from featlift.tables.schema.encoder import TableEncoder
from featlift.tables.schema.frames import as_table

_EXPLAINED_CASES = 200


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
) -> None:
    """Write one self-contained HTML page on a fitted model.

    Parameters
    ----------
    X, y : labelled data. For MNE epochs, `y` may be None.
    groups : marks rows that belong together, and so are left out together.
    held_out : says that the model never saw `X`, so it is scored on it directly. Otherwise the scores come
        from cross-validating a clone.
    positive : the class to detect; by default the second of two.
    target : what `y` is called; by default the name of a series.
    show_rows : show the values of the few cases that are explained. Otherwise the page holds no row of `X`.
    sample_weight : how much each row counts, in the clones' fits and in the scores.
    """
    kind = type(model).__name__
    require(isinstance(model, BlockEstimator), f"A report needs one of featlift's own models, not a {kind}.")
    check_is_fitted(model)
    require_writable(path)
    with using_threads(model.n_jobs):
        cases = _cases(model, X, y, groups, sample_weight)
        progress.advance("explaining", 0, 1)
        rows = np.sort(np.random.default_rng(0).permutation(len(cases))[:_EXPLAINED_CASES])
        explanation = model.explain(cases.take(rows))
        positive = positive if explanation.is_table else class_named(positive, model.model_)
        comparison = _comparison(model, cases, held_out, positive_class(cases.classes, positive))
        progress.advance("drawing", 0, 1)
        details = (
            effect_pictures(model, explanation)
            if explanation.is_table
            else shape_pictures(model, cases, explanation)
        )
    target = target or str(getattr(y, "name", None) or "")
    write_page(
        path,
        "report.html",
        title=f"A model of {target}" if target else "Model report",
        lead=report_text.opening(comparison, explanation, target),
        scores=comparison.table().rename_axis("").reset_index(),
        footnote=comparison.footnote,
        score_pictures=score_pictures(comparison),
        mistakes=report_text.mistakes(comparison),
        is_table=explanation.is_table,
        units=report_text.units(explanation),
        importance=importance_picture(explanation),
        details=details,
        rules=report_text.rules(model.model_),
        cases=case_pictures(explanation, cases.truth[rows], rows if show_rows else None),
        show_rows=show_rows,
        held_out=held_out,
    )


def _cases(model: Any, X: Any, y: Any, groups: Any, weights: Any) -> Cases:
    """The data in a form that can be cut into folds, with only the inputs that the model has."""
    encoder, classes = model.model_.encoder, model.model_.classes
    if isinstance(encoder, TableEncoder):
        X = as_table(X)
        X = X.rename(columns=str).filter(encoder.names) if encoder.named and hasattr(X, "columns") else X
    elif getattr(encoder, "is_image", False):
        X = np.asarray(X)
    else:
        X, y = labelled_like(X, y, model.model_)
    cases = Cases.of(X, y, groups, weights, is_regression=classes is None)
    return cases if classes is None else cases.among(classes)


def _comparison(model: Any, cases: Cases, held_out: bool, positive: int | None) -> Comparison:
    if not held_out:
        return Comparison.of(cases, cases.cross_validated(model), cases.method, positive)
    answers = model.predict(cases.X) if cases.classes is None else model.predict_proba(cases.X)
    return Comparison.of(cases, answers, "a held-out test", positive)
