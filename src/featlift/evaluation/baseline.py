"""The linear model that a result is set beside."""

from __future__ import annotations

import warnings
from dataclasses import replace

import numpy as np
from sklearn.compose import make_column_transformer
from sklearn.exceptions import ConvergenceWarning
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from featlift.evaluation.cases import Cases
from featlift.signals.inputs import as_signals
from featlift.tables.schema.encoder import TableEncoder
from featlift.tables.schema.frames import as_table

_MOST_CATEGORIES = 100


def linear_answers(cases: Cases, is_signals: bool) -> np.ndarray:
    """Cross-validate logistic or ridge regression on standardised numbers and one-hot categories."""
    if is_signals:
        inputs = as_signals(cases.X).values.reshape(len(cases), -1)
        is_category = np.zeros(inputs.shape[1], dtype=bool)
    else:
        encoder = TableEncoder.of(as_table(cases.X))
        inputs, is_category = encoder.encode(cases.X), encoder.levels > 0
    columns = make_column_transformer(
        (make_pipeline(SimpleImputer(keep_empty_features=True), StandardScaler()), ~is_category),
        (OneHotEncoder(handle_unknown="ignore", max_categories=_MOST_CATEGORIES), is_category),
    )
    linear = Ridge() if cases.classes is None else LogisticRegression(max_iter=300)
    # scikit-learn takes only some kinds of label.
    numbered = None if cases.classes is None else np.arange(len(cases.classes))
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return replace(cases, X=inputs, classes=numbered).cross_validated(
            make_pipeline(columns, linear), "cross-validating a linear model"
        )
