"""The libraries that the table models are measured against, each behind `fit` and `predict` on raw frames."""

from collections.abc import Callable
from typing import Any

import pandas as pd
from sklearn.compose import ColumnTransformer, make_column_selector
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC
from threadpoolctl import threadpool_info

import featlift

THREADS = max(pool["num_threads"] for pool in threadpool_info())


def text_columns(X: pd.DataFrame) -> list[str]:
    return list(X.select_dtypes(exclude=["number", "bool"]))


def as_peer_likes(name: str, X: pd.DataFrame) -> pd.DataFrame:
    """The frame in the form that a library needs. This conversion is not timed."""
    if name == "catboost":
        return X.fillna(dict.fromkeys(text_columns(X), "missing"))
    if name.startswith("lightgbm"):
        return X.astype(dict.fromkeys(text_columns(X), "category")).set_axis(range(X.shape[1]), axis=1)
    return X


def prepared(model: Any, is_scaled: bool = True) -> Any:
    numbers = make_pipeline(
        SimpleImputer(strategy="median", add_indicator=True), *[StandardScaler()] * is_scaled
    )
    columns = ColumnTransformer(
        [("numbers", numbers, make_column_selector(dtype_include=["number", "bool"]))],
        remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    )
    return make_pipeline(columns, model)


def _svc_search(X: pd.DataFrame) -> Any:
    grid = {"C": [0.1, 1, 10, 100], "gamma": [factor / X.shape[1] for factor in (0.03, 0.1, 0.3, 1, 3)]}
    return prepared(GridSearchCV(SVC(), grid, cv=3, n_jobs=THREADS))


def _catboost(X: pd.DataFrame) -> Any:
    from catboost import CatBoostClassifier

    return CatBoostClassifier(
        cat_features=text_columns(X), thread_count=THREADS, verbose=0, allow_writing_files=False
    )


def _lightgbm(X: pd.DataFrame, **settings: float) -> Any:
    from lightgbm import LGBMClassifier

    return LGBMClassifier(n_jobs=THREADS, verbose=-1, **settings)


def _ebm(X: pd.DataFrame) -> Any:
    from interpret.glassbox import ExplainableBoostingClassifier

    return ExplainableBoostingClassifier(n_jobs=THREADS)


CLASSIFIERS: dict[str, Callable[[pd.DataFrame], Any]] = {
    "featlift": lambda X: featlift.SupportFeatureClassifier(),
    "featlift_rows": lambda X: featlift.SupportFeatureClassifier(rows_per_center=1),
    "catboost": _catboost,
    "lightgbm": _lightgbm,
    "lightgbm_penalised": lambda X: _lightgbm(X, reg_lambda=1.0),
    "rf": lambda X: prepared(RandomForestClassifier(300, n_jobs=THREADS, random_state=0)),
    "svc_tuned": _svc_search,
    "ebm": _ebm,
}
