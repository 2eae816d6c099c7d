"""What `evaluate` prints and `fit` reports on: an evaluation of the data file, or of a test file."""

from dataclasses import replace
from typing import Any

import pandas as pd

from featlift.cli.training import Prepared
from featlift.evaluation.cases import Cases
from featlift.evaluation.contenders import Fit
from featlift.evaluation.result import Evaluation
from featlift.evaluation.run import evaluate_cases
from featlift.io.naming import naming
from featlift.io.tables.account import WARNING
from featlift.io.tables.labelled_table import NO_GROUP
from featlift.io.tables.request import Rows


def score(prepared: Prepared, fits: list[Fit] | None = None) -> tuple[Cases, Evaluation]:
    """The cases that are scored, and the result. With a test file, the estimator must be fitted by now."""
    estimator, data, test = prepared.estimator, prepared.data, prepared.test
    decision = data.reading.positive or None, data.reading.threshold
    with naming(data.path):
        cases = training = _cases(estimator, data.rows, as_fitted=test is not None)
        if test is None:
            result = evaluate_cases(estimator, cases, False, *decision, fits=fits)
    if test is not None:
        with naming(test.path):
            cases = _cases(estimator, test.rows, as_fitted=True)
            result = evaluate_cases(estimator, cases, True, *decision, training)
    told = [line.removeprefix(WARNING) for line in data.account if line.startswith(WARNING)]
    warnings = list(dict.fromkeys([*told, *prepared.warnings, *result.warnings]))
    return cases, replace(result, notes=[*_notes(prepared), *result.notes], warnings=warnings)


def _cases(estimator: Any, rows: Rows, as_fitted: bool) -> Cases:
    X, y, groups, weights, exposures, by = rows
    return Cases.of(estimator, X, y, groups, weights, exposures, by, held_out=as_fitted)


def _notes(prepared: Prepared) -> list[str]:
    data, test, notes = prepared.data, prepared.test, []
    if test is None and data.blocks is not None:
        notes.append(
            f"The file is read in blocks, so these scores are of fits on a random {len(data.rows.y):,} "
            "of its rows. To score a fit on all of them, give --test."
        )
    if test is None:
        return notes
    if test.table and not test.table.is_whole:
        notes.append(f"These cases are a random sample of the {test.table.n_rows:,} in {test.path}.")
    if data.rows.weights is not None and test.rows.weights is None:
        notes.append(f"{test.path} has no weights, so its cases count alike.")
    # Other groups, such as the stretches of a recording, are only numbered within their file.
    has_named_groups = data.table is not None or bool(prepared.options.main.groups)
    if has_named_groups and data.rows.groups is not None and test.rows.groups is not None:
        names = pd.Series(test.rows.groups).drop_duplicates()
        is_shared = names.isin(data.rows.groups) & ~names.astype(str).str.startswith(NO_GROUP)
        if is_shared.any():
            notes.append(
                f"{is_shared.sum():,} of the {len(names):,} groups in {test.path} are in training too, "
                "so the scores do not hold for new groups."
            )
    return notes
