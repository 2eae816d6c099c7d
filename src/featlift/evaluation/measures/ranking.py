"""How well a probability ranks one class above the rest, at every threshold and over all of them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from featlift.evaluation.measures.estimates import Mean


@dataclass(frozen=True, eq=False)
class Ranking:
    """`levels` are the distinct probabilities, rising, and `places` has each case's among them.

    `hits` and `alarms` are the weights of the positive and the negative cases from each level up, then 0.
    """

    is_positive: np.ndarray
    weights: np.ndarray
    levels: np.ndarray
    places: np.ndarray
    hits: np.ndarray
    alarms: np.ndarray

    @classmethod
    def of(cls, chances: np.ndarray, is_positive: np.ndarray, weights: np.ndarray) -> Ranking:
        levels, places = np.unique(chances, return_inverse=True)
        by_level = (np.bincount(places, weights * kind) for kind in (is_positive, ~is_positive))
        hits, alarms = (np.append(0, own[::-1].cumsum())[::-1] for own in by_level)
        return cls(is_positive, weights, levels, places, hits, alarms)

    def auc(self) -> Mean:
        """The share of negatives that each positive outscores, and the reverse. Ties count half."""
        hits, alarms = (_ratio(own[:-1] + own[1:], 2 * own[0]) for own in (self.hits, self.alarms))
        positives = Mean.of(1 - alarms[self.places], self.weights * self.is_positive)
        negatives = Mean.of(hits[self.places], self.weights * ~self.is_positive)
        rarer = min(self.is_positive, ~self.is_positive, key=np.count_nonzero)
        return Mean(positives.value, positives.influences + negatives.influences, rarer)

    def average_precision(self) -> Mean:
        """The mean precision at the positives' own levels. A case also moves that of all those below it."""
        flagged = (self.hits + self.alarms)[:-1]
        precisions = self.hits[:-1] / flagged
        own = Mean.of(precisions[self.places], self.weights * self.is_positive)
        pulls = _ratio(-np.diff(self.hits) / flagged, self.hits[0])
        on_others = (
            self.is_positive * pulls.cumsum()[self.places] - (pulls * precisions).cumsum()[self.places]
        )
        return Mean(own.value, own.influences + self.weights * on_others, own.counted)

    def at(self, thresholds: np.ndarray) -> pd.DataFrame:
        """What comes of flagging the cases from each probability up.

        The net benefit is that of Vickers and Elkin (2006): hits, less false alarms at the threshold's odds.
        """
        firsts = np.searchsorted(self.levels, thresholds)
        hits, alarms = self.hits[firsts], self.alarms[firsts]
        misses, passes, total = self.hits[0] - hits, self.alarms[0] - alarms, self.hits[0] + self.alarms[0]
        odds = _ratio(thresholds, 1 - thresholds)
        columns = {
            "threshold": thresholds,
            "flagged": (hits + alarms) / total,
            "sensitivity": _ratio(hits, self.hits[0]),
            "specificity": _ratio(passes, self.alarms[0]),
            "precision": _ratio(hits, hits + alarms),
            "negative_predictive_value": _ratio(passes, passes + misses),
            "net_benefit": (hits - odds * alarms) / total,
            "net_benefit_of_all": (self.hits[0] - odds * self.alarms[0]) / total,
        }
        return pd.DataFrame(columns)

    def curve(self, count: int) -> pd.DataFrame:
        """About that many points of the ROC and precision-recall curves, evenly along the former."""
        passed = -np.nan_to_num(_ratio(self.hits, self.hits[0])) - np.nan_to_num(
            _ratio(self.alarms, self.alarms[0])
        )
        places = np.unique(np.searchsorted(passed, np.linspace(passed[0], 0, count)))
        points = self.at(np.append(self.levels, 2.0)[places[::-1]])
        return points[["sensitivity", "specificity", "precision"]]


def _ratio(parts: np.ndarray, wholes: np.ndarray | float) -> np.ndarray:
    """NaN where there is nothing to be a part of."""
    return parts / np.where(wholes > 0, wholes, np.nan)
