"""Measures of predicted numbers, and of counts and amounts under their own deviance."""

import numpy as np
import pandas as pd

from featlift.evaluation.measures.base import Answers, Scorer
from featlift.evaluation.measures.calibration import calibration_bins, prediction_bins
from featlift.evaluation.measures.estimates import Estimate, Mean, Scored

LEVEL = 0.9  # Of the prediction intervals.


class NumberScorer(Scorer):
    outcome, loss, constant_name = "numbers", "rmse", "mean"

    def measures(self, scored: Scored, answers: Answers) -> dict[str, Estimate]:
        truth, errors = scored.truth, scored.truth - answers.predictions
        squared = scored.mean(errors**2)
        spread = scored.mean((truth - scored.mean(truth).value) ** 2 * bool(np.ptp(truth)))
        estimate = scored.amount(squared)
        found = {
            "rmse": Estimate(estimate.value**0.5, estimate.low**0.5, estimate.high**0.5),
            "mae": scored.amount(scored.mean(abs(errors))),
            "r2": scored.amount(squared / spread).complement(),
        }
        if answers.bounds is not None:
            lows, highs = answers.bounds.T
            found["coverage"] = scored.share(scored.mean((lows <= truth) & (truth <= highs)))
            found["interval_width"] = scored.amount(scored.mean(highs - lows))
        return found

    def mean_loss(self, scored: Scored, answers: Answers) -> Mean:
        return scored.mean((scored.truth - answers.predictions) ** 2)

    def constant(self, scored: Scored) -> Answers:
        targets = scored.targets
        return Answers(targets.loss.inverse_link(targets.with_offsets(targets.constant()))[:, 0])

    def tables(self, scored: Scored, answers: dict[str, Answers]) -> dict[str, pd.DataFrame]:
        predictions = next(iter(answers.values())).predictions
        table = calibration_bins(scored, predictions, scored.truth)

        deciles = [np.quantile(scored.truth[rows], [0.1, 0.9]) for rows in prediction_bins(predictions)]
        table[["first_decile", "last_decile"]] = np.reshape(deciles, (-1, 2))
        return {"calibration": table}

    def columns(self, scored: Scored, answers: Answers) -> dict[str, np.ndarray]:
        found = {"truth": scored.truth, "prediction": answers.predictions}
        return (
            found
            if answers.bounds is None
            else found | {"low": answers.bounds[:, 0], "high": answers.bounds[:, 1]}
        )


class AmountScorer(NumberScorer):
    """For a loss with a log link. Predictions are totals over the exposure, and the constant is one rate."""

    outcome, loss = "amounts", "deviance"

    def measures(self, scored: Scored, answers: Answers) -> dict[str, Estimate]:
        deviance, whole = (self.mean_loss(scored, own) for own in (answers, self.constant(scored)))
        ratio = scored.mean(scored.truth) / scored.mean(answers.predictions)
        found = {
            "deviance": scored.amount(deviance),
            "deviance_explained": scored.amount(deviance / whole).complement()
            if np.ptp(scored.truth)
            else Estimate(),
            "observed_over_expected": scored.amount(ratio),
        }
        return found | super().measures(scored, answers)

    def mean_loss(self, scored: Scored, answers: Answers) -> Mean:
        scores = np.log(np.maximum(answers.predictions, 1e-300))[:, None]
        return scored.mean(2 * scored.targets.loss.value(scores, scored.targets.values))
