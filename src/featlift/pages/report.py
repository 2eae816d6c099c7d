"""A model's report: what it does, how well, and why."""

from __future__ import annotations

from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from featlift import progress
from featlift.atomic import PathLike, require_writable
from featlift.errors import require
from featlift.evaluation.cases import Cases
from featlift.evaluation.result import Evaluation
from featlift.evaluation.run import evaluate_cases
from featlift.model.estimator import BlockEstimator
from featlift.pages import report_text
from featlift.pages.effect_plots import effect_pictures
from featlift.pages.page import write_page
from featlift.pages.reason_plots import case_pictures, importance_picture
from featlift.pages.score_plots import score_pictures
from featlift.pages.shape_plots import shape_pictures
from featlift.parallel import using_threads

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
    exposure: Any = None,
) -> None:
    """Write one self-contained HTML page on a fitted model.

    Parameters
    ----------
    X, y : labelled data. For MNE epochs, `y` may be None.
    groups : marks rows that belong together, and so are left out together.
    held_out : says that the model never saw `X`, so it is scored on it directly. Otherwise the scores come
        from cross-validating a clone.
    positive : the class to detect; by default the second of two, unless the first is rare.
    target : what `y` is called; by default the name of a series.
    show_rows : show the values of the few cases that are explained. Otherwise the page holds no row of `X`.
    sample_weight : how much each row counts, in the clones' fits and in the scores.
    exposure : for a loss with a log link, what each outcome is a total over.
    """
    kind = type(model).__name__
    require(isinstance(model, BlockEstimator), f"A report needs one of featlift's own models, not a {kind}.")
    check_is_fitted(model)
    require_writable(path)
    with using_threads(model.n_jobs):
        cases = Cases.of(model, X, y, groups, sample_weight, exposure, held_out=held_out)
        result = evaluate_cases(model, cases, held_out, positive)
    write_report(model, cases, result, path, target or str(getattr(y, "name", None) or ""), show_rows)


def write_report(
    model: Any, cases: Cases, result: Evaluation, path: PathLike, target: str, show_rows: bool = False
) -> None:
    """The page on a model whose evaluation on the cases is at hand."""
    with using_threads(model.n_jobs):
        progress.advance("explaining", 0, 1)
        rows = np.sort(np.random.default_rng(0).permutation(len(cases))[:_EXPLAINED_CASES])
        explanation = model.explain(cases.take(rows))
        progress.advance("drawing", 0, 1)
        details = (
            effect_pictures(model, explanation)
            if explanation.is_table
            else shape_pictures(model, cases, explanation)
        )
    write_page(
        path,
        "report.html",
        title=f"A model of {target}" if target else "Model report",
        lead=report_text.opening(result, explanation, target),
        sections=result.sections(),
        score_pictures=score_pictures(result),
        mistakes=report_text.mistakes(result),
        is_table=explanation.is_table,
        units=report_text.units(explanation),
        importance=importance_picture(explanation),
        details=details,
        rules=report_text.rules(model.model_),
        cases=case_pictures(explanation, cases.truth[rows], rows if show_rows else None),
        show_rows=show_rows,
        held_out=result.held_out,
    )
