"""Admit a family only where it clearly adds to the others, by a likelihood ratio on held-out scores."""

from dataclasses import dataclass

from featlift.signals.training import SignalTraining
from featlift.training.family import Family
from featlift.training.stacking import Candidate, Stack


@dataclass(frozen=True, kw_only=True)
class OnTrial(Family):
    """A `family` that mostly repeats what earlier ones know, and would then add only noise and time.

    It must raise the log likelihood of all scored signals by `least_gain`. Where less than `least_left` is
    left to gain, it is not even fitted.
    """

    family: Family
    least_gain: float = 4.0
    least_left: float = 4.0

    def supports(self, training: SignalTraining) -> bool:
        return self.family.supports(training)

    def fit(self, training: SignalTraining, stack: Stack) -> list[Candidate]:
        targets = training.scored
        noise = targets.dispersion(stack.whole.held_out) + 1e-30
        unit = noise / targets.weights.sum()
        found = self.family.fit(training, stack) if stack.loss > self.least_left * unit else []
        has_earned = found and stack.with_candidates(found).loss < stack.loss - self.least_gain * unit
        return found if has_earned else []
