"""The signals that every signal family is fitted on."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from threading import RLock
from typing import Any

import numpy as np

from featlift.device import Device
from featlift.linear.ridge.held_out import excuse, lonely_rows
from featlift.losses.targets import Targets
from featlift.signals.encoder import SignalEncoder, lengths_of, row_tasks
from featlift.training.family import Training
from featlift.training.outcomes import Outcome
from featlift.training.validation import ValidationPlan, without_copies

# Enough to weigh the families by. Further signals reach the model through the shapes and the window means.
MOST_SCORED = 3200
_FIRST_ROWS_BY_CLASS = 200
# The linear families hold their features in memory, so they take this many signals of up to 16 channels.
_LINEAR_ROWS = 16_000
_FOLDS = 5
_LEAST_ROWS_FOR_BANDS, _LEAST_LENGTH_FOR_BANDS = 10, 12


@dataclass(frozen=True, eq=False, kw_only=True)
class SignalTraining(Training):
    """Even the rarest class has its place among the scored signals."""

    encoder: SignalEncoder
    _results: dict[Any, Any] = field(default_factory=dict, init=False)
    _lock: Any = field(default_factory=RLock, init=False)

    @classmethod
    def of(
        cls,
        encoder: SignalEncoder,
        signals: np.ndarray,
        outcome: Outcome,
        targets: Targets,
        counts: np.ndarray,
        seed: int,
        device: Device,
    ) -> SignalTraining:
        """From encoded signals. `counts` are the sample weights, before any class weights."""
        rows, targets = distinct_signals(signals, targets, counts)
        order = np.random.default_rng(seed).permutation(len(rows))
        codes = targets.codes[order]
        by_class, ranks = np.argsort(codes, kind="stable"), np.empty(len(order), np.intp)
        ranks[by_class] = np.arange(len(order)) - np.searchsorted(codes[by_class], codes[by_class])
        order = order[np.argsort(ranks > _FIRST_ROWS_BY_CLASS // (codes.max() + 1), kind="stable")]
        targets = replace(targets, weights=targets.weights / targets.weights.mean())
        return cls(
            encoder=encoder,
            inputs=signals[rows[order]],
            targets=targets[order],
            outcome=outcome,
            n_scored=min(len(rows), MOST_SCORED),
            seed=seed,
            device=device,
        )

    @property
    def usual_length(self) -> int:
        return int(np.median(lengths_of(self.inputs))) if self.encoder.any_length else self.inputs.shape[2]

    @property
    def linear_rows(self) -> slice:
        return slice(max(self.n_scored, _LINEAR_ROWS // -(-self.inputs.shape[1] // 16)))

    @cached_property
    def scored(self) -> Targets:
        """Weighted so that each class counts as it does among all signals."""
        first, codes = self.targets[: self.n_scored], self.targets.codes
        totals, seen = np.bincount(codes, self.targets.weights), np.bincount(first.codes, first.weights)
        shares = totals[first.codes] / totals.sum()
        return replace(first, weights=first.weights * shares * seen.sum() / seen[first.codes])

    @cached_property
    def can_compare(self) -> bool:
        """With about one signal a class, held-out scores cannot tell the families apart."""
        return len(lonely_rows(self.scored)) <= self.n_scored / 2

    @cached_property
    def folds(self) -> np.ndarray:
        """A fold for each scored signal, numbered from 0, for features that learn from the labels."""
        folds = ValidationPlan.settled(self.scored).folds(_FOLDS, self.rng("folds"))
        return np.unique(folds, return_inverse=True)[1]

    @property
    def has_folds(self) -> bool:
        return self.can_compare and bool(self.folds.any())

    @property
    def has_bands(self) -> bool:
        is_large = self.n_scored >= _LEAST_ROWS_FOR_BANDS and self.usual_length >= _LEAST_LENGTH_FOR_BANDS
        return is_large and self.has_folds

    @property
    def is_spectrum(self) -> bool:
        """Whether a number is to be told from one channel of one length, as in spectroscopy."""
        is_trace = self.inputs.shape[1] == 1 and not self.encoder.any_length
        return is_trace and self.has_bands and not self.targets.has_classes

    @property
    def fold_weights(self) -> np.ndarray:
        """(folds + 1, scored signals) weights: zero in each fold in turn, and last in none."""
        return self.scored.weights * (self.folds != np.arange(self.folds.max() + 2)[:, None])

    @property
    def fold_contrasts(self) -> np.ndarray:
        """(folds + 1, outputs, scored signals) deviations from the mean target, times `fold_weights`."""
        weights, values = self.fold_weights, self.scored.values
        means = weights @ values / weights.sum(axis=1, keepdims=True)
        return (values.T - means[..., None]) * weights[:, None]

    def excused(self, held_out: np.ndarray) -> np.ndarray:
        """Scores from folds, with those of a class's only signals set as leave-one-out sets them."""
        return excuse(held_out, lonely_rows(self.scored), self.scored)

    def shared[Result](self, compute: Callable[[SignalTraining], Result]) -> Result:
        """What several families need is computed once, by the first thread that asks."""
        with self._lock:
            if compute not in self._results:
                self._results[compute] = compute(self)
            return self._results[compute]


def distinct_signals(signals: np.ndarray, targets: Targets, counts: np.ndarray) -> tuple[np.ndarray, Targets]:
    """`without_copies`, in an order that depends on the signals' content alone."""
    rows, targets = without_copies(signals, targets, counts)
    direction = np.random.default_rng(0).standard_normal(signals.shape[1:])
    parts = (np.where(np.isnan(signals[task]), 0, signals[task]) for task in row_tasks(signals))
    keys = np.concatenate([np.einsum("nct,ct->n", part, direction) for part in parts])
    order = np.lexsort([keys[rows], targets.labels])
    return rows[order], targets[order]
