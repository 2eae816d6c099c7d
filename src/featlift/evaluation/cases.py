"""Labelled rows or signals, and their scores from models that did not see them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.utils.validation import has_fit_parameter

from featlift import progress
from featlift.errors import InputError, quietly, require
from featlift.losses.targets import Targets
from featlift.parallel import thread_map
from featlift.signals.inputs import as_signals
from featlift.signals.layout import Signals
from featlift.tables.schema.frames import as_table
from featlift.tables.schema.learning import identified_groups, learn_table
from featlift.training.labels import class_targets, number_targets
from featlift.training.validation import ValidationPlan

FOLDS = 5


@dataclass(frozen=True, eq=False)
class Cases:
    """`X` can be indexed by rows. Regression has no `classes`.

    `near` marks the cases that are too close to some left-out rows to be trained on, such as windows.
    """

    X: Any
    targets: Targets
    classes: np.ndarray | None
    near: Callable[[np.ndarray], np.ndarray] | None = None

    @classmethod
    def of(cls, X: Any, y: Any, groups: Any, weights: Any = None, *, is_regression: bool) -> Cases:
        """With no `groups`, a column that identifies people marks them, as it does in a fit."""
        groups, near = (X.groups_or(groups), X.near) if isinstance(X, Signals) else (groups, None)
        groups = identified_groups(X) if groups is None else groups
        if is_regression:
            return cls(X, number_targets(y, len(X), weights, groups), None, near)
        classes, targets = class_targets(y, len(X), weights, groups=groups)
        return cls(X, targets, classes, near)

    def among(self, classes: np.ndarray) -> Cases:
        """The same cases, numbered by a model's classes."""
        assert self.classes is not None
        places = {label: place for place, label in enumerate(classes.tolist())}
        unknown = [label for label in self.classes.tolist() if label not in places]
        require(not unknown, f"y holds {unknown[:5]}, but the model's classes are {list(places)[:20]}.")
        codes = np.array([places[label] for label in self.classes.tolist()])[self.truth]
        targets = Targets.of_classes(codes, len(classes), self.targets.weights, self.targets.groups)
        return Cases(self.X, targets, classes, self.near)

    def __len__(self) -> int:
        return len(self.targets)

    @cached_property
    def truth(self) -> np.ndarray:
        """Each case's class number, or its target."""
        return self.targets.values[:, 0] if self.classes is None else self.targets.codes

    def take(self, rows: np.ndarray) -> Any:
        return self.X.iloc[rows] if isinstance(self.X, pd.DataFrame) else self.X[rows]

    @cached_property
    def plan(self) -> ValidationPlan:
        """Groups, and copies of a case, stay together."""
        is_table = not isinstance(self.X, Signals) and np.ndim(self.X) == 2
        with quietly():  # Rows that differ only in an identifier are copies, as they are to a fit.
            inputs = learn_table(as_table(self.X)).inputs if is_table else as_signals(self.X).values
        return ValidationPlan.of(inputs, self.targets)

    @cached_property
    def folds(self) -> np.ndarray:
        return self.plan.folds(FOLDS, np.random.default_rng(0))

    @property
    def method(self) -> str:
        """How `cross_validated` scores, in words."""
        whole = "" if self.targets.groups is None else ", with whole groups left out"
        if not whole and self.plan.units.max() + 1 < len(self):
            whole = ", with copies left out together"
        return f"{self.folds.max() + 1}-fold cross-validation{whole}"

    def trivial(self) -> np.ndarray:
        """One answer for every case: the classes' shares, or the mean."""
        if self.classes is None:
            return np.full(len(self), self.targets.mean(self.truth))
        totals = np.bincount(self.truth, self.targets.weights, len(self.classes))
        return np.tile(totals / totals.sum(), (len(self), 1))

    def cross_validated(self, estimator: Any, stage: str = "cross-validating") -> np.ndarray:
        """Probabilities or predicted numbers, each from a clone that was fitted on the other folds."""
        require(len(self) > 2, f"Cross-validation needs 3 or more cases, not {len(self)}.")
        answers, count = self.trivial(), self.folds.max() + 1
        finished: list[int] = []

        def score(fold: int) -> None:
            progress.advance(stage, len(finished), count)
            left_out = np.flatnonzero(self.folds == fold)
            with progress.listening(lambda *_: None), quietly():
                is_avoided = self.near(left_out) if self.near else self.folds == fold
                require(
                    not is_avoided.all(),
                    "Every window is near a left-out one. Use larger groups, or a longer recording.",
                )
                fitted = self._fitted(estimator, np.flatnonzero(~is_avoided))
                answers[left_out] = self._answers(fitted, self.take(left_out))
            finished.append(fold)

        thread_map(score, range(count))
        return answers

    def _fitted(self, estimator: Any, rows: np.ndarray) -> Any:
        if self.classes is not None and not np.ptp(self.truth[rows]):
            unit = "cases" if self.targets.groups is None else "groups"
            raise InputError(
                f"Leaving out a fold leaves only the class {self.classes.tolist()[self.truth[rows[0]]]!r}. "
                f"To cross-validate, the other classes need 2 or more {unit}."
            )
        y = self.truth[rows] if self.classes is None else self.classes[self.truth[rows]]
        groups, weights, given = self.targets.groups, self.targets.weights, {}
        if groups is not None and np.ptp(groups[rows]) and has_fit_parameter(estimator, "groups"):
            given["groups"] = groups[rows]
        if np.ptp(weights):
            step = f"{estimator.steps[-1][0]}__" if hasattr(estimator, "steps") else ""
            given[f"{step}sample_weight"] = weights[rows]
        return clone(estimator).fit(self.take(rows), y, **given)

    def _answers(self, fitted: Any, X: Any) -> np.ndarray:
        if self.classes is None:
            return fitted.predict(X)
        # A class that the other folds lack gets the chance of half a case, so the log loss stays finite.
        chances = np.full((len(X), len(self.classes)), 0.5 / len(self))
        places = {label: place for place, label in enumerate(self.classes.tolist())}
        chances[:, [places[label] for label in fitted.classes_.tolist()]] = fitted.predict_proba(X)
        return chances / chances.sum(axis=1, keepdims=True)
