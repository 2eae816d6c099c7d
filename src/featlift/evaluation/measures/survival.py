"""Measures of predicted survival: Harrell's concordance, the Brier score of Graf et al. (1999), and curves.

The Brier score weighs each case by the inverse of its chance of being still followed, which is taken not to
depend on the inputs.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from featlift.evaluation.measures.base import Answers, Scorer
from featlift.evaluation.measures.estimates import Estimate, Mean, Scored, equal_bins
from featlift.losses.concordance import pair_counts

_STEPS = 30
_EVENTS_PER_GROUP, _FEWEST_GROUPS, _MOST_GROUPS = 40, 2, 4
_LEAST_CASES = 5  # The curve of fewer would all but show them.


@dataclass(frozen=True, eq=False)
class KaplanMeier:
    """The chance of lasting past each of the distinct `times`. `places` has each case's among them."""

    times: np.ndarray
    places: np.ndarray
    at_risk: np.ndarray
    hazards: np.ndarray

    @classmethod
    def of(cls, scored: Scored, of_censoring: bool = False) -> KaplanMeier:
        """Where an event and an end of follow-up tie, the event came first."""
        times, places = np.unique(scored.targets.durations, return_inverse=True)  # type: ignore[call-overload]
        leaving, events = (np.bincount(places, scored.weights * part) for part in (1, scored.truth))
        at_risk = leaving[::-1].cumsum()[::-1] - events * of_censoring
        at_risk = np.maximum(at_risk, 1e-12 * leaving.sum())
        return cls(times, places, at_risk, ((leaving - events) if of_censoring else events) / at_risk)

    def at(self, times: np.ndarray, just_before: bool = False) -> np.ndarray:
        chances = np.append(1, np.cumprod(1 - self.hazards.clip(0, 1)))
        return chances[np.searchsorted(self.times, times, "left" if just_before else "right")]

    def influences(self, has_ended: np.ndarray, weights: np.ndarray, stakes: np.ndarray) -> np.ndarray:
        """How each case moves a sum of the hazards, each times its stake."""
        pulls = stakes / self.at_risk
        return weights * (has_ended * pulls[self.places] - (pulls * self.hazards).cumsum()[self.places])


@dataclass(frozen=True, eq=False)
class SurvivalScorer(Scorer):
    """Curves are taken at the `times`, which run evenly from 0 to the horizon."""

    outcome, loss, constant_name = "survival", "integrated_brier", "Kaplan-Meier"

    times: np.ndarray

    @classmethod
    def of(cls, scored: Scored) -> SurvivalScorer:
        """The horizon is a round time by which most events are over, and some cases are still followed."""
        durations, has_event = scored.targets.durations, scored.truth > 0
        assert durations is not None
        end = np.quantile(durations, 0.95)
        end = min(end, np.quantile(durations[has_event], 0.95) or end) if has_event.any() else end
        end = min(end, np.nextafter(durations.max(), 0)) or durations.max() / 2 or 1.0
        step = 10 ** (np.floor(np.log10(end)) - 1)
        return cls(np.linspace(0, float(f"{np.floor(end / step * (1 - 1e-9)) * step:.2g}"), _STEPS + 1))

    def measures(self, scored: Scored, answers: Answers) -> dict[str, Estimate]:
        durations = scored.targets.durations
        assert durations is not None
        agreeing, comparable = pair_counts(durations, scored.truth, answers.predictions, scored.weights)
        share = scored.mean(agreeing) / scored.mean(comparable)
        # Each pair has two cases that move it.
        concordance = Mean(share.value, 2 * share.influences, scored.truth > 0)
        return {
            "concordance": scored.share(concordance),
            "integrated_brier": scored.amount(self.mean_loss(scored, answers)),
        }

    def mean_loss(self, scored: Scored, answers: Answers) -> Mean:
        durations, curves, has_event = scored.targets.durations, answers.survival, scored.truth > 0
        assert durations is not None and curves is not None
        followed = KaplanMeier.of(scored, of_censoring=True)
        spans = np.convolve(np.diff(self.times), [0.5, 0.5]) / self.times[-1]  # The trapezoid rule.
        is_over = durations[:, None] <= self.times
        ended = (
            (is_over * curves**2) @ spans * has_event / followed.at(durations, just_before=True).clip(1e-12)
        )
        lasting = ~is_over * (1 - curves) ** 2 * (spans / followed.at(self.times).clip(1e-12))
        mean = scored.mean(ended + lasting.sum(axis=1))
        # The chances of being followed are estimates too, which evens out the luck of who was censored.
        shares = scored.weights / scored.weights.sum()
        of_ended = np.append(np.bincount(followed.places, shares * ended)[::-1].cumsum()[::-1], 0)[1:]
        of_lasting = np.append((shares @ lasting)[::-1].cumsum()[::-1], 0)
        stakes = of_ended + of_lasting[np.searchsorted(self.times, followed.times)]
        evening = followed.influences(~has_event, scored.weights, stakes)
        return Mean(mean.value, mean.influences + evening, mean.counted)

    def constant(self, scored: Scored) -> Answers:
        curve = KaplanMeier.of(scored).at(self.times)
        return Answers(np.zeros(len(scored)), survival=np.broadcast_to(curve, (len(scored), len(curve))))

    def tables(self, scored: Scored, answers: dict[str, Answers]) -> dict[str, pd.DataFrame]:
        own = next(iter(answers.values()))
        count = int(np.clip(scored.truth.sum() // _EVENTS_PER_GROUP, _FEWEST_GROUPS, _MOST_GROUPS))
        groups = [rows for rows in equal_bins(own.predictions, count) if len(rows) >= _LEAST_CASES]
        curves = [self._risk_group(scored[rows], own[rows], number) for number, rows in enumerate(groups, 1)]
        return {"risk_groups": pd.concat(curves, ignore_index=True)} if curves else {}

    def columns(self, scored: Scored, answers: Answers) -> dict[str, np.ndarray]:
        assert scored.targets.durations is not None
        return {
            "time": scored.targets.durations,
            "event": scored.truth > 0,
            "prediction": answers.predictions,
        }

    def _risk_group(self, scored: Scored, answers: Answers, number: int) -> pd.DataFrame:
        """Past the group's last follow-up nothing is observed, unless all of it had the event."""
        curve, durations, observed = KaplanMeier.of(scored), scored.targets.durations, []
        assert durations is not None and answers.survival is not None
        for time, chance in zip(self.times, curve.at(self.times).tolist(), strict=True):
            stakes = -chance * (curve.times <= time) / (1 - curve.hazards).clip(1e-12)
            mean = Mean(chance, curve.influences(scored.truth, scored.weights, stakes), scored.weights > 0)
            observed.append(Estimate() if time > curve.times[-1] and chance > 1e-12 else scored.share(mean))
        columns = {
            "group": number,
            "cases": len(scored),
            "events": int(scored.truth.sum()),
            "time": self.times,
            "at_risk": len(scored) - np.searchsorted(np.sort(durations), self.times),
            "predicted": scored.targets.mean(answers.survival),
            "observed": [estimate.value for estimate in observed],
            "low": [estimate.low for estimate in observed],
            "high": [estimate.high for estimate in observed],
        }
        return pd.DataFrame(columns)
