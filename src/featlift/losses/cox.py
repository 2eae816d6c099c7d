"""Proportional hazards (Cox 1972), with tied times after Efron (1977).

Given the baseline hazard, the partial likelihood is Poisson's for the events, with each row's cumulative
hazard as its exposure. That is a sum over rows like any other loss. Fits alternate between the scores and the
baseline.
"""

from dataclasses import dataclass, field
from functools import partial

import numpy as np

from featlift.errors import require
from featlift.losses.tweedie import LogLink, poisson_deviance

# The exposure of a row that left before the first event.
_LEAST_HAZARD = 1e-10


@dataclass(frozen=True, eq=False)
class Cox(LogLink):
    """The score is a log hazard ratio, against a baseline that steps at the `times` of events.

    `hazards` are the baseline's cumulative hazard there. Rows whose event is at that time leave one by one,
    so they are exposed to less, `own_hazards`.
    """

    score_name, ratio_name = "log hazard ratio", "hazard ratio"

    times: np.ndarray = field(default_factory=partial(np.empty, 0))
    hazards: np.ndarray = field(default_factory=partial(np.empty, 0))
    own_hazards: np.ndarray = field(default_factory=partial(np.empty, 0))

    @classmethod
    def fitted(
        cls, durations: np.ndarray, events: np.ndarray, weights: np.ndarray, scores: np.ndarray
    ) -> Cox:
        """The baseline that is likeliest under the rows' scores. All arguments are vectors."""
        order = np.argsort(durations, kind="stable")
        durations, weights, risks = (
            durations[order],
            weights[order],
            (weights * np.exp(scores.clip(-50, 50)))[order],
        )
        ended = np.flatnonzero((events[order] > 0) & (weights > 0))
        times, firsts, places, counts = np.unique(durations[ended], True, True, True)
        at_risk = np.cumsum(risks[::-1])[::-1][np.searchsorted(durations, times)]
        gone = (np.arange(len(ended)) - firsts[places]) / counts[places]
        left = at_risk[places] - gone * np.bincount(places, risks[ended])[places]
        steps = (np.bincount(places, weights[ended]) / counts)[places] / left
        hazards = np.cumsum(np.bincount(places, steps))
        return cls(times=times, hazards=hazards, own_hazards=hazards - np.bincount(places, steps * gone))

    def offsets(self, durations: np.ndarray, events: np.ndarray) -> np.ndarray:
        """(rows, 1): the log of each row's exposure."""
        places = np.searchsorted(self.times, durations, side="right")
        is_own = (events > 0) & (np.append(np.nan, self.times)[places] == durations)
        whole, own = (
            np.append(_LEAST_HAZARD, hazards)[places] for hazards in (self.hazards, self.own_hazards)
        )
        return np.log(np.where(is_own, own, whole))[:, None]

    def survival(self, scores: np.ndarray, times: np.ndarray) -> np.ndarray:
        """(rows, times) chances of no event up to and including each time, from (rows, 1) scores."""
        hazards = np.append(0, self.hazards)[np.searchsorted(self.times, times, side="right")]
        return np.exp(-self.inverse_link(scores) * hazards)

    def value(self, scores: np.ndarray, values: np.ndarray) -> np.ndarray:
        return poisson_deviance(scores, values)

    def prediction(self, scores: np.ndarray) -> np.ndarray:
        return scores

    def check(self) -> None:
        is_valid = self.times.ndim == 1 and self.times.shape == self.hazards.shape == self.own_hazards.shape
        require(
            is_valid and (np.diff([self.times, self.hazards]) >= 0).all(), "its baseline hazard is not valid"
        )
