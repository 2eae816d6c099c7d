"""Measures of probabilities and of the classes that follow from them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from featlift.evaluation.measures.base import Answers, Scorer
from featlift.evaluation.measures.calibration import calibration_bins, slope_and_intercept
from featlift.evaluation.measures.estimates import Estimate, Mean, Scored
from featlift.evaluation.measures.ranking import Ranking
from featlift.model.decision import Decision

# A class is rare with under this part of an even share: 15% among two.
_RARE = 0.3
_OF_DECISIONS = ("accuracy", "sensitivity", "specificity", "precision")
_USUAL_ORDER = ("accuracy", "log_loss", "auc", "sensitivity", "specificity", "precision", "average_precision")
_RARE_ORDER = ("average_precision", "auc", "brier", "log_loss", "calibration_slope", "calibration_intercept")
_ROUND_THRESHOLDS = np.array([0.001, 0.002, 0.005, 0.01, 0.02, 0.03, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 0.9])
_CURVE_POINTS, _DECISION_POINTS, _MOST_CURVES = 200, 60, 30


def class_shares(scored: Scored, count: int) -> np.ndarray:
    return np.bincount(scored.truth, scored.weights, count) / scored.weights.sum()


def are_rare(shares: np.ndarray) -> np.ndarray:
    return (shares > 0) & (shares < _RARE / len(shares))


@dataclass(frozen=True, eq=False)
class ClassScorer(Scorer):
    """With no positive class, what speaks of one class is a mean over them all."""

    outcome, loss, constant_name = "classes", "log_loss", "majority class"

    classes: np.ndarray
    decision: Decision
    has_rare_class: bool = False

    def measures(self, scored: Scored, answers: Answers) -> dict[str, Estimate]:
        chances, truth, positive = answers.predictions, scored.truth, self.decision.positive
        predicted = self.decision.codes(chances)
        found = {
            "accuracy": scored.share(scored.mean(predicted == truth)),
            "log_loss": scored.amount(self.mean_loss(scored, answers)),
            "brier": scored.amount(scored.mean(self._squared_errors(chances, truth))),
        }
        by_class = [_of_class(scored, chances[:, code], predicted, code) for code in self._codes(scored)]
        is_constant = (chances == chances[0]).all()  # Then no other cases could change these three.
        for key in by_class[0]:
            mean = Mean.average([own[key] for own in by_class])
            is_fixed = is_constant and key in ("auc", "sensitivity", "specificity")
            found[key] = Estimate.exactly(mean.value) if is_fixed else scored.share(mean)
        if positive is None:
            del found["precision"]  # One class that is never predicted would leave the mean undefined.
        else:
            line = (
                (Estimate(),) * 2
                if is_constant
                else slope_and_intercept(scored, chances[:, positive], truth == positive)
            )
            found["calibration_slope"], found["calibration_intercept"] = line
        last = (*_OF_DECISIONS[1:], "accuracy")
        order = (*_RARE_ORDER, *last) if self.has_rare_class else (*_USUAL_ORDER, *_RARE_ORDER)
        return {key: found[key] for key in order if key in found}

    def mean_loss(self, scored: Scored, answers: Answers) -> Mean:
        own = answers.predictions[np.arange(len(scored)), scored.truth]
        return scored.mean(-np.log(np.maximum(own, 1e-15)))

    def constant(self, scored: Scored) -> Answers:
        return Answers(np.tile(class_shares(scored, len(self.classes)), (len(scored), 1)))

    def tables(self, scored: Scored, answers: dict[str, Answers]) -> dict[str, pd.DataFrame]:
        chances, positive = next(iter(answers.values())).predictions, self.decision.positive
        chosen = chances.argmax(axis=1) if positive is None else np.full(len(scored), positive)
        chosen_chances = chances[np.arange(len(scored)), chosen]
        found = {
            "confusion": self._confusion(scored.truth, self.decision.codes(chances)),
            "curves": self._curves(scored, chances),
            "calibration": calibration_bins(scored, chosen_chances, scored.truth == chosen),
        }
        if positive is None:
            return found
        rankings = {
            name: Ranking.of(own.predictions[:, positive], scored.truth == positive, scored.weights)
            for name, own in answers.items()
            if name != self.constant_name
        }
        thresholds = _thresholds(next(iter(rankings.values())), self.decision.threshold)
        return found | {"thresholds": thresholds, "decision_curve": _decision_curve(rankings, chosen_chances)}

    def columns(self, scored: Scored, answers: Answers) -> dict[str, np.ndarray]:
        predicted = self.decision.codes(answers.predictions)
        named = zip(self.classes, answers.predictions.T, strict=True)
        found = {"truth": self.classes[scored.truth], "prediction": self.classes[predicted]}
        return found | {f"probability_{name}": chances for name, chances in named}

    def _codes(self, scored: Scored) -> list[int]:
        """The classes that are spoken of, largest first."""
        if self.decision.positive is not None:
            return [self.decision.positive]
        sizes = np.bincount(scored.truth)
        return np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)].tolist()

    def _squared_errors(self, chances: np.ndarray, truth: np.ndarray) -> np.ndarray:
        if (positive := self.decision.positive) is not None:
            return (chances[:, positive] - (truth == positive)) ** 2
        errors = chances - (truth[:, None] == np.arange(len(self.classes)))
        return np.einsum("nk,nk->n", errors, errors)

    def _confusion(self, truth: np.ndarray, predicted: np.ndarray) -> pd.DataFrame:
        names, count = list(map(str, self.classes)), len(self.classes)
        counts = np.bincount(truth * count + predicted, minlength=count**2).reshape(count, count)
        return pd.DataFrame(counts, pd.Index(names, name="truth"), pd.Index(names, name="prediction"))

    def _curves(self, scored: Scored, chances: np.ndarray) -> pd.DataFrame:
        curves = {
            str(self.classes[code]): Ranking.of(chances[:, code], scored.truth == code, scored.weights).curve(
                _CURVE_POINTS
            )
            for code in sorted(self._codes(scored)[:_MOST_CURVES])
        }
        return pd.concat(curves, names=["class"]).reset_index("class").reset_index(drop=True)


def _of_class(scored: Scored, chances: np.ndarray, predicted: np.ndarray, code: int) -> dict[str, Mean]:
    is_positive, is_flagged = scored.truth == code, predicted == code
    ranking = Ranking.of(chances, is_positive, scored.weights)
    return {
        "auc": ranking.auc(),
        "average_precision": ranking.average_precision(),
        "sensitivity": scored.mean(is_flagged, among=is_positive),
        "specificity": scored.mean(~is_flagged, among=~is_positive),
        "precision": scored.mean(is_positive, among=is_flagged),
    }


def _thresholds(ranking: Ranking, own: float | None) -> pd.DataFrame:
    """The user's own, and the round ones that flag some cases, and other ones than the next does."""
    table = ranking.at(np.union1d(_ROUND_THRESHOLDS, [] if own is None else [own]))
    # Of the thresholds that miss nobody only the highest is of use.
    is_telling = table.flagged.between(0, 1, "neither") & (table.sensitivity.shift(-1) != 1)
    is_telling &= table.flagged != table.flagged.shift(-1)
    return table[is_telling | (table.threshold == own)].reset_index(drop=True)


def _decision_curve(rankings: dict[str, Ranking], chances: np.ndarray) -> pd.DataFrame:
    """Net benefits, up to where the model flags next to nobody. To flag nobody has a net benefit of 0."""
    end = np.clip(max(np.quantile(chances, 0.995), 3 * chances.mean()), 1e-3, 0.95)
    thresholds = np.linspace(0, end, _DECISION_POINTS + 1)[1:]
    tables = {name: ranking.at(thresholds) for name, ranking in rankings.items()}
    benefits = {name: table.net_benefit for name, table in tables.items()}
    return pd.DataFrame(
        {"threshold": thresholds, **benefits, "all": next(iter(tables.values())).net_benefit_of_all}
    )
