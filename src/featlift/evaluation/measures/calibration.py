"""Whether probabilities mean what they say: Cox's (1958) slope and intercept, and bins of equal count."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import logit

from featlift.evaluation.measures.estimates import Estimate, Mean, Scored, equal_bins
from featlift.linear.glm import LinearFit, fit_glm
from featlift.losses.targets import Targets

_LEAST_CHANCE = 1e-12
_CASES_PER_BIN, _FEWEST_BINS, _MOST_BINS = 40, 3, 10
_LEAST_CASES = 5  # The mean of fewer would all but show them.


def slope_and_intercept(
    scored: Scored, chances: np.ndarray, is_positive: np.ndarray
) -> tuple[Estimate, Estimate]:
    """The slope is that of a logistic regression on the log odds, and the intercept is with a slope of 1.

    They are 1 and 0 for true probabilities. Where the classes do not overlap, no slope is the best.
    """
    if is_positive.all() or not is_positive.any():
        return Estimate(), Estimate()
    logits = logit(chances.clip(_LEAST_CHANCE, 1 - _LEAST_CHANCE))[:, None]
    targets = Targets.of_classes(is_positive, 2, scored.weights / scored.weights.mean())
    rarer, ones = min(is_positive, ~is_positive, key=np.count_nonzero), np.ones_like(logits)
    level = fit_glm(logits[:, :0], replace(targets, offsets=logits))
    intercept = scored.signed(Mean(float(level.bias[0]), _influences(ones, level), rarer))
    positives, negatives = logits[is_positive], logits[~is_positive]
    if positives.min() >= negatives.max() or positives.max() <= negatives.min():
        return Estimate(), intercept
    spread = float(logits.std())
    line = fit_glm(logits / spread, targets, penalty=1e-9)
    influences = _influences(np.hstack([ones, (logits - logits.mean()) / spread]), line)
    return scored.signed(Mean(float(line.weights[0, 0]) / spread, influences / spread, rarer)), intercept


def _influences(design: np.ndarray, fit: LinearFit) -> np.ndarray:
    """On the last coefficient. Leverage makes up for how far each case has pulled the fit to itself."""
    pulls = design @ np.linalg.pinv(design.T @ (design * fit.curvatures))
    leverages = np.einsum("nk,nk->n", pulls, design) * fit.curvatures[:, 0]
    return pulls[:, -1] * fit.residuals[:, 0] / np.sqrt(np.maximum(1 - leverages, 0.01))


def prediction_bins(predictions: np.ndarray) -> list[np.ndarray]:
    count = np.clip(len(predictions) // _CASES_PER_BIN, _FEWEST_BINS, _MOST_BINS)
    return [rows for rows in equal_bins(predictions, int(count)) if len(rows) >= _LEAST_CASES]


def calibration_bins(scored: Scored, predictions: np.ndarray, outcomes: np.ndarray) -> pd.DataFrame:
    """The mean prediction and the mean outcome in each bin, with the latter's 95% interval."""
    found = []
    for rows in prediction_bins(predictions):
        part = scored[rows]
        observed = (part.share if outcomes.dtype == bool else part.signed)(part.mean(outcomes[rows]))
        found.append(
            (len(rows), part.mean(predictions[rows]).value, observed.value, observed.low, observed.high)
        )
    return pd.DataFrame(found, columns=["cases", "predicted", "observed", "low", "high"])
