"""Random dilated convolutions, pooled as in MiniRocket and Hydra (Dempster, Schmidt and Webb 2021, 2023)."""

from dataclasses import dataclass

from featlift.signals.families.convolutions.banks import draw_banks
from featlift.signals.families.convolutions.ridge import Scaling, features_of, fit_pooled
from featlift.signals.families.convolutions.sketch import fit_sketched
from featlift.signals.families.convolutions.sliding import with_thresholds
from featlift.signals.training import SignalTraining
from featlift.training.family import Family
from featlift.training.stacking import Candidate, Stack

# More signals may find a use for what the pilot could not.
_LEAST_SHARE = 0.05


@dataclass(frozen=True, kw_only=True)
class Convolutions(Family):
    """Up to `most_exact` signals get two ridges: on the whole signal's features, and on those of its parts.

    Of more signals, the first `pilot` do. That says how much each of the two is worth in a sketch of all.
    """

    most_exact: int = 1000
    pilot: int = 500

    def fit(self, training: SignalTraining, stack: Stack) -> list[Candidate]:
        signals, device, rng = training.inputs, training.device, training.rng("banks")
        banks = draw_banks(training.encoder.gain > 0, training.usual_length, rng)
        banks = with_thresholds(banks, signals, rng)
        is_exact = len(signals) <= min(self.most_exact, training.n_scored)
        seen = training.scored if is_exact else training.scored[: self.pilot]
        features = features_of(banks, signals[: len(seen)], device)
        scaling = Scaling.of(banks, features, seen, device)
        whole, parts = fit_pooled(features, scaling, seen, rng, device)
        del features
        if is_exact:
            return [whole, parts]
        tried = Stack(seen, stack.stacking, (whole, parts))
        worth = (tried.share(whole) + _LEAST_SHARE) / (tried.share(parts) + _LEAST_SHARE)
        return [fit_sketched(training, scaling, worth, rng)]
