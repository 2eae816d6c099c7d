"""The answers of a model and of the linear baseline, for cases that they were not fitted on."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone
from sklearn.utils.validation import has_fit_parameter

from featlift.evaluation.baseline import fit_linear
from featlift.evaluation.cases import Cases
from featlift.evaluation.inputs import classes_of, core_of, fitted_model
from featlift.evaluation.measures.base import Answers
from featlift.evaluation.measures.numbers import LEVEL
from featlift.evaluation.splits import Split
from featlift.losses.classes import probabilities
from featlift.losses.cox import Cox

_REFERENCE_CASES = 300


class Fit(NamedTuple):
    """A fitted estimator, and the rows that it was `scored` on."""

    estimator: Any
    scored: np.ndarray


@dataclass(frozen=True, eq=False)
class Contenders:
    """They answer for some of the `cases`, and give survival at the `times`. Clones are kept in `fits`."""

    model: Any
    cases: Cases
    times: np.ndarray | None = None
    fits: list[Fit] | None = None

    def refitted(self, split: Split) -> Answers:
        """Of a clone of the model."""
        fitted = self._fitted_clone(split.training)
        answers = self.of_fitted(fitted, split.scored)
        if self.fits is not None:
            self.fits.append(Fit(fitted, split.scored))
        if self.times is None:
            return answers
        level = fitted.predict(self.cases.take(self._reference)).mean()
        return replace(answers, predictions=answers.predictions - level)

    def of_fitted(self, fitted: Any, rows: np.ndarray) -> Answers:
        cases = self.cases
        X = cases.X if np.array_equal(rows, np.arange(len(cases))) else cases.take(rows)
        if cases.classes is not None:
            return Answers(self._all_chances(fitted.predict_proba(X), classes_of(fitted)))
        if self.times is not None:
            return Answers(fitted.predict(X), survival=fitted.predict_survival(X, self.times))
        exposure = {} if cases.exposures is None else {"exposure": cases.exposures[rows]}
        own = fitted_model(fitted)
        bounds = fitted.predict_interval(X, LEVEL, **exposure) if own and own.intervals else None
        return Answers(np.asarray(fitted.predict(X, **exposure), float).reshape(len(rows)), bounds)

    def linear(self, split: Split, training: Cases | None = None) -> Answers:
        """The split's training rows are those of `training`, if they are other cases."""
        cases, training = self.cases, self.cases if training is None else training
        units = training.plan.units[split.training]
        has_groups = 1 < np.count_nonzero(np.bincount(units)) < len(units)
        targets = replace(training.targets[split.training], groups=units if has_groups else None)
        model = fit_linear(training.inputs.flat[split.training], training.inputs.levels, targets)
        scores = model.scores(cases.inputs.flat[split.scored])
        if cases.classes is not None:
            return Answers(probabilities(scores))
        if isinstance(model.loss, Cox):
            assert self.times is not None
            level = model.scores(cases.inputs.flat[self._reference]).mean()
            return Answers(scores[:, 0] - level, survival=model.loss.survival(scores, self.times))
        exposures = 1 if cases.exposures is None else cases.exposures[split.scored]
        return Answers(model.loss.prediction(scores)[:, 0] * exposures)

    @property
    def _reference(self) -> np.ndarray:
        """Each fit has its own baseline hazard, so all give hazard ratios against the same average case."""
        return np.arange(0, len(self.cases), 1 + len(self.cases) // _REFERENCE_CASES)

    def _fitted_clone(self, rows: np.ndarray) -> Any:
        cases, model = self.cases, clone(self.model)
        groups, weights, given = cases.targets.groups, cases.targets.weights[rows], {}
        if groups is not None and np.ptp(groups[rows]) and has_fit_parameter(core_of(model), "groups"):
            given["groups"] = groups[rows]
        if np.ptp(weights):
            given["sample_weight"] = weights
        if cases.exposures is not None:
            given["exposure"] = cases.exposures[rows]
        if cases.time is not None and not np.nanstd(cases.inputs.encoded[rows, cases.time]) > 0:
            core_of(model).time_column = None  # The first period alone shows no trend.
        step = f"{model.steps[-1][0]}__" if hasattr(model, "steps") else ""
        return model.fit(cases.take(rows), cases.labels(rows), **{step + key: given[key] for key in given})

    def _all_chances(self, chances: np.ndarray, known: np.ndarray | None) -> np.ndarray:
        """A class that the training cases lack gets the chance of half a case, for a finite log loss."""
        classes = self.cases.classes
        assert classes is not None and known is not None
        if len(known) == len(classes) and known.tolist() == classes.tolist():
            return chances
        places = {label: place for place, label in enumerate(classes.tolist())}
        whole = np.full((len(chances), len(classes)), 0.5 / len(self.cases))
        whole[:, [places[label] for label in known.tolist()]] = chances
        return whole / whole.sum(axis=1, keepdims=True)
